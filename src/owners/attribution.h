/* Runs the owner sources, and writes what they know into the snapshot. Loop's thread only. */
#pragma once

#include "owners/source.h"

struct attribution;

/* Of `context`, the worker and the users are made here; the rest must outlive the result. With `hide_owners` the
 * names of users, accounts and commands never reach the snapshot, so no route can show them. */
struct attribution *attribution_new(const struct source_context *context, bool hide_owners);
void attribution_free(struct attribution *attribution);

/* Renews the snapshot's uses, holdings and source statuses, and names the victims of new XIDs. */
void attribution_update(struct attribution *attribution, struct snapshot *snapshot);
/* Whether a first answer is on its way. It is false a few seconds after the first sample, at the latest. */
bool attribution_starting(const struct attribution *attribution);
/* Reads the CPU and host memory of the workloads that are present. */
void attribution_read_hosts(const struct attribution *attribution, struct snapshot *snapshot);
