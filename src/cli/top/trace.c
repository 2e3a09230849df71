#include "cli/top/trace.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

const char *const series_names[SERIES_COUNT] = {
    "utilization_ratio", "engine_active_ratio", "sm_active_ratio",     "tensor_active_ratio",
    "memory_used_bytes", "power_watts",         "temperature_celsius",
};

static void set_points(struct trace *trace, size_t first, const json_t *readings)
{
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        float value = (float)json_number_at(readings, series_names[series], NAN);
        for (size_t i = first; i < trace->count; i++)
            trace->points[i][series] = value;
    }
}

static void start(struct trace *trace, double end, double step, size_t count)
{
    *trace = (struct trace){end, step, count, reallocate(trace->points, count + 1, sizeof(*trace->points))};
    set_points(trace, 0, NULL);
}

void trace_record(struct trace *trace, double now, double longest_gap, const json_t *readings)
{
    double end = floor(now) + 1;
    if (end < trace->end || end - trace->end >= LIVE_SECONDS)
        start(trace, end, 1, LIVE_SECONDS);
    size_t gap = (size_t)(end - trace->end), kept = trace->count - gap;
    memmove(trace->points, trace->points + gap, kept * sizeof(*trace->points));
    trace->end = end;
    set_points(trace, kept, (double)gap <= longest_gap ? readings : NULL);
    set_points(trace, trace->count - 1, readings);
}

void trace_load(struct trace *trace, const json_t *answer, const json_t *readings, double behind)
{
    double step = json_number_at(answer, "step", 0), count = json_number_at(answer, "points", 0);
    if (step <= 0 || count < 0 || count > POINT_LIMIT)
        count = 0;
    start(trace, json_number_at(answer, "from", 0) + count * step + behind, step, (size_t)count);
    for (enum series series = 0; series < SERIES_COUNT; series++) {
        const json_t *means = json_object_get(json_object_get(readings, series_names[series]), "mean");
        for (size_t i = 0; i < trace->count; i++) {
            if (json_is_number(json_array_get(means, i)))
                trace->points[i][series] = (float)json_number_value(json_array_get(means, i));
        }
    }
}

void trace_complete(struct trace *trace, const struct trace *other)
{
    for (size_t i = 0; i < trace->count; i++) {
        double from = trace->end - (double)(trace->count - i) * trace->step;
        for (enum series series = 0; series < SERIES_COUNT; series++) {
            if (isnan(trace->points[i][series]))
                trace->points[i][series] = (float)trace_mean(other, series, from, from + trace->step);
        }
    }
}

double trace_mean(const struct trace *trace, enum series series, double from, double to)
{
    if (!trace || !trace->count)
        return NAN;
    double count = (double)trace->count, start = trace->end - count * trace->step, sum = 0, known = 0;
    size_t first = (size_t)fmin(count, fmax(0, floor((from - start) / trace->step)));
    size_t after = (size_t)fmin(count, fmax(0, ceil((to - start) / trace->step)));
    for (size_t i = first; i < after; i++) {
        if (!isnan(trace->points[i][series])) {
            sum += trace->points[i][series];
            known++;
        }
    }
    return known ? sum / known : NAN;
}

void trace_done(struct trace *trace)
{
    free(trace->points);
    *trace = (struct trace){0};
}
