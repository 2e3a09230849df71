/* What the agent was told: by flag, then variable, then YAML file, then default. */
#pragma once

#include "base/buffer.h"
#include "export/options.h"
#include "net/http_server.h"
#include "owners/options.h"

/* Strings live as long as the struct; one that was not given is NULL unless it has a default. */
struct settings {
    struct export_options export; /* `counters` is filled by settings_load_counters */
    struct http_server_options server;
    struct owner_options owners;
    const char *hostname; /* NODE_NAME, else the system's */
    int64_t sample_interval;
    int64_t xid_hold; /* how long an XID that leaves the GPU usable stays in DCGM_FI_DEV_XID_ERRORS */
    bool keep_awake;
    bool health_require_gpus;
    const char *nvml_library;
    const char *state_dir; /* the default is worked out by state_dir.h */
    const char *procfs, *sysfs, *devfs, *kmsg;
};
