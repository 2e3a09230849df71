/* The processes on a GPU. Callers hold the lock. */
#pragma once

#include "layout.h"

/* MiB held by the processes on the GPU, or by those in one GPU instance if `mig` is not NULL. */
double processes_memory(int gpu, const struct mig_device *mig);
