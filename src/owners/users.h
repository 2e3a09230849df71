/* User names. The system's look-up may wait on a directory server, so it runs on a thread of its own. */
#pragma once

#include "model/workload.h"

#include <sys/types.h>

struct event_base;
struct users;

/* Wherever the host's /proc is mounted, its etc/passwd is looked for beside it. */
struct users *users_new(struct event_base *loop, const char *procfs);
void users_free(struct users *users);

/* Writes the name, or the number if there is none. Returns false while the look-up is under way, for two seconds at
 * most. An answer does not change while it is being asked for, so a workload keeps its owner. */
bool users_name(struct users *users, uid_t uid, char out[OWNER_SIZE]);
