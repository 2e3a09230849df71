"""Answers nvidia-smi's --query-gpu through NVIDIA's Python client, in nvidia-smi's units and rounding.
SMI_OFFSET is added to the temperature, for a test in which the two must differ."""

import math
import os
import sys

import pynvml as nvml


def answers(gpu):
    def memory(part):
        return lambda: math.ceil(getattr(nvml.nvmlDeviceGetMemoryInfo(gpu, nvml.nvmlMemory_v2), part) / 2**20)

    def clock(kind):
        return lambda: nvml.nvmlDeviceGetClockInfo(gpu, kind)

    def watts(function):
        return lambda: f"{function(gpu) / 1000:.2f}"

    def memory_temperature():
        (field,) = nvml.nvmlDeviceGetFieldValues(gpu, [nvml.NVML_FI_DEV_MEMORY_TEMP])
        return field.value.uiVal if field.nvmlReturn == 0 else "N/A"

    return {
        "uuid": lambda: nvml.nvmlDeviceGetUUID(gpu),
        **{f"memory.{part}": memory(part) for part in ("total", "reserved", "used", "free")},
        **{f"clocks.{name}": clock(kind) for kind, name in enumerate(("gr", "sm", "mem", "video"))},
        "clocks.max.sm": lambda: nvml.nvmlDeviceGetMaxClockInfo(gpu, nvml.NVML_CLOCK_SM),
        "temperature.gpu": lambda: nvml.nvmlDeviceGetTemperatureV(gpu, 0) + int(os.environ.get("SMI_OFFSET", "0")),
        "temperature.memory": memory_temperature,
        "power.limit": watts(nvml.nvmlDeviceGetPowerManagementLimit),
        "enforced.power.limit": watts(nvml.nvmlDeviceGetEnforcedPowerLimit),
        "power.draw": watts(nvml.nvmlDeviceGetPowerUsage),
        "utilization.gpu": lambda: nvml.nvmlDeviceGetUtilizationRates(gpu).gpu,
        "utilization.memory": lambda: nvml.nvmlDeviceGetUtilizationRates(gpu).memory,
        "fan.speed": lambda: nvml.nvmlDeviceGetFanSpeed(gpu),
        "pcie.link.gen.current": lambda: nvml.nvmlDeviceGetCurrPcieLinkGeneration(gpu),
        "pcie.link.width.current": lambda: nvml.nvmlDeviceGetCurrPcieLinkWidth(gpu),
    }


def cell(answer):
    try:
        return str(answer())
    except nvml.NVMLError:
        return "[N/A]"


if __name__ == "__main__":
    nvml.nvmlInit()
    for index in range(nvml.nvmlDeviceGetCount()):
        known = answers(nvml.nvmlDeviceGetHandleByIndex(index))
        print(", ".join(cell(known[name]) for name in sys.argv[1].removeprefix("--query-gpu=").split(",")))
