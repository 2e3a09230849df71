/* The present state of every node that a Prometheus scrapes, from a fixed number of queries. */
#pragma once

#include "cli/client.h"

/* Each series costs the server time, so a caller says which of these it shows. */
enum fleet_detail {
    FLEET_READINGS, /* the health and headline readings of GPUs */
    FLEET_TOTALS,   /* what workloads have used so far, and their host memory */
};

/* An array of documents like that of /api/v1/node, in the order of their names, without what metrics do not tell
 * (processes, MIG instances). NULL on failure, with the reason in `error`. */
json_t *fleet_fetch(const struct client *client, enum fleet_detail detail, struct buffer *error);
