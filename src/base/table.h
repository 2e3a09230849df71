/* Rows of text for a terminal or a spreadsheet. Cells are outsiders' text, and stay text in both. */
#pragma once

#include "base/buffer.h"

#include <stdbool.h>

enum color {
    COLOR_NONE,
    COLOR_GOOD,
    COLOR_WARNING,
    COLOR_BAD,
    COLOR_DIM,
    COLOR_BOLD,
};

struct column {
    const char *title;
    bool right;          /* aligned to the right, as numbers are */
    bool shrinks;        /* on a narrow terminal its cells may be cut short */
    unsigned expendable; /* if that is not enough, the highest go first; 0 always stays */
};

/* Zeroed but for the columns to begin with. */
struct table {
    const struct column *columns;
    size_t column_count;
    struct cell *cells;
    size_t cell_count;
};

/* Adds the next cell; a row ends with its last column. */
void table_add(struct table *table, enum color color, const char *format, ...) PRINTF_LIKE(3, 4);
void table_done(struct table *table);
#define AUTO_TABLE __attribute__((cleanup(table_done)))

struct terminal {
    size_t width; /* 0 for a pipe, which gets everything */
    bool color;
};

/* Of standard output; honours NO_COLOR, TERM=dumb and COLUMNS. */
struct terminal terminal_describe(void);

void table_render(const struct table *table, struct terminal terminal, struct buffer *out);
/* RFC 4180. A cell that a spreadsheet would take for a formula gets an apostrophe in front. */
void table_render_csv(const struct table *table, struct buffer *out);

/* An array with an object for each row, keyed by the titles in lower case. Every value is a string. */
void table_render_json(const struct table *table, struct buffer *out);

/* Appends printable text, in colour if the terminal takes that. */
void add_colored(struct buffer *out, struct terminal terminal, enum color color, const char *text);
/* Appends a printable paragraph that is wrapped to the terminal, each line behind `indent` spaces. */
void add_wrapped(struct buffer *out, struct terminal terminal, size_t indent, const char *text);
/* Columns that valid UTF-8 takes on a terminal. */
size_t text_width(const char *text);
