/* Judges how a job uses its GPUs. It goes by the whole run, as one sample says little of a job that works in bursts. */
#include "base/text.h"
#include "cli/job/job.h"

#include <math.h>

/* Mean utilisation, from 0 to 1. docs/slurm.md states these. */
static const double low = 0.25, good = 0.7;
static const double idle = 0.05;      /* as the meter has it */
static const double lagging = 0.5;    /* of the job's busiest GPU */
static const double saturated = 0.9;  /* of the job's CPUs */
static const double start_up = 300.0; /* seconds that a job may well spend loading */

enum {
    NAMED_GPU_LIMIT = 4 /* in one sentence */
};

static const struct {
    const char *name, *text;
} findings[] = {
    [FINDING_TRESPASSES] = {"not_allocated", "not its own"},
    [FINDING_UNUSED] = {"unused", "unused"},
    [FINDING_WAITS_ON_CPU] = {"waits_on_cpu", "waits on CPU"},
    [FINDING_LAGS] = {"lags", "lags"},
    [FINDING_UNDERUSED] = {"underused", "underused"},
    [FINDING_LOW] = {"low_utilization", "low use"},
    [FINDING_IDLE] = {"idle", "idle now"},
    [FINDING_UNKNOWN] = {"unknown", "not measured"},
    [FINDING_BUSY] = {"busy", "busy"},
};

const char *finding_name(enum finding finding)
{
    return findings[finding].name;
}

const char *finding_text(enum finding finding)
{
    return findings[finding].text;
}

static double measured_seconds(const struct job_gpu *gpu)
{
    return gpu->seconds[STATE_IDLE] + gpu->seconds[STATE_UNDERUSED] + gpu->seconds[STATE_BUSY];
}

double job_gpu_held(const struct job_gpu *gpu)
{
    return measured_seconds(gpu) + gpu->seconds[STATE_UNKNOWN];
}

double job_gpu_mean(const struct job_gpu *gpu, double integral)
{
    /* Shards are not enforced, so a job can use more than it was given. */
    return measured_seconds(gpu) > 0 && !isnan(integral) ? fmin(1, integral / measured_seconds(gpu)) : NAN;
}

static double mean_utilization(const struct job_gpu *gpu)
{
    return job_gpu_mean(gpu, gpu->active_seconds);
}

static double best_utilization(const struct job *job)
{
    double best = NAN;
    for (size_t i = 0; i < job->gpu_count; i++)
        best = fmax(best, mean_utilization(&job->gpus[i]));
    return best;
}

static enum finding judge(const struct job *job, const struct job_gpu *gpu, double best)
{
    double mean = mean_utilization(gpu);
    /* The driver lists a process for a moment after its job has let go of the GPU, which is no trespass. */
    if (gpu->trespasses && (measured_seconds(gpu) <= 0 || (gpu->present && job->phase == PHASE_RUNNING)))
        return FINDING_TRESPASSES;
    if (measured_seconds(gpu) <= 0)
        return FINDING_UNKNOWN;
    if (gpu->seconds[STATE_UNDERUSED] + gpu->seconds[STATE_BUSY] <= 0)
        return FINDING_UNUSED;
    if (mean < good && gpu->cpu_cores >= saturated * gpu->cpu_limit)
        return FINDING_WAITS_ON_CPU;
    if (best >= low && mean < lagging * best)
        return FINDING_LAGS;
    if (gpu->seconds[STATE_UNDERUSED] > gpu->seconds[STATE_BUSY])
        return FINDING_UNDERUSED;
    if (mean < low)
        return FINDING_LOW;
    return gpu->utilization < idle ? FINDING_IDLE : FINDING_BUSY;
}

static int compare_places(const void *left, const void *right)
{
    const struct job_gpu *one = left, *other = right;
    return strverscmp(one->node, other->node) ?: one->index - other->index;
}

void job_judge(struct job *job)
{
    if (job->gpu_count > 0)
        qsort(job->gpus, job->gpu_count, sizeof(*job->gpus), compare_places);
    double best = best_utilization(job);
    for (size_t i = 0; i < job->gpu_count; i++) {
        struct job_gpu *gpu = &job->gpus[i];
        if (isnan(gpu->cpu_limit) && job->cpus && job->nodes.count)
            gpu->cpu_limit = (double)job->cpus / (double)job->nodes.count;
        gpu->finding = judge(job, gpu, best);
    }
}

void add_span(struct buffer *out, double seconds)
{
    if (seconds < 120)
        buffer_printf(out, "%.0f s", seconds);
    else if (seconds < 2 * 3600)
        buffer_printf(out, "%.0f min", seconds / 60);
    else
        buffer_printf(out, "%.1f h", seconds / 3600);
}

/* The GPUs of a job that share a finding. */
struct group {
    const struct job_gpu *first;
    size_t count;
    double utilization, sm_active; /* means, in percent */
};

static struct group name_group(struct buffer *out, const struct job *job, enum finding finding)
{
    struct group group = {0};
    AUTO_BUFFER struct buffer names = {0};
    for (const struct job_gpu *gpu = job->gpus; gpu && gpu < job->gpus + job->gpu_count; gpu++) {
        if (gpu->finding != finding)
            continue;
        group.first = group.first ?: gpu;
        group.utilization += 100 * mean_utilization(gpu);
        group.sm_active += 100 * job_gpu_mean(gpu, gpu->sm_seconds);
        if (++group.count <= NAMED_GPU_LIMIT) {
            buffer_printf(&names, "%sGPU %d on ", group.count > 1 ? ", " : "", gpu->index);
            add_printable(&names, gpu->node);
        }
    }
    if (group.count == 0)
        return group;
    buffer_add(out, buffer_text(&names));
    if (group.count > NAMED_GPU_LIMIT)
        buffer_printf(out, " and %zu more", group.count - NAMED_GPU_LIMIT);
    group.utilization /= (double)group.count;
    group.sm_active /= (double)group.count;
    return group;
}

static void advise_unused(struct buffer *out, const struct job *job, const struct group *group)
{
    if (best_utilization(job) > 0 && group->count < job->gpu_count)
        buffer_printf(out, "That is %zu of the job's %zu GPUs: ask for fewer, or start one task on each.", group->count,
                      job->gpu_count);
    else
        buffer_add(out, "Check that the program was built for CUDA and selects the GPU, or run it without one.");
    if (job->phase == PHASE_RUNNING && job_gpu_held(group->first) < start_up)
        buffer_add(out, " The job may still be starting.");
}

void job_add_advice(struct buffer *out, const struct job *job, enum finding finding)
{
    struct group group = finding == FINDING_BUSY ? (struct group){0} : name_group(out, job, finding);
    if (!group.first)
        return;
    bool over = job->phase == PHASE_OVER, one = group.count == 1;
    const char *is = over ? (one ? "was" : "were") : (one ? "is" : "are");
    switch (finding) {
    case FINDING_TRESPASSES:
        buffer_printf(out, " %s used without being allocated. Leave CUDA_VISIBLE_DEVICES as Slurm sets it.", is);
        break;
    case FINDING_UNUSED:
        buffer_printf(out, " %s unused. ", is);
        advise_unused(out, job, &group);
        break;
    case FINDING_WAITS_ON_CPU:
        buffer_printf(out,
                      " %s waiting on a saturated CPU: %.0f%% utilisation, with %.1f of the job's %g CPUs in use. "
                      "Ask for more CPUs (--cpus-per-task), and load data with more workers.",
                      is, group.utilization, group.first->cpu_cores, group.first->cpu_limit);
        break;
    case FINDING_LAGS:
        buffer_printf(out,
                      " %s lagging the job's other GPUs: %.0f%% utilisation against %.0f%%. Spread the work evenly, or "
                      "ask for fewer GPUs.",
                      is, group.utilization, 100 * best_utilization(job));
        break;
    case FINDING_UNDERUSED:
        buffer_printf(out, " %s underused: the kernels fill few of the SMs", is);
        if (!isnan(group.utilization + group.sm_active))
            buffer_printf(out, " (%.0f%% utilisation, %.0f%% SM activity)", group.utilization, group.sm_active);
        buffer_add(out, ". Use larger batches, or ask for a smaller GPU, a MIG slice or a shard.");
        break;
    case FINDING_LOW:
        buffer_printf(out,
                      " %s underused: at work %.0f%% of the time. Look for waits on files or the network, and move "
                      "long CPU steps to a job with no GPU.",
                      is, group.utilization);
        break;
    case FINDING_IDLE:
        buffer_printf(out, " %s idle at the moment. If that lasts, the job may be stuck, or done with the GPU.", is);
        break;
    default:
        buffer_printf(out, " %s not measured: the job has only just begun, or the driver gives no utilisation there.",
                      is);
    }
}
