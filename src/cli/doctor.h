/* The parts of `gpumeter doctor`. */
#pragma once

#include "agent/agent.h"
#include "base/table.h"
#include "cli/client.h"

/* Each requested field on each GPU: served, unsupported, denied or failing, and why. */
void doctor_list_fields(struct buffer *out, const struct agent *agent, enum output_format format);

/* Sets our values beside nvidia-smi's, and returns the exit status. */
int doctor_compare(struct settings *settings, enum output_format format);

/* As a table, as CSV, or as a JSON array of objects that are keyed by the titles in lower case. */
void doctor_render(struct buffer *out, const struct table *table, enum output_format format);
