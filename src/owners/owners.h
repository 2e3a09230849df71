/* The owner sources that are built in. */
#pragma once

#include "owners/source.h"

extern const struct owner_source container_label_source, container_source, process_source;

/* Ends with NULL. */
extern const struct owner_source *const owner_sources[];
