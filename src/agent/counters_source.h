/* Where the list of counters comes from, and when it is read again. The calls for the agent are in settings.h. */
#pragma once

#include "agent/settings.h"

/* Notes the state of the counters file. Call it before reading, so that a write in between counts as a change. */
void counters_source_mark_read(struct settings *settings);
