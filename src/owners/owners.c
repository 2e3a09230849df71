/* The list of owner sources. */
#include "owners/owners.h"

/* In the order in which they are asked about a process: a pod or a job may well run in a container. */
const struct owner_source *const owner_sources[] = {
    /* Kubernetes */

    /* Slurm */

    /* Whatever runs outside a scheduler */
    NULL,
};
