/* The jobs' GPUs, from the site's Prometheus. */
#include "cli/prometheus.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/job/job.h"

#include <math.h>

enum {
    LINGER_SECONDS = 300,          /* for which an agent serves a job after its end */
    UNLISTED_SECONDS = 30 * 86400, /* how far back a job is looked for whose start is not known */
};

struct search {
    struct jobs *jobs;
    const struct job_hosts *hosts;
    int64_t time, range; /* seconds; the time is 0 for the present */
    json_t *heard;       /* the nodes that have fresh series, as keys */
};

/* What one query is for. */
struct asking {
    struct search *search;
    const struct question *question;
};

typedef void gpu_visitor(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value);

/* In an expression, $S stands for the selector and $R for the range. Each is reduced by `max`, as two Prometheus
 * replicas or scrape jobs may both have an agent's series. */
struct question {
    const char *expression;
    gpu_visitor *visit; /* NULL to add the value to `member` */
    size_t member;
};

static const char *node_of(const struct search *search, const char *hostname)
{
    const struct job_hosts *hosts = search->hosts;
    for (size_t i = 0; i < hosts->nodes.count; i++) {
        if (is_same_host(hosts->hostnames.names[i], hostname) || is_same_host(hosts->nodes.names[i], hostname))
            return hosts->nodes.names[i];
    }
    return NULL;
}

static void take_seconds(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value)
{
    (void)job;
    for (enum use_state state = 0; state < STATE_COUNT; state++) {
        if (equal(json_text_at(labels, "state"), use_state_name(state)))
            gpu->seconds[state] += value;
    }
}

static void take_info(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value)
{
    (void)job;
    if (gpu->present)
        return; /* the other series is the job under an earlier name */
    gpu->present = value == 1;
    gpu->trespasses = equal(json_text_at(labels, "role"), "trespasser");
    gpu->unverified = equal(json_text_at(labels, "source"), "environment");
}

static void take_cpu_rate(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value)
{
    (void)labels;
    if (!job->end)
        gpu->cpu_cores = value;
}

static void take_cpu_total(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value)
{
    (void)labels;
    if (job->end > job->start)
        gpu->cpu_cores = value / (double)(job->end - job->start);
}

static void take_model(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value)
{
    (void)job, (void)value;
    COPY_TEXT(gpu->model, json_text_at(labels, "model"));
}

/* SM activity is the device's, so it says nothing of one job among several. */
static void take_share(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value)
{
    (void)job, (void)labels;
    gpu->has_whole = value == 1;
}

static void take_sm_activity(const struct job *job, struct job_gpu *gpu, const json_t *labels, double value)
{
    (void)job, (void)labels;
    if (gpu->has_whole)
        gpu->sm_active = value;
}

#define PLACE "hostname, gpu, uuid, workload"
#define NOW(family) "max by (" PLACE ") (gpumeter_workload_" family "$S)"
#define TOTAL(family, more) \
    "max by (" PLACE ", owner, run" more ") (last_over_time(gpumeter_workload_" family "$S[$R]))"
#define ADD_TO(member) NULL, offsetof(struct job_gpu, member)

static const struct question of_jobs[] = {
    {TOTAL("gpu_seconds_total", ", state"), take_seconds},
    {TOTAL("active_seconds_total", ""), ADD_TO(active_seconds)},
    {TOTAL("sm_seconds_total", ""), ADD_TO(sm_seconds)},
    {TOTAL("energy_joules_total", ""), ADD_TO(energy)},
    {"max by (" PLACE ") (last_over_time(gpumeter_workload_memory_peak_bytes$S[$R]))", ADD_TO(memory_peak)},
    /* An ended job's series is gone by the time asked for, and its last word is from just before. */
    {"max by (" PLACE ", role, source) (gpumeter_workload_info$S or on (" PLACE
     ") 0 * gpumeter_workload_info$S offset 2m)",
     take_info},
    {NOW("share_ratio"), take_share},
    {NOW("utilization_ratio"), ADD_TO(utilization)},
    {NOW("memory_used_bytes"), ADD_TO(memory)},
    /* Unlike rate(), deriv() does not understate a series that is younger than its range. */
    {"max by (hostname, workload) (deriv(gpumeter_workload_cpu_seconds_total$S[2m]))", take_cpu_rate},
    {"sum by (hostname, workload) (" TOTAL("cpu_seconds_total", "") ")", take_cpu_total},
    {"max by (hostname, workload) (last_over_time(gpumeter_workload_cpu_limit_cores$S[$R]))", ADD_TO(cpu_limit)},
};

static const struct question of_gpus[] = {
    {"max by (hostname, uuid, model, simulated) (last_over_time(gpumeter_gpu_info$S[$R]))", take_model},
    /* The series do not say which MIG instance is whose, and the whole card's memory would mislead. */
    {"max by (hostname, uuid) (last_over_time(gpumeter_gpu_memory_total_bytes$S[$R]))"
     " unless on (uuid) last_over_time(gpumeter_mig_info$S[$R])",
     ADD_TO(memory_total)},
    {"max by (hostname, uuid) (gpumeter_gpu_sm_active_ratio$S)", take_sm_activity},
};

/* Several clusters may share a Prometheus and so their job ids, which is why the node has to match as well. */
static void visit_job(const struct asking *asking, struct job *job, const char *node, const json_t *labels,
                      double value)
{
    const struct question *question = asking->question;
    const char *uuid = json_text_at(labels, "uuid");
    if (question->visit == take_seconds) {
        job_note_owner(job, json_text_at(labels, "owner"));
        int64_t index = UNKNOWN;
        parse_integer(json_text_at(labels, "gpu"), 0, INT32_MAX, &index);
        job_gpu_at(job, node, uuid)->index = (int)index;
    }
    for (size_t i = 0; i < job->gpu_count; i++) {
        struct job_gpu *gpu = &job->gpus[i];
        if (!equal(gpu->node, node) || (uuid[0] && !equal(gpu->uuid, uuid)))
            continue;
        if (question->visit)
            question->visit(job, gpu, labels, value);
        else
            add_known((double *)(void *)((char *)gpu + question->member), value);
    }
}

static void visit_series(json_t *labels, double value, void *context)
{
    const struct asking *asking = context;
    struct jobs *jobs = asking->search->jobs;
    jobs->simulated |= equal(json_text_at(labels, "simulated"), "true");
    const char *hostname = json_text_at(labels, "hostname"), *id = json_text_at(labels, "workload");
    const char *node = node_of(asking->search, hostname);
    for (size_t i = 0; i < jobs->count && isfinite(value); i++) {
        struct job *job = &jobs->items[i];
        if ((!id[0] || equal(id, job->id)) && (job->unlisted || (node && job_has_node(job, node))))
            visit_job(asking, job, node ?: hostname, labels, value);
    }
}

static char *expand(const char *expression, const char *selector, int64_t range)
{
    struct buffer out = {0};
    for (const char *at = expression; *at; at++) {
        if (*at != '$')
            buffer_add_char(&out, *at);
        else if (*++at == 'S')
            buffer_add(&out, selector);
        else
            buffer_printf(&out, "%llds", (long long)range);
    }
    return buffer_take(&out);
}

/* `values` is an object whose keys are the wanted values of `label`. */
static bool ask(struct search *search, const struct client *client, const struct question *questions, size_t count,
                const char *label, json_t *values, struct buffer *error)
{
    AUTO_FREE const char **texts = NULL;
    size_t text_count = 0;
    for (void *at = json_object_iter(values); at; at = json_object_iter_next(values, at))
        *APPEND(texts, text_count) = json_object_iter_key(at);
    if (text_count == 0)
        return true;
    AUTO_BUFFER struct buffer selector = {0};
    buffer_printf(&selector, "{%s=~", label);
    promql_add_any_of(&selector, texts, text_count);
    buffer_add_char(&selector, '}');

    AUTO_FREE struct asking *askings = allocate(count, sizeof(*askings));
    AUTO_FREE struct prometheus_query *queries = allocate(count, sizeof(*queries));
    AUTO_FREE char **expressions = allocate(count, sizeof(*expressions));
    for (size_t i = 0; i < count; i++) {
        askings[i] = (struct asking){search, &questions[i]};
        expressions[i] = expand(questions[i].expression, selector.data, search->range);
        queries[i] = (struct prometheus_query){expressions[i], visit_series, &askings[i], search->time * SECOND};
    }
    bool answered = prometheus_ask(client, queries, count, error);
    for (size_t i = 0; i < count; i++)
        free(expressions[i]);
    return answered;
}

/* From the first start to the last end, so that an id that came round again is not counted. */
static void choose_range(struct search *search)
{
    int64_t now = wall_now() / SECOND, from = now, to = 0;
    for (size_t i = 0; i < search->jobs->count; i++) {
        const struct job *job = &search->jobs->items[i];
        if (job->nodes.count == 0 && !job->unlisted)
            continue;
        int64_t start = job->start ?: now - UNLISTED_SECONDS, end = job->end ? job->end + LINGER_SECONDS : now;
        from = start < from ? start : from;
        to = end > to ? end : to;
    }
    search->time = to < now ? to : 0;
    search->range = (search->time ?: now) - from + 1;
    if (search->range < LINGER_SECONDS)
        search->range = LINGER_SECONDS; /* the clocks may differ */
}

static void visit_node(json_t *labels, double value, void *context)
{
    struct search *search = context;
    const char *node = node_of(search, json_text_at(labels, "hostname"));
    if (!node)
        return;
    json_object_set(search->heard, node, json_true());
    if (value == 0)
        jobs_add_trouble(search->jobs, node, "its agent cannot tell which GPUs Slurm's jobs hold; its log says why");
}

static bool check_nodes(struct search *search, const struct client *client, struct buffer *error)
{
    struct prometheus_query query = {"max by (hostname) (gpumeter_owner_source_up{source=\"slurm\"})", visit_node,
                                     search, search->time * SECOND};
    if (!prometheus_ask(client, &query, 1, error))
        return false;
    for (size_t i = 0; i < search->hosts->nodes.count; i++) {
        const char *node = search->hosts->nodes.names[i];
        if (!json_object_get(search->heard, node))
            jobs_add_trouble(search->jobs, node,
                             "Prometheus has no fresh series of it: its agent is down, is not scraped, or has found "
                             "no slurm.conf");
    }
    return true;
}

bool jobs_ask_prometheus(struct jobs *jobs, const struct client *client, const struct job_hosts *hosts,
                         struct buffer *error)
{
    AUTO_JSON json_t *ids = json_object();
    AUTO_JSON json_t *uuids = json_object();
    AUTO_JSON json_t *heard = json_object();
    for (size_t i = 0; i < jobs->count; i++) {
        if (jobs->items[i].nodes.count > 0 || jobs->items[i].unlisted)
            json_object_set(ids, jobs->items[i].id, json_true());
    }
    if (json_object_size(ids) == 0)
        return true;
    struct search search = {jobs, hosts, .heard = heard};
    choose_range(&search);
    if (!ask(&search, client, of_jobs, COUNT_OF(of_jobs), "kind=\"slurm\",workload", ids, error))
        return false;
    for (size_t i = 0; i < jobs->count; i++) {
        for (size_t j = 0; j < jobs->items[i].gpu_count; j++)
            json_object_set(uuids, jobs->items[i].gpus[j].uuid, json_true());
    }
    return ask(&search, client, of_gpus, COUNT_OF(of_gpus), "uuid", uuids, error) &&
           check_nodes(&search, client, error);
}
