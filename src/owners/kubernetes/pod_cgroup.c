#include "owners/kubernetes/pod_cgroup.h"

#include <stdio.h>
#include <string.h>

#define HEX "0123456789abcdef"

enum {
    STATIC_UID_LENGTH = 32, /* a static pod's UID is a hash */
};

static size_t uid_length(const char *text)
{
    size_t length = strspn(text, HEX "-_");
    if (length == POD_UID_SIZE - 1 || (length == STATIC_UID_LENGTH && strspn(text, HEX) == length))
        return length;
    return 0;
}

const char *pod_cgroup_next_uid(const char *path, char out[POD_UID_SIZE])
{
    for (const char *at = path; (at = strstr(at, "pod")); at++) {
        const char *uid = at + strlen("pod");
        size_t length = uid_length(uid);
        if (!length || at == path || (at[-1] != '/' && at[-1] != '-'))
            continue;
        memcpy(out, uid, length);
        out[length] = '\0';
        for (char *dash = out; (dash = strchr(dash, '_'));)
            *dash = '-';
        return uid + length;
    }
    return NULL;
}

bool pod_cgroup_container(const char *path, char out[CONTAINER_ID_SIZE])
{
    while (*(path += strcspn(path, HEX))) {
        size_t length = strspn(path, HEX);
        if (length == CONTAINER_ID_SIZE - 1) {
            memcpy(out, path, length);
            out[length] = '\0';
            return true;
        }
        path += length;
    }
    return false;
}

void pod_cgroup_pattern(const char *uid, char *out, size_t size)
{
    *out = '\0';
    if (*uid && uid_length(uid) == strlen(uid))
        snprintf(out, size, "*pod%s*", uid);
    for (char *dash = out; (dash = strchr(dash, '-'));)
        *dash = '?';
}
