/* Where a reading turns amber and red: at the user's levels, else at the card's own, as on the web page. */
#pragma once

#include "cli/top/node.h"

/* In the reading's unit; each may be NAN. `full` is the card's own limit. */
struct limits {
    double warning, bad, full;
};

/* Temperature in degrees, the rest in percent of the card's limit; NAN where the user gave none. */
struct thresholds {
    struct limits of[SERIES_COUNT];
};

/* `text` is one that page_parse_thresholds has accepted, or NULL. */
struct thresholds read_thresholds(const char *text);
struct limits device_limits(struct device device, enum series series);
unsigned ink_within(struct limits limits, double value, unsigned otherwise);
