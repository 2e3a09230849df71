/* Finds an XID in one record of /dev/kmsg. */
#pragma once

#include "health/health.h"

struct kernel_xid {
    char address[ADDRESS_SIZE]; /* as NVML spells it */
    int64_t logged_at;          /* since boot */
    bool restates;              /* words that mean XID 79, and usually come beside its own line */
    struct xid_event event;     /* without source and wall */
};

/* Only the kernel's own records count, and only from their start: a process can write to the log, and its name can
 * be anything. */
bool kernel_line_parse(const char *record, struct kernel_xid *out);

/* Whether the record says that the driver was just loaded, which puts an end to every fault before it. */
bool kernel_line_is_driver_load(const char *record);

/* Reads "0000:3b:00" or "0000:3b:00.0" into NVML's spelling. Returns what follows it, or NULL. */
const char *parse_pci_address(const char *text, char out[ADDRESS_SIZE]);
