/* What sets one build of the library apart, besides the symbols that it exports. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct variant {
    const char *driver;    /* Overrides the scenario's version unless empty. */
    size_t v3_record_size; /* Of the process lists. */
    bool is_stub;
};

extern const struct variant variant;
