/* What the path of a cgroup says of a pod. The kubelet's drivers and the runtimes each spell it their own way, and a
 * reader in a cgroup namespace sees only its end, so nothing here depends on where in the path a name stands. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    POD_UID_SIZE = 37,
    CONTAINER_ID_SIZE = 65,
};

/* Finds the next "pod<UID>" from `path` on, and returns where it ends, or NULL. The UID comes out with dashes. */
const char *pod_cgroup_next_uid(const char *path, char out[POD_UID_SIZE]);
/* Finds the first container id from `path` on. */
bool pod_cgroup_container(const char *path, char out[CONTAINER_ID_SIZE]);
/* A glob(7) pattern for the name of the pod's cgroup; "" if `uid` is no UID. */
void pod_cgroup_pattern(const char *uid, char *out, size_t size);
