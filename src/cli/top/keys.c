#include "base/text.h"
#include "cli/top/tty.h"
#include "cli/top/view.h"

#include <limits.h>

enum {
    CONTROL_U = 0x15,
    FAR = 1 << 20, /* more rows than there can be */
    HOUR_SECONDS = 3600,
    DAY_SECONDS = 24 * HOUR_SECONDS,
};

static const int ranges[] = {30,          RECENT_SECONDS,  LIVE_SECONDS,     HOUR_SECONDS,    6 * HOUR_SECONDS,
                             DAY_SECONDS, 7 * DAY_SECONDS, 30 * DAY_SECONDS, 90 * DAY_SECONDS};

void view_start(struct view *view, struct feed *feed)
{
    *view = (struct view){feed, .seconds = RECENT_SECONDS};
    view->cursors[LIST_EVENTS].sort = list_find_column(&event_list, "time");
}

void view_done(struct view *view)
{
    for (size_t i = 0; i < LIST_COUNT; i++)
        free(view->cursors[i].selected);
}

static void move(struct view *view, int rows)
{
    int *place = view->page == PAGE_LIST ? &view->cursors[view->list].move : &view->scroll;
    *place = at_most(at_least(*place + rows, -FAR), FAR);
}

static void go_to_top(struct grid_cursor *cursor)
{
    free(cursor->selected);
    cursor->selected = NULL;
    cursor->position = 0;
}

/* Steps through the columns on the screen, and the order that the rows come in. */
static void step_sort(struct grid_cursor *cursor, bool forwards)
{
    do
        cursor->sort = (cursor->sort + (forwards ? 1 : GRID_COLUMN_LIMIT)) % (GRID_COLUMN_LIMIT + 1);
    while (cursor->sort && !(cursor->visible >> (cursor->sort - 1) & 1));
    cursor->reversed = false;
    go_to_top(cursor);
}

static void step_range(struct view *view, bool longer)
{
    for (size_t i = 0; i < COUNT_OF(ranges); i++) {
        int range = ranges[longer ? i : COUNT_OF(ranges) - 1 - i];
        if (longer ? range > view->seconds : range < view->seconds) {
            view->seconds = range;
            return;
        }
    }
}

static void show_list(struct view *view, unsigned list)
{
    view->list = list % LIST_COUNT;
    view->page = PAGE_LIST;
}

static void toggle_page(struct view *view, enum page page)
{
    view->page = view->page == page ? PAGE_LIST : page;
    view->scroll = 0;
}

/* Returns whether the key was for the filter. */
static bool type(struct view *view, int key)
{
    size_t length = strlen(view->filter);
    if (key == PRESS_BACKSPACE) {
        while (length > 0 && (view->filter[--length] & 0xc0) == 0x80)
            ;
    } else if (key == PRESS_ESCAPE || key == CONTROL_U) {
        length = 0;
    } else if (key >= ' ' && key < PRESS_NONE && length + MB_LEN_MAX < FILTER_SIZE) {
        size_t added = wcrtomb(view->filter + length, key, &(mbstate_t){0});
        length += added <= MB_LEN_MAX ? added : 0;
    }
    view->filter[length] = '\0';
    view->typing = key != PRESS_ENTER && key != PRESS_ESCAPE;
    return key < PRESS_NONE || key >= PRESS_ENTER;
}

static bool navigate(struct view *view, int key)
{
    if (key == PRESS_UP || key == 'k' || key == PRESS_DOWN || key == 'j')
        move(view, key == PRESS_UP || key == 'k' ? -1 : 1);
    else if (key == PRESS_PAGE_UP || key == PRESS_PAGE_DOWN || key == ' ')
        move(view, key == PRESS_PAGE_UP ? -view->page_lines : view->page_lines);
    else if (key == PRESS_HOME || key == 'g' || key == PRESS_END || key == 'G')
        move(view, key == PRESS_HOME || key == 'g' ? -FAR : FAR);
    else if (key == '\t' || key == PRESS_RIGHT)
        show_list(view, view->list + 1);
    else if (key == PRESS_BACK_TAB || key == PRESS_LEFT)
        show_list(view, view->list + LIST_COUNT - 1);
    else if (key >= '1' && key < '1' + LIST_COUNT)
        show_list(view, (unsigned)(key - '1'));
    else
        return false;
    return true;
}

static void arrange(struct view *view, int key)
{
    struct grid_cursor *cursor = &view->cursors[view->list];
    if (key == '/') {
        view->typing = true;
    } else if (key == PRESS_ESCAPE) {
        view->filter[0] = '\0';
    } else if (key == 's' || key == '>' || key == 'S' || key == '<') {
        step_sort(cursor, key == 's' || key == '>');
    } else if (key == 'r') {
        cursor->reversed = !cursor->reversed;
        go_to_top(cursor);
    }
}

bool view_press(struct view *view, int key)
{
    if ((view->typing && type(view, key)) || navigate(view, key))
        return true;
    if (key == '+' || key == '=' || key == '-')
        step_range(view, key != '-');
    else if (key == '?' || key == 'h')
        toggle_page(view, PAGE_HELP);
    else if (key == PRESS_ENTER && view->node)
        toggle_page(view, PAGE_DETAILS);
    else if (view->page == PAGE_LIST)
        arrange(view, key);
    else if (key == PRESS_ESCAPE || key == PRESS_BACKSPACE)
        view->page = PAGE_LIST;
    return key != 'q' && key != 'Q';
}
