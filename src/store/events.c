#include "base/json_writer.h"
#include "store/answers.h"

#include <math.h>

enum column {
    TIME,
    TYPE,
    GPU,
    UUID,
    NAME,
    SEVERITY,
    DETAIL,
    ACTION,
    ADVICE,
    COUNT,
};

/* The newest events of one schema, and one more to tell whether there are older ones. */
#define NEWEST \
    "SELECT * FROM (SELECT *, rowid + %d * 1e15 AS place FROM %s.events WHERE milliseconds >= ?1 AND milliseconds < " \
    "?2" \
    " AND (?3 IS NULL OR gpu < 0 OR uuid = ?3 OR gpu = ?3) ORDER BY milliseconds DESC, rowid DESC LIMIT ?4 + 1)"

static void write_event(struct buffer *out, sqlite3_stmt *row)
{
    json_open(out, NULL, '{');
    json_put_number(out, "time", column_number(row, TIME) / 1000);
    json_put_text(out, "type", column_text(row, TYPE));
    json_put_number(out, "gpu", column_number(row, GPU) < 0 ? NAN : column_number(row, GPU));
    json_put_text(out, "uuid", *column_text(row, UUID) ? column_text(row, UUID) : NULL);
    json_put_text(out, "name", column_text(row, NAME));
    json_put_text(out, "severity", column_text(row, SEVERITY));
    json_put_text(out, "detail", column_text(row, DETAIL));
    json_put_text(out, "action", column_text(row, ACTION));
    json_put_text(out, "advice", column_text(row, ADVICE));
    json_put_number(out, "count", column_number(row, COUNT));
    json_close(out, '}');
}

void events_answer(struct database *database, const struct events_query *query, const struct heading *heading,
                   struct buffer *out)
{
    AUTO_BUFFER struct buffer both = {0};
    for (size_t i = 0; database_schema(database, i); i++)
        buffer_printf(&both, "%s" NEWEST, i ? " UNION ALL " : "", i == 0, database_schema(database, i));
    /* An XID's repeats may be partly in memory and partly in the file. The other columns come from the later part. */
    AUTO_STATEMENT sqlite3_stmt *rows = database_prepare(
        database, "main",
        "SELECT milliseconds, type, gpu, uuid, name, severity, detail, action, advice, sum(count), max(place) AS last"
        " FROM (%s) GROUP BY milliseconds, type, gpu, name ORDER BY milliseconds DESC, last DESC",
        both.data);
    sqlite3_bind_int64(rows, 1, query->from * 1000);
    sqlite3_bind_int64(rows, 2, query->to * 1000);
    bind_text(rows, 3, query->gpu);
    sqlite3_bind_int64(rows, 4, query->limit);
    heading_write(out, heading);
    json_open(out, "events", '[');
    int64_t count = 0;
    while (database_step(database, rows) && ++count <= query->limit)
        write_event(out, rows);
    json_close(out, ']');
    json_put_flag(out, "truncated", count > query->limit);
    buffer_add(out, "}\n");
}
