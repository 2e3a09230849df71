/* A library for `--nvml-library` that passes each call on to the driver's, and appends it to the file BENCH_TRACE. */
#include "trace.h"

#include <err.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct driver driver;
static FILE *trace;

__attribute__((constructor)) static void start(void)
{
    const char *path = getenv("BENCH_TRACE");
    trace = fopen(path ? path : "", "wxe");
    if (!trace)
        err(EXIT_FAILURE, "BENCH_TRACE must name a new file");
    driver_load(&driver);
}

static size_t input_size(enum parameter parameter, const union argument *arguments, size_t position)
{
    const void *input = arguments[position].pointer;
    switch (input ? parameter : PARAMETER_NONE) {
    case PARAMETER_TEXT:
        return strlen(input) + 1;
    case PARAMETER_WORD:
        return sizeof(unsigned);
    case PARAMETER_RECORD:
        return 2 * sizeof(unsigned);
    case PARAMETER_FIELDS:
        return (unsigned)arguments[1].number * sizeof(nvmlFieldValue_t);
    case PARAMETER_GPM:
        return offsetof(nvmlGpmMetricsGet_t, metrics) +
               ((const nvmlGpmMetricsGet_t *)input)->numMetrics * sizeof(nvmlGpmMetric_t);
    case PARAMETER_NESTED:
        errx(EXIT_FAILURE, "the agent passed a list of pointers, which a trace cannot carry");
    default:
        return 0;
    }
}

static nvmlReturn_t record(enum function function, const union argument *arguments)
{
    static char inputs[1 << 20];
    const enum parameter *parameters = driver.parameters[function];
    struct traced_call call = {.function = function, .wall_microseconds = wall_microseconds()};
    size_t used = 0;
    for (size_t i = 0; i < ARGUMENT_LIMIT; i++) {
        call.arguments[i] = arguments[i];
        call.input_sizes[i] = (uint32_t)input_size(parameters[i], arguments, i);
        if (used + call.input_sizes[i] > sizeof inputs)
            errx(EXIT_FAILURE, "a call's inputs are too large to record");
        if (call.input_sizes[i])
            memcpy(inputs + used, arguments[i].pointer, call.input_sizes[i]);
        used += padded(call.input_sizes[i]);
    }
    call.started = monotonic_nanoseconds();
    call.code = driver_call(&driver, function, arguments);
    call.ended = monotonic_nanoseconds();
    for (size_t i = 0; i < ARGUMENT_LIMIT && call.code == NVML_SUCCESS; i++) {
        if (parameters[i] == PARAMETER_NEW_HANDLE)
            call.new_handle = *(void **)arguments[i].pointer;
    }
    if (fwrite(&call, sizeof call, 1, trace) != 1 || fwrite(inputs, 1, used, trace) != used)
        err(EXIT_FAILURE, "cannot write the trace");
    return call.code;
}

/* The probe tells drivers apart by the functions that they lack, so dlsym must not find those here either. */
#define X(name, parameters) \
    static nvmlReturn_t record_##name(void *a, void *b, void *c, void *d, void *e) \
    { \
        return record(FUNCTION_##name, (union argument[]){{a}, {b}, {c}, {d}, {e}}); \
    } \
    __attribute__((used)) static any_function *find_##name(void) \
    { \
        return driver.functions[FUNCTION_##name] ? record_##name : NULL; \
    } \
    any_function name __attribute__((ifunc("find_" #name)));
NVML_FUNCTIONS(X)
