/* The right-hand side of a scenario line. */
#pragma once

#include "curve.h"
#include "keys.h"

#include <stdbool.h>
#include <stdint.h>

/* Statuses beside NVML's own. */
enum {
    STATUS_UNTOUCHED = 10000, /* Leave the caller's record as it is. */
    STATUS_UNSET,             /* As if no earlier line had set the key. */
};

struct value {
    const char *text; /* Borrowed from whoever parsed it. */
    unsigned status;
    struct curve curve;
    bool exact; /* `integer` holds it, since a double would lose the low bits of a mask. */
    uint64_t integer;

    /* A value that follows another key has that key's curve, masked, scaled and offset. */
    char source[KEY_SIZE];
    uint64_t mask;
    double factor, offset;
};

const char *value_status_name(unsigned status);
/* Whether `text` names a return code, or one of the statuses above. */
bool value_parse_status(const char *text, unsigned *status);
bool value_parse(const char *text, enum key_kind kind, struct value *value);
void value_transform(const struct value *by, struct value *value);

/* Rounds, and wraps a negative number the way a cast from a signed integer does. */
uint64_t value_round(double number);
uint64_t value_hash(const char *text);
