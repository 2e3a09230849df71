#include "store/retention.h"

#include <inttypes.h>
#include <math.h>

enum {
    LEDGER_ROW_BYTES = 120,
    RUN_BYTES = 60, /* beside its text */
};

#define HOURS(count) ((int64_t)(count)*HOUR_SECONDS)
#define DAYS(count) ((int64_t)(count)*DAY_SECONDS)

const struct retention disk_retention = {{HOURS(6), DAYS(2), DAYS(90)}, DAYS(400), 20000, 256 << 20};
const struct retention memory_retention = {{HOURS(1) / 4, HOURS(3), DAYS(2)}, DAYS(7), 1000, 1 << 20};

/* The time since which the agent has watched for `seconds`, and which is at least that long ago; or 0. */
static int64_t horizon(struct database *database, const char *schema, int64_t seconds, int64_t now)
{
    AUTO_STATEMENT sqlite3_stmt *hours = database_prepare(
        database, schema, "SELECT hour, last_seen, seconds FROM @.watched WHERE hour <= %" PRId64 " ORDER BY hour DESC",
        now);
    for (double missing = (double)seconds; database_step(database, hours); missing -= sqlite3_column_double(hours, 2)) {
        if (sqlite3_column_double(hours, 2) < missing)
            continue;
        double since = fmax(sqlite3_column_double(hours, 0), sqlite3_column_double(hours, 1) - missing);
        return (int64_t)fmax(0, fmin(since, (double)(now - seconds)));
    }
    return 0;
}

static void drop_history(struct database *database, const char *schema, const struct retention *retention, int64_t now)
{
    for (size_t i = 0; i < RESOLUTION_COUNT; i++) {
        /* A chart's start moves outwards, so a little more is kept than is promised. */
        int64_t before = horizon(database, schema, retention->history[i] + retention->history[i] / 50, now);
        database_run(database, schema, "DELETE FROM @.history WHERE step = %" PRId64 " AND time < %" PRId64,
                     resolutions[i], round_down(before, resolutions[i]));
    }
}

static void drop_hours(struct database *database, const char *schema, int64_t before)
{
    database_run(database, schema, "DELETE FROM @.watched WHERE hour < %" PRId64, before);
    if (sqlite3_changes(database->connection) == 0)
        return;
    database_run(database, schema, "DELETE FROM @.ledger WHERE hour < %" PRId64, before);
    database_run(database, schema, "DELETE FROM @.runs WHERE last_hour < %" PRId64, before);
    database_run(database, schema, "DELETE FROM @.devices WHERE last_hour < %" PRId64, before);
    database_run(database, schema, "DELETE FROM @.events WHERE milliseconds < %" PRId64, before * 1000);
}

#define NAMED_ROWS "FROM @.ledger CROSS JOIN @.runs ON id = run_id WHERE run != 0"

static void limit_names(struct database *database, const char *schema, int64_t limit)
{
    int64_t pages = database_integer(database, schema, "PRAGMA @.page_count") -
                    database_integer(database, schema, "PRAGMA @.freelist_count");
    if (pages * database_integer(database, schema, "PRAGMA @.page_size") <= limit)
        return;
    for (int64_t rows = INT64_MAX;;) {
        int64_t before = rows;
        rows = database_integer(database, schema, "SELECT count(*) " NAMED_ROWS);
        int64_t names = database_integer(database, schema,
                                         "SELECT sum(%d + 2 * length(CAST(owner || workload AS BLOB))"
                                         " + length(CAST(group_name || labels || details AS BLOB))) FROM @.runs",
                                         RUN_BYTES);
        if (!rows || rows >= before || rows * LEDGER_ROW_BYTES + names <= limit)
            return;
        int64_t hour = database_integer(database, schema,
                                        "SELECT hour " NAMED_ROWS " ORDER BY hour LIMIT 1 OFFSET %" PRId64, rows / 8);
        tables_pool(database, schema, hour);
    }
}

bool retention_apply(struct database *database, const char *schema, const struct retention *retention, int64_t now)
{
    database_run(database, schema, "BEGIN");
    drop_history(database, schema, retention, now);
    drop_hours(database, schema, round_down(horizon(database, schema, retention->ledger, now), HOUR_SECONDS));
    database_run(database, schema, "DELETE FROM @.events WHERE rowid <= (SELECT max(rowid) FROM @.events) - %" PRId64,
                 retention->event_count);
    limit_names(database, schema, retention->named_bytes);
    return database_run(database, schema, "COMMIT");
}
