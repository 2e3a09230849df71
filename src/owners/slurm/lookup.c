#include "owners/slurm/lookup.h"

#include "base/file.h"
#include "owners/slurm/job_processes.h"

enum {
    MIG_MINORS_LIMIT = 1 << 20
};

static void read_configuration(struct lookup *lookup)
{
    struct slurm_config *config = &lookup->config;
    slurm_config_load(lookup->conf, lookup->host, lookup->node, config, &lookup->config_error);
    for (size_t i = 0; i < config->file_count; i++) {
        if (config->files[i].capability != UNKNOWN) {
            AUTO_FREE char *path = format_string("%s/driver/nvidia-caps/mig-minors", lookup->procfs);
            read_file_at(AT_FDCWD, path, MIG_MINORS_LIMIT, &lookup->mig_minors);
            return;
        }
    }
}

static bool ask_controller(struct lookup *lookup, struct controller *controller, const struct job_places *places)
{
    struct buffer *error = &lookup->controller_error;
    bool has_nameless = false;
    for (size_t i = 0; i < lookup->job_count; i++) {
        if (!lookup->jobs[i].folder.id)
            job_read_title(places, &lookup->jobs[i]);
        has_nameless |= !lookup->jobs[i].folder.id;
    }
    return (!has_nameless || controller_name_sluids(controller, lookup->jobs, lookup->job_count, error)) &&
           controller_describe(controller, lookup->jobs, lookup->job_count, error) &&
           (!lookup->lists || controller_list(controller, &lookup->listed, &lookup->listed_count, error));
}

void lookup_run(void *job)
{
    struct lookup *lookup = job;
    read_configuration(lookup);
    lookup->lists &= !lookup->config.contains;

    struct controller controller = {{lookup->conf, &lookup->cancel}, lookup->config.node, lookup->prefers_text};
    struct job_places places = {lookup->procfs, lookup->mount};
    if (lookup->config.autodetect == DETECT_BY_NVML && !lookup->version)
        lookup->version = controller_version(&controller);
    ask_controller(lookup, &controller, &places);
    lookup->prefers_text = controller.prefers_text;
    for (size_t i = 0; i < lookup->job_count && !atomic_load(&lookup->cancel); i++) {
        if (lookup->jobs[i].evidence != EVIDENCE_CONTROLLER)
            job_read_environment(&places, &lookup->jobs[i]);
    }
}

void lookup_free(struct lookup *lookup)
{
    free(lookup->conf);
    free(lookup->host);
    free(lookup->node);
    free(lookup->procfs);
    free(lookup->mount);
    for (size_t i = 0; i < lookup->job_count; i++)
        grants_done(&lookup->jobs[i].grants);
    free(lookup->jobs);
    free(lookup->serials);
    slurm_config_done(&lookup->config);
    buffer_done(&lookup->config_error);
    buffer_done(&lookup->controller_error);
    buffer_done(&lookup->mig_minors);
    free(lookup->listed);
    free(lookup);
}
