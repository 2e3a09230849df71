#include "base/json_writer.h"
#include "base/text.h"
#include "store/answers.h"
#include "store/grouping.h"
#include "store/tally.h"

#include <inttypes.h>
#include <math.h>

enum {
    SPARE_ROWS = 2000, /* past the limit, while it is not yet known which rows are the largest */
    INSTANCES_COLUMN = AMOUNT_COUNT,
    MEMORY_TOTAL_COLUMN,
    FIRST_MEMBER_COLUMN,
};

/* One query on its way. */
struct reckoning {
    struct database *database;
    const struct ledger_query *query;
    const char *hostname, *gpu;
    struct grouping grouping;
    int64_t from, to;
    size_t limit;
    struct tally named, pooled;
    bool truncated;
    bool pools; /* the named rows are chosen, and all others go to `pooled` */
};

bool ledger_check(const struct ledger_query *query, struct buffer *error)
{
    AUTO_GROUPING struct grouping grouping = {0};
    const char *gpu = query->gpu;
    if (query->from >= query->to || query->to <= 0 || query->to > LATEST_TIME)
        buffer_add(error, "from must be before to, and both Unix times in seconds");
    else if (query->limit > LEDGER_ROW_LIMIT)
        buffer_printf(error, "limit must be at most %d", LEDGER_ROW_LIMIT);
    else
        return query_check_gpu(&gpu, error) && grouping_parse(&grouping, query->by, error);
    return false;
}

static sqlite3_stmt *select_rows(const struct reckoning *reckoning, const char *schema)
{
    const struct ledger_query *query = reckoning->query;
    AUTO_BUFFER struct buffer members = {0};
    for (size_t i = 0; i < reckoning->grouping.count; i++)
        buffer_printf(&members, ", %s", reckoning->grouping.members[i].sql);
    sqlite3_stmt *rows = database_prepare(
        reckoning->database, schema,
        "SELECT " AMOUNT_COLUMNS ", memory_total_bytes %s FROM @.ledger CROSS JOIN @.runs ON runs.id = run_id"
        " CROSS JOIN @.devices ON devices.id = device_id WHERE hour >= %" PRId64 " AND hour < %" PRId64
        " AND (?3 IS NULL OR kind = ?3) AND (?4 IS NULL OR " SQL_OWNER " = ?4) AND (?5 IS NULL OR " SQL_GROUP " = ?5)"
        " AND (?6 IS NULL OR " SQL_WORKLOAD " = ?6) AND (?7 IS NULL OR uuid = ?7 OR gpu = ?7)",
        buffer_text(&members), reckoning->from, reckoning->to);
    const char *texts[] = {reckoning->hostname, query->kind,     query->owner,
                           query->group,        query->workload, reckoning->gpu};
    sqlite3_bind_int(rows, 1, query->hide_owners);
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        bind_text(rows, (int)i + 2, texts[i]);
    return rows;
}

/* Members past `named` are left empty. */
static void read_key(sqlite3_stmt *row, size_t count, size_t named, struct buffer *key)
{
    buffer_set_length(key, 0);
    for (size_t i = 0; i < count; i++) {
        const char *text = i < named ? column_text(row, FIRST_MEMBER_COLUMN + (int)i) : "";
        buffer_append(key, text, strlen(text) + 1);
    }
}

static void add_row(struct reckoning *reckoning, sqlite3_stmt *row, struct buffer *key)
{
    struct amounts amounts = {.instances = (uint64_t)sqlite3_column_int64(row, INSTANCES_COLUMN)};
    for (int i = 0; i < AMOUNT_COUNT; i++)
        amounts.of[i] = i < STATE_COUNT ? sqlite3_column_double(row, i) : column_number(row, i);
    size_t count = reckoning->grouping.count;
    read_key(row, count, count, key);
    struct tally_row *sum = tally_find(&reckoning->named, key, !reckoning->pools);
    if (!sum) {
        read_key(row, count, GROUPING_KEPT_IN_POOLS, key);
        sum = tally_find(&reckoning->pooled, key, true);
    }
    tally_row_add(sum, &amounts, column_number(row, MEMORY_TOTAL_COLUMN));
    reckoning->truncated |= reckoning->named.count > reckoning->limit;
    if (reckoning->named.count > reckoning->limit + SPARE_ROWS)
        tally_keep_largest(&reckoning->named, reckoning->limit + SPARE_ROWS / 2);
}

static void add_rows(struct reckoning *reckoning)
{
    AUTO_BUFFER struct buffer key = {0};
    for (size_t i = 0; database_schema(reckoning->database, i); i++) {
        AUTO_STATEMENT sqlite3_stmt *rows = select_rows(reckoning, database_schema(reckoning->database, i));
        while (database_step(reckoning->database, rows))
            add_row(reckoning, rows, &key);
    }
    tally_keep_largest(&reckoning->named, reckoning->limit);
    tally_keep_largest(&reckoning->pooled, SIZE_MAX);
}

static void write_covered(const struct reckoning *reckoning, struct buffer *out)
{
    double from = NAN, to = NAN, seconds = 0;
    for (size_t i = 0; database_schema(reckoning->database, i); i++) {
        AUTO_STATEMENT sqlite3_stmt *row =
            database_prepare(reckoning->database, database_schema(reckoning->database, i),
                             "SELECT min(first_seen), max(last_seen), total(seconds) FROM @.watched"
                             " WHERE hour >= %" PRId64 " AND hour < %" PRId64,
                             reckoning->from, reckoning->to);
        if (!database_step(reckoning->database, row))
            break;
        from = fmin(from, column_number(row, 0));
        to = fmax(to, column_number(row, 1));
        seconds += column_number(row, 2);
    }
    json_open(out, "covered", '{');
    json_put_number(out, "from", from);
    json_put_number(out, "to", to);
    json_put_number(out, "seconds", seconds);
    json_close(out, '}');
}

static void write_names(struct buffer *out, const struct grouping *grouping, const struct tally_row *row, bool pooled)
{
    const char *text = row->key;
    for (size_t i = 0; i < grouping->count; i++, text += strlen(text) + 1) {
        if (equal(grouping->members[i].name, "gpu"))
            json_put_number(out, "gpu", *text ? strtod(text, NULL) : NAN);
        else
            json_put_text(out, grouping->members[i].name, text);
    }
    json_put_flag(out, "pooled", pooled);
    if (!grouping->by_gpu)
        return;
    json_put_number(out, "memory_total_bytes", row->memory_total);
    json_open(out, "mig", '[');
    for (int id = 0; id < 64; id++) {
        if (row->amounts.instances >> id & 1)
            json_put_number(out, NULL, id);
    }
    json_close(out, ']');
}

static void write_row(struct buffer *out, const struct grouping *grouping, const struct tally_row *row, bool pooled)
{
    static const char *const names[AMOUNT_COUNT] = {
        [AMOUNT_ACTIVE] = "active_seconds",
        [AMOUNT_SM] = "sm_seconds",
        [AMOUNT_ENERGY] = "energy_joules",
        [AMOUNT_CPU] = "cpu_seconds",
        [AMOUNT_MEMORY_PEAK] = "memory_peak_bytes",
        [AMOUNT_CPU_LIMIT] = "cpu_limit_cores",
        [AMOUNT_HOST_MEMORY_PEAK] = "host_memory_peak_bytes",
        [AMOUNT_LAST_SEEN] = "last_seen",
        [AMOUNT_FIRST_SEEN] = "first_seen",
    };
    json_open(out, NULL, '{');
    write_names(out, grouping, row, pooled);
    json_open(out, "gpu_seconds", '{');
    for (enum use_state state = 0; state < STATE_COUNT; state++)
        json_put_number(out, use_state_name(state), row->amounts.of[state]);
    json_close(out, '}');
    for (size_t i = 0; i < AMOUNT_COUNT; i++) {
        if (names[i])
            json_put_number(out, names[i], row->amounts.of[i]);
    }
    /* The two sums are taken in different orders. */
    bool whole = row->sm_measured_seconds >= amounts_gpu_seconds(&row->amounts) * (1 - 1e-9);
    json_put_flag(out, "sm_measured", whole && row->amounts.of[AMOUNT_SM_MEASURED] > 0);
    json_put_number(out, "sm_measured_seconds", whole ? amounts_gpu_seconds(&row->amounts) : row->sm_measured_seconds);
    json_close(out, '}');
}

void ledger_answer(struct database *database, const struct ledger_query *query, const struct heading *heading,
                   struct buffer *out)
{
    struct reckoning reckoning = {.database = database,
                                  .query = query,
                                  .hostname = heading->hostname,
                                  .gpu = query->gpu,
                                  .from = round_down(query->from > 0 ? query->from : 0, HOUR_SECONDS),
                                  .to = round_up(query->to, HOUR_SECONDS),
                                  .limit = query->limit ?: LEDGER_DEFAULT_ROWS};
    AUTO_BUFFER struct buffer none = {0};
    query_check_gpu(&reckoning.gpu, &none);
    grouping_parse(&reckoning.grouping, query->by, &none);
    add_rows(&reckoning);
    /* The first pass only found the largest rows. A second makes them exact, and adds up the rest. */
    if (reckoning.truncated) {
        reckoning.pools = true;
        tally_restart(&reckoning.named);
        add_rows(&reckoning);
    }
    heading_write(out, heading);
    json_put_number(out, "from", (double)reckoning.from);
    json_put_number(out, "to", (double)reckoning.to);
    write_covered(&reckoning, out);
    json_put_flag(out, "truncated", reckoning.truncated);
    json_open(out, "rows", '[');
    for (size_t i = 0; i < reckoning.named.count; i++)
        write_row(out, &reckoning.grouping, reckoning.named.rows[i], false);
    for (size_t i = 0; i < reckoning.pooled.count; i++)
        write_row(out, &reckoning.grouping, reckoning.pooled.rows[i], true);
    json_close(out, ']');
    buffer_add(out, "}\n");
    tally_done(&reckoning.named);
    tally_done(&reckoning.pooled);
    grouping_done(&reckoning.grouping);
}
