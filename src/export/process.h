/* Series by process, for the sets that have them. */
#pragma once

#include "export/metrics.h"

enum process_figure {
    FIGURE_PRESENT,
    FIGURE_MEMORY, /* bytes; the rest are percentages */
    FIGURE_SM,
    FIGURE_MEMORY_BUSY,
    FIGURE_ENCODER,
    FIGURE_DECODER,
    FIGURE_MEMORY_SHARE,
};

/* NAN if the driver does not give it. */
double process_figure(const struct gpu *gpu, const struct process *process, enum process_figure figure);
void write_processes(struct scrape *scrape, const char *labels, const struct gpu *gpu, enum process_figure figure,
                     double divisor);
