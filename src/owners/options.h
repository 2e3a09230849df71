/* The settings of the owner sources, embedded in struct settings as `owners`. A string that was not given is NULL. */
#pragma once

#include "model/workload.h"

struct owner_options {
    /* Docker and Podman */
    bool container_labels;        /* dcgm-exporter's --container-labels */
    const char *container_socket; /* NULL to look in the usual places */

    /* Kubernetes */
    bool kubernetes; /* dcgm-exporter's -k, which overrides container_labels */
    struct pod_labelling pod_labelling;

    /* Slurm */
};
