#include "cli/report/report.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>

/* Every agent starts with a sample or two that lack a reading. */
#define WORTH_A_NOTE 0.01

void report_init(struct report *report)
{
    *report = (struct report){.prices = NO_PRICES, .model_prices = json_object(), .notes = json_array()};
    breakdown_add(&report->models.breakdown, "model", NULL);
    breakdown_add(&report->workloads.breakdown, "workload", NULL);
}

void report_done(struct report *report)
{
    prices_done(&report->prices);
    sums_done(&report->rows);
    sums_done(&report->models);
    sums_done(&report->workloads);
    json_decref(report->model_prices);
    json_decref(report->notes);
    buffer_done(&report->price_errors);
}

static double price_of(struct report *report, const char *model)
{
    if (!report->prices.count && isnan(report->prices.fallback))
        return NAN;
    if (!json_object_get(report->model_prices, model)) {
        double amount = NAN;
        bool found = prices_find(&report->prices, model, &amount, &report->price_errors);
        buffer_add(&report->price_errors, found ? "" : "\n");
        json_object_set_new(report->model_prices, model, found ? json_real(amount) : json_null());
    }
    return json_number_at(report->model_prices, model, NAN);
}

/* Returns false for a workload that did nothing within the range. */
static bool put_price(struct report *report, const json_t *names, struct usage *usage)
{
    if (!(usage_seconds(usage) > 0 || usage->active > 0 || usage->energy > 0))
        return false;
    double per_second = price_of(report, json_text_at(names, "model")) / 3600;
    usage->gpu_cost = usage_seconds(usage) * per_second;
    usage->idle_cost = usage->seconds[STATE_IDLE] * per_second;
    usage->underused_cost = usage->seconds[STATE_UNDERUSED] * per_second;
    usage->unknown_cost = usage->seconds[STATE_UNKNOWN] * per_second;
    usage->energy_cost = usage->energy / JOULES_IN_KWH * report->prices.kwh;
    return true;
}

void report_add_row(struct report *report, const json_t *names, struct usage usage)
{
    if (!put_price(report, names, &usage))
        return;
    sums_add(&report->rows, names, &usage);
    sums_add(&report->models, names, &usage);
}

void report_add_workload(struct report *report, const json_t *names, struct usage usage)
{
    if (report->wants_wastes && put_price(report, names, &usage))
        sums_add(&report->workloads, names, &usage);
}

void report_note(struct report *report, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_array_append_new(report->notes, json_vsprintf(format, arguments));
    va_end(arguments);
}

int decimals_for(double amount)
{
    return amount >= 100 ? 0 : amount >= 10 ? 1 : amount >= 1 ? 2 : amount >= 0.1 ? 3 : 4;
}

bool lacks_sm_activity(const struct usage *usage)
{
    return usage->sm_unmeasured > WORTH_A_NOTE * (usage->seconds[STATE_BUSY] + usage->seconds[STATE_UNDERUSED]);
}

static bool lacks_energy(const struct usage *usage)
{
    return isnan(usage->energy);
}

static bool lacks_readings(const struct usage *usage)
{
    return usage->seconds[STATE_UNKNOWN] > WORTH_A_NOTE * usage_seconds(usage);
}

/* The format has one %s, for the models. */
static void note_models(struct report *report, bool (*applies)(const struct usage *), const char *format)
{
    AUTO_JSON json_t *seen = json_object(); /* a model may have a held and an unheld total */
    AUTO_BUFFER struct buffer list = {0};
    for (size_t i = 0; i < report->models.count; i++) {
        const char *model = total_name(&report->models.items[i], 0);
        if (!applies(&report->models.items[i].usage) || json_object_get(seen, model))
            continue;
        json_object_set_new(seen, model, json_true());
        buffer_printf(&list, "%s%s", list.length ? ", " : "", *model ? model : "GPUs of an unknown model");
    }
    if (list.length)
        report_note(report, format, list.data);
}

void report_finish(struct report *report)
{
    sums_sort(&report->rows);
    sums_sort(&report->models);
    note_models(report, lacks_sm_activity,
                "SM activity could not be measured on %s. Work on only a few SMs counts as busy there, never as "
                "underused, so those GPUs may look better used than they are.");
    note_models(report, lacks_readings,
                "Some time on %s is unknown: there was no valid reading, as for a MIG instance of an A100 or a GPU "
                "that is lost. It is charged, but is never counted as waste.");
    note_models(report, lacks_energy, "Energy could not be measured on %s, and is left out.");
}
