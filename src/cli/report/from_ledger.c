/* A report from the ledger of this machine's store, or from those of some agents. */
#include "cli/report/report.h"

#include "agent/state_dir.h"
#include "base/clock.h"
#include "base/text.h"
#include "cli/nodes.h"
#include "store/ledger.h"

#include <errno.h>
#include <math.h>

#define WELL_WATCHED 0.99

enum {
    ROW_LIMIT = 5000 /* the most that a ledger gives */
};

/* The rows of the report, or the workloads among which it finds the wastes. */
struct question {
    char *by;
    void (*add)(struct report *, const json_t *, struct usage);
};

static char *by_of(const struct breakdown *breakdown)
{
    struct buffer by = {0};
    for (size_t i = 0; i < breakdown->count; i++) {
        const char *key = breakdown->columns[i].key;
        bool implied = equal(key, "kind") ||
                       ((equal(key, "owner") || equal(key, "group")) && breakdown_has(breakdown, "workload"));
        if (!implied)
            buffer_printf(&by, "%s%s", by.length ? "," : "", key);
    }
    return buffer_take(&by);
}

static struct usage usage_of(const json_t *row)
{
    struct usage usage = NO_USAGE;
    for (enum use_state state = 0; state < STATE_COUNT; state++)
        usage.seconds[state] = json_number_at(json_object_get(row, "gpu_seconds"), use_state_name(state), 0);
    double unmeasured = usage_seconds(&usage) - json_number_at(row, "sm_measured_seconds", 0);
    if (!json_is_true(json_object_get(row, "sm_measured")))
        usage.sm_unmeasured = fmax(0, fmin(unmeasured, usage.seconds[STATE_BUSY]));
    usage.active = json_number_at(row, "active_seconds", NAN);
    usage.energy = json_number_at(row, "energy_joules", NAN);
    return usage;
}

static void note_gaps(struct report *report, const json_t *ledger)
{
    const char *node = json_text_at(ledger, "hostname");
    double watched = json_number_at(json_object_get(ledger, "covered"), "seconds", 0) / 3600;
    double hours = to_seconds(report->range.to - report->range.from) / 3600;
    report->simulated |= json_is_true(json_object_get(ledger, "simulated"));
    if (watched < WELL_WATCHED * hours)
        report_note(report, "%s was watched for %.*f of these %.*f hours; the rest is in no row.", node,
                    decimals_for(watched), watched, decimals_for(hours), hours);
    if (*json_text_at(ledger, "problem"))
        report_note(report, "The history of %s is not being saved: %s", node, json_text_at(ledger, "problem"));
    if (json_is_true(json_object_get(ledger, "truncated")))
        report_note(report, "%s has more than %d rows; the smallest are added up as (other).", node, ROW_LIMIT);
}

static bool take_ledger(struct report *report, const struct question *question, const struct buffer *text)
{
    AUTO_JSON json_t *ledger = json_loadb(buffer_text(text), text->length, 0, NULL);
    const json_t *rows = json_object_get(ledger, "rows"), *row;
    if (!json_is_array(rows))
        return false;
    if (question->add == report_add_row)
        note_gaps(report, ledger);
    size_t i;
    json_array_foreach (rows, i, row)
        question->add(report, row, usage_of(row));
    return true;
}

/* As a ledger would, so that the report says which range it really covers. */
static void widen_to_hours(struct report *report)
{
    int64_t end = (report->range.to + HOUR - 1) / HOUR * HOUR, now = wall_now() / SECOND * SECOND;
    report->range = (struct span){report->range.from / HOUR * HOUR, end < now ? end : now};
}

static struct ledger_query query_of(const struct report *report, const struct question *question)
{
    /* Zero would count back from now. */
    return (struct ledger_query){report->range.from / SECOND ?: 1, report->range.to / SECOND, question->by,
                                 .owner = report->owner,           .group = report->group,    .limit = ROW_LIMIT};
}

static char *path_of(const struct ledger_query *query)
{
    struct buffer path = {0};
    buffer_printf(&path, "/api/v1/ledger?from=%lld&to=%lld&limit=%zu", (long long)query->from, (long long)query->to,
                  query->limit);
    const char *const texts[][2] = {{"by", query->by}, {"owner", query->owner}, {"group", query->group}};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        if (texts[i][1]) {
            buffer_printf(&path, "&%s=", texts[i][0]);
            add_url_encoded(&path, texts[i][1]);
        }
    }
    return buffer_take(&path);
}

/* Leaves in `nodes` the agents that answered. */
static void ask_agents(struct report *report, const struct client *client, struct nodes *nodes,
                       const struct question *question)
{
    struct ledger_query query = query_of(report, question);
    AUTO_FREE char *path = path_of(&query);
    nodes->path = path;
    AUTO_FREE struct http_response *responses = nodes_ask(nodes, client);
    nodes->path = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < nodes->agents.count; i++) {
        AUTO_RESPONSE struct http_response response = responses[i];
        char *agent = nodes->agents.names[i];
        if (!response.error.length && take_ledger(report, question, &response.body)) {
            nodes->agents.names[kept++] = agent;
            continue;
        }
        if (response.error.length)
            log_error("%s", response.error.data);
        else
            log_error("%s: what answers there is not a gpumeter agent", agent_name(agent));
        report_note(report, "%s gave no ledger, and is missing from the %s.", agent_name(agent),
                    question->add == report_add_row ? "report" : "wastes");
        report->incomplete = true;
        free(agent);
    }
    nodes->agents.count = kept;
}

bool report_read_agents(struct report *report, const struct client *client)
{
    AUTO_NODES struct nodes nodes = {0};
    AUTO_FREE char *by = by_of(&report->rows.breakdown);
    nodes_find(&nodes, client);
    widen_to_hours(report);
    ask_agents(report, client, &nodes, &(struct question){by, report_add_row});
    if (!nodes.agents.count)
        return false;
    if (report->wants_wastes)
        ask_agents(report, client, &nodes, &(struct question){"workload", report_add_workload});
    return true;
}

static int read_folder(struct report *report, const char *folder, const struct question *question, struct buffer *error)
{
    AUTO_BUFFER struct buffer text = {0};
    struct ledger_query query = query_of(report, question);
    int result = ledger_read(folder, &query, &text, error);
    if (result < 0 || take_ledger(report, question, &text))
        return result;
    buffer_printf(error, "the store in %s holds what is not a ledger", folder);
    return -EINVAL;
}

bool report_read_store(struct report *report, const struct client *client, const char *state_dir)
{
    AUTO_FREE char *folder = state_dir_path(state_dir, STORE_FILE);
    AUTO_FREE char *by = by_of(&report->rows.breakdown);
    AUTO_BUFFER struct buffer error = {0};
    widen_to_hours(report);
    int result = read_folder(report, folder, &(struct question){by, report_add_row}, &error);
    if (!state_dir && (result == -ENOENT || result == -EACCES)) {
        /* An agent that runs as another user, or in a container, may still tell us. */
        struct client local = *client;
        local.agents = (struct flag_list){(const char *[]){"127.0.0.1"}, 1};
        if (report_read_agents(report, &local))
            return true;
    }
    if (result == 0 && report->wants_wastes)
        result = read_folder(report, folder, &(struct question){"workload", report_add_workload}, &error);
    if (result < 0)
        log_error("%s", buffer_text(&error));
    return result == 0;
}
