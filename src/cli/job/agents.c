/* The jobs' GPUs, from the agents on their nodes. */
#include "base/text.h"
#include "cli/job/job.h"

#include <event2/event.h>
#include <math.h>

enum {
    NODE_DOCUMENT_LIMIT = 16 << 20
};

bool fill_pattern(struct buffer *out, const char *pattern, const char *const *pairs)
{
    while (*pattern) {
        const char *const *pair = pairs;
        while (*pair && !(*pattern == '{' && starts_with(pattern + 1, *pair) && pattern[1 + strlen(*pair)] == '}'))
            pair += 2;
        if (!*pair) {
            buffer_add_char(out, *pattern++);
            continue;
        }
        if (!pair[1])
            return false;
        if (equal(*pair, "address") && strchr(pair[1], ':'))
            buffer_printf(out, "[%s]", pair[1]);
        else
            add_url_encoded(out, pair[1]);
        pattern += strlen(*pair) + 2;
    }
    return true;
}

void job_agents_of_nodes(const struct jobs *jobs, const char *pattern, struct job_agents *out)
{
    AUTO_JSON json_t *seen = json_object();
    for (size_t i = 0; i < jobs->count; i++) {
        const struct hostlist *nodes = &jobs->items[i].nodes;
        for (size_t j = 0; j < nodes->count && out->nodes.count < ASKED_NODE_LIMIT; j++) {
            if (!json_object_get(seen, nodes->names[j]) && json_object_set(seen, nodes->names[j], json_true()) == 0)
                *APPEND(out->nodes.names, out->nodes.count) = copy_string(nodes->names[j]);
        }
    }
    AUTO_HOSTLIST struct hostlist addresses = {0};
    if (strstr(pattern, "{address}"))
        look_up_addresses(&out->nodes, &addresses);
    for (size_t i = 0; i < out->nodes.count; i++) {
        struct buffer agent = {0};
        const char *address = addresses.count ? addresses.names[i] : NULL;
        fill_pattern(&agent, pattern, (const char *[]){"node", out->nodes.names[i], "address", address, NULL});
        *APPEND(out->agents.names, out->agents.count) = buffer_take(&agent);
    }
}

void job_agents_done(struct job_agents *agents)
{
    hostlist_done(&agents->nodes);
    hostlist_done(&agents->agents);
}

static double number_at(const json_t *object, const char *key)
{
    return json_number_at(object, key, NAN);
}

static const json_t *find_item(const json_t *list, const char *key, const json_t *wanted)
{
    size_t i;
    const json_t *item;
    json_array_foreach (list, i, item) {
        if (json_equal(json_object_get(item, key), wanted))
            return item;
    }
    return NULL;
}

/* The readings of the GPU, or of the job's MIG instances on it. */
static void take_device(struct job_gpu *gpu, const json_t *device, const json_t *tenancy)
{
    COPY_TEXT(gpu->model, json_text_at(device, "model"));
    const json_t *readings = json_object_get(device, "readings"), *ids = json_object_get(tenancy, "mig");
    double sm_active = 0, memory_total = 0;
    AUTO_BUFFER struct buffer names = {0};
    for (size_t i = 0; i < (json_array_size(ids) ?: 1); i++) {
        const json_t *id = json_array_get(ids, i);
        if (id) {
            readings = json_object_get(find_item(json_object_get(device, "instances"), "mig", id), "readings");
            buffer_printf(&names, "%s%.0f", i ? "," : "", json_number_value(id));
        }
        sm_active += number_at(readings, "sm_active_ratio");
        memory_total += number_at(readings, "memory_total_bytes");
    }
    COPY_TEXT(gpu->mig, buffer_text(&names));
    gpu->memory_total = memory_total;
    /* SM activity is the device's, so it says nothing of one job among several. */
    if (gpu->present && (gpu->mig[0] || number_at(tenancy, "share_ratio") == 1))
        gpu->sm_active = sm_active / (double)(json_array_size(ids) ?: 1);
}

static void take_workload(struct job *job, const char *node, const json_t *document, const json_t *workload)
{
    size_t i;
    const json_t *tenancy;
    json_array_foreach (json_object_get(workload, "gpus"), i, tenancy) {
        struct job_gpu *gpu = job_gpu_at(job, node, json_text_at(tenancy, "uuid"));
        gpu->index = (int)json_integer_value(json_object_get(tenancy, "gpu"));
        for (enum use_state state = 0; state < STATE_COUNT; state++)
            gpu->seconds[state] += json_number_at(json_object_get(tenancy, "gpu_seconds"), use_state_name(state), 0);
        add_known(&gpu->active_seconds, number_at(tenancy, "active_seconds"));
        add_known(&gpu->sm_seconds, number_at(tenancy, "sm_seconds"));
        add_known(&gpu->energy, number_at(tenancy, "energy_joules"));
        gpu->memory_peak = fmax(gpu->memory_peak, number_at(tenancy, "memory_peak_bytes"));
        if (gpu->present)
            continue; /* this is the job under an earlier name, such as its user's number */
        gpu->present = json_is_true(json_object_get(tenancy, "present"));
        gpu->trespasses = equal(json_text_at(tenancy, "role"), "trespasser");
        gpu->unverified = equal(json_text_at(workload, "source"), "environment");
        gpu->utilization = number_at(tenancy, "utilization_ratio");
        gpu->memory = number_at(tenancy, "memory_used_bytes");
        gpu->cpu_cores = number_at(workload, "cpu_cores");
        gpu->cpu_limit = number_at(workload, "cpu_limit_cores");
        if (job->phase == PHASE_OVER) {
            double length = (double)job->end - fmax(number_at(workload, "run"), (double)job->start);
            gpu->cpu_cores = length > 0 ? number_at(workload, "cpu_seconds") / length : NAN;
            gpu->cpu_limit = job->cpus && job->nodes.count ? (double)job->cpus / (double)job->nodes.count : NAN;
        }
        const json_t *uuid = json_object_get(tenancy, "uuid");
        take_device(gpu, find_item(json_object_get(document, "gpus"), "uuid", uuid), tenancy);
    }
}

/* An agent that cannot see Slurm's jobs must not make a job look as if it had no GPU. */
static void check_agent(struct jobs *jobs, const char *node, const json_t *document)
{
    AUTO_JSON json_t *name = json_string("slurm");
    const json_t *source = find_item(json_object_get(document, "owner_sources"), "source", name);
    const json_t *driver = json_object_get(document, "driver");
    if (!json_is_true(json_object_get(driver, "up")) && json_array_size(json_object_get(document, "gpus")) > 0)
        jobs_add_trouble(jobs, node, "its GPU driver does not answer");
    else if (!source)
        jobs_add_trouble(jobs, node, "its agent has found no slurm.conf, and needs --slurm-conf");
    else if (!json_is_true(json_object_get(source, "up")))
        jobs_add_trouble(jobs, node, json_text_at(source, "detail"));
}

static void take_document(struct jobs *jobs, const char *node, const json_t *document)
{
    const char *name = node[0] ? node : json_text_at(document, "hostname");
    jobs->simulated |= json_is_true(json_object_get(document, "simulated"));
    check_agent(jobs, name, document);
    size_t i;
    const json_t *workload;
    json_array_foreach (json_object_get(document, "workloads"), i, workload) {
        for (size_t j = 0; j < jobs->count && equal(json_text_at(workload, "kind"), "slurm"); j++) {
            struct job *job = &jobs->items[j];
            if (job->phase != PHASE_WAITING && equal(json_text_at(workload, "workload"), job->id) &&
                (!node[0] || job_has_node(job, node)))
                take_workload(job, name, document, workload);
        }
    }
}

struct round {
    struct jobs *jobs;
    struct event_base *loop;
    size_t waiting;
};

struct call {
    struct round *round;
    const char *node, *agent;
};

static void take_response(struct http_response *response, void *context)
{
    const struct call *call = context;
    AUTO_JSON json_t *document =
        response->error.length ? NULL : json_loadb(buffer_text(&response->body), response->body.length, 0, NULL);
    if (json_is_array(json_object_get(document, "workloads"))) {
        take_document(call->round->jobs, call->node, document);
    } else {
        const char *password_end = strrchr(call->agent, '@');
        const char *agent = password_end ? password_end + 1 : call->agent;
        jobs_add_trouble(call->round->jobs, call->node[0] ? call->node : agent,
                         response->error.length ? response->error.data : "what answers there is not a gpumeter agent");
    }
    if (--call->round->waiting == 0)
        event_base_loopbreak(call->round->loop);
}

void jobs_ask_agents(struct jobs *jobs, const struct client *client, const struct job_agents *agents)
{
    if (agents->agents.count == 0)
        return;
    struct round round = {jobs, event_base_new(), agents->agents.count};
    struct http_client *http = http_client_new(round.loop, &client->tls);
    AUTO_FREE struct call *calls = allocate(agents->agents.count, sizeof(*calls));
    for (size_t i = 0; i < agents->agents.count; i++) {
        calls[i] = (struct call){&round, agents->nodes.names[i], agents->agents.names[i]};
        AUTO_FREE char *url = agent_url(calls[i].agent, "/api/v1/node");
        struct http_query query = {url, .timeout = client->timeout, .body_limit = NODE_DOCUMENT_LIMIT};
        http_client_send(http, &query, take_response, &calls[i]);
    }
    event_base_dispatch(round.loop);
    http_client_free(http);
    event_base_free(round.loop);
}
