/* dcgm-exporter's --hpc-job-mapping-dir: files that a prolog writes, whose lines become the hpc_job label. */
#pragma once

#include "owners/source.h"

extern const struct owner_source hpc_jobs_source;
