/* The `cce` set: the GPU metrics of Huawei's Cloud Container Engine. */
#include "export/process.h"

#include <stdio.h>

static const struct family families[] = {
    {"cce_gpu_utilization_process", GAUGE, "pid", "Share of time that the kernels of a process ran (percent)"},
    {"cce_gpu_memory_utilization_process", GAUGE, "pid", "Memory of a process over used plus free (percent)"},
    {"cce_gpu_encoder_utilization_process", GAUGE, "pid", "Video encoder utilisation of a process (percent)"},
    {"cce_gpu_decoder_utilization_process", GAUGE, "pid", "Video decoder utilisation of a process (percent)"},
};
static const enum process_figure figures[] = {FIGURE_SM, FIGURE_MEMORY_SHARE, FIGURE_ENCODER, FIGURE_DECODER};

static const char *unit_text(const struct cce_view *view, char out[TEXT_SIZE])
{
    snprintf(out, TEXT_SIZE, "%s%s", view->unit == UNIT_NONE ? "pages" : unit_name(view->unit),
             view->assumed ? "; unit assumed" : "");
    return out;
}

static void render(struct scrape *scrape)
{
    const struct snapshot *snapshot = scrape->snapshot;
    struct buffer labels[GPU_LIMIT] = {0};
    for (size_t i = 0; i < snapshot->gpu_count; i++) {
        label_add_integer(&labels[i], "gpu_index", snapshot->gpus[i]->index);
        label_add(&labels[i], "uuid", snapshot->gpus[i]->uuid);
    }
    for (const struct reading_info *row = catalog; row < catalog + catalog_size; row++) {
        if (!row->cce.name)
            continue;
        char unit[TEXT_SIZE];
        exposition_begin(&scrape->out, &(struct family){row->cce.name, GAUGE, NULL, row->help},
                         unit_text(&row->cce, unit));
        for (size_t i = 0; i < snapshot->gpu_count; i++)
            scrape_reading(scrape, labels[i].data, NULL, &snapshot->gpus[i]->readings, row->first, row->cce.unit);
    }
    for (size_t family = 0; family < COUNT_OF(families); family++) {
        exposition_begin(&scrape->out, &families[family], NULL);
        for (size_t i = 0; i < snapshot->gpu_count; i++)
            write_processes(scrape, labels[i].data, snapshot->gpus[i], figures[family], 1);
    }
    for (size_t i = 0; i < snapshot->gpu_count; i++)
        buffer_done(&labels[i]);
}

static void want(const struct export_options *options, struct reading_set *wanted)
{
    (void)options;
    for (const struct reading_info *row = catalog; row < catalog + catalog_size; row++) {
        if (row->cce.name)
            reading_set_add_row(wanted, row);
    }
}

static void describe(struct buffer *out)
{
    char unit[TEXT_SIZE];
    for (const struct reading_info *row = catalog; row < catalog + catalog_size; row++) {
        if (row->cce.name)
            reference_row(out, &(struct family){row->cce.name, GAUGE, NULL, row->help}, unit_text(&row->cce, unit));
    }
}

const struct exporter cce_exporter = {
    .set = SET_CCE,
    .render = render,
    .want = want,
    .title = "`cce`",
    .introduction = "The names of Huawei's Cloud Container Engine. Each has the labels `gpu_index` and `uuid`. Where "
                    "we found no unit in\nHuawei's guide, ours is marked as assumed.",
    .families = families,
    .family_count = COUNT_OF(families),
    .describe = describe,
};
