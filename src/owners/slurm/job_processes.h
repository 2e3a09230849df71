/* What a job's processes tell when the controller does not. Reading them may block. */
#pragma once

#include "owners/slurm/job.h"

struct job_places {
    const char *procfs;
    const char *mount; /* of the cgroup hierarchy that job->folder.path is in */
};

/* Sets the id of a job that has only a SLUID from the title of its slurmstepd, if that can be seen. */
void job_read_title(const struct job_places *places, struct job_facts *job);
/* Sets the job's user from its processes, and its account, partition and GPUs from their environment, which the user
 * can forge. job->evidence tells how far that got. */
void job_read_environment(const struct job_places *places, struct job_facts *job);
