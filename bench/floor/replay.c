/* `replay TRACE` makes a trace's calls again at their own pace, and prints how many it made and how many ended with
 * another code. `replay` alone starts the driver, and prints the seconds and the KiB of anonymous memory that took. */
#include "trace.h"

#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>

enum {
    HANDLE_BUCKETS = 4093,
    SCRATCH_SIZE = 1 << 20,
    PAUSE = 5000000, /* a longer gap between two calls was a sleep, and a shorter one the agent's own work */
};

struct handle {
    void *recorded, *live;
};

static struct driver driver;
static struct handle handles[HANDLE_BUCKETS];
static _Alignas(8) char scratch[ARGUMENT_LIMIT][SCRATCH_SIZE];

static struct handle *handle_of(void *recorded)
{
    size_t first = (uintptr_t)recorded % HANDLE_BUCKETS;
    for (size_t i = 0; i < HANDLE_BUCKETS; i++) {
        struct handle *handle = &handles[(first + i) % HANDLE_BUCKETS];
        if (!handle->recorded || handle->recorded == recorded)
            return handle;
    }
    errx(EXIT_FAILURE, "the trace has too many handles");
}

static union argument revive(enum parameter parameter, union argument recorded, void *memory)
{
    if (parameter == PARAMETER_NONE || parameter == PARAMETER_NUMBER || !recorded.pointer)
        return recorded;
    if (parameter == PARAMETER_HANDLE)
        return (union argument){.pointer = handle_of(recorded.pointer)->live};
    if (parameter == PARAMETER_GPM) {
        nvmlGpmMetricsGet_t *request = memory;
        request->sample1 = handle_of(request->sample1)->live;
        request->sample2 = handle_of(request->sample2)->live;
    }
    return (union argument){.pointer = memory};
}

/* Moves `inputs` on to the next call. */
static nvmlReturn_t repeat(const struct traced_call *call, const char **inputs)
{
    const enum parameter *parameters = driver.parameters[call->function];
    union argument arguments[ARGUMENT_LIMIT];
    for (size_t i = 0; i < ARGUMENT_LIMIT; i++) {
        memcpy(scratch[i], *inputs, call->input_sizes[i]);
        *inputs += padded(call->input_sizes[i]);
        arguments[i] = revive(parameters[i], call->arguments[i], scratch[i]);
    }
    /* This call asks for the samples since a time of day. */
    if (call->function == FUNCTION_nvmlDeviceGetProcessUtilization && arguments[3].number)
        arguments[3].number += (uint64_t)(wall_microseconds() - call->wall_microseconds);
    nvmlReturn_t code = driver_call(&driver, call->function, arguments);
    for (size_t i = 0; i < ARGUMENT_LIMIT && call->new_handle; i++) {
        if (parameters[i] == PARAMETER_NEW_HANDLE)
            *handle_of(call->new_handle) = (struct handle){call->new_handle, *(void **)arguments[i].pointer};
    }
    return code;
}

static char *read_trace(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "re");
    if (!file || fstat(fileno(file), &status) < 0)
        err(EXIT_FAILURE, "%s", path);
    *size = (size_t)status.st_size;
    char *trace = malloc(*size + 1);
    if (!trace || *size < sizeof(struct traced_call) || fread(trace, 1, *size, file) != *size)
        errx(EXIT_FAILURE, "%s holds no calls", path);
    fclose(file);
    return trace;
}

static void replay(const char *path)
{
    size_t size, calls = 0, differing = 0;
    char *trace = read_trace(path, &size);
    driver_load(&driver);
    int64_t previous = ((const struct traced_call *)trace)->started;
    int64_t shift = monotonic_nanoseconds() - previous;
    for (const char *next = trace; next < trace + size; calls++) {
        const struct traced_call *call = (const struct traced_call *)next;
        int64_t due = call->started + shift;
        if (call->started - previous > PAUSE)
            clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec){due / 1000000000, due % 1000000000},
                            NULL);
        previous = call->ended;
        next += sizeof *call;
        differing += repeat(call, &next) != call->code;
    }
    free(trace);
    printf("%zu %zu\n", calls, differing);
}

static long anonymous_kibibytes(void)
{
    FILE *file = fopen("/proc/self/smaps_rollup", "re");
    if (!file)
        err(EXIT_FAILURE, "/proc/self/smaps_rollup");
    long found = 0;
    for (char line[256]; fgets(line, sizeof line, file);) {
        if (strncmp(line, "Anonymous:", strlen("Anonymous:")) == 0)
            found = strtol(line + strlen("Anonymous:"), NULL, 10);
    }
    fclose(file);
    return found;
}

static void start_only(void)
{
    long before = anonymous_kibibytes();
    int64_t started = monotonic_nanoseconds();
    driver_load(&driver);
    nvmlReturn_t code = driver_call(&driver, FUNCTION_nvmlInit_v2, (union argument[ARGUMENT_LIMIT]){0});
    if (code != NVML_SUCCESS)
        errx(EXIT_FAILURE, "nvmlInit returned %d", (int)code);
    double seconds = (double)(monotonic_nanoseconds() - started) / 1e9;
    printf("%f %ld\n", seconds, anonymous_kibibytes() - before);
}

int main(int argc, char **argv)
{
    if (argc > 1)
        replay(argv[1]);
    else
        start_only();
    return EXIT_SUCCESS;
}
