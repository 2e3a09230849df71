/* A box for each of load, memory, power and temperature: the number now, against its limit, over its past. */
#include "cli/top/panel.h"

#include <math.h>

enum {
    NARROWEST_CARD = 19,
    ROOMY_CARD = 32, /* has room for whole titles */
    TALL_AREA = 14,  /* has room for two rows of cards */
    SHORTEST_CARD = 3,
};

struct card {
    const char *title, *short_title;
    enum series series;
    unsigned ink;
    const char *limit_word;
};

static const struct card cards[] = {
    {"Utilisation", "Util", SERIES_UTILIZATION, INK_SM},
    {"Memory", "Mem", SERIES_MEMORY, INK_MEMORY, "of"},
    {"Power", "Power", SERIES_POWER, INK_POWER, "of"},
    {"Temperature", "Temp", SERIES_TEMPERATURE, INK_HEAT, "slows at"},
};

static struct area edge_of(struct area line)
{
    take_left(&line, 1);
    take_right(&line, 1);
    return line;
}

static void draw_title(struct area line, const struct card *card, struct device device, const struct graph *graph)
{
    const char *name = series_names[graph->layers[0].series];
    double value = device_reading(device, name);
    AUTO_FREE char *limit = format_string("%s %s ", card->limit_word ?: "", say_reading(name, graph->limits.full).text);
    area_print(&line, INK_DIM, " %s ", line.width >= ROOMY_CARD ? card->title : card->short_title);
    area_print(&line, ink_within(device_limits(device, card->series), value, INK_PLAIN) | STYLE_BOLD, "%s ",
               say_reading(name, value).text);
    if (card->limit_word && !isnan(graph->limits.full) && printed_width(limit) <= line.width)
        area_print(&line, INK_DIM, "%s", limit);
    for (size_t i = 1; i < graph->layer_count; i++) {
        const char *label = graph->layers[i].series == SERIES_SM ? "SM" : "tensor";
        struct words amount = say_percent(device_reading(device, series_names[graph->layers[i].series]));
        if (printed_width(label) + printed_width(amount.text) + 4 > line.width)
            break;
        wchar_t sample = line.canvas->shades ? L'●' : texture_of(line.canvas, i, graph->layer_count);
        area_put(take_left(&line, 1), 0, 0, sample, graph->layers[i].ink, INK_PLAIN);
        area_print(&line, INK_DIM, " %s ", label);
        area_print(&line, STYLE_BOLD, "%s ", amount.text);
    }
}

static void draw_card(struct area area, const struct card *card, struct device device, struct graph graph)
{
    const char *name = series_names[graph.layers[0].series];
    struct area inside = draw_box(area), foot = edge_of(take_bottom(&area, 1));
    draw_title(edge_of(take_top(&area, 1)), card, device, &graph);
    double peak = graph_peak(&graph);
    if (isnan(device_reading(device, name))) {
        inside = edge_of(inside);
        area_wrap(&inside, INK_DIM, 0, device_why_missing(device, name));
    }
    if (isnan(peak))
        return;
    if (!(graph.limits.full >= peak))
        graph.limits.full = isnan(graph.limits.full) ? fmax(1.25 * peak, 100) : peak;
    area_print(&foot, INK_DIM, " %s ", say_span(graph.seconds).text);
    AUTO_FREE char *summary = format_string(" peak %s ", say_reading(name, peak).text);
    if (printed_width(summary) < foot.width)
        area_print_right(&foot, INK_DIM, summary);
    graph_draw(inside, &graph);
}

void draw_cards(struct area area, struct device device, int seconds)
{
    if (area.height < SHORTEST_CARD)
        return;
    const char *note;
    const struct trace *trace = feed_history(device.node->feed, device, seconds, &note);
    if (*note && area.height > SHORTEST_CARD) {
        struct area line = take_bottom(&area, 1);
        area_print(&line, INK_DIM, " The graphs have only what top has seen: %s", note);
    }
    int count = device.instance ? 2 : (int)COUNT_OF(cards); /* power and heat are the whole card's */
    int across = at_most(count, area.width >= 4 * NARROWEST_CARD ? 4 : area.width >= 2 * NARROWEST_CARD ? 2 : 1);
    if (area.height >= TALL_AREA)
        across = at_most(across, 2);
    int down = at_most(count / across, area.height / (SHORTEST_CARD + 1)) ?: 1;
    for (int row = 0; row < down; row++) {
        struct area strip = take_top(&area, (area.height + down - row - 1) / (down - row));
        for (int column = 0; column < across; column++) {
            const struct card *card = &cards[row * across + column];
            struct graph graph = {trace, seconds, device_limits(device, card->series), {{card->series, card->ink}}, 1};
            /* Of four, the first is the widest, for its three numbers. */
            int width =
                across == 4 && !column && strip.width >= 108 ? strip.width / 3 : strip.width / (across - column);
            draw_card(take_left(&strip, width), card, device,
                      card == cards ? graph_of_load(device, trace, seconds) : graph);
        }
    }
}
