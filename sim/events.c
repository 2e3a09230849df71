/* Event sets. The scenario's events form a list that only grows, and each set keeps its own place in it. */
#include "call.h"

#include <stdlib.h>

#define EVENT_POLL_SECONDS 0.02

struct nvmlEventSet_st {
    size_t next;
    uint64_t types[MAX_GPUS];
    size_t first[MAX_GPUS]; /* The length of the list when the GPU was registered. */
};

nvmlReturn_t nvmlEventSetCreate(nvmlEventSet_t *set)
{
    AUTO_CALL call = call_on_node(__func__);
    if (!call_ready(&call, set))
        return call.status;
    *set = calloc(1, sizeof **set);
    return *set ? NVML_SUCCESS : NVML_ERROR_MEMORY;
}

nvmlReturn_t nvmlEventSetFree(nvmlEventSet_t set)
{
    AUTO_CALL call = call_on_node(__func__);
    call_ready(&call, set);
    if (call.status != NVML_ERROR_UNINITIALIZED)
        free(set);
    return call.status;
}

nvmlReturn_t nvmlDeviceGetSupportedEventTypes(nvmlDevice_t device, unsigned long long *types)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_wide(&call, call_integer(&call, "events"), types);
}

nvmlReturn_t nvmlDeviceRegisterEvents(nvmlDevice_t device, unsigned long long types, nvmlEventSet_t set)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    call_require(&call, (types & ~call_integer(&call, "events")) == 0, NVML_ERROR_NOT_SUPPORTED);
    if (!call_ready(&call, set))
        return call.status;

    if (!set->types[call.gpu])
        scenario_events(world_scenario(), &set->first[call.gpu]);
    set->types[call.gpu] |= types;
    return NVML_SUCCESS;
}

static nvmlReturn_t take_event(nvmlEventSet_t set, nvmlEventData_t *data)
{
    size_t count;
    const struct event *events = scenario_events(world_scenario(), &count);
    while (set->next < count) {
        size_t index = set->next++;
        const struct event *event = &events[index];
        if (index < set->first[event->gpu] || !(event->type & set->types[event->gpu]))
            continue;
        *data = (nvmlEventData_t){
            .device = &session.handles[event->gpu][0],
            .eventType = event->type,
            .eventData = event->data,
            .gpuInstanceId = event->instance,
            .computeInstanceId = event->compute_instance,
        };
        return NVML_SUCCESS;
    }

    for (int gpu = 0; gpu < MAX_GPUS; gpu++) {
        if (set->types[gpu] && world_integer(gpu, "lost", 0))
            return NVML_ERROR_GPU_IS_LOST;
    }
    return NVML_ERROR_TIMEOUT;
}

static nvmlReturn_t poll_once(const char *function, bool is_first, nvmlEventSet_t set, nvmlEventData_t *data)
{
    AUTO_CALL call = is_first ? call_on_node(function) : call_lock(function);
    call_require(&call, session.references > 0, NVML_ERROR_UNINITIALIZED);
    return call_ready(&call, set) && call_ready(&call, data) ? take_event(set, data) : call.status;
}

/* The one call that waits without holding the lock. */
nvmlReturn_t nvmlEventSetWait_v2(nvmlEventSet_t set, nvmlEventData_t *data, unsigned milliseconds)
{
    double deadline = clock_now() + milliseconds / 1e3;
    for (bool is_first = true;; is_first = false) {
        nvmlReturn_t status = poll_once(__func__, is_first, set, data);
        double left = deadline - clock_now();
        if (status != NVML_ERROR_TIMEOUT || left <= 0)
            return status;
        clock_sleep(left < EVENT_POLL_SECONDS ? left : EVENT_POLL_SECONDS);
    }
}
