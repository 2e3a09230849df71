#include "cli/top/limits.h"

#include "base/text.h"
#include "cli/top/canvas.h"
#include "cli/top/feed.h"

#include <math.h>

#define DEGREES_BEFORE_SLOWDOWN 10
#define USUAL_SLOWDOWN 90

static double read_level(const char *text)
{
    return text && *text ? strtod(text, NULL) : NAN;
}

struct thresholds read_thresholds(const char *text)
{
    struct thresholds thresholds;
    for (enum series series = 0; series < SERIES_COUNT; series++)
        thresholds.of[series] = (struct limits){NAN, NAN, NAN};
    AUTO_FREE char *copy = copy_string(text ?: "");
    for (char *rest = copy, *item; (item = strsep(&rest, ", "));) {
        const char *name = strsep(&item, ":"), *warning = strsep(&item, ":");
        for (enum series series = 0; *name && series < SERIES_COUNT; series++) {
            if (starts_with(series_names[series], name))
                thresholds.of[series] = (struct limits){read_level(warning), read_level(item), NAN};
        }
    }
    thresholds.of[SERIES_ENGINE] = thresholds.of[SERIES_UTILIZATION];
    return thresholds;
}

static double either(double first, double second)
{
    return isnan(first) ? second : first;
}

static struct limits in_percent(struct limits given, double warning, double bad, double full)
{
    return (struct limits){either(given.warning, warning) * full / 100, either(given.bad, bad) * full / 100, full};
}

struct limits device_limits(struct device device, enum series series)
{
    struct limits given = device.node->feed->thresholds.of[series];
    if (series == SERIES_MEMORY)
        return in_percent(given, 95, 99, device_reading(device, "memory_total_bytes"));
    if (series == SERIES_POWER) /* a working card sits at its limit, and briefly passes it */
        return in_percent(given, 100, 110, device_reading(device, "power_limit_watts"));
    if (series != SERIES_TEMPERATURE)
        return in_percent(given, NAN, NAN, 1);
    double slowdown = device_slowdown(device), critical = either(slowdown, USUAL_SLOWDOWN);
    return (struct limits){either(given.warning, critical - DEGREES_BEFORE_SLOWDOWN), either(given.bad, critical),
                           slowdown};
}

unsigned ink_within(struct limits limits, double value, unsigned otherwise)
{
    return value >= limits.bad ? INK_BAD : value >= limits.warning ? INK_WARNING : otherwise;
}
