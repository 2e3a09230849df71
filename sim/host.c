#include "host.h"

#include "keys.h"
#include "world.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    PROCESS_LIMIT = 64, /* for each GPU */
    FIRST_UID = 1000000,
};

/* Leaves a file that is there alone: an earlier probe wrote it, and the agent may be reading it. */
__attribute__((format(printf, 3, 4))) static void put(const char *folder, const char *name, const char *format, ...)
{
    char path[PATH_MAX];
    mkdir(folder, 0755);
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *file = fopen(path, "wxe");
    if (!file)
        return;
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
}

static unsigned uid_of(const char *user)
{
    unsigned hash = 0;
    while (*user)
        hash = hash * 31 + (unsigned char)*user++;
    return FIRST_UID + hash % FIRST_UID;
}

static void describe_process(const char *root, int gpu, unsigned index, FILE *passwd)
{
    const char *name = world_text(gpu, key_of("process.%u.name", index).text, "program");
    const char *user = world_text(gpu, key_of("process.%u.user", index).text, "demo");
    unsigned pid = (unsigned)world_integer(gpu, key_of("process.%u.pid", index).text, 0);
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/proc/%u", root, pid);
    put(folder, "status", "Name:\t%.15s\nUid:\t%u\n", name, uid_of(user));
    put(folder, "cgroup", "0::/\n");
    put(folder, "stat", "%u (%.15s) S 1 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 1 0 0\n", pid, name);
    fprintf(passwd, "%s:x:%u:0:::\n", user, uid_of(user));
}

void host_describe(void)
{
    const char *root = getenv("GPUMETER_SIM_HOST");
    char folder[PATH_MAX], *users = NULL;
    size_t size = 0;
    FILE *passwd = root ? open_memstream(&users, &size) : NULL;
    if (!passwd)
        return;
    snprintf(folder, sizeof folder, "%s/proc", root);
    put(folder, "meminfo", "MemTotal: %d kB\nMemAvailable: %d kB\n", 122 << 20, 92 << 20);
    for (int gpu = 0; gpu < MAX_GPUS && gpu < world_number(NO_GPU, "gpus", 0); gpu++) {
        for (unsigned i = 0; i < PROCESS_LIMIT && i < world_integer(gpu, "processes", 0); i++)
            describe_process(root, gpu, i, passwd);
    }
    fclose(passwd);
    snprintf(folder, sizeof folder, "%s/etc", root);
    put(folder, "passwd", "%s", users);
    free(users);
}
