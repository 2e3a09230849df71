/* Load, temperature, power and clocks. */
#include "call.h"
#include "mig.h"

enum {
    CODEC_SAMPLING_MICROSECONDS = 167000
};

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    mig_refuse_parent(&call);
    unsigned busy = (unsigned)call_integer(&call, "utilization");
    unsigned memory = (unsigned)call_integer(&call, "utilization.memory");
    if (call_ready(&call, utilization))
        *utilization = (nvmlUtilization_t){.gpu = busy, .memory = memory};
    return call.status;
}

static nvmlReturn_t give_codec(struct call *call, const char *key, unsigned *percent, unsigned *period)
{
    mig_refuse_parent(call);
    call_ready(call, period);
    give_unsigned(call, call_integer(call, key), percent);
    return give_unsigned(call, CODEC_SAMPLING_MICROSECONDS, period);
}

nvmlReturn_t nvmlDeviceGetEncoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_codec(&call, "utilization.encoder", percent, period);
}

nvmlReturn_t nvmlDeviceGetDecoderUtilization(nvmlDevice_t device, unsigned *percent, unsigned *period)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_codec(&call, "utilization.decoder", percent, period);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, unsigned sensor, unsigned *celsius)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    call_require(&call, sensor == NVML_TEMPERATURE_GPU, NVML_ERROR_INVALID_ARGUMENT);
    return give_unsigned(&call, call_integer(&call, "temperature"), celsius);
}

nvmlReturn_t nvmlDeviceGetTemperatureV(nvmlDevice_t device, nvmlTemperature_t *request)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    int celsius = (int)call_integer(&call, "temperature");
    if (call_ready(&call, request) &&
        call_require(&call, request->version == nvmlTemperature_v1, NVML_ERROR_ARGUMENT_VERSION_MISMATCH) &&
        call_require(&call, request->sensorType == NVML_TEMPERATURE_GPU, NVML_ERROR_INVALID_ARGUMENT))
        request->temperature = celsius;
    return call.status;
}

nvmlReturn_t nvmlDeviceGetMarginTemperature(nvmlDevice_t device, nvmlMarginTemperature_t *request)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    int margin = (int)call_integer(&call, "temperature.margin");
    if (call_ready(&call, request) &&
        call_require(&call, request->version == nvmlMarginTemperature_v1, NVML_ERROR_ARGUMENT_VERSION_MISMATCH))
        request->marginTemperature = margin;
    return call.status;
}

nvmlReturn_t nvmlDeviceGetTemperatureThreshold(nvmlDevice_t device, unsigned threshold, unsigned *celsius)
{
    static const char *const keys[] = {
        [NVML_TEMPERATURE_THRESHOLD_SHUTDOWN] = "temperature.shutdown",
        [NVML_TEMPERATURE_THRESHOLD_SLOWDOWN] = "temperature.slowdown",
        [NVML_TEMPERATURE_THRESHOLD_MEM_MAX] = "temperature.memory_max",
        [NVML_TEMPERATURE_THRESHOLD_GPU_MAX] = "temperature.max",
    };
    AUTO_CALL call = call_on_gpu(__func__, device);
    const char *key = threshold < sizeof keys / sizeof *keys ? keys[threshold] : "";
    return give_unsigned(&call, call_integer(&call, key), celsius);
}

nvmlReturn_t nvmlDeviceGetFanSpeed(nvmlDevice_t device, unsigned *percent)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    call_cost(0.0002);
    return give_unsigned(&call, call_integer(&call, "fan"), percent);
}

UNSIGNED_GETTER(nvmlDeviceGetPerformanceState, "pstate", 1)
UNSIGNED_GETTER(nvmlDeviceGetPowerUsage, "power", 1000)
UNSIGNED_GETTER(nvmlDeviceGetPowerManagementLimit, "power.limit", 1000)
UNSIGNED_GETTER(nvmlDeviceGetEnforcedPowerLimit, "power.enforced", 1000)
UNSIGNED_GETTER(nvmlDeviceGetPowerManagementDefaultLimit, "power.default", 1000)

nvmlReturn_t nvmlDeviceGetPowerManagementLimitConstraints(nvmlDevice_t device, unsigned *least, unsigned *most)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    double watts = call_number(&call, "power.max");
    call_ready(&call, most);
    give_unsigned(&call, value_round(call_number(&call, "power.min") * 1000), least);
    return give_unsigned(&call, value_round(watts * 1000), most);
}

nvmlReturn_t nvmlDeviceGetTotalEnergyConsumption(nvmlDevice_t device, unsigned long long *millijoules)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    call_cost(0.0026);
    return give_wide(&call, call_integer(&call, key_of("field.%d", NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION).text),
                     millijoules);
}

static nvmlReturn_t give_clock(struct call *call, unsigned domain, const char *suffix, unsigned *megahertz)
{
    static const char *const names[] = {
        [NVML_CLOCK_GRAPHICS] = "graphics",
        [NVML_CLOCK_SM] = "sm",
        [NVML_CLOCK_MEM] = "memory",
        [NVML_CLOCK_VIDEO] = "video",
    };
    if (domain > NVML_CLOCK_VIDEO) {
        call_fail(call, NVML_ERROR_INVALID_ARGUMENT);
        return call->status;
    }
    return give_unsigned(call, call_integer(call, key_of("clock.%s%s", names[domain], suffix).text), megahertz);
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, unsigned domain, unsigned *megahertz)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_clock(&call, domain, "", megahertz);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, unsigned domain, unsigned *megahertz)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_clock(&call, domain, ".max", megahertz);
}

nvmlReturn_t nvmlDeviceGetApplicationsClock(nvmlDevice_t device, unsigned domain, unsigned *megahertz)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_clock(&call, domain, ".application", megahertz);
}

nvmlReturn_t nvmlDeviceGetAutoBoostedClocksEnabled(nvmlDevice_t device, unsigned *enabled, unsigned *by_default)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    uint64_t boost = call_integer(&call, "clock.boost");
    give_unsigned(&call, boost, enabled);
    return by_default ? give_unsigned(&call, boost, by_default) : call.status;
}

nvmlReturn_t nvmlDeviceGetCurrentClocksEventReasons(nvmlDevice_t device, unsigned long long *reasons)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_wide(&call, call_integer(&call, "clock.reasons"), reasons);
}

nvmlReturn_t nvmlDeviceGetCurrentClocksThrottleReasons(nvmlDevice_t device, unsigned long long *reasons)
{
    AUTO_CALL call = call_on_gpu(__func__, device);
    return give_wide(&call, call_integer(&call, "clock.reasons"), reasons);
}
