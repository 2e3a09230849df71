/* The value of the `mig` key: how a GPU is sliced. */
#pragma once

#include <stdbool.h>

enum {
    MAX_MIG_DEVICES = 7
};

/* One compute instance, which is what a MIG handle stands for. */
struct mig_device {
    bool present;
    unsigned instance, compute_instance;
    unsigned slices, compute_slices;
    unsigned gigabytes;
};

struct layout {
    bool enabled;
    struct mig_device devices[MAX_MIG_DEVICES];
};

bool layout_parse(const char *text, struct layout *layout);
