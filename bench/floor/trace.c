#include "trace.h"

#include <dlfcn.h>
#include <err.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static enum parameter kind_of(const char *type)
{
    static const struct {
        const char *pattern;
        enum parameter kind;
    } kinds[] = {
        {"void", PARAMETER_NONE},
        {"nvmlDevice_t [*]", PARAMETER_NEW_HANDLE},
        {"nvmlEventSet_t [*]", PARAMETER_NEW_HANDLE},
        {"nvmlGpmSample_t [*]", PARAMETER_NEW_HANDLE},
        {"nvmlFieldValue_t [*]", PARAMETER_FIELDS},
        {"nvmlGpmMetricsGet_t [*]", PARAMETER_GPM},
        {"nvml*List_*t [*]", PARAMETER_NESTED},
        {"nvml*_t [*]", PARAMETER_RECORD},
        {"nvml*_t", PARAMETER_HANDLE},
        {"const char [*]", PARAMETER_TEXT},
        {"unsigned [*]", PARAMETER_WORD},
        {"*[*]", PARAMETER_OUTPUT},
    };
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        if (fnmatch(kinds[i].pattern, type, 0) == 0)
            return kinds[i].kind;
    }
    return PARAMETER_NUMBER;
}

static void load_function(struct driver *driver, void *library, enum function function, const char *name,
                          const char *parameters)
{
    char list[256];
    snprintf(list, sizeof list, "%s", parameters + strlen("("));
    driver->functions[function] = (any_function *)dlsym(library, name);
    char *rest = list;
    for (size_t i = 0; *rest; i++) {
        if (i == ARGUMENT_LIMIT)
            errx(EXIT_FAILURE, "%s has more parameters than ARGUMENT_LIMIT", name);
        char *type = strsep(&rest, ",)");
        driver->parameters[function][i] = kind_of(type + strspn(type, " "));
    }
}

void driver_load(struct driver *driver)
{
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        errx(EXIT_FAILURE, "%s", dlerror());
#define X(name, parameters) load_function(driver, library, FUNCTION_##name, #name, #parameters);
    NVML_FUNCTIONS(X)
#undef X
}

nvmlReturn_t driver_call(const struct driver *driver, enum function function, const union argument *arguments)
{
    if (!driver->functions[function])
        return NVML_ERROR_FUNCTION_NOT_FOUND;
    return driver->functions[function](arguments[0].pointer, arguments[1].pointer, arguments[2].pointer,
                                       arguments[3].pointer, arguments[4].pointer);
}

static int64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

int64_t monotonic_nanoseconds(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

int64_t wall_microseconds(void)
{
    return read_clock(CLOCK_REALTIME) / 1000;
}
