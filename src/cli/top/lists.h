/* The four tables of top, and how each is filled from the nodes. */
#pragma once

#include "cli/top/feed.h"
#include "cli/top/grid.h"

enum list_id {
    LIST_GPUS,
    LIST_WORKLOADS,
    LIST_PROCESSES,
    LIST_EVENTS,
    LIST_COUNT,
};

struct list {
    const char *title;
    const char *if_empty;
    const struct grid_column *columns;
    size_t column_count;
    void (*add_node)(struct grid *grid, struct node *node); /* which has a document */
};

extern const struct list gpu_list, workload_list, process_list, event_list;
extern const struct list *const lists[LIST_COUNT];

/* The caller ends it with grid_done. */
struct grid list_fill(enum list_id id, struct feed *feed);
/* What grid_cursor.sort must be for the column of this title, in any letter case; 0 if there is none. */
size_t list_find_column(const struct list *list, const char *title);
/* The workloads of one device. */
struct grid list_tenants_of(struct device device);

/* For the lists themselves: */

#define NODE_COLUMN \
    { \
        "NODE", SHAPE_TEXT, 12, 32, 0, true \
    }
/* Empty where there is only one node. */
void add_node_cell(struct grid *grid, const struct node *node);
void add_text_cell(struct grid *grid, unsigned style, const json_t *object, const char *key);
/* A state or severity, ranked by how much it calls for attention. */
void add_word_cell(struct grid *grid, const char *word);
/* The number under `key`, in the unit that the key names. */
void add_reading_cell(struct grid *grid, unsigned style, const json_t *object, const char *key);
