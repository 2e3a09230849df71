/* Follows /dev/kmsg for XIDs, some of which the driver never sends as events. */
#pragma once

#include "health/kernel_line.h"

struct kernel_log;

/* Never fails: what cannot be read is tried again, and named by kernel_log_error. */
struct kernel_log *kernel_log_new(const char *path);
void kernel_log_free(struct kernel_log *log);
int kernel_log_error(const struct kernel_log *log);

/* Returns whether the XID was taken. One that is not, since its GPU is not known yet, is offered again. */
typedef bool kernel_xid_handler(const struct kernel_xid *xid, void *context);

/* Reads what has been logged, without waiting. */
void kernel_log_poll(struct kernel_log *log, int64_t now, kernel_xid_handler *handle, void *context);
