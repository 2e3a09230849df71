/* Gets what is in memory onto the disk, through whatever befalls the file. It blocks, so it runs on the worker. */
#pragma once

#include "store/disk.h"

struct keeper {
    struct database database;
    char *folder; /* NULL if there is none to read */
    char *hostname;
    bool may_write;
    bool simulated;
    char *path;    /* NULL until the first commit */
    bool writable; /* the file is attached for writing */
    struct disk_state state;
    unsigned damaged_files;
    int64_t earlier_until; /* where the history ended that the file had before this agent */
    int64_t trim_at;       /* monotonic */
};

/* Copies the strings. Unless `may_write`, the folder is only read. */
void keeper_open(struct keeper *keeper, const char *folder, bool may_write, const char *hostname);
void keeper_add(struct keeper *keeper, const struct batch *batch);
/* Leaves the outcome in `state`. What does not reach the disk waits in memory for the next call. */
void keeper_commit(struct keeper *keeper, bool simulated, int64_t now);
void keeper_close(struct keeper *keeper);
