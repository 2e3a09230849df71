/* One round of everything slow that the Slurm source needs: its files, the controller and jobs' processes. The loop
 * fills in the question, a worker runs it, and the loop takes the answer. It owns all that it points to. */
#pragma once

#include "owners/slurm/config.h"
#include "owners/slurm/controller.h"

struct lookup {
    char *conf, *host, *node /* or NULL */, *procfs, *mount;
    bool lists; /* which jobs run here; cleared if the configuration makes that needless */
    atomic_bool cancel;
    void *owner;
    uint64_t *serials, last_serial; /* of the jobs, and of the newest job in the roster */

    /* Both question and answer: */
    struct job_facts *jobs;
    size_t job_count;
    bool prefers_text;
    unsigned version;

    struct slurm_config config;
    struct buffer config_error, controller_error; /* empty if all went well */
    struct buffer mig_minors;
    uint32_t *listed;
    size_t listed_count;
};

/* Has the shape of a worker_step. */
void lookup_run(void *job);
void lookup_free(struct lookup *lookup);
