/* The processes that the driver lists, as /proc knows them. A pid is trusted only while it can be the same process
 * that the driver first listed. */
#pragma once

#include "owners/task.h"

/* A zeroed struct is empty. */
struct roster {
    struct roster_entry *entries;
    size_t count;
};

/* The process behind a pid of a listing taken at `listed_at` (monotonic), or NULL if that cannot be told. /proc is
 * read once for each listing. One that has exited is remembered for as long as the driver lists it. The pointer lasts
 * until the next call. */
const struct task *roster_find(struct roster *roster, const char *procfs, uint32_t pid, int64_t listed_at);
/* Forgets those that were not asked for since the last sweep. */
void roster_sweep(struct roster *roster);
void roster_done(struct roster *roster);
