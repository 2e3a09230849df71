/* The members of /api/v1/node that are about workloads. Each adds to the object that is open. */
#pragma once

#include "base/buffer.h"
#include "model/snapshot.h"

/* Of the node. */
void json_write_workloads(struct buffer *out, const struct snapshot *snapshot);
/* Of a GPU. */
void json_write_gpu_time(struct buffer *out, const struct workloads *workloads, const struct gpu *gpu);
/* Of an XID. `who` may be NULL. */
void json_write_victim(struct buffer *out, const struct identity *who);
