/* What Slurm gave a job on one node, by Slurm's own GRES indices. These are neither minors nor NVML's indices. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    GRES_LIMIT = 512 /* GPUs and MIG instances of one node */
};

enum gres_kind {
    GRES_GPU,
    GRES_SHARD,
    GRES_MPS,
    GRES_KIND_COUNT,
};

/* Returns GRES_KIND_COUNT for a resource that is no GPU. `name` may go on after a colon or a bracket. */
enum gres_kind gres_kind_named(const char *name);

/* A zeroed struct is empty. */
struct grants {
    struct grant {
        enum gres_kind kind;
        unsigned index;
        double parts;   /* shards or MPS shares; 0 if unknown */
        unsigned total; /* of those on the device; 0 if Slurm did not say */
    } * items;
    size_t count;
};

/* Adds the controller's detail for one node: "gpu:a100:2(IDX:0,3)", "shard:1(IDX:3)", "shard:1(0/4,1/4)". Returns
 * false, leaving `grants` empty, if it cannot be understood. */
bool grants_parse(const char *detail, struct grants *grants);
/* Likewise for a list such as "0,2-3", over which `parts` are spread. */
bool grants_parse_indices(const char *list, enum gres_kind kind, double parts, struct grants *grants);
/* Whether Slurm cannot have given out both at once. */
bool grants_collide(const struct grants *left, const struct grants *right);
void grants_done(struct grants *grants);
