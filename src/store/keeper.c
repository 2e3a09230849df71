#include "store/keeper.h"

#include "base/clock.h"
#include "base/log.h"
#include "store/ledger.h"
#include "store/retention.h"

#include <inttypes.h>

#define TRIM_INTERVAL (10 * MINUTE)

void keeper_open(struct keeper *keeper, const char *folder, bool may_write, const char *hostname)
{
    *keeper = (struct keeper){
        .folder = folder ? copy_string(folder) : NULL, .hostname = copy_string(hostname), .may_write = may_write};
    database_open(&keeper->database);
}

void keeper_add(struct keeper *keeper, const struct batch *batch)
{
    if (!tables_add(&keeper->database, batch))
        log_error("cannot add to the history in memory: %s", keeper->database.message);
    database_recover(&keeper->database);
}

static void detach(struct keeper *keeper)
{
    disk_detach(&keeper->database);
    keeper->writable = false;
}

static void note_earlier_history(struct keeper *keeper, int64_t now)
{
    if (!keeper->database.attached || keeper->earlier_until)
        return;
    keeper->earlier_until =
        BUCKET_SECONDS + database_integer(&keeper->database, "disk",
                                          "SELECT max(time) FROM @.history WHERE step = %d AND time <= %" PRId64,
                                          BUCKET_SECONDS, now);
}

static void write_file(struct keeper *keeper, int64_t now, bool trims)
{
    struct database *database = &keeper->database;
    if (!keeper->writable || disk_has_moved(database)) {
        detach(keeper);
        keeper->state = disk_attach_writable(database, keeper->path);
        keeper->writable = !keeper->state.problem;
        note_earlier_history(keeper, now);
    }
    if (!keeper->writable)
        return;
    if (tables_commit(database, keeper->hostname) && trims)
        retention_apply(database, "disk", &disk_retention, now);
    keeper->state = disk_diagnose(database, keeper->path);
    /* The log then gives its space back, which may be enough for the next try. */
    if (keeper->state.problem == DISK_FULL)
        disk_checkpoint(database);
    if (keeper->state.problem)
        detach(keeper);
}

static void write_or_replace_file(struct keeper *keeper, int64_t now, bool trims)
{
    write_file(keeper, now, trims);
    AUTO_FREE char *aside = keeper->state.problem == DISK_DAMAGED ? disk_set_aside(keeper->path) : NULL;
    if (aside) {
        log_warning("%s is damaged, so it is now %s and a new one begins; sqlite3's .recover may save its data",
                    keeper->path, aside);
        write_file(keeper, now, false);
    }
    keeper->damaged_files = disk_count_set_aside(keeper->path);
}

void keeper_commit(struct keeper *keeper, bool simulated, int64_t now)
{
    struct database *database = &keeper->database;
    if (keeper->folder && (!keeper->path || simulated != keeper->simulated)) {
        detach(keeper);
        free(keeper->path);
        keeper->path = format_string("%s/%s", keeper->folder, simulated ? STORE_SIMULATED_FILE : STORE_FILE);
        keeper->simulated = simulated;
    }
    bool trims = monotonic_now() >= keeper->trim_at;
    if (trims)
        keeper->trim_at = monotonic_now() + TRIM_INTERVAL;
    if (keeper->path && keeper->may_write)
        write_or_replace_file(keeper, now, trims);
    enum disk_problem problem = keeper->state.problem;
    if (keeper->path && !database->attached && problem != DISK_DAMAGED && problem != DISK_NEWER_SCHEMA &&
        problem != DISK_FOREIGN) {
        disk_attach_readable(database, keeper->path);
        note_earlier_history(keeper, now);
        database_recover(database);
    }
    if (trims && !keeper->writable)
        retention_apply(database, "main", &memory_retention, now);
    database_recover(database);
}

void keeper_close(struct keeper *keeper)
{
    if (keeper->writable)
        disk_checkpoint(&keeper->database);
    database_close(&keeper->database);
    free(keeper->folder);
    free(keeper->hostname);
    free(keeper->path);
}
