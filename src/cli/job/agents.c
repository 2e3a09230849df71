/* The jobs' GPUs, from the agents on their nodes. */
#include "base/text.h"
#include "cli/job/job.h"

#include <event2/event.h>
#include <math.h>

enum {
    NODE_DOCUMENT_LIMIT = 16 << 20
};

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
    if (gpu->present && (gpu->mig[0] || gpu->has_whole))
        gpu->sm_active = sm_active / (double)(json_array_size(ids) ?: 1);
}

static void take_workload(struct job *job, const char *node, const json_t *document, const json_t *workload)
{
    job_note_owner(job, json_text_at(workload, "owner"));
    size_t i;
    const json_t *tenancy;
    json_array_foreach (json_object_get(workload, "gpus"), i, tenancy) {
        struct job_gpu *gpu = job_gpu_at(job, node, json_text_at(tenancy, "uuid"));
        gpu->index = (int)json_integer_value(json_object_get(tenancy, "gpu"));
        job_gpu_add_totals(gpu, tenancy);
        if (gpu->present)
            continue; /* this is the job under an earlier name, such as its user's number */
        gpu->present = json_is_true(json_object_get(tenancy, "present"));
        gpu->has_whole = number_at(tenancy, "share_ratio") == 1;
        gpu->trespasses = equal(json_text_at(tenancy, "role"), "trespasser");
        gpu->unverified = equal(json_text_at(workload, "source"), "environment");
        gpu->utilization = number_at(tenancy, "utilization_ratio");
        gpu->memory = number_at(tenancy, "memory_used_bytes");
        gpu->cpu_cores = number_at(workload, "cpu_cores");
        gpu->cpu_limit = number_at(workload, "cpu_limit_cores");
        if (job->end) {
            double length = (double)job->end - fmax(number_at(workload, "run"), (double)job->start);
            gpu->cpu_cores = length > 0 ? number_at(workload, "cpu_seconds") / length : NAN;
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

static void take_document(struct jobs *jobs, const char *node, const char *name, const json_t *document)
{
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
    struct http_client *http;
    int64_t timeout;
    size_t waiting;
};

struct call {
    struct round *round;
    const char *node, *agent;
    char name[NAME_SIZE]; /* of the node, once its agent has answered */
};

static void send_call(struct call *call, const char *path, http_callback *take)
{
    AUTO_FREE char *url = agent_url(call->agent, path);
    struct http_query query = {url, .timeout = call->round->timeout, .body_limit = NODE_DOCUMENT_LIMIT};
    call->round->waiting++;
    http_client_send(call->round->http, &query, take, call);
}

static void end_call(const struct call *call)
{
    if (--call->round->waiting == 0)
        event_base_loopbreak(call->round->loop);
}

static json_t *parse_response(const struct http_response *response)
{
    return response->error.length ? NULL : json_loadb(buffer_text(&response->body), response->body.length, 0, NULL);
}

/* Whether a job that ended on the call's node is no longer in its agent's memory. */
static bool lacks_a_job(const struct call *call)
{
    const struct jobs *jobs = call->round->jobs;
    for (size_t i = 0; i < jobs->count; i++) {
        if (job_ended_on(&jobs->items[i], call->node) && !job_has_gpu_on(&jobs->items[i], call->name))
            return true;
    }
    return false;
}

static void take_ledger(struct http_response *response, void *context)
{
    const struct call *call = context;
    AUTO_JSON json_t *ledger = parse_response(response);
    if (json_is_array(json_object_get(ledger, "rows")))
        jobs_take_ledger(call->round->jobs, call->node, call->name, ledger);
    else if (lacks_a_job(call) && response->status == 403)
        jobs_add_trouble(call->round->jobs, call->name,
                         "its agent keeps its ledger to itself; use --prometheus, or ask the admin for --open-ledger");
    else if (lacks_a_job(call))
        jobs_add_trouble(call->round->jobs, call->name,
                         response->error.length ? response->error.data : "its agent's ledger cannot be understood");
    end_call(call);
}

/* An agent's memory has only what it saw since it started, and for five minutes after a job's end. */
static void ask_for_ledger(struct call *call)
{
    struct ledger_query query;
    if (!jobs_ledger_query(call->round->jobs, call->node, &query))
        return;
    AUTO_FREE char *path = format_string("/api/v1/ledger?from=%lld&to=%lld&by=%s&kind=%s&limit=%zu%s%s",
                                         (long long)query.from, (long long)query.to, query.by, query.kind, query.limit,
                                         query.workload ? "&workload=" : "", query.workload ?: "");
    send_call(call, path, take_ledger);
}

static void take_node(struct http_response *response, void *context)
{
    struct call *call = context;
    AUTO_JSON json_t *document = parse_response(response);
    if (json_is_array(json_object_get(document, "workloads"))) {
        COPY_TEXT(call->name, call->node[0] ? call->node : json_text_at(document, "hostname"));
        take_document(call->round->jobs, call->node, call->name, document);
        ask_for_ledger(call);
    } else {
        const char *password_end = strrchr(call->agent, '@');
        const char *agent = password_end ? password_end + 1 : call->agent;
        jobs_add_trouble(call->round->jobs, call->node[0] ? call->node : agent,
                         response->error.length ? response->error.data : "what answers there is not a gpumeter agent");
    }
    end_call(call);
}

void jobs_ask_agents(struct jobs *jobs, const struct client *client, const struct job_agents *agents)
{
    if (agents->agents.count == 0)
        return;
    struct round round = {jobs, event_base_new(), .timeout = client->timeout};
    round.http = http_client_new(round.loop, &client->tls);
    AUTO_FREE struct call *calls = allocate(agents->agents.count, sizeof(*calls));
    for (size_t i = 0; i < agents->agents.count; i++) {
        calls[i] = (struct call){&round, agents->nodes.names[i], agents->agents.names[i]};
        send_call(&calls[i], "/api/v1/node", take_node);
    }
    event_base_dispatch(round.loop);
    http_client_free(round.http);
    event_base_free(round.loop);
}
