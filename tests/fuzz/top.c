/* Whatever an agent answers, with any keys and at any size, top draws only what a terminal shows and never obeys. */
#include "cli/top/tty.h"
#include "cli/top/view.h"

#include <assert.h>
#include <locale.h>

static void draw(struct canvas *canvas, struct view *view, int width, int height)
{
    canvas_reset(canvas, width, height);
    draw_screen(canvas, view);
    for (const struct spot *spot = canvas->spots; spot < canvas->spots + width * height; spot++) {
        assert(spot->character ? wcwidth(spot->character) > 0 : wcwidth(spot[-1].character) == 2);
        assert(canvas->unicode || (spot->character < 0x7f && !spot->mark));
    }
}

/* One object serves as the node's document, its history and its events, and names the size and the keys. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    json_t *input = json_loadb((const char *)data, size, 0, NULL);
    if (!input)
        return 0;
    int width = (uint8_t)json_integer_value(json_object_get(input, "width"));
    int height = (uint8_t)json_integer_value(json_object_get(input, "height")) % 64;
    AUTO_CANVAS struct canvas canvas = {.unicode = height % 2 == 0, .shades = width % 2 == 0};
    setlocale(LC_CTYPE, canvas.unicode ? "C.UTF-8" : "C");

    struct node node = {.events = json_object_get(input, "events") ? json_incref(input) : NULL};
    struct feed feed = {.wanted = &(struct nodes){0}, .once = true, .nodes = &node, .node_count = 1};
    node.feed = &feed;
    feed.thresholds = read_thresholds(NULL);
    node_take(&node, json_incref(input), 5);
    node_take_past(&node, input);

    struct view view;
    view_start(&view, &feed);
    draw(&canvas, &view, width, height);
    const char *keys = json_text_at(input, "keys");
    for (size_t i = 0; keys[i] && i < 16; i++) {
        view_press(&view, keys[i] == '\n' ? PRESS_ENTER : keys[i] == '\b' ? PRESS_BACKSPACE : (uint8_t)keys[i]);
        draw(&canvas, &view, width, height);
    }
    draw_sheet(&canvas, &view, width);
    view_done(&view);
    node_done(&node);
    json_decref(input);
    return 0;
}
