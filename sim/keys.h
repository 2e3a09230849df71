/* The names that a scenario may use, so that a misspelt one is an error and not a test that proves nothing. */
#pragma once

#include <stdbool.h>

enum {
    KEY_SIZE = 64
};

enum key_kind {
    KEY_INVALID,
    KEY_NUMBER,
    KEY_TEXT,
};

struct key {
    char text[KEY_SIZE];
};

/* Builds a key to pass on within one expression: `key_of("gpm.%u", id).text`. */
__attribute__((format(printf, 1, 2))) struct key key_of(const char *format, ...);

/* Checks `name`, which has no "gpuN." prefix, and writes the spelling under which it is stored. */
enum key_kind key_resolve(const char *name, bool of_gpu, char stored[KEY_SIZE]);

/* The position of a function in NVML_FUNCTIONS, or -1. */
int function_index(const char *name);
bool function_pattern_matches_any(const char *pattern);
