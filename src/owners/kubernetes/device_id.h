/* The names that device plugins and NVIDIA's DRA driver give to GPUs and to parts of them. */
#pragma once

#include "model/snapshot.h"

enum device_form {
    DEVICE_BY_UUID,     /* the GPU's UUID */
    DEVICE_BY_MINOR,    /* N of /dev/nvidiaN */
    DEVICE_BY_MIG_UUID, /* a MIG device's own UUID */
    DEVICE_ONLY_GPU,    /* "all", as under WSL: it names a GPU only where there is just one */
    /* HAMi's and Volcano's "GPU-<uuid>-N". Their schedulers choose the GPU and the kubelet chooses the id, each without
     * the other, so the id shows that a pod has part of some GPU and not of which. */
    DEVICE_PLACEHOLDER,
};

struct device_id {
    enum device_form form;
    char uuid[64];
    int minor;
    int instance;     /* MIG GPU instance id, or WHOLE_GPU */
    char profile[32]; /* of a MIG instance that DRA names by its place, without the dots: "1g10gb" */
    int replica;      /* under time-slicing or MPS, else UNKNOWN */
};

/* These return false for what is not a GPU's name. */
bool device_id_parse(const char *text, struct device_id *out);
bool device_id_parse_dra(const char *name, struct device_id *out);

/* Whether two ids name the same GPU or instance, whatever their replicas. */
bool device_id_same_device(const struct device_id *left, const struct device_id *right);

/* Whether `id` could name this GPU or instance of it. */
bool device_id_fits(const struct device_id *id, const struct gpu *gpu, int instance);

/* The GPU that `id` names, with the instance in `instance`; NULL unless exactly one device fits. */
const struct gpu *device_id_find(const struct device_id *id, const struct snapshot *snapshot, int *instance);
