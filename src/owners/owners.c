/* The list of owner sources. */
#include "owners/owners.h"

#include "owners/hpc_jobs.h"
#include "owners/kubernetes/kubernetes.h"
#include "owners/slurm/source.h"

/* In the order in which they are asked about a process: a pod or a job may well run in a container. */
const struct owner_source *const owner_sources[] = {
    &kubernetes_source,

    &slurm_source,
    &hpc_jobs_source,

    /* Whatever runs outside a scheduler */
    &container_label_source,
    &container_source,
    &process_source,
    NULL,
};
