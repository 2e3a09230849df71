#include "probe/protocol.h"

#include "base/text.h"

const char *function_name(enum function function)
{
    static const char *const names[] = {
#define X(name, parameters) #name,
        NVML_FUNCTIONS(X)
#undef X
    };
    return function < FUNCTION_COUNT ? names[function] : "an unknown call";
}

const char *code_text(unsigned code)
{
    static const char *const texts[] = {
        [NVML_SUCCESS] = "no error",
        [NVML_ERROR_UNINITIALIZED] = "NVML is not initialised",
        [NVML_ERROR_INVALID_ARGUMENT] = "this driver does not know it",
        [NVML_ERROR_NOT_SUPPORTED] = "this GPU does not offer it",
        [NVML_ERROR_NO_PERMISSION] = "no permission",
        [NVML_ERROR_NOT_FOUND] = "not found",
        [NVML_ERROR_INSUFFICIENT_SIZE] = "the answer is too long",
        [NVML_ERROR_INSUFFICIENT_POWER] = "a power cable is missing",
        [NVML_ERROR_DRIVER_NOT_LOADED] = "the driver is not loaded",
        [NVML_ERROR_TIMEOUT] = "timed out",
        [NVML_ERROR_IRQ_ISSUE] = "an interrupt fault",
        [NVML_ERROR_LIBRARY_NOT_FOUND] = "no library",
        [NVML_ERROR_FUNCTION_NOT_FOUND] = "this driver lacks the call",
        [NVML_ERROR_CORRUPTED_INFOROM] = "the InfoROM is corrupt",
        [NVML_ERROR_GPU_IS_LOST] = "the GPU is lost",
        [NVML_ERROR_RESET_REQUIRED] = "the GPU needs a reset",
        [NVML_ERROR_OPERATING_SYSTEM] = "the operating system blocks the device",
        [NVML_ERROR_LIB_RM_VERSION_MISMATCH] = "library and kernel module differ in version",
        [NVML_ERROR_IN_USE] = "another program is using it",
        [NVML_ERROR_MEMORY] = "out of memory",
        [NVML_ERROR_NO_DATA] = "no data",
        [NVML_ERROR_VGPU_ECC_NOT_SUPPORTED] = "not offered with ECC on",
        [NVML_ERROR_INSUFFICIENT_RESOURCES] = "out of resources",
        [NVML_ERROR_ARGUMENT_VERSION_MISMATCH] = "this driver has another version of the call",
        [NVML_ERROR_DEPRECATED] = "this driver has dropped the call",
        [NVML_ERROR_NOT_READY] = "not ready",
        [NVML_ERROR_GPU_NOT_FOUND] = "no GPU was found",
        [NVML_ERROR_INVALID_STATE] = "the GPU is in the wrong state",
    };
    if (code == CODE_BANNED)
        return "the call crashed, and is being tried apart";
    return code < COUNT_OF(texts) && texts[code] ? texts[code] : "unknown error";
}

bool target_is_gpu(const struct target *target)
{
    return target->index != UNKNOWN || *target->address;
}

bool same_target(const struct target *left, const struct target *right)
{
    if (*left->address && *right->address)
        return equal(left->address, right->address);
    return left->index == right->index && (left->index != UNKNOWN || target_is_gpu(left) == target_is_gpu(right));
}
