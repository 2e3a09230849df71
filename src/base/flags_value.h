/* Turns one flag's text into its member. Only flags.c uses this. */
#pragma once

#include "base/flags.h"

/* On failure appends to `error` what would be valid. */
bool flag_store(struct flags *flags, const struct flag_state *state, const char *text, struct buffer *error);
