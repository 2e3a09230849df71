/* Which workload an XID hit. */
#pragma once

#include "model/snapshot.h"

/* Names the victim of each event that is new since the last call, by the snapshot's uses and holdings. A fault often
 * kills its process, so call it before those are renewed. */
void victims_update(struct snapshot *snapshot);
