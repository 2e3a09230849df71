#include "cli/report/sheet.h"

#include "base/text.h"

const char *sheet_cell(const json_t *cells, size_t column)
{
    return json_string_value(json_array_get(cells, column)) ?: "";
}

/* The one that most lines have outside quotes. A comma loses a tie, since it may be a decimal one. */
static char find_separator(const char *text)
{
    char best = ',';
    size_t most = 0;
    for (const char *candidate = "\t;|,"; *candidate; candidate++) {
        size_t lines = 0;
        bool quoted = false, seen = false;
        for (const char *at = text; *at; at++) {
            if (*at == '#' && (at == text || at[-1] == '\n'))
                seen = true;
            quoted = *at != '\n' && quoted != (*at == '"');
            lines += !quoted && !seen && *at == *candidate;
            seen = *at != '\n' && (seen || (!quoted && *at == *candidate));
        }
        if (lines > most && (*candidate != ',' || lines > 2 * most)) {
            most = lines;
            best = *candidate;
        }
    }
    return best;
}

/* Returns where the cell ends, or NULL. */
static const char *read_cell(const char *at, char separator, size_t *line, struct buffer *cell)
{
    at += strspn(at, " ");
    at += starts_with(at, "=\"");
    if (*at == '"') {
        for (at++; *at != '"' || at[1] == '"'; at += 1 + (*at == '"')) {
            if (!*at)
                return NULL;
            *line += *at == '\n';
            buffer_add_char(cell, (char)(*at == '\n' ? ' ' : *at));
        }
        at++;
    }
    size_t length = strcspn(at, (char[]){separator, '\n', '\0'});
    buffer_append(cell, at, length);
    return at + length;
}

static json_t *tidy(const struct buffer *cell)
{
    AUTO_BUFFER struct buffer valid = {0};
    add_utf8(&valid, buffer_text(cell));
    for (char *at = valid.data; at && (at = strstr(at, "\u00a0"));)
        memmove(memset(at, ' ', 1) + 1, at + 2, strlen(at + 2) + 1);
    return json_string(valid.data ? trim(valid.data) : "");
}

json_t *sheet_parse(const char *text, struct buffer *error)
{
    bool declared = strncasecmp(text, "sep=", 4) == 0 && text[4] && text[4] != '\n';
    char separator = (char)(declared ? text[4] : find_separator(text));
    AUTO_JSON json_t *rows = json_array();
    for (size_t line = 1; *text; line++, text += *text == '\n') {
        if (*text == '#' || (declared && line == 1)) {
            text += strcspn(text, "\n");
            continue;
        }
        size_t first_line = line;
        AUTO_JSON json_t *cells = json_array();
        do {
            AUTO_BUFFER struct buffer cell = {0};
            text = read_cell(text + (json_array_size(cells) > 0), separator, &line, &cell);
            if (!text) {
                buffer_printf(error, "line %zu opens a quote that is never closed", first_line);
                return NULL;
            }
            json_array_append_new(cells, tidy(&cell));
        } while (*text == separator);
        while (json_array_size(cells) && !*sheet_cell(cells, json_array_size(cells) - 1))
            json_array_remove(cells, json_array_size(cells) - 1);
        if (json_array_size(cells))
            json_array_append_new(rows, json_pack("{s:I,s:O}", "line", (json_int_t)first_line, "cells", cells));
    }
    return json_incref(rows);
}
