#include "mig.h"

struct layout mig_layout(int gpu)
{
    struct layout layout;
    layout_parse(world_text(gpu, "mig", "off"), &layout);
    return layout;
}

nvmlDevice_t mig_handle(int gpu, unsigned slot)
{
    nvmlDevice_t handle = &session.handles[gpu][1 + slot];
    *handle = (struct nvmlDevice_st){
        .gpu = gpu,
        .is_mig = true,
        .mig = mig_layout(gpu).devices[slot],
        .layout_hash = value_hash(world_text(gpu, "mig", "")),
    };
    return handle;
}

double mig_memory_total(int gpu, const struct mig_device *device)
{
    return world_number(gpu, key_of("mig.memory.%u", device->gigabytes).text, device->gigabytes * 1024.0);
}

void mig_refuse_parent(struct call *call)
{
    call_require(call, !mig_layout(call->gpu).enabled, NVML_ERROR_NOT_SUPPORTED);
}

void mig_guard_parent(struct call *call)
{
    if (!call->mig && mig_layout(call->gpu).enabled)
        call_require(call, world_integer(call->gpu, "mig.privileged", 1) != 0, NVML_ERROR_NO_PERMISSION);
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned *current, unsigned *pending)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    call_text(&call, "mig", NULL);
    bool enabled = mig_layout(call.gpu).enabled;
    call_ready(&call, pending);
    give_unsigned(&call, enabled, current);
    return give_unsigned(&call, world_integer(call.gpu, "mig.pending", enabled), pending);
}

nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned *count)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_unsigned(&call, world_text(call.gpu, "mig", NULL) ? MAX_MIG_DEVICES : 0, count);
}

nvmlReturn_t nvmlDeviceGetMigDeviceHandleByIndex(nvmlDevice_t device, unsigned index, nvmlDevice_t *handle)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    call_text(&call, "mig", NULL);
    if (index >= MAX_MIG_DEVICES)
        call_fail(&call, NVML_ERROR_INVALID_ARGUMENT);
    else if (call_ready(&call, handle) &&
             call_require(&call, mig_layout(call.gpu).devices[index].present, NVML_ERROR_NOT_FOUND))
        *handle = mig_handle(call.gpu, index);
    return call.status;
}

nvmlReturn_t nvmlDeviceIsMigDeviceHandle(nvmlDevice_t device, unsigned *is_mig)
{
    AUTO_CALL call = call_on_gpu_or_mig(__func__, device);
    return give_unsigned(&call, call.mig != NULL, is_mig);
}

nvmlReturn_t nvmlDeviceGetDeviceHandleFromMigDeviceHandle(nvmlDevice_t device, nvmlDevice_t *parent)
{
    AUTO_CALL call = call_on_gpu_or_mig(__func__, device);
    if (call_require(&call, call.mig != NULL, NVML_ERROR_INVALID_ARGUMENT) && call_ready(&call, parent))
        *parent = &session.handles[call.gpu][0];
    return call.status;
}

static struct mig_device required_instance(struct call *call)
{
    call_require(call, call->mig != NULL, NVML_ERROR_NOT_SUPPORTED);
    return call->mig ? *call->mig : (struct mig_device){0};
}

nvmlReturn_t nvmlDeviceGetGpuInstanceId(nvmlDevice_t device, unsigned *id)
{
    AUTO_CALL call = call_on_gpu_or_mig(__func__, device);
    return give_unsigned(&call, required_instance(&call).instance, id);
}

nvmlReturn_t nvmlDeviceGetComputeInstanceId(nvmlDevice_t device, unsigned *id)
{
    AUTO_CALL call = call_on_gpu_or_mig(__func__, device);
    return give_unsigned(&call, required_instance(&call).compute_instance, id);
}

nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes)
{
    AUTO_CALL call = call_on_gpu_or_mig(__func__, device);
    struct mig_device mig = required_instance(&call);
    if (call_ready(&call, attributes)) {
        *attributes = (nvmlDeviceAttributes_t){
            .multiprocessorCount = (unsigned)world_integer(call.gpu, key_of("mig.sms.%u", mig.compute_slices).text,
                                                           14ULL * mig.compute_slices),
            .sharedCopyEngineCount = mig.slices,
            .sharedDecoderCount = mig.slices,
            .sharedJpegCount = mig.slices,
            .gpuInstanceSliceCount = mig.slices,
            .computeInstanceSliceCount = mig.compute_slices,
            .memorySizeMB = value_round(mig_memory_total(call.gpu, &mig)),
        };
    }
    return call.status;
}
