/* GPU time, energy and money, added up by some of a workload's names. */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "model/workload.h"

#define JOULES_IN_KWH 3.6e6

enum {
    BREAKDOWN_LIMIT = 8, /* parts of --by, as in the ledger */
    SUMS_COLUMN_LIMIT = BREAKDOWN_LIMIT + 3,
};

/* Start from NO_USAGE. What was never measured, or has no price, is NAN. */
struct usage {
    double seconds[STATE_COUNT];
    double sm_unmeasured; /* the busy seconds that may really have been underused */
    double active, energy;
    double gpu_cost, idle_cost, underused_cost, unknown_cost, energy_cost;
};

#define NO_USAGE ((struct usage){{0}, 0, NAN, NAN, NAN, NAN, NAN, NAN, NAN})

/* The sum of those that are not NAN, or NAN. */
double sum_known(double left, double right);
void usage_add(struct usage *sum, const struct usage *more);
double usage_seconds(const struct usage *usage);
double usage_cost(const struct usage *usage);
/* Leaves out the time in which nothing could be measured. NAN without a price or without utilisation. */
double usage_cost_per_utilized_hour(const struct usage *usage);

struct breakdown {
    struct breakdown_column {
        char title[LABEL_VALUE_SIZE]; /* "owner", or "label:app.kubernetes.io/name" */
        char key[LABEL_VALUE_SIZE];   /* in the ledger: "label:app_kubernetes_io_name" */
    } columns[SUMS_COLUMN_LIMIT];
    size_t count;
};

/* Adds the columns of one part of --by. On failure appends to `error` what would be valid. */
bool breakdown_add(struct breakdown *breakdown, const char *part, struct buffer *error);
bool breakdown_has(const struct breakdown *breakdown, const char *key);

struct total {
    json_t *names; /* an array, with a string for each column */
    bool unheld;
    struct usage usage;
};

/* Zeroed but for the breakdown to begin with. */
struct sums {
    struct breakdown breakdown;
    struct total *items;
    size_t count;
    json_t *positions;
};

/* `names` has the text members of a row of the ledger. */
void sums_add(struct sums *sums, const json_t *names, const struct usage *usage);
/* The dearest first, or with no prices the longest, and unheld time last. Nothing can be added after this. */
void sums_sort(struct sums *sums);
void sums_done(struct sums *sums);

const char *total_name(const struct total *total, size_t column);
