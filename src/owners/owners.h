#pragma once

#include "owners/source.h"

/* Ends with NULL. */
extern const struct owner_source *const owner_sources[];
