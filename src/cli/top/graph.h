/* Pictures of numbers. */
#pragma once

#include "cli/top/canvas.h"
#include "cli/top/limits.h"
#include "cli/top/words.h"

enum {
    LAYER_LIMIT = 3
};

struct graph {
    const struct trace *trace; /* may be NULL */
    double seconds;            /* across the whole width */
    struct limits limits;      /* `full` is the top; past the others a column changes colour */
    struct layer {
        enum series series;
        unsigned ink;
    } layers[LAYER_LIMIT]; /* each is drawn over those before it */
    size_t layer_count;
};

/* Load, and over it SM and tensor activity where the device has them, so that the gap between them is the waste. */
struct graph graph_of_load(struct device device, const struct trace *trace, double seconds);
/* Leaves blank what is not known; a zero still has a line. */
void graph_draw(struct area area, const struct graph *graph);
/* The largest value of the first layer, or NAN. */
double graph_peak(const struct graph *graph);

/* `outer` and `inner` run from 0 to 1. Unless `inner` is NAN, the part of `outer` beyond it is drawn as a shade. */
void draw_bar(struct area line, double outer, double inner, unsigned ink);
/* A block as high as `fraction` of a line, and at least visible. */
wchar_t block_of(double fraction);
/* What fills a layer: without shades of colour, each has a character of its own. */
wchar_t texture_of(const struct canvas *canvas, size_t layer, size_t layer_count);
/* Returns the inside. */
struct area draw_box(struct area area);
