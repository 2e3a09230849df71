/* The snapshot as the JSON of /api/v1/node, which docs/api.md describes. */
#pragma once

#include "base/buffer.h"
#include "export/options.h"
#include "model/snapshot.h"

void json_render_node(struct buffer *out, const struct snapshot *snapshot, const struct export_options *options);

/* Why a reading is absent, as a phrase; "" if it is not. */
const char *reading_absence(const struct gpu *gpu, const struct readings *readings, unsigned slot);
