/* gpumeter report: GPU-hours, waste, energy and cost over a range of time. */
#include "base/clock.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/report/report.h"

#include <math.h>

#define DEFAULT_RANGE (7 * 24 * HOUR)
#define AT(member) offsetof(struct options, member)

struct options {
    const char *since, *from, *to, *during;
    struct flag_list by;
    const char *owner, *group;
    int64_t rows;
    const char *state_dir;
    const char *price, *price_file, *kwh_price, *currency;
};

static const struct flag report_rows[] = {
    {"since", NULL, NULL, FLAG_TEXT, AT(since), NULL, "Start, such as 24h, monday or 2026-03-01; by default 7d",
     "WHEN"},
    {"from", NULL, NULL, FLAG_TEXT, AT(from), NULL, "The same as --since", "WHEN"},
    {"to", NULL, NULL, FLAG_TEXT, AT(to), NULL, "End; a day or month is included whole. By default now", "WHEN"},
    {"during", NULL, NULL, FLAG_TEXT, AT(during), NULL, "Start and end at once, such as 'last month'", "PERIOD"},
    {"by", NULL, NULL, FLAG_LIST, AT(by), "owner", "A row for each owner, group, workload, node, model or label:NAME",
     "WHAT"},
    {"owner", NULL, NULL, FLAG_TEXT, AT(owner), NULL, "Only this user or namespace", "NAME"},
    {"group", NULL, NULL, FLAG_TEXT, AT(group), NULL, "Only this account or service", "NAME"},
    {"rows", NULL, NULL, FLAG_INTEGER, AT(rows), "40", "The most rows in the table; 0 for all"},
    {"state-dir", NULL, "GPUMETER_STATE_DIR", FLAG_TEXT, AT(state_dir), NULL,
     "The agent's state folder, if it is not the default", "DIR"},
};

static const struct flag price_rows[] = {
    {"price", NULL, "GPUMETER_PRICE", FLAG_TEXT, AT(price), NULL, "What a GPU-hour costs, such as 2.50", "AMOUNT"},
    {"price-file", NULL, "GPUMETER_PRICE_FILE", FLAG_TEXT, AT(price_file), NULL,
     "What a GPU-hour of each model costs, as CSV, YAML or JSON", "FILE"},
    {"kwh-price", NULL, "GPUMETER_KWH_PRICE", FLAG_TEXT, AT(kwh_price), NULL, "What a kWh costs", "AMOUNT"},
    {"currency", NULL, "GPUMETER_CURRENCY", FLAG_TEXT, AT(currency), NULL, "Of prices that name none", "CODE"},
};

/* Logs the reason, and returns false. */
static bool refuse(const char *flag, const char *text, const struct buffer *why)
{
    log_error("%s '%.200s': %s", flag, text, buffer_text(why));
    return false;
}

static bool read_date(const char *flag, const char *text, int64_t now, struct span *out)
{
    AUTO_BUFFER struct buffer why = {0};
    return date_parse(text, now, out, &why) || refuse(flag, text, &why);
}

static bool read_range(const struct options *options, struct span *range)
{
    int64_t now = wall_now() / SECOND * SECOND;
    const char *start = options->since ?: options->from ?: options->during;
    const char *start_flag = options->since ? "--since" : options->from ? "--from" : "--during";
    if (!!options->since + !!options->from + !!options->during > 1 || (options->during && options->to)) {
        log_error("the range is given twice; use --since or --from, with or without --to, or else --during");
        return false;
    }
    struct span first = {0}, last = {now, now};
    if ((start && !read_date(start_flag, start, now, &first)) ||
        (options->to && !read_date("--to", options->to, now, &last)))
        return false;
    int64_t to = options->during && first.to > first.from ? first.to : last.to;
    to = (to < now ? to : now) / SECOND * SECOND;
    int64_t from = start ? first.from / SECOND * SECOND : to - DEFAULT_RANGE;
    *range = (struct span){from > 0 ? from : SECOND, to}; /* to both sources, a time of zero means now */
    if (range->from < range->to)
        return true;
    AUTO_BUFFER struct buffer text = {0};
    add_local_time(&text, range->from, true);
    buffer_add(&text, range->from >= now ? ", which is not in the past" : ", which is not before its end, ");
    if (range->from < now)
        add_local_time(&text, range->to, true);
    log_error("the range starts at %s", text.data);
    return false;
}

static bool read_breakdown(const struct flag_list *by, struct breakdown *breakdown)
{
    if (!by->count || by->count > BREAKDOWN_LIMIT) {
        log_error("--by takes from 1 to %d parts", BREAKDOWN_LIMIT);
        return false;
    }
    for (size_t i = 0; i < by->count; i++) {
        AUTO_BUFFER struct buffer why = {0};
        if (!breakdown_add(breakdown, by->items[i], &why))
            return refuse("--by", by->items[i], &why);
    }
    return true;
}

static bool fall_back(const char **member, const json_t *config, const char *key)
{
    const json_t *value = json_object_get(config, key);
    if (json_is_object(value) || json_is_array(value)) {
        log_error("client.yaml: '%s' takes one value; prices by model go in a file that 'price_file' names", key);
        return false;
    }
    if (!*member && *json_text_at(config, key))
        *member = json_text_at(config, key);
    return true;
}

static bool read_prices(struct options *options, const json_t *config, struct prices *prices)
{
    /* A price on the command line must not be mixed with the site's. */
    bool given = options->price || options->price_file;
    if (!given &&
        !(fall_back(&options->price, config, "price") && fall_back(&options->price_file, config, "price_file")))
        return false;
    if (options->price && !options->price_file && access(options->price, F_OK) == 0 &&
        options->price[strspn(options->price, "0123456789.,")]) {
        options->price_file = options->price;
        options->price = NULL;
    }
    AUTO_BUFFER struct buffer why = {0};
    if (options->currency && !prices_set_currency(prices, options->currency, &why))
        return refuse("--currency", options->currency, &why);
    if (options->price_file && !prices_load(prices, options->price_file, &why))
        return refuse("the price file", options->price_file, &why);
    if (options->price && !price_parse(prices, options->price, false, &prices->fallback, &why))
        return refuse("the price", options->price, &why);
    if (isnan(prices->kwh) && !fall_back(&options->kwh_price, config, "kwh_price"))
        return false;
    if (options->kwh_price && !price_parse(prices, options->kwh_price, false, &prices->kwh, &why))
        return refuse("the price of a kWh", options->kwh_price, &why);
    const char *currency = json_text_at(config, "currency");
    return *prices->currency || prices_set_currency(prices, currency, &why) || refuse("the currency", currency, &why);
}

static bool is_on_command_line(const struct flags *flags, const char *name)
{
    for (size_t i = 0; i < flags->count; i++) {
        if (equal(flags->states[i].row->name, name))
            return flags->states[i].source == FLAG_FROM_COMMAND_LINE;
    }
    return false;
}

static bool read_source(struct report *report, const struct client *client, const char *state_dir)
{
    bool store = is_on_command_line(&client->flags, "state-dir"), agents = is_on_command_line(&client->flags, "agent");
    if (store + agents + is_on_command_line(&client->flags, "prometheus") > 1) {
        log_error("a report has one source; give --state-dir, --agent or --prometheus");
        return false;
    }
    if (!store && !agents && client->prometheus)
        return report_read_prometheus(report, client);
    if (!store && client->agents.count)
        return report_read_agents(report, client);
    return report_read_store(report, client, state_dir);
}

static int print(const struct report *report, enum output_format format, size_t rows)
{
    struct buffer out = {0};
    if (format == FORMAT_TABLE) {
        report_add_table(report, rows, terminal_describe(), &out);
        report_add_wastes(report, terminal_describe(), &out);
    } else {
        (format == FORMAT_JSON ? report_add_json : report_add_csv)(report, &out);
        for (size_t i = 0; i < json_array_size(report->notes); i++)
            log_info("%s", json_string_value(json_array_get(report->notes, i)));
    }
    return finish_output(&out, report->incomplete ? EXIT_FAILURE : EXIT_SUCCESS);
}

int command_report(int argc, char **argv)
{
    static const struct flag_table report_table = FLAG_TABLE("What to report", report_rows);
    static const struct flag_table price_table = FLAG_TABLE("Prices", price_rows);
    struct options options = {0};
    const struct flag_group groups[] = {{&report_table, &options}, {&price_table, &options}};
    AUTO_CLIENT struct client client = {0};
    enum flags_outcome outcome = client_parse(&client, "report", "Adds up GPU-hours, waste, energy and cost.", argc,
                                              argv, groups, COUNT_OF(groups));
    if (outcome != FLAGS_RUN)
        return outcome == FLAGS_DONE ? EXIT_SUCCESS : EXIT_FAILURE;

    AUTO_REPORT struct report report;
    report_init(&report);
    report.owner = options.owner;
    report.group = options.group;
    report.wants_wastes = client.format == FORMAT_TABLE;
    if (!read_range(&options, &report.range) || !read_breakdown(&options.by, &report.rows.breakdown) ||
        !read_prices(&options, client.config, &report.prices) || !read_source(&report, &client, options.state_dir))
        return EXIT_FAILURE;
    for (char *rest = report.price_errors.data; rest && *rest;)
        log_error("%s: %s", options.price_file, strsep(&rest, "\n"));
    if (report.price_errors.length)
        return EXIT_FAILURE;
    report_finish(&report);
    return print(&report, client.format, (size_t)options.rows);
}
