/* Fitting a grid's columns to the width that there is, and drawing it. */
#include "base/text.h"
#include "cli/top/feed.h"
#include "cli/top/grid.h"

#include <math.h>

enum {
    NARROW = 90
};

struct fit {
    bool tight;
    int widths[GRID_COLUMN_LIMIT]; /* 0 for a column that is left out */
    int wishes[GRID_COLUMN_LIMIT];
};

/* Amounts seldom fill their columns, so on a narrow screen they can stand closer. */
static int gap_before(const struct grid_column *column, const struct fit *fit)
{
    return column->shape == SHAPE_BAR || (fit->tight && column->shape == SHAPE_AMOUNT) ? 1 : 2;
}

/* Over all rows, so that a filter moves no column. */
static int wish_of(const struct grid *grid, size_t number, bool sorted)
{
    const struct grid_column *column = &grid->columns[number];
    int width = printed_width(column->title) + (sorted && column->shape != SHAPE_AMOUNT);
    bool filled = false;
    for (size_t i = 0; i < grid->row_count; i++) {
        const struct grid_cell *cell = &grid->rows[i].cells[number];
        if (cell->text) {
            width = at_least(width, printed_width(cell->text));
            filled |= column->shape == SHAPE_TEXT ? cell->text[0] != '\0' : !isnan(cell->value);
        }
    }
    if ((column->optional && !filled) || (grid->words_only && column->shape >= SHAPE_BAR))
        return 0;
    if (column->shape >= SHAPE_BAR)
        return column->most;
    /* What changes from second to second must not move its neighbours. */
    return column->shape == SHAPE_TEXT ? at_most(width, column->most) : at_least(width, column->least);
}

static int room_left(const struct grid *grid, const struct fit *fit, int room)
{
    for (size_t i = 0; i < grid->column_count; i++)
        room -= fit->widths[i] ? fit->widths[i] + gap_before(&grid->columns[i], fit) : 0;
    return room;
}

static bool drop_column(const struct grid *grid, struct fit *fit, size_t sort)
{
    size_t worst = 0;
    unsigned rank = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        if (fit->widths[i] && i + 1 != sort && grid->columns[i].expendable > rank) {
            rank = grid->columns[i].expendable;
            worst = i;
        }
    }
    if (rank)
        fit->widths[worst] = 0;
    return rank > 0;
}

static void widen(const struct grid *grid, struct fit *fit, int room, bool pictures)
{
    for (bool grew = true; grew;) {
        grew = false;
        for (size_t i = 0; i < grid->column_count && room_left(grid, fit, room) > 0; i++) {
            if (fit->widths[i] && fit->widths[i] < fit->wishes[i] &&
                (grid->columns[i].shape >= SHAPE_BAR) == pictures) {
                fit->widths[i]++;
                grew = true;
            }
        }
    }
}

static struct fit fit_columns(const struct grid *grid, size_t sort, int room)
{
    struct fit fit = {room < NARROW};
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];
        fit.wishes[i] = wish_of(grid, i, i + 1 == sort);
        fit.widths[i] = column->shape == SHAPE_AMOUNT ? fit.wishes[i] : at_most(fit.wishes[i], column->least);
    }
    while (room_left(grid, &fit, room) < 0 && drop_column(grid, &fit, sort))
        ;
    widen(grid, &fit, room, false);
    widen(grid, &fit, room, true);
    return fit;
}

static struct area take_cell(struct area *line, const struct grid *grid, const struct fit *fit, size_t column)
{
    take_left(line, gap_before(&grid->columns[column], fit));
    return take_left(line, fit->widths[column]);
}

static void draw_titles(struct area line, const struct grid *grid, const struct fit *fit, struct grid_cursor *cursor)
{
    cursor->visible = 0;
    for (size_t i = 0; i < grid->column_count; i++) {
        const struct grid_column *column = &grid->columns[i];
        if (!fit->widths[i])
            continue;
        struct area rest = line, place = take_cell(&line, grid, fit, i);
        bool sorted = i + 1 == cursor->sort, falling = (column->shape == SHAPE_TEXT) == cursor->reversed;
        unsigned style = sorted ? INK_ACCENT | STYLE_BOLD : INK_DIM;
        cursor->visible |= (uint32_t)(column->shape < SHAPE_BAR) << i;
        if (column->shape == SHAPE_AMOUNT)
            area_print_right(&place, style, column->title);
        else
            area_print(&place, style, "%s", column->title);
        int after = column->shape == SHAPE_AMOUNT ? line.x : place.x;
        if (sorted)
            area_put(rest, after - rest.x, 0, falling ? L'▼' : L'▲', style, INK_PLAIN);
    }
}

static void draw_row(struct area line, const struct grid *grid, const struct fit *fit, const struct grid_row *row)
{
    for (size_t i = 0; i < row->cell_count; i++) {
        const struct grid_column *column = &grid->columns[i];
        const struct grid_cell *cell = &row->cells[i];
        if (!fit->widths[i])
            continue;
        struct area place = take_cell(&line, grid, fit, i);
        if (column->shape == SHAPE_SPARK) {
            struct graph graph = graph_of_load(row->device, device_trace(row->device), RECENT_SECONDS);
            graph.layer_count = (size_t)at_most((int)graph.layer_count, 2);
            graph.limits.full = 8.0 / 7; /* leaves a gap to the row above */
            graph_draw(place, &graph);
        } else if (column->shape == SHAPE_BAR) {
            draw_bar(place, cell->value, cell->inner, cell->style);
        } else if (column->shape == SHAPE_AMOUNT) {
            area_print_right(&place, cell->style, cell->text);
        } else {
            area_print(&place, cell->style, "%s", cell->text);
        }
    }
    take_left(&line, 2);
    area_print(&line, ink_of_node(row->device.node), "%s", buffer_text(&row->remark));
}

void grid_draw(struct area area, const struct grid *grid, struct grid_cursor *cursor, bool marked)
{
    struct fit fit = fit_columns(grid, cursor->sort, area.width - 1);
    int count = (int)grid->shown_count;
    draw_titles(take_top(&area, 1), grid, &fit, cursor);
    struct area counter = take_bottom(&area, count > area.height && area.height > 1);
    cursor->top = at_least(at_most(cursor->top, cursor->position), cursor->position - area.height + 1);
    cursor->top = at_least(at_most(cursor->top, count - area.height), 0);
    area_print(&counter, INK_DIM, "  rows %d to %d of %d", cursor->top + 1, cursor->top + area.height, count);
    for (int i = cursor->top; i < count && area.height > 0; i++) {
        struct area line = take_top(&area, 1);
        draw_row(line, grid, &fit, &grid->rows[grid->shown[i]]);
        if (marked && i == cursor->position) {
            area_put(line, 0, 0, L'▸', INK_ACCENT | STYLE_BOLD, INK_PLAIN);
            area_highlight(line);
        }
    }
}
