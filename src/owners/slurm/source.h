/* Slurm jobs, with no prolog: the cgroup tree says which jobs are here, and the controller whose they are and which
 * GPUs they hold. */
#pragma once

#include "owners/source.h"

extern const struct owner_source slurm_source;
