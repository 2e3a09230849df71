#include "cli/top/grid.h"

#include "base/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>

struct grid_row *grid_add_row(struct grid *grid, struct device device, const char *id)
{
    size_t number = grid->row_count;
    struct grid_row *row = APPEND(grid->rows, grid->row_count);
    char key[DEVICE_KEY_SIZE];
    *row = (struct grid_row){device, format_string("%p %s %s", (void *)device.node, device_key(device, key), id),
                             number, number, .cells = allocate(grid->column_count, sizeof(*row->cells))};
    buffer_printf(&row->words, "%s %s", device.node->name, json_text_at(device.gpu, "model"));
    return row;
}

void grid_add(struct grid *grid, unsigned style, double value, const char *format, ...)
{
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    struct grid_row *row = &grid->rows[grid->row_count - 1];
    if (grid->columns[row->cell_count].shape != SHAPE_AMOUNT)
        buffer_printf(&row->words, " %s", text);
    row->cells[row->cell_count++] = (struct grid_cell){copy_string(text), value, NAN, style};
}

void grid_add_amount(struct grid *grid, unsigned style, double value, struct words words)
{
    grid_add(grid, isnan(value) ? INK_DIM : style, value, "%s", words.text);
}

void grid_add_bar(struct grid *grid, unsigned ink, double outer, double inner)
{
    struct grid_row *row = &grid->rows[grid->row_count - 1];
    row->cells[row->cell_count++] = (struct grid_cell){copy_string(""), outer, inner, ink};
}

void grid_done(struct grid *grid)
{
    for (size_t i = 0; i < grid->row_count; i++) {
        struct grid_row *row = &grid->rows[i];
        for (size_t j = 0; j < row->cell_count; j++)
            free(row->cells[j].text);
        free(row->cells);
        free(row->id);
        buffer_done(&row->words);
        buffer_done(&row->about);
        buffer_done(&row->remark);
    }
    free(grid->rows);
    free(grid->shown);
    buffer_done(&grid->notes);
}

static bool matches(const char *text, const char *filter)
{
    AUTO_FREE char *words = copy_string(filter);
    for (char *rest = words, *word; (word = strsep(&rest, " "));) {
        bool unwanted = *word == '!';
        if (word[unwanted] && (strcasestr(text, word + unwanted) != NULL) == unwanted)
            return false;
    }
    return true;
}

struct order {
    const struct grid *grid;
    const struct grid_cursor *cursor;
};

/* What is not known comes last in both directions. */
static int compare_cells(const struct order *order, const struct grid_row *left, const struct grid_row *right)
{
    size_t column = order->cursor->sort - 1;
    const struct grid_cell *a = &left->cells[column], *b = &right->cells[column];
    bool is_text = order->grid->columns[column].shape == SHAPE_TEXT;
    bool has_a = a->text && (is_text ? a->text[0] != '\0' : !isnan(a->value));
    bool has_b = b->text && (is_text ? b->text[0] != '\0' : !isnan(b->value));
    if (!has_a || !has_b)
        return has_b - has_a;
    int result = is_text ? strverscmp(a->text, b->text) : (a->value < b->value) - (a->value > b->value);
    return order->cursor->reversed ? -result : result;
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct order *order = context;
    const struct grid_row *rows = order->grid->rows;
    const struct grid_row *a = &rows[*(const size_t *)left], *b = &rows[*(const size_t *)right];
    if (a->leader == b->leader)
        return (a->number > b->number) - (a->number < b->number);
    int result = order->cursor->sort ? compare_cells(order, &rows[a->leader], &rows[b->leader]) : 0;
    bool backwards = !order->cursor->sort && order->cursor->reversed;
    return result ?: (a->leader > b->leader) != backwards ? 1 : -1;
}

static void select_rows(struct grid *grid, const char *filter)
{
    AUTO_FREE bool *wanted = allocate(grid->row_count + 1, sizeof(*wanted));
    for (size_t i = 0; i < grid->row_count; i++) {
        /* A node that is down may have rows that would match, so its row stays. */
        if (!grid->rows[i].device.node->document || matches(buffer_text(&grid->rows[i].words), filter))
            wanted[i] = wanted[grid->rows[i].leader] = true;
    }
    grid->shown = allocate(grid->row_count + 1, sizeof(*grid->shown));
    for (size_t i = 0; i < grid->row_count; i++) {
        if (wanted[i])
            grid->shown[grid->shown_count++] = i;
    }
}

const struct grid_row *grid_arrange(struct grid *grid, struct grid_cursor *cursor, const char *filter)
{
    select_rows(grid, filter);
    qsort_r(grid->shown, grid->shown_count, sizeof(*grid->shown), compare_rows, &(struct order){grid, cursor});
    for (size_t i = 0; cursor->selected && i < grid->shown_count; i++) {
        if (equal(grid->rows[grid->shown[i]].id, cursor->selected))
            cursor->position = (int)i;
    }
    cursor->position = at_least(at_most(cursor->position + cursor->move, (int)grid->shown_count - 1), 0);
    const struct grid_row *row = grid->shown_count ? &grid->rows[grid->shown[cursor->position]] : NULL;
    /* Until the user chooses a row, the cursor stays on the first, whichever that is. */
    if (row && cursor->move) {
        free(cursor->selected);
        cursor->selected = copy_string(row->id);
    }
    cursor->move = 0;
    return row;
}
