/* Writes Prometheus's text format or OpenMetrics. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

struct exposition;
struct gpu;

enum metric_type {
    GAUGE,
    COUNTER,
    UNTYPED,
};

/* A family that is not a view of the catalogue. Each set lists its own, and docs/metrics.md is made from the lists. */
struct family {
    const char *name;
    enum metric_type type;
    const char *labels; /* for the manual: those beyond the set's own */
    const char *help;
    /* For a family whose samples come from one GPU at a time; see scrape_families. */
    void (*write)(struct exposition *out, const char *labels, const struct gpu *gpu);
};

struct exposition {
    struct buffer *out;
    bool openmetrics;
    bool simulated; /* every help text says so */
    struct family family;
    const char *unit;
    bool announced;
};

/* Starts a family. Its header is written with its first sample, so one without samples leaves no trace. The strings
 * must last until then. `unit` is added to the help, and may be NULL. */
void exposition_begin(struct exposition *exposition, const struct family *family, const char *unit);

/* `labels` and `more` come from label_add; either may be NULL. A value that is not finite writes nothing. */
void exposition_real(struct exposition *exposition, const char *labels, const char *more, double value);
void exposition_integer(struct exposition *exposition, const char *labels, const char *more, int64_t value);
/* With one further label. */
void exposition_labelled(struct exposition *exposition, const char *labels, const char *name, const char *text,
                         double value);

/* Appends name="value", escaped and as valid UTF-8, after a comma if `labels` is not empty. */
void label_add(struct buffer *labels, const char *name, const char *value);
void label_add_integer(struct buffer *labels, const char *name, int64_t value);

const char *metric_type_name(enum metric_type type);
