/* Memory that outlives a process: a mapped file named by an environment variable. */
#pragma once

#include <stddef.h>

struct shared {
    void *memory; /* Zeroed at first. NULL if the variable is unset or the file cannot be used. */
    size_t size;
    int descriptor;
};

struct shared shared_open(const char *variable, size_t size);
void shared_close(struct shared *shared);
