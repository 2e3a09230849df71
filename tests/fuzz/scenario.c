#include "../../sim/scenario.h"

#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (memmem(data, size, "include", strlen("include")))
        return -1; /* it would read the machine's files */
    int fd = memfd_create("scenario", MFD_CLOEXEC);
    assert(write(fd, data, size) == (ssize_t)size);
    char path[32];
    snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
    struct scenario *scenario = scenario_load(path);
    close(fd);
    if (!scenario)
        return 0;
    struct value value;
    scenario_find(scenario, 0, "power", &value);
    assert(scenario_fault(scenario, 0, "nvmlDeviceGetPowerUsage").kind <= FAULT_CRASH);
    scenario_free(scenario);
    return 0;
}
