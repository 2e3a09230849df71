/* Follows the meter: what its totals grew by goes into the batch, under the hour in which they did. */
#pragma once

#include "model/snapshot.h"
#include "store/batch.h"

/* A zeroed struct is empty. */
struct accounts {
    struct account *items; /* in the order of the snapshot's workloads */
    size_t count;
    int64_t metered_at; /* 0 unless the last run of the meter had a GPU */
};

/* Must follow every run of the meter, since it knows workloads by their addresses. */
void accounts_record(struct accounts *accounts, const struct snapshot *snapshot, struct batch *batch);
void accounts_done(struct accounts *accounts);
