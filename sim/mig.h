/* MIG as the other parts of the library need it. Callers hold the lock. */
#pragma once

#include "call.h"

/* Disabled and empty on a card without MIG. */
struct layout mig_layout(int gpu);

/* Binds the slot's one handle to what is in the slot now, so a handle from before a re-slice changes its meaning. */
nvmlDevice_t mig_handle(int gpu, unsigned slot);

double mig_memory_total(int gpu, const struct mig_device *device);

/* For readings that a card loses when it is sliced. */
void mig_refuse_parent(struct call *call);
/* For readings that a sliced card gives only to the privileged. */
void mig_guard_parent(struct call *call);
