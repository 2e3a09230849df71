/* Instant queries to Prometheus, or to anything that speaks its API, at client->prometheus. */
#pragma once

#include "cli/client.h"

enum {
    PROMETHEUS_ANSWER_LIMIT = 512 << 20,
    PROMETHEUS_PARALLEL_LIMIT = 4,
};

/* One series of an answer. `labels` is an object of strings, for json_text_at; json_incref keeps it. `value` may be
 * NAN or infinite. Of a range, it is the newest sample. */
typedef void series_visitor(json_t *labels, double value, void *context);

struct prometheus_query {
    const char *expression;
    series_visitor *visit;
    void *context;
    int64_t time; /* wall; 0 for the server's present */
};

/* Sends the queries in parallel, and visits their answers in the order of the array, so a visitor can rely on those
 * before it. Shows progress where standard error is a terminal, and logs the server's warnings. On failure, appends a
 * printable sentence to `error`; some series may have been visited by then. */
bool prometheus_ask(const struct client *client, const struct prometheus_query *queries, size_t count,
                    struct buffer *error);

/* A key that tells series apart by the labels of these names, which end with NULL. It is not UTF-8, so it needs
 * json_object_set_new_nocheck. The caller frees it. */
char *prometheus_series_key(const json_t *labels, const char *const *names);

/* Appends a PromQL string, with its quotes, for `label=`. */
void promql_add_string(struct buffer *out, const char *text);
/* Likewise for `label=~`: it matches exactly these texts. */
void promql_add_any_of(struct buffer *out, const char *const *texts, size_t count);

/* Visits the series in the text of one answer, which may also be an error's. `warnings` gains a line for each. */
bool prometheus_read_answer(const char *text, size_t length, const struct prometheus_query *query,
                            struct buffer *warnings, struct buffer *error);
