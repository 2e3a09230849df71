/* The verdicts in words and as an exit status. */
#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "model/verdict.h"

struct options {
    struct flag_list gpus;
    enum severity fail_on; /* SEVERITY_OK if it was not given */
};

static const struct flag_choice levels[] = {{"degraded", SEVERITY_DEGRADED}, {"failed", SEVERITY_FAILED}, {NULL}};
static const struct flag flags[] = {
    {"gpu", NULL, NULL, FLAG_LIST, offsetof(struct options, gpus), NULL, "Judge only these GPUs, by number or UUID",
     "GPU"},
    {"fail-on", NULL, NULL, FLAG_CHOICE, offsetof(struct options, fail_on), NULL,
     "Exit with 1 at this verdict or a worse one, and with 0 below it", .choices = levels},
};

static enum severity severity_of(const json_t *object, const char *key)
{
    enum severity severity = SEVERITY_OK;
    while (severity < SEVERITY_UNKNOWN && !equal(json_text_at(object, key), severity_name(severity)))
        severity++;
    return severity;
}

/* A fault that is known says more than one that cannot be ruled out. */
static enum severity worse(enum severity left, enum severity right)
{
    static const int ranks[] = {
        [SEVERITY_OK] = 0, [SEVERITY_UNKNOWN] = 1, [SEVERITY_DEGRADED] = 2, [SEVERITY_FAILED] = 3};
    return ranks[left] > ranks[right] ? left : right;
}

static bool is_named(const json_t *gpu, const char *name)
{
    int64_t number;
    if (parse_integer(name, 0, INT32_MAX, &number) == 0)
        return json_number_at(gpu, "gpu", -1) == (double)number;
    return equal(name, json_text_at(gpu, "uuid"));
}

/* Leaves in `gpus` only those to judge. Returns a name that matches none, or NULL. */
static const char *choose_gpus(json_t *gpus, const struct flag_list *names)
{
    for (size_t i = json_array_size(gpus); i-- > 0;) {
        const json_t *gpu = json_array_get(gpus, i);
        bool chosen = !names->count && !equal(json_text_at(gpu, "status"), "denied");
        for (size_t j = 0; j < names->count; j++)
            chosen |= is_named(gpu, names->items[j]);
        if (!chosen)
            json_array_remove(gpus, i);
    }
    for (size_t j = 0; j < names->count; j++) {
        bool found = false;
        for (size_t i = 0; i < json_array_size(gpus); i++)
            found |= is_named(json_array_get(gpus, i), names->items[j]);
        if (!found)
            return names->items[j];
    }
    return NULL;
}

static enum severity judge_node(const json_t *node, const json_t *gpus)
{
    const char *issue = json_text_at(json_object_get(node, "driver"), "issue");
    enum severity verdict = json_array_size(gpus) && !*issue ? SEVERITY_OK : SEVERITY_UNKNOWN;
    /* These stop new jobs as surely as a broken card. */
    if (equal(issue, "version_mismatch") || equal(issue, "hung"))
        verdict = SEVERITY_FAILED;
    for (size_t i = 0; i < json_array_size(gpus); i++)
        verdict = worse(verdict, severity_of(json_array_get(gpus, i), "health"));
    return verdict;
}

static void add_verdict(struct buffer *out, struct terminal terminal, enum severity severity)
{
    static const enum color colors[] = {COLOR_GOOD, COLOR_WARNING, COLOR_BAD, COLOR_WARNING};
    add_colored(out, terminal, colors[severity],
                severity == SEVERITY_UNKNOWN ? "cannot tell" : severity_name(severity));
}

/* Short, since node-problem-detector and Slurm's drain reason keep only the start. */
static void add_summary(struct buffer *out, const json_t *node, const json_t *gpus)
{
    AUTO_BUFFER struct buffer line = {0};
    const char *issue = json_text_at(json_object_get(node, "driver"), "issue");
    if (*issue)
        buffer_printf(&line, "driver %s", issue);
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i);
        const json_t *worst = json_array_get(json_object_get(gpu, "issues"), 0);
        if (worst || (!*issue && severity_of(gpu, "health") == SEVERITY_UNKNOWN))
            buffer_printf(&line, "%sGPU %.0f %s", line.length ? ", " : "", json_number_at(gpu, "gpu", 0),
                          worst ? json_text_at(worst, "issue") : json_text_at(gpu, "status"));
    }
    if (!line.length)
        buffer_printf(&line, "%zu GPU%s", json_array_size(gpus), json_array_size(gpus) == 1 ? "" : "s");
    buffer_printf(&line, " on %s%s", json_text_at(node, "hostname"),
                  json_is_true(json_object_get(node, "simulated")) ? " (simulated)" : "");
    add_printable(out, line.data);
    buffer_add_char(out, '\n');
}

static void add_note(struct buffer *out, struct terminal terminal, size_t indent, char *text)
{
    add_wrapped(out, terminal, indent, text);
    free(text);
}

static const char *time_at(const json_t *object, const char *key, char out[TIME_TEXT_SIZE])
{
    double seconds = json_number_at(object, key, 0);
    return format_time(seconds > 0 && seconds < 9e9 ? (int64_t)seconds * SECOND : 0, out);
}

static void add_gpu(struct buffer *out, struct terminal terminal, const json_t *gpu)
{
    char time[TIME_TEXT_SIZE];
    AUTO_FREE char *title = format_string("GPU %.0f  %s  %s  ", json_number_at(gpu, "gpu", 0),
                                          json_text_at(gpu, "pci_bus_id"), json_text_at(gpu, "model"));
    add_printable(out, title);
    add_verdict(out, terminal, severity_of(gpu, "health"));
    buffer_add_char(out, '\n');
    const json_t *issues = json_object_get(gpu, "issues"), *item;
    if (!json_array_size(issues) && *json_text_at(gpu, "status_detail"))
        add_note(out, terminal, 2,
                 format_string("%s: %s", json_text_at(gpu, "status"), json_text_at(gpu, "status_detail")));
    size_t i;
    json_array_foreach (issues, i, item) {
        add_note(out, terminal, 2,
                 format_string("%s, since %s: %s", json_text_at(item, "issue"), time_at(item, "since", time),
                               json_text_at(item, "evidence")));
        add_wrapped(out, terminal, 4, json_text_at(item, "advice"));
    }
    json_array_foreach (json_object_get(gpu, "xids"), i, item) {
        if (json_is_true(json_object_get(item, "active")) && severity_of(item, "severity") == SEVERITY_OK)
            add_note(out, terminal, 2,
                     format_string("XID %.0f at %s (%s) leaves the card usable", json_number_at(item, "xid", 0),
                                   time_at(item, "last_seen", time), json_text_at(item, "meaning")));
    }
}

static void add_words(struct buffer *out, const json_t *node, const json_t *gpus, enum severity verdict)
{
    struct terminal terminal = terminal_describe();
    const json_t *driver = json_object_get(node, "driver");
    add_verdict(out, terminal, verdict);
    buffer_add(out, ": ");
    add_summary(out, node, gpus);
    if (*json_text_at(driver, "issue"))
        add_note(out, terminal, 2,
                 format_string("%s. %s", json_text_at(driver, "detail"), json_text_at(driver, "advice")));
    buffer_add(out, json_array_size(gpus) ? "\n" : "");
    for (size_t i = 0; i < json_array_size(gpus); i++)
        add_gpu(out, terminal, json_array_get(gpus, i));
}

static void add_csv(struct buffer *out, const json_t *node, const json_t *gpus)
{
    static const struct column columns[] = {{"hostname"}, {"simulated"}, {"gpu"},    {"uuid"},    {"health"},
                                            {"issue"},    {"severity"},  {"action"}, {"evidence"}};
    AUTO_TABLE struct table table = {columns, COUNT_OF(columns)};
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        const json_t *gpu = json_array_get(gpus, i), *issues = json_object_get(gpu, "issues");
        for (size_t j = 0; j == 0 || j < json_array_size(issues); j++) {
            table_add(&table, COLOR_NONE, "%s", json_text_at(node, "hostname"));
            table_add(&table, COLOR_NONE, "%s", json_is_true(json_object_get(node, "simulated")) ? "true" : "false");
            table_add(&table, COLOR_NONE, "%.0f", json_number_at(gpu, "gpu", 0));
            for (size_t column = 3; column < COUNT_OF(columns); column++)
                table_add(&table, COLOR_NONE, "%s",
                          json_text_at(column < 5 ? gpu : json_array_get(issues, j), columns[column].title));
        }
    }
    table_render_csv(&table, out);
}

static void add_json(struct buffer *out, const json_t *node, const json_t *gpus, enum severity verdict)
{
    static const char *const kept[] = {"gpu", "uuid", "model", "pci_bus_id", "status", "health", "issues", "xids"};
    AUTO_JSON json_t *document = json_pack(
        "{ss sO* sO* sO* s[]}", "health", severity_name(verdict), "hostname", json_object_get(node, "hostname"),
        "simulated", json_object_get(node, "simulated"), "driver", json_object_get(node, "driver"), "gpus");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *gpu = json_object();
        for (size_t j = 0; j < COUNT_OF(kept); j++)
            json_object_set(gpu, kept[j], json_object_get(json_array_get(gpus, i), kept[j]));
        json_array_append_new(json_object_get(document, "gpus"), gpu);
    }
    AUTO_FREE char *text = json_dumps(document, JSON_INDENT(2) | JSON_REAL_PRECISION(15));
    buffer_printf(out, "%s\n", text ? text : "{}");
}

int command_check(int argc, char **argv)
{
    static const struct flag_table table = FLAG_TABLE(NULL, flags);
    AUTO_CLIENT struct client client = {0};
    struct options options = {0};
    enum flags_outcome outcome =
        client_parse(&client, "check",
                     "Says whether this node's GPUs are healthy: by its agent, or with none by the driver. Exits with "
                     "0 for ok, 1 for degraded, 2 for failed and 3 if it cannot tell.",
                     argc, argv, &(struct flag_group){&table, &options}, 1);
    if (outcome != FLAGS_RUN)
        return outcome == FLAGS_DONE ? EXIT_SUCCESS : SEVERITY_UNKNOWN;
    AUTO_BUFFER struct buffer error = {0};
    AUTO_JSON json_t *node = NULL;
    if (flags_given(&client.flags, "agent")
            ? client.agents.count > 1
            : flags_given(&client.flags, "prometheus") && !getenv("GPUMETER_PROMETHEUS"))
        buffer_add(&error, "check judges one node: give one --agent, or none for this machine");
    else
        node = client_local_node(&client, &error);
    json_t *gpus = json_object_get(node, "gpus");
    const char *stranger = node ? choose_gpus(gpus, &options.gpus) : NULL;
    if (stranger && !*json_text_at(json_object_get(node, "driver"), "issue"))
        buffer_printf(&error, "this node has no GPU '%.80s'; without --gpu, all are listed", stranger);
    if (!node || error.length) {
        log_error("cannot tell: %s", buffer_text(&error));
        return SEVERITY_UNKNOWN;
    }

    enum severity verdict = judge_node(node, gpus);
    struct buffer out = {0};
    if (client.format == FORMAT_JSON)
        add_json(&out, node, gpus, verdict);
    else if (client.format == FORMAT_CSV)
        add_csv(&out, node, gpus);
    else
        add_words(&out, node, gpus, verdict);
    finish_output(&out, 0);
    return options.fail_on && verdict != SEVERITY_UNKNOWN ? verdict >= options.fail_on : (int)verdict;
}
