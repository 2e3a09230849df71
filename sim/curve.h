/* A number as a function of time, with an exact integral so that counters do not depend on when they are read. */
#pragma once

enum shape {
    SHAPE_STEADY,
    SHAPE_WAVE,
    SHAPE_BURST,
};

struct curve {
    enum shape shape;
    double low, high;
    double period; /* Seconds. */
    double duty;   /* The share of a period that a burst spends at `high`. */
    double shift;  /* Seconds by which the curve runs ahead. */
};

/* Seconds on the monotonic clock, which all processes share. */
double clock_now(void);
double clock_wall(void);
void clock_sleep(double seconds);

double curve_at(const struct curve *curve, double time);
double curve_integral(const struct curve *curve, double from, double to);
