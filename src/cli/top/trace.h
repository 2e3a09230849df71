/* The recent past of one GPU or MIG instance, as graphs need it. Times are Unix seconds on this machine's clock. */
#pragma once

#include "base/json.h"

enum series {
    SERIES_UTILIZATION,
    SERIES_ENGINE, /* stands in for utilisation under MIG */
    SERIES_SM,
    SERIES_TENSOR,
    SERIES_MEMORY,
    SERIES_POWER,
    SERIES_TEMPERATURE,
    SERIES_COUNT,
};

/* Their names in the API. */
extern const char *const series_names[SERIES_COUNT];

enum {
    LIVE_SECONDS = 600,
    POINT_LIMIT = 4000,
};

/* A zeroed struct is empty. The last point ends at `end`; one that is not known is NAN. */
struct trace {
    double end, step;
    size_t count;
    float (*points)[SERIES_COUNT];
};

/* Adds `readings` to a trace of the last LIVE_SECONDS. They also stand for the time since the last call, unless that
 * is longer than `longest_gap`. */
void trace_record(struct trace *trace, double now, double longest_gap, const json_t *readings);
/* Replaces it with one device's `readings` in an answer from /api/v1/history, whose clock is `behind` ours. */
void trace_load(struct trace *trace, const json_t *answer, const json_t *readings, double behind);
/* Fills what `trace` does not know from `other`. */
void trace_complete(struct trace *trace, const struct trace *other);
/* Of the known points that touch the span; NAN if there is none. */
double trace_mean(const struct trace *trace, enum series series, double from, double to);
void trace_done(struct trace *trace);
