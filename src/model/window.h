/* The sum and count of the values of a sliding span of time, in fixed memory. The span's far edge moves in steps. */
#pragma once

#include <stdint.h>

enum {
    WINDOW_STEPS = 30
};

/* A zeroed struct is empty. Every call on one window must pass the same span. */
struct window {
    int64_t newest_step;
    double sums[WINDOW_STEPS];
    uint32_t counts[WINDOW_STEPS];
};

void window_add(struct window *window, int64_t span, int64_t now, double amount);
double window_sum(const struct window *window, int64_t span, int64_t now);
/* NAN if the span holds no value. */
double window_mean(const struct window *window, int64_t span, int64_t now);
