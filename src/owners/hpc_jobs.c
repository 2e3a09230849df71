#include "owners/hpc_jobs.h"

#include "base/file.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

struct hpc_jobs {
    const struct source_context *context;
    const struct hpc_options *options;
    int64_t now, answered;
    uint64_t failures;
    char problem[256];
};

struct device {
    const struct gpu *gpu;
    int32_t instance;
};

static void *open_source(const struct source_context *context)
{
    const char *folder = context->options->hpc.mapping_dir;
    if (!folder || !folder[0])
        return NULL;
    struct hpc_jobs *jobs = allocate(1, sizeof(*jobs));
    jobs->context = context;
    jobs->options = &context->options->hpc;
    return jobs;
}

static void refresh(void *self, int64_t now)
{
    ((struct hpc_jobs *)self)->now = now;
}

/* "3" or "3.1", as dcgm-exporter has it. A UUID does as well: a prolog that names its files after
 * CUDA_VISIBLE_DEVICES writes those for MIG, and for every GPU on some clusters. */
static bool find_device(const struct snapshot *snapshot, const char *name, struct device *out)
{
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        const struct gpu *gpu = snapshot->gpus[i];
        char numbered[32];
        snprintf(numbered, sizeof(numbered), "%d", gpu->index);
        *out = (struct device){gpu, WHOLE_GPU};
        if (equal(name, numbered) || equal(name, gpu->uuid))
            return true;
        for (size_t j = 0; j < gpu->instance_count; j++) {
            const struct instance_identity *is = &gpu->instances[j].is;
            snprintf(numbered, sizeof(numbered), "%d.%d", gpu->index, is->id);
            bool matches = equal(name, numbered);
            for (size_t k = 0; k < is->uuid_count; k++)
                matches |= equal(name, is->uuids[k]);
            out->instance = is->id;
            if (matches)
                return true;
        }
    }
    return false;
}

/* Returns the flag whose limit the text is over, or NULL. */
static const char *broken_limit(const struct hpc_options *options, const char *text)
{
    int64_t count = 0;
    for (size_t length; *text; text += length + (text[length] == '\n')) {
        length = strcspn(text, "\n");
        if ((int64_t)length > options->max_job_id_bytes || length >= NAME_SIZE)
            return "max-job-id-bytes";
        count += length > 0;
    }
    return count > options->max_jobs_per_file ? "max-jobs-per-file" : NULL;
}

static void add_label(struct holdings *out, const struct device *device, const char *id)
{
    for (size_t i = 0; i < out->count; i++) {
        const struct holding *other = &out->items[i];
        if (other->labelling == LABEL_HPC_JOB && other->instance == device->instance && equal(other->who.name, id) &&
            equal(other->gpu, device->gpu->uuid))
            return;
    }
    struct identity who = {.kind = KIND_SLURM, .source = "mapping"};
    COPY_TEXT(who.name, id);
    struct holding *holding = holdings_add(out, &who, device->gpu, device->instance, 0);
    if (holding) {
        holding->labels_only = true; /* a line names no user, so no process could be matched with it */
        holding->labelling = LABEL_HPC_JOB;
    }
}

static void read_mapping(struct hpc_jobs *jobs, int folder, const char *name, struct holdings *out)
{
    struct device device;
    struct stat status;
    if (!find_device(jobs->context->snapshot, name, &device) || fstatat(folder, name, &status, 0) < 0 ||
        !S_ISREG(status.st_mode))
        return;
    AUTO_BUFFER struct buffer text = {0};
    int result = read_file_at(folder, name, (size_t)jobs->options->max_file_bytes, &text);
    if (result == -ENOENT)
        return; /* an epilog has just removed it */
    if (result < 0 && result != -EFBIG) {
        snprintf(jobs->problem, sizeof(jobs->problem), "cannot read %s/%s: %s", jobs->options->mapping_dir, name,
                 strerror(-result));
        return;
    }
    normalize_text(&text);
    const char *limit = result == -EFBIG ? "max-file-bytes" : broken_limit(jobs->options, buffer_text(&text));
    if (limit) {
        snprintf(jobs->problem, sizeof(jobs->problem), "%s/%s is ignored, as it is over --hpc-job-mapping-%s",
                 jobs->options->mapping_dir, name, limit);
        return;
    }
    char *rest = text.data;
    for (char *line; (line = strsep(&rest, "\n"));) {
        const char *id = trim(line);
        if (id[0])
            add_label(out, &device, id);
    }
}

static void add_holdings(void *self, struct holdings *out)
{
    enum {
        ENTRY_LIMIT = 4096
    };
    struct hpc_jobs *jobs = self;
    jobs->problem[0] = '\0';
    AUTO_CLOSEDIR DIR *folder = opendir(jobs->options->mapping_dir);
    /* The first prolog may be the one that makes the folder. */
    if (!folder && errno != ENOENT)
        snprintf(jobs->problem, sizeof(jobs->problem), "cannot read the folder %s: %s", jobs->options->mapping_dir,
                 strerror(errno));
    const struct dirent *entry;
    for (int seen = 0; folder && seen < ENTRY_LIMIT && (entry = readdir(folder)); seen++)
        read_mapping(jobs, dirfd(folder), entry->d_name, out);
    if (jobs->problem[0])
        jobs->failures++;
    else
        jobs->answered = jobs->now;
}

static void report_status(void *self, struct source_status *out)
{
    const struct hpc_jobs *jobs = self;
    out->up = !jobs->problem[0];
    out->answered = jobs->answered;
    out->failures = jobs->failures;
    COPY_TEXT(out->detail, jobs->problem);
}

const struct owner_source hpc_jobs_source = {
    .name = "hpc_job_mapping",
    .open = open_source,
    .close = free,
    .refresh = refresh,
    .holdings = add_holdings,
    .status = report_status,
};
