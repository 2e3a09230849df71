#include "base/clock.h"

#include "base/memory.h"

#include <errno.h>
#include <math.h>
#include <string.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

int64_t monotonic_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_now(void)
{
    return read_clock(CLOCK_REALTIME);
}

int parse_duration(const char *text, int64_t *out)
{
    static const struct {
        const char *name;
        int64_t length;
    } units[] = {{"ns", 1},     {"us", MICROSECOND}, {"µs", MICROSECOND}, {"ms", MILLISECOND}, {"s", SECOND},
                 {"m", MINUTE}, {"h", HOUR},         {"d", 24 * HOUR},    {"w", 168 * HOUR}};
    if (strcmp(text, "0") == 0) {
        *out = 0;
        return 0;
    }
    double total = 0;
    do {
        size_t digits = strspn(text, "0123456789.");
        char *end = NULL;
        double amount = strtod(text, &end);
        if (digits == 0 || end != text + digits)
            return -EINVAL;
        size_t unit = 0;
        while (unit < COUNT_OF(units) && strncmp(end, units[unit].name, strlen(units[unit].name)) != 0)
            unit++;
        if (unit == COUNT_OF(units))
            return -EINVAL;
        total += amount * (double)units[unit].length;
        text = end + strlen(units[unit].name);
    } while (*text);
    if (total > 0x1p62)
        return -EINVAL;
    *out = llround(total);
    return 0;
}

const char *format_time(int64_t wall, char out[TIME_TEXT_SIZE])
{
    time_t seconds = wall / SECOND;
    struct tm parts;
    if (!gmtime_r(&seconds, &parts) || !strftime(out, TIME_TEXT_SIZE, "%Y-%m-%dT%H:%M:%SZ", &parts))
        out[0] = '\0';
    return out;
}
