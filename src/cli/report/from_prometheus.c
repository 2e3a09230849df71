/* A report from Prometheus. A workload's series start at zero and never reset, so its total for a range is its last
 * value within it, less its last value before it. The subtraction and the joins are done here, where they cost the
 * server nothing, and where `run` can tell a series that is new from one that was not being scraped. */
#include "cli/report/report.h"

#include "base/clock.h"
#include "base/text.h"
#include "cli/prometheus.h"

#include <ctype.h>
#include <math.h>

/* How old a value may be and still stand for the start of the range. */
#define LOOKBACK (15 * MINUTE)
/* Without the target's own labels, so that an agent which is scraped twice counts once. */
#define RUN_LABELS "hostname,kind,owner,workload,run"

enum amount {
    ACTIVE = STATE_COUNT, /* the seconds of each state come first */
    ENERGY,
    SM,
    AMOUNT_COUNT,
};

static const char *const families[] = {[ACTIVE] = "active_seconds", [ENERGY] = "energy_joules", [SM] = "sm_seconds"};

/* One run of a workload on one GPU. */
struct stay {
    json_t *run; /* its member of `runs` */
    const char *model;
    bool began_unseen;            /* before the range, on a node that was not being scraped */
    double amounts[AMOUNT_COUNT]; /* NAN without a series */
};

struct gathering {
    struct report *report;
    json_t *scraped;   /* the nodes that were, as the range began */
    json_t *models;    /* by node and UUID */
    json_t *runs;      /* the names of each, as in a row of the ledger */
    json_t *positions; /* in `stays` */
    struct stay *stays;
    size_t count;
};

/* Which values of the counters a query takes. */
enum moment {
    LAST_WITHIN,
    LAST_BEFORE,
    FIRST_WITHIN,
};

struct questions {
    struct gathering *gathering;
    struct prometheus_query queries[3 + 2 * AMOUNT_COUNT];
    struct counter_query {
        struct gathering *gathering;
        int amount;
        enum moment moment;
    } counters[3 + 2 * AMOUNT_COUNT];
    size_t count;
};

static const char *const gpu_key[] = {"hostname", "uuid", NULL};
static const char *const run_key[] = {"hostname", "kind", "owner", "workload", "run", NULL};
static const char *const stay_key[] = {"hostname", "uuid", "kind", "owner", "workload", "run", NULL};

static void take_scraped(json_t *labels, double value, void *context)
{
    (void)value;
    struct gathering *gathering = context;
    json_object_set_new(gathering->scraped, json_text_at(labels, "hostname"), json_true());
}

static void take_gpu(json_t *labels, double value, void *context)
{
    (void)value;
    struct gathering *gathering = context;
    AUTO_FREE char *key = prometheus_series_key(labels, gpu_key);
    if (!*json_text_at(gathering->models, key))
        json_object_set_new_nocheck(gathering->models, key, json_string(json_text_at(labels, "model")));
    gathering->report->simulated |= equal(json_text_at(labels, "simulated"), "true");
}

static json_t *run_of(struct gathering *gathering, const json_t *labels)
{
    AUTO_FREE char *key = prometheus_series_key(labels, run_key);
    json_t *run = json_object_get(gathering->runs, key);
    if (!run) {
        run = json_pack("{s:s,s:s,s:s,s:s,s:s}", "node", json_text_at(labels, "hostname"), "kind",
                        json_text_at(labels, "kind"), "owner", json_text_at(labels, "owner"), "workload",
                        json_text_at(labels, "workload"), "run", json_text_at(labels, "run"));
        json_object_set_new_nocheck(gathering->runs, key, run);
    }
    return run;
}

/* A run has several series of info if a name came late or changed. Taking the greatest makes the choice stable. */
static void learn_name(json_t *run, const char *key, const char *name)
{
    if (strcmp(name, json_text_at(run, key)) > 0)
        json_object_set_new(run, key, json_string(name));
}

static const char *label_of(const struct breakdown_column *column)
{
    return starts_with(column->key, "label:") ? column->key + strlen("label:") : NULL;
}

static void take_info(json_t *labels, double value, void *context)
{
    (void)value;
    struct gathering *gathering = context;
    const struct breakdown *breakdown = &gathering->report->rows.breakdown;
    json_t *run = run_of(gathering, labels);
    learn_name(run, "group", json_text_at(labels, "group"));
    for (size_t i = 0; i < breakdown->count; i++) {
        const char *name = label_of(&breakdown->columns[i]);
        if (!name)
            continue;
        AUTO_FREE char *of_pod = format_string("label_%s", name);
        learn_name(run, breakdown->columns[i].key, json_text_at(labels, *json_text_at(labels, of_pod) ? of_pod : name));
    }
}

static struct stay *add_stay(struct gathering *gathering, const json_t *labels, const char *key)
{
    AUTO_FREE char *gpu = prometheus_series_key(labels, gpu_key);
    json_object_set_new_nocheck(gathering->positions, key, json_integer((json_int_t)gathering->count));
    struct stay *stay = APPEND(gathering->stays, gathering->count);
    stay->run = run_of(gathering, labels);
    stay->model = json_text_at(gathering->models, gpu);
    stay->began_unseen = strtod(json_text_at(labels, "run"), NULL) < to_seconds(gathering->report->range.from) &&
                         !json_object_get(gathering->scraped, json_text_at(labels, "hostname"));
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        stay->amounts[i] = NAN;
    return stay;
}

static void take_counter(json_t *labels, double value, void *context)
{
    const struct counter_query *counter = context;
    struct gathering *gathering = counter->gathering;
    AUTO_FREE char *key = prometheus_series_key(labels, stay_key);
    const json_t *position = json_object_get(gathering->positions, key);
    struct stay *stay = position ? &gathering->stays[json_integer_value(position)] : NULL;
    if (!isfinite(value) || value < 0)
        return;
    if (counter->moment == LAST_WITHIN)
        (stay ?: add_stay(gathering, labels, key))->amounts[counter->amount] = value;
    else if (stay && stay->began_unseen == (counter->moment == FIRST_WITHIN) && stay->amounts[counter->amount] > 0)
        stay->amounts[counter->amount] = fmax(0, stay->amounts[counter->amount] - value);
}

/* Takes `expression`. */
static void ask(struct questions *questions, const char *expression, int64_t time, series_visitor *visit, void *context)
{
    questions->queries[questions->count++] = (struct prometheus_query){expression, visit, context, time};
}

static long long range_seconds(const struct report *report)
{
    return (report->range.to - report->range.from) / SECOND;
}

/* A query for each state, since the server gives a query one core, and limits the samples of each. */
static void ask_counters(struct questions *questions, enum moment moment, const char *matchers)
{
    const struct report *report = questions->gathering->report;
    for (int amount = 0; amount < (moment == LAST_WITHIN ? AMOUNT_COUNT : SM); amount++) {
        bool is_state = amount < STATE_COUNT;
        AUTO_FREE char *selector =
            is_state ? format_string("gpu_seconds_total{state=\"%s\",%s}", use_state_name(amount), matchers)
                     : format_string("%s_total{%s}", families[amount], matchers);
        char *expression = format_string("max by (uuid," RUN_LABELS ") (%s_over_time(gpumeter_workload_%s[%llds])%s)",
                                         moment == FIRST_WITHIN ? "min" : "last", selector,
                                         moment == LAST_BEFORE ? LOOKBACK / SECOND : range_seconds(report),
                                         is_state || moment != LAST_WITHIN ? " > 0" : "");
        struct counter_query *counter = &questions->counters[questions->count];
        *counter = (struct counter_query){questions->gathering, amount, moment};
        ask(questions, expression, moment == LAST_BEFORE ? report->range.from : report->range.to, take_counter,
            counter);
    }
}

static void ask_names(struct questions *questions, const char *matchers)
{
    const struct report *report = questions->gathering->report;
    const struct breakdown *breakdown = &report->rows.breakdown;
    AUTO_BUFFER struct buffer labels = {0};
    for (size_t i = 0; i < breakdown->count; i++) {
        const char *name = label_of(&breakdown->columns[i]);
        if (name)
            buffer_printf(&labels, isdigit((unsigned char)*name) ? ",label_%s" : ",label_%s,%s", name, name);
    }
    if (labels.length || report->group || breakdown_has(breakdown, "group"))
        ask(questions,
            format_string("max by (" RUN_LABELS ",group%s) (last_over_time(gpumeter_workload_info{%s}[%llds]))",
                          buffer_text(&labels), matchers, range_seconds(report)),
            report->range.to, take_info, questions->gathering);
}

static bool send_questions(struct questions *questions, const struct client *client)
{
    AUTO_BUFFER struct buffer error = {0};
    bool answered = prometheus_ask(client, questions->queries, questions->count, &error);
    for (; questions->count; questions->count--)
        free((char *)questions->queries[questions->count - 1].expression);
    if (!answered)
        log_error("%s", buffer_text(&error));
    return answered;
}

/* Taking zero for the start of these would charge the range with all that they did before it. */
static bool ask_first_values(struct questions *questions, const struct client *client, struct buffer *matchers)
{
    struct gathering *gathering = questions->gathering;
    AUTO_JSON json_t *runs = json_object(), *nodes = json_object();
    AUTO_FREE const char **list = NULL;
    size_t count = 0;
    for (size_t i = 0; i < gathering->count; i++) {
        const char *run = json_text_at(gathering->stays[i].run, "run");
        if (!gathering->stays[i].began_unseen)
            continue;
        if (!json_object_get(runs, run))
            *APPEND(list, count) = run;
        json_object_set_new(runs, run, json_true());
        json_object_set_new(nodes, json_text_at(gathering->stays[i].run, "node"), json_true());
    }
    if (!count)
        return true;
    AUTO_FREE char *others = format_string(" and %zu more nodes", json_object_size(nodes) - 1);
    report_note(gathering->report,
                "Prometheus has nothing from %s%s for the start of the range, so the time before the "
                "first scrape is in no row.",
                json_object_iter_key(json_object_iter(nodes)), json_object_size(nodes) > 1 ? others : "");
    buffer_add(matchers, "run=~");
    promql_add_any_of(matchers, list, count);
    ask_counters(questions, FIRST_WITHIN, matchers->data);
    return send_questions(questions, client);
}

static bool read_stays(struct gathering *gathering, const struct client *client)
{
    const struct report *report = gathering->report;
    struct questions questions = {gathering};
    AUTO_BUFFER struct buffer matchers = {0};
    if (report->owner) {
        buffer_add(&matchers, "owner=");
        promql_add_string(&matchers, report->owner);
        buffer_add_char(&matchers, ',');
    }
    ask(&questions,
        format_string("max by (hostname) (last_over_time(gpumeter_gpu_info[%llds]))", (long long)(LOOKBACK / SECOND)),
        report->range.from, take_scraped, gathering);
    ask(&questions,
        format_string("max by (hostname,uuid,model,simulated) (last_over_time(gpumeter_gpu_info[%llds]))",
                      range_seconds(report)),
        report->range.to, take_gpu, gathering);
    ask_names(&questions, buffer_text(&matchers));
    ask_counters(&questions, LAST_WITHIN, buffer_text(&matchers));
    ask_counters(&questions, LAST_BEFORE, buffer_text(&matchers));
    return send_questions(&questions, client) && ask_first_values(&questions, client, &matchers);
}

static void add_to_report(struct report *report, const struct stay *stay)
{
    if (report->group && !equal(report->group, json_text_at(stay->run, "group")))
        return;
    struct usage usage = NO_USAGE;
    for (enum use_state state = 0; state < STATE_COUNT; state++)
        usage.seconds[state] = fmax(stay->amounts[state], 0);
    usage.sm_unmeasured = isnan(stay->amounts[SM]) ? usage.seconds[STATE_BUSY] : 0;
    usage.active = stay->amounts[ACTIVE];
    usage.energy = stay->amounts[ENERGY];
    json_object_set_new(stay->run, "model", json_string(stay->model));
    report_add_row(report, stay->run, usage);
    report_add_workload(report, stay->run, usage);
}

bool report_read_prometheus(struct report *report, const struct client *client)
{
    AUTO_JSON json_t *scraped = json_object(), *models = json_object(), *runs = json_object(),
                     *positions = json_object();
    struct gathering gathering = {report, scraped, models, runs, positions};
    bool answered = read_stays(&gathering, client);
    for (size_t i = 0; answered && i < gathering.count; i++)
        add_to_report(report, &gathering.stays[i]);
    free(gathering.stays);
    if (answered && !json_object_size(models))
        report_note(report, "This Prometheus has no gpumeter_gpu_info for the range. It must scrape agents that serve "
                            "the native metric set; with Mimir or Thanos, check --tenant too.");
    return answered;
}
