#include "curve.h"

#include <errno.h>
#include <stdint.h>
#include <time.h>

static double read_clock(clockid_t id)
{
    struct timespec time;
    clock_gettime(id, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

double clock_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

double clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

void clock_sleep(double seconds)
{
    struct timespec left = {.tv_sec = (time_t)seconds};
    left.tv_nsec = (long)((seconds - (double)left.tv_sec) * 1e9);
    while (nanosleep(&left, &left) < 0 && errno == EINTR) {
    }
}

static double periods_at(const struct curve *curve, double time)
{
    return (time + curve->shift) / curve->period;
}

static double whole_part(double positive)
{
    return (double)(uint64_t)positive;
}

/* A wave rises and falls along a cubic: it looks like a sine and needs no libm. */
double curve_at(const struct curve *curve, double time)
{
    if (curve->shape == SHAPE_STEADY)
        return curve->low;

    double periods = periods_at(curve, time);
    double part = periods - whole_part(periods);
    if (curve->shape == SHAPE_BURST)
        return part < curve->duty ? curve->high : curve->low;

    double x = 2 * (part < 0.5 ? part : 1 - part);
    return curve->low + (curve->high - curve->low) * x * x * (3 - 2 * x);
}

/* The area since time 0 under the same shape drawn between 0 and 1, in periods. */
static double unit_area(const struct curve *curve, double time)
{
    double periods = periods_at(curve, time);
    double whole = whole_part(periods);
    double part = periods - whole;
    if (curve->shape == SHAPE_BURST)
        return whole * curve->duty + (part < curve->duty ? part : curve->duty);

    double x = 2 * (part < 0.5 ? part : 1 - part);
    double flank = x * x * x * (1 - x / 2) / 2;
    return whole / 2 + (part < 0.5 ? flank : 0.5 - flank);
}

double curve_integral(const struct curve *curve, double from, double to)
{
    double area = curve->low * (to - from);
    if (curve->shape != SHAPE_STEADY)
        area += (curve->high - curve->low) * curve->period * (unit_area(curve, to) - unit_area(curve, from));
    return area;
}
