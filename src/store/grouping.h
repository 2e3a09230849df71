/* The `by` of a ledger query, as the members that name a row and the SQL that gives each. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum {
    GROUPING_PART_LIMIT = 8,
    GROUPING_KEPT_IN_POOLS = 2, /* kind and model, which come first */
};

/* Under ?1, these hide what src/owners would have hidden. */
#define SQL_OWNER "CASE WHEN ?1 AND kind IN ('slurm', 'container', 'process') THEN 'hidden' ELSE owner END"
#define SQL_WORKLOAD "CASE WHEN ?1 AND kind = 'process' THEN 'hidden' ELSE workload END"
#define SQL_GROUP "CASE WHEN ?1 AND kind IN ('slurm', 'process') THEN '' ELSE group_name END"

/* A zeroed struct is empty. */
struct grouping {
    struct member {
        char *name, *sql;
    } * members;
    size_t count;
    bool by_gpu;
};

/* NULL means "workload". Returns false after appending the cause and the fix to `error`. */
bool grouping_parse(struct grouping *grouping, const char *by, struct buffer *error);
void grouping_done(struct grouping *grouping);

#define AUTO_GROUPING __attribute__((cleanup(grouping_done)))
