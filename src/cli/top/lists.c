#include "cli/top/lists.h"

#include "base/text.h"

#include <math.h>

const struct list *const lists[LIST_COUNT] = {&gpu_list, &workload_list, &process_list, &event_list};

struct grid list_fill(enum list_id id, struct feed *feed)
{
    struct grid grid = {lists[id]->columns, lists[id]->column_count};
    if (id == LIST_EVENTS)
        feed_want_events(feed);
    for (struct node *node = feed->nodes; node < feed->nodes + feed->node_count; node++) {
        if (grid.row_count >= GRID_ROW_LIMIT) {
            buffer_printf(&grid.notes, "The nodes from %s on are left out: there are too many rows.\n", node->name);
            break;
        }
        if (node->document) {
            lists[id]->add_node(&grid, node);
            continue;
        }
        struct grid_row *row = grid_add_row(&grid, (struct device){node}, "");
        buffer_add(&row->remark, buffer_text(&node->state.error));
        buffer_add(&row->about, buffer_text(&node->state.error));
        add_node_cell(&grid, node);
    }
    return grid;
}

size_t list_find_column(const struct list *list, const char *title)
{
    for (size_t i = 0; i < list->column_count; i++) {
        if (list->columns[i].shape < SHAPE_BAR && strcasecmp(list->columns[i].title, title) == 0)
            return i + 1;
    }
    return 0;
}

void add_node_cell(struct grid *grid, const struct node *node)
{
    grid_add(grid, INK_PLAIN, NAN, "%s", node->feed->node_count > 1 ? node->name : "");
}

void add_text_cell(struct grid *grid, unsigned style, const json_t *object, const char *key)
{
    grid_add(grid, style, NAN, "%s", json_text_at(object, key));
}

void add_word_cell(struct grid *grid, const char *word)
{
    static const char *const calm_first[] = {"ended", "free", "ok", "busy", "unknown", "underused", "idle", "degraded"};
    size_t rank = 0;
    while (rank < COUNT_OF(calm_first) && !equal(word, calm_first[rank]))
        rank++;
    unsigned ink = ink_of_word(word);
    grid_add(grid, ink | (ink == INK_BAD ? STYLE_BOLD : 0), *word ? (double)rank : NAN, "%s", say_name(word).text);
}

void add_reading_cell(struct grid *grid, unsigned style, const json_t *object, const char *key)
{
    double value = json_number_at(object, key, NAN);
    grid_add_amount(grid, style, value, say_reading(key, value));
}
