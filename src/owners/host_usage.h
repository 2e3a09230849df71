/* A workload's CPU and host memory, from cgroup v1 or v2. */
#pragma once

#include "model/workload.h"

/* Updates workload->host, unless that was done less than `period` before `now`. */
void host_usage_read(struct workload *workload, const char *sysfs, int64_t now, int64_t period);

/* How many CPUs a list such as "0-3,8" names, or NAN. */
double count_cpus(const char *list);
