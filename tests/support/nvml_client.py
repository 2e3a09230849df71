"""Short forms of the calls to NVIDIA's Python client that the simulator's tests repeat."""

import contextlib
import time

import pynvml as nvml
import pytest

ALL_LINKS = 0xFFFFFFFF
MIB = 1 << 20
MEMBERS = ("dVal", "uiVal", "ulVal", "ullVal", "sllVal", "siVal", "usVal")


def gpu(index=0):
    return nvml.nvmlDeviceGetHandleByIndex(index)


def temperature(handle):
    return nvml.nvmlDeviceGetTemperatureV(handle, nvml.NVML_TEMPERATURE_GPU)


def memory(handle):
    return nvml.nvmlDeviceGetMemoryInfo(handle, nvml.nvmlMemory_v2)


def field(handle, field_id, scope=0):
    """One field's value, decoded by its type. Raises the field's own error."""
    record, _ = nvml.nvmlDeviceGetFieldValues(handle, [(field_id, scope), (nvml.NVML_FI_DEV_PERF_POLICY_POWER, 0)])
    if record.nvmlReturn != nvml.NVML_SUCCESS:
        raise nvml.NVMLError(record.nvmlReturn)
    return getattr(record.value, MEMBERS[record.valueType])


def gpm(handle, metric_ids, instance=None, gap=0.11):
    """The metric records for two samples taken `gap` seconds apart."""
    request = nvml.c_nvmlGpmMetricsGet_t(version=nvml.NVML_GPM_METRICS_GET_VERSION, numMetrics=len(metric_ids))
    request.sample1, request.sample2 = samples = nvml.nvmlGpmSampleAlloc(), nvml.nvmlGpmSampleAlloc()
    try:
        for sample, pause in zip(samples, (gap, 0), strict=True):
            if instance is None:
                nvml.nvmlGpmSampleGet(handle, sample)
            else:
                nvml.nvmlGpmMigSampleGet(handle, instance, sample)
            time.sleep(pause)
        for index, metric_id in enumerate(metric_ids):
            request.metrics[index].metricId = metric_id
        return nvml.nvmlGpmMetricsGet(request).metrics[: len(metric_ids)]
    finally:
        for sample in samples:
            nvml.nvmlGpmSampleFree(sample)


def mig_devices(handle):
    devices = []
    for index in range(nvml.nvmlDeviceGetMaxMigDeviceCount(handle)):
        with contextlib.suppress(nvml.NVMLError_NotFound):
            devices.append(nvml.nvmlDeviceGetMigDeviceHandleByIndex(handle, index))
    return devices


@contextlib.contextmanager
def fails_with(name):
    """Expects the error NVML_ERROR_<name>."""
    with pytest.raises(nvml.NVMLError) as caught:
        yield
    assert caught.value.value == getattr(nvml, f"NVML_ERROR_{name}")
