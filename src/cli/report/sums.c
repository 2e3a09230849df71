#include "cli/report/sums.h"

#include "base/text.h"

#include <ctype.h>
#include <math.h>

double sum_known(double left, double right)
{
    return isnan(left) ? right : isnan(right) ? left : left + right;
}

void usage_add(struct usage *sum, const struct usage *more)
{
    for (enum use_state state = 0; state < STATE_COUNT; state++)
        sum->seconds[state] += more->seconds[state];
    sum->sm_unmeasured += more->sm_unmeasured;
    sum->active = sum_known(sum->active, more->active);
    sum->energy = sum_known(sum->energy, more->energy);
    sum->gpu_cost = sum_known(sum->gpu_cost, more->gpu_cost);
    sum->idle_cost = sum_known(sum->idle_cost, more->idle_cost);
    sum->underused_cost = sum_known(sum->underused_cost, more->underused_cost);
    sum->unknown_cost = sum_known(sum->unknown_cost, more->unknown_cost);
    sum->energy_cost = sum_known(sum->energy_cost, more->energy_cost);
}

double usage_seconds(const struct usage *usage)
{
    double sum = 0;
    for (enum use_state state = 0; state < STATE_COUNT; state++)
        sum += usage->seconds[state];
    return sum;
}

double usage_cost(const struct usage *usage)
{
    return sum_known(usage->gpu_cost, usage->energy_cost);
}

double usage_cost_per_utilized_hour(const struct usage *usage)
{
    double cost = sum_known(usage->gpu_cost - usage->unknown_cost, usage->energy_cost);
    return usage->active > 0 ? cost / (usage->active / 3600) : NAN;
}

bool breakdown_has(const struct breakdown *breakdown, const char *key)
{
    for (size_t i = 0; i < breakdown->count; i++) {
        if (equal(breakdown->columns[i].key, key))
            return true;
    }
    return false;
}

static void add_column(struct breakdown *breakdown, const char *title)
{
    struct breakdown_column column;
    COPY_TEXT(column.title, title);
    COPY_TEXT(column.key, title);
    for (char *at = strchr(column.key, ':'); at && *++at;) {
        if ((unsigned char)*at > 127 || !isalnum((unsigned char)*at))
            *at = '_';
    }
    if (!breakdown_has(breakdown, column.key) && breakdown->count < SUMS_COLUMN_LIMIT)
        breakdown->columns[breakdown->count++] = column;
}

bool breakdown_add(struct breakdown *breakdown, const char *part, struct buffer *error)
{
    AUTO_BUFFER struct buffer printable = {0};
    add_printable(&printable, part);
    bool is_label = starts_with(part, "label:") && part[strlen("label:")] && equal(part, printable.data) &&
                    printable.length < LABEL_VALUE_SIZE;
    if (equal(part, "workload")) {
        static const char *const titles[] = {"kind", "owner", "workload", "group"};
        for (size_t i = 0; i < COUNT_OF(titles); i++)
            add_column(breakdown, titles[i]);
    } else if (is_label || equal(part, "owner") || equal(part, "group") || equal(part, "node") ||
               equal(part, "model")) {
        add_column(breakdown, part);
    } else {
        buffer_add(error, "use owner (a user or namespace), group (an account or service), workload, node, model or "
                          "label:NAME");
        return false;
    }
    return true;
}

static const char *name_in(const json_t *names, const char *key)
{
    const char *kind = json_text_at(names, "kind");
    if (equal(key, "kind") || equal(key, "node") || equal(key, "model"))
        return json_text_at(names, key);
    if (equal(kind, "none"))
        return "(unheld)";
    if (equal(kind, "unknown"))
        return "(unknown)";
    return equal(kind, "other") || json_is_true(json_object_get(names, "pooled")) ? "(other)"
                                                                                  : json_text_at(names, key);
}

void sums_add(struct sums *sums, const json_t *names, const struct usage *usage)
{
    const struct breakdown *breakdown = &sums->breakdown;
    bool unheld = equal(json_text_at(names, "kind"), "none");
    AUTO_BUFFER struct buffer key = {0};
    buffer_add_char(&key, unheld ? '-' : '+');
    for (size_t i = 0; i < breakdown->count; i++)
        buffer_printf(&key, "%s\xff", name_in(names, breakdown->columns[i].key)); /* no UTF-8 has that byte */
    sums->positions = sums->positions ?: json_object();
    json_t *position = json_object_get(sums->positions, key.data);
    if (!position) {
        position = json_integer((json_int_t)sums->count);
        json_object_set_new_nocheck(sums->positions, key.data, position);
        json_t *values = json_array();
        for (size_t i = 0; i < breakdown->count; i++)
            json_array_append_new(values, json_string_nocheck(name_in(names, breakdown->columns[i].key)));
        *APPEND(sums->items, sums->count) = (struct total){values, unheld, NO_USAGE};
    }
    usage_add(&sums->items[json_integer_value(position)].usage, usage);
}

const char *total_name(const struct total *total, size_t column)
{
    return json_string_value(json_array_get(total->names, column));
}

static int compare(const void *first, const void *second)
{
    const struct total *left = first, *right = second;
    if (left->unheld != right->unheld)
        return left->unheld - right->unheld;
    double difference = fmax(usage_cost(&right->usage), 0) - fmax(usage_cost(&left->usage), 0);
    if (difference == 0)
        difference = usage_seconds(&right->usage) - usage_seconds(&left->usage);
    int order = (difference > 0) - (difference < 0);
    for (size_t i = 0; !order && i < json_array_size(left->names); i++)
        order = strcmp(total_name(left, i), total_name(right, i));
    return order;
}

void sums_sort(struct sums *sums)
{
    if (sums->count)
        qsort(sums->items, sums->count, sizeof(*sums->items), compare);
}

void sums_done(struct sums *sums)
{
    for (size_t i = 0; i < sums->count; i++)
        json_decref(sums->items[i].names);
    free(sums->items);
    json_decref(sums->positions);
}
