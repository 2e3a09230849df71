/* A table that is built anew for each frame, then filtered, sorted and fitted to its area. */
#pragma once

#include "cli/top/graph.h"

enum {
    GRID_COLUMN_LIMIT = 24,
    GRID_ROW_LIMIT = 20000,
};

enum shape {
    SHAPE_TEXT,   /* sorts from A to Z, with numbers in it by their value */
    SHAPE_RANKED, /* text that sorts by its value, the highest first */
    SHAPE_AMOUNT, /* likewise, and aligned to the right */
    SHAPE_BAR,    /* untitled; belongs to the column before it */
    SHAPE_SPARK,  /* the load of the row's device over time */
};

struct grid_column {
    const char *title;
    enum shape shape;
    int least, most;     /* its width; only text is ever narrower than `least` */
    unsigned expendable; /* where room is short the highest go first; 0 always stays */
    bool optional;       /* left out if no row has anything in it */
};

struct grid_cell {
    char *text;
    double value, inner;
    unsigned style;
};

struct grid_row {
    struct device device;
    char *id;             /* the same in the next frame */
    size_t number;        /* in the order of adding */
    size_t leader;        /* the row that it stays under when sorted and filtered; usually itself */
    struct buffer words;  /* what a filter searches */
    struct buffer about;  /* paragraphs, for when it is selected */
    struct buffer remark; /* stands in place of the cells that it lacks */
    struct grid_cell *cells;
    size_t cell_count;
};

/* Zeroed but for the columns to begin with. */
struct grid {
    const struct grid_column *columns;
    size_t column_count;
    struct grid_row *rows;
    size_t row_count;
    size_t *shown; /* row numbers, from grid_arrange */
    size_t shown_count;
    bool words_only;     /* no bars or graphs */
    struct buffer notes; /* paragraphs on what the rows leave out */
};

/* What the user has done with a table; it outlasts frames. */
struct grid_cursor {
    size_t sort; /* a column's number plus 1, or 0 for the order of adding */
    bool reversed;
    char *selected; /* a row's id, or NULL */
    int position, top;
    int move;         /* rows still to go down */
    uint32_t visible; /* a bit for each column last drawn */
};

/* Starts a row, whose cells the calls below then add. The pointer lasts until the next row. */
struct grid_row *grid_add_row(struct grid *grid, struct device device, const char *id);
void grid_add(struct grid *grid, unsigned style, double value, const char *format, ...) PRINTF_LIKE(4, 5);
/* Dim if `value` is NAN. */
void grid_add_amount(struct grid *grid, unsigned style, double value, struct words words);
void grid_add_bar(struct grid *grid, unsigned ink, double outer, double inner);
void grid_done(struct grid *grid);
#define AUTO_GRID __attribute__((cleanup(grid_done)))

/* Shows the rows that have every word of `filter`, and none that it has with a "!" in front. Moves the cursor, and
 * returns the row under it or NULL. */
const struct grid_row *grid_arrange(struct grid *grid, struct grid_cursor *cursor, const char *filter);
/* Without `marked`, no row is shown as selected. */
void grid_draw(struct area area, const struct grid *grid, struct grid_cursor *cursor, bool marked);
