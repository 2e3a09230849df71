/* What the user is looking at: keys change it (keys.c), and each frame is drawn from it (screen.c, header.c). */
#pragma once

#include "cli/top/lists.h"

enum {
    FILTER_SIZE = 128
};

enum page {
    PAGE_LIST,
    PAGE_DETAILS,
    PAGE_HELP,
};

struct view {
    struct feed *feed;
    enum page page;
    enum list_id list;
    struct grid_cursor cursors[LIST_COUNT];
    char filter[FILTER_SIZE];
    bool typing; /* into the filter */
    int seconds; /* that the graphs span */
    int scroll;  /* of a page other than a list */

    /* From the last frame: */
    int page_lines;
    struct node *node; /* of the selected row, or NULL */
    char key[DEVICE_KEY_SIZE];
};

void view_start(struct view *view, struct feed *feed);
void view_done(struct view *view);
/* Returns false for a key that ends the program. */
bool view_press(struct view *view, int key);

void draw_screen(struct canvas *canvas, struct view *view);
/* For a pipe: sizes the canvas to hold every row of the list, and draws that. */
void draw_sheet(struct canvas *canvas, struct view *view, int width);

void draw_header(struct area line, const struct feed *feed);
/* A block for each GPU of all nodes, from the right. */
void draw_fleet(struct area line, const struct feed *feed);
