/* The GPUs of jobs that have ended, from a ledger. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/job/job.h"

#include <math.h>

enum {
    MOST_ROWS = 5000, /* that the ledger gives */
    KEPT_SECONDS = 400 * 86400,
    LATE_SECONDS = 300, /* an agent may see a job's end this much after Slurm does */
};

bool jobs_ledger_query(const struct jobs *jobs, const char *node, struct ledger_query *out)
{
    int64_t now = wall_now() / SECOND;
    struct ledger_query query = {.from = INT64_MAX, .by = "workload,gpu", .kind = "slurm", .limit = MOST_ROWS};
    size_t count = 0;
    for (size_t i = 0; i < jobs->count; i++) {
        const struct job *job = &jobs->items[i];
        if (!job_ended_on(job, node))
            continue;
        int64_t from = job->start ?: now - KEPT_SECONDS, to = (job->end ?: now) + LATE_SECONDS;
        query.from = from < query.from ? from : query.from;
        query.to = to > query.to ? to : query.to;
        query.workload = count++ ? NULL : job->id;
    }
    if (count > 0)
        *out = query;
    return count > 0;
}

static bool is_row_of(const json_t *row, const struct job *job)
{
    return equal(json_text_at(row, "kind"), "slurm") && equal(json_text_at(row, "workload"), job->id);
}

static void take_instances(struct job_gpu *gpu, const json_t *ids)
{
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < json_array_size(ids); i++)
        buffer_printf(&names, "%s%.0f", i ? "," : "", json_number_value(json_array_get(ids, i)));
    COPY_TEXT(gpu->mig, buffer_text(&names));
    if (gpu->mig[0])
        gpu->memory_total = NAN; /* the row's is the whole card's */
}

/* A job has several rows on one GPU if its name changed, as when the controller first told its account. */
static void add_row(struct job_gpu *gpu, const json_t *row)
{
    gpu->index = (int)json_integer_value(json_object_get(row, "gpu"));
    COPY_TEXT(gpu->model, json_text_at(row, "model"));
    gpu->memory_total = json_number_at(row, "memory_total_bytes", NAN);
    take_instances(gpu, json_object_get(row, "mig"));
    job_gpu_add_totals(gpu, row);
    gpu->cpu_limit = fmax(gpu->cpu_limit, json_number_at(row, "cpu_limit_cores", NAN));
}

/* Sums up the job's rows in `recorded`, which starts empty. */
static void collect(struct job *job, const char *name, const json_t *rows, struct job *recorded)
{
    double cpu_seconds = NAN, first = NAN, last = NAN;
    size_t i;
    const json_t *row;
    json_array_foreach (rows, i, row) {
        if (!is_row_of(row, job))
            continue;
        job_note_owner(job, json_text_at(row, "owner"));
        add_row(job_gpu_at(recorded, name, json_text_at(row, "uuid")), row);
        add_known(&cpu_seconds, json_number_at(row, "cpu_seconds", NAN));
        first = fmin(first, json_number_at(row, "first_seen", NAN));
        last = fmax(last, json_number_at(row, "last_seen", NAN));
    }
    for (i = 0; i < recorded->gpu_count; i++)
        recorded->gpus[i].cpu_cores = last > first ? cpu_seconds / (last - first) : NAN;
}

static struct job_gpu *find_uuid(const struct job *job, const char *uuid)
{
    for (size_t i = 0; i < job->gpu_count; i++) {
        if (equal(job->gpus[i].uuid, uuid))
            return &job->gpus[i];
    }
    return NULL;
}

/* The ledger has more than an agent's memory after a restart, and a file has less than a running agent. */
static void keep_the_longer(struct job *job, const struct job_gpu *recorded)
{
    struct job_gpu *known = find_uuid(job, recorded->uuid);
    if (!known) {
        *APPEND(job->gpus, job->gpu_count) = *recorded;
    } else if (job_gpu_held(recorded) > job_gpu_held(known) + 1) {
        memcpy(known->seconds, recorded->seconds, sizeof(known->seconds));
        known->active_seconds = recorded->active_seconds;
        known->sm_seconds = recorded->sm_seconds;
        known->energy = recorded->energy;
        known->memory_peak = recorded->memory_peak;
        known->cpu_cores = recorded->cpu_cores;
    }
}

void jobs_take_ledger(struct jobs *jobs, const char *node, const char *name, const json_t *ledger)
{
    for (size_t i = 0; i < jobs->count; i++) {
        struct job *job = &jobs->items[i], recorded = {0};
        if (job_ended_on(job, node))
            collect(job, name, json_object_get(ledger, "rows"), &recorded);
        for (size_t j = 0; j < recorded.gpu_count; j++)
            keep_the_longer(job, &recorded.gpus[j]);
        jobs->simulated |= recorded.gpu_count > 0 && json_is_true(json_object_get(ledger, "simulated"));
        free(recorded.gpus);
    }
    if (json_is_true(json_object_get(ledger, "truncated")))
        jobs_add_trouble(jobs, name,
                         "its ledger has too many jobs in that time to list; ask for one task of the array");
}
