#include "shared.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

struct shared shared_open(const char *variable, size_t size)
{
    const char *path = getenv(variable);
    if (!path || !*path)
        return (struct shared){0};

    int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
    if (descriptor >= 0 && ftruncate(descriptor, (off_t)size) == 0) {
        void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
        if (memory != MAP_FAILED)
            return (struct shared){memory, size, descriptor};
    }
    fprintf(stderr, "NVML simulator: cannot use %s=%s: %s\n", variable, path, strerror(errno));
    if (descriptor >= 0)
        close(descriptor);
    return (struct shared){0};
}

void shared_close(struct shared *shared)
{
    if (!shared->memory)
        return;
    munmap(shared->memory, shared->size);
    close(shared->descriptor);
    shared->memory = NULL;
}
