#include "cli/top/graph.h"

#include <math.h>

enum {
    EIGHTHS = 8,
    FEW_LINES = 3,
};

static const wchar_t blocks[] = L" ▁▂▃▄▅▆▇█";

/* Of `steps`; nothing for NAN. */
static int portion(double fraction, int steps)
{
    return (int)lround(fmin(1, fmax(0, fraction)) * steps);
}

wchar_t block_of(double fraction)
{
    return blocks[at_least(portion(fraction, EIGHTHS), 1)];
}

struct graph graph_of_load(struct device device, const struct trace *trace, double seconds)
{
    struct graph graph = {trace, seconds, {NAN, NAN, 1}, {{device_load_series(device), INK_SM}}, 1};
    if (isnan(device_reading(device, series_names[SERIES_SM])))
        return graph;
    graph.layers[0].ink = INK_UTILIZATION;
    graph.layers[graph.layer_count++] = (struct layer){SERIES_SM, INK_SM};
    if (!isnan(device_reading(device, series_names[SERIES_TENSOR])))
        graph.layers[graph.layer_count++] = (struct layer){SERIES_TENSOR, INK_TENSOR};
    return graph;
}

wchar_t texture_of(const struct canvas *canvas, size_t layer, size_t layer_count)
{
    return canvas->shades || layer + 1 == layer_count ? L'█' : layer ? L'▒' : L'░';
}

/* A spot has two colours: the paper is the last layer that fills it, and the block is the tallest of those after. The
 * block takes the ink of a later layer that is as tall, or, where one line is much of the column, half as tall. */
static void draw_spot(struct area spot, const int *fills, const unsigned *inks, size_t count, int lines)
{
    size_t after = count, top = 0;
    while (after > 0 && fills[after - 1] < EIGHTHS)
        after--;
    int fill = 0;
    for (size_t i = after; i < count; i++) {
        fill = at_least(fill, fills[i]);
        top = (lines <= FEW_LINES ? 2 * fills[i] : fills[i]) >= fill ? i : top;
    }
    wchar_t texture = texture_of(spot.canvas, top, count);
    if (after && fill && spot.canvas->shades)
        area_put(spot, 0, 0, blocks[fill], inks[top], inks[after - 1]);
    else if (after)
        area_put(spot, 0, 0, texture_of(spot.canvas, after - 1, count), inks[after - 1], INK_PLAIN);
    else if (fill) /* there are no part blocks with a texture */
        area_put(spot, 0, 0,
                 texture == L'█' || lines == 1 ? blocks[fill]
                 : 2 * fill >= EIGHTHS         ? texture
                                               : L'▁',
                 inks[top], INK_PLAIN);
}

static void draw_column(struct area column, const struct graph *graph, double from, double to)
{
    int heights[LAYER_LIMIT], fills[LAYER_LIMIT], steps = column.height * EIGHTHS;
    unsigned inks[LAYER_LIMIT];
    for (size_t i = 0; i < graph->layer_count; i++) {
        double value = trace_mean(graph->trace, graph->layers[i].series, from, to);
        heights[i] = at_least(portion(value / graph->limits.full, steps), i == 0 && !isnan(value));
        inks[i] = value == 0 ? INK_LINE : ink_within(graph->limits, value, graph->layers[i].ink);
    }
    for (int base = 0; base < steps; base += EIGHTHS) {
        for (size_t i = 0; i < graph->layer_count; i++)
            fills[i] = at_most(at_least(heights[i] - base, 0), EIGHTHS);
        draw_spot(take_bottom(&column, 1), fills, inks, graph->layer_count,
                  base ? steps / EIGHTHS : at_most(steps / EIGHTHS, FEW_LINES));
    }
}

void graph_draw(struct area area, const struct graph *graph)
{
    if (!graph->trace || area.width == 0)
        return;
    /* Columns are tied to the clock, so that the picture slides and does not shimmer. */
    double span = graph->seconds / area.width, last = ceil(graph->trace->end / span);
    for (int age = 0; area.width > 0; age++)
        draw_column(take_right(&area, 1), graph, (last - age - 1) * span, (last - age) * span);
}

double graph_peak(const struct graph *graph)
{
    const struct trace *trace = graph->trace;
    double peak = NAN;
    for (size_t age = 0; trace && age < trace->count && (double)age * trace->step < graph->seconds; age++)
        peak = fmax(peak, trace->points[trace->count - 1 - age][graph->layers[0].series]);
    return peak;
}

void draw_bar(struct area line, double outer, double inner, unsigned ink)
{
    if (isnan(outer))
        return;
    int length = portion(outer, line.width), solid = isnan(inner) ? length : portion(inner, line.width);
    bool shades = line.canvas->shades;
    for (int x = 0; x < line.width; x++) {
        if (x < length && x < solid)
            area_put(line, x, 0, L'━', ink, INK_PLAIN);
        else if (x < length)
            area_put(line, x, 0, shades ? L'━' : L'─', INK_UTILIZATION, INK_PLAIN);
        else if (shades)
            area_put(line, x, 0, L'─', INK_LINE, INK_PLAIN);
    }
}

struct area draw_box(struct area area)
{
    struct area inside = area;
    area_fill(take_top(&inside, 1), L'─', INK_LINE);
    area_fill(take_bottom(&inside, 1), L'─', INK_LINE);
    area_fill(take_left(&inside, 1), L'│', INK_LINE);
    area_fill(take_right(&inside, 1), L'│', INK_LINE);
    for (int i = 0; i < 4; i++)
        area_put(area, i % 2 * (area.width - 1), i / 2 * (area.height - 1), L"╭╮╰╯"[i], INK_LINE, INK_PLAIN);
    return inside;
}
