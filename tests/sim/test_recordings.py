"""The recorded scenarios give what nvidia-smi printed on the real cards, and lack what it lacked."""

import math

import pynvml as nvml
import pytest

from support import captures
from support.nvml_client import MIB, field, gpu, memory, mig_devices, temperature

pytestmark = pytest.mark.once

LINK = "PCI/GPU Link Info"
BRANDS = {nvml.NVML_BRAND_GEFORCE: "GeForce", nvml.NVML_BRAND_NVIDIA: "NVIDIA"}
ARCHITECTURES = {6: "Turing", 8: "Ada Lovelace", 9: "Hopper"}
CLOCKS = {"Graphics": 0, "SM": 1, "Memory": 2, "Video": 3}
REASONS = {"Idle": 0x1, "SW Power Cap": 0x4, "Sync Boost": 0x10, "SW Thermal Slowdown": 0x20}
THROTTLE_FIELDS = {"SW Power Capping": 74, "Sync Boost": 76, "SW Thermal Slowdown": 269, "HW Power Braking": 271}
MARGIN_FIELDS = {"GPU Shutdown": 193, "GPU Slowdown": 194, "Memory Max Operating": 195, "GPU Max Operating": 196}


def mib(size):
    return math.ceil(size / MIB)


def read(function, *arguments, then=lambda value: value):
    """What nvidia-smi would show: None for N/A."""
    try:
        return then(function(*arguments))
    except nvml.NVMLError as error:
        assert error.value in (nvml.NVML_ERROR_NOT_SUPPORTED, nvml.NVML_ERROR_DEPRECATED)
        return None


def watts(milliwatts):
    return milliwatts / 1000


def identity(card):
    pci = nvml.nvmlDeviceGetPciInfo(card)
    cuda = nvml.nvmlSystemGetCudaDriverVersion_v2()
    return {
        "Driver Version": nvml.nvmlSystemGetDriverVersion(),
        "CUDA Version": f"{cuda // 1000}.{cuda % 1000 // 10}",
        "Attached GPUs": nvml.nvmlDeviceGetCount(),
        "Product Name": nvml.nvmlDeviceGetName(card),
        "Product Brand": BRANDS[nvml.nvmlDeviceGetBrand(card)],
        "Product Architecture": ARCHITECTURES[nvml.nvmlDeviceGetArchitecture(card)],
        "Serial Number": read(nvml.nvmlDeviceGetSerial, card, then=lambda _: 0),  # The capture masks it.
        "Minor Number": nvml.nvmlDeviceGetMinorNumber(card),
        "Persistence Mode": nvml.nvmlDeviceGetPersistenceMode(card),
        "VBIOS Version": nvml.nvmlDeviceGetVbiosVersion(card),
        "Inforom Version/Image Version": nvml.nvmlDeviceGetInforomImageVersion(card),
        "Inforom Version/OEM Object": read(nvml.nvmlDeviceGetInforomVersion, card, 0),
        "Inforom Version/ECC Object": read(nvml.nvmlDeviceGetInforomVersion, card, 1),
        "Inforom Version/Power Management Object": read(nvml.nvmlDeviceGetInforomVersion, card, 2),
        "MIG Mode/Current": read(nvml.nvmlDeviceGetMigMode, card, then=lambda modes: modes[0]),
        "PCI/Bus Id": pci.busId,
        "PCI/Device Id": pci.pciDeviceId,
        "PCI/Sub System Id": pci.pciSubSystemId,
    }


def activity(card):
    frame, bar1 = memory(card), nvml.nvmlDeviceGetBAR1MemoryInfo(card)
    return {
        "Utilization/GPU": read(nvml.nvmlDeviceGetUtilizationRates, card, then=lambda rates: rates.gpu),
        "Utilization/Memory": read(nvml.nvmlDeviceGetUtilizationRates, card, then=lambda rates: rates.memory),
        "Utilization/Encoder": read(nvml.nvmlDeviceGetEncoderUtilization, card, then=lambda pair: pair[0]),
        "Utilization/Decoder": read(nvml.nvmlDeviceGetDecoderUtilization, card, then=lambda pair: pair[0]),
        **{f"FB Memory Usage/{n}": mib(getattr(frame, n.lower())) for n in ("Total", "Reserved", "Used", "Free")},
        **{f"BAR1 Memory Usage/{n}": mib(getattr(bar1, f"bar1{n}")) for n in ("Total", "Used", "Free")},
        f"{LINK}/PCIe Generation/Max": nvml.nvmlDeviceGetMaxPcieLinkGeneration(card),
        f"{LINK}/PCIe Generation/Current": nvml.nvmlDeviceGetCurrPcieLinkGeneration(card),
        f"{LINK}/Link Width/Max": nvml.nvmlDeviceGetMaxPcieLinkWidth(card),
        f"{LINK}/Link Width/Current": nvml.nvmlDeviceGetCurrPcieLinkWidth(card),
        "PCI/Replays Since Reset": nvml.nvmlDeviceGetPcieReplayCounter(card),
        "PCI/Tx Throughput": nvml.nvmlDeviceGetPcieThroughput(card, nvml.NVML_PCIE_UTIL_TX_BYTES),
        "PCI/Rx Throughput": nvml.nvmlDeviceGetPcieThroughput(card, nvml.NVML_PCIE_UTIL_RX_BYTES),
    }


def sensors(card):
    least, most = nvml.nvmlDeviceGetPowerManagementLimitConstraints(card)
    reasons = nvml.nvmlDeviceGetCurrentClocksEventReasons(card)
    return {
        "Fan Speed": read(nvml.nvmlDeviceGetFanSpeed, card),
        "Performance State": nvml.nvmlDeviceGetPerformanceState(card),
        "Temperature/GPU Current Temp": temperature(card),
        "Temperature/Memory Current Temp": read(field, card, 82),
        "Temperature/GPU T.Limit Temp": read(nvml.nvmlDeviceGetMarginTemperature, card),
        "GPU Power Readings/Average Power Draw": read(field, card, 185, then=watts),
        "GPU Power Readings/Instantaneous Power Draw": read(field, card, 186, then=watts),
        "GPU Power Readings/Current Power Limit": watts(nvml.nvmlDeviceGetEnforcedPowerLimit(card)),
        "GPU Power Readings/Requested Power Limit": watts(nvml.nvmlDeviceGetPowerManagementLimit(card)),
        "GPU Power Readings/Default Power Limit": watts(nvml.nvmlDeviceGetPowerManagementDefaultLimit(card)),
        "GPU Power Readings/Min Power Limit": watts(least),
        "GPU Power Readings/Max Power Limit": watts(most),
        "Applications Clocks/Graphics": read(nvml.nvmlDeviceGetApplicationsClock, card, 0),
        "Clock Policy/Auto Boost": read(nvml.nvmlDeviceGetAutoBoostedClocksEnabled, card),
        **{f"Clocks/{name}": nvml.nvmlDeviceGetClockInfo(card, clock) for name, clock in CLOCKS.items()},
        **{f"Max Clocks/{name}": nvml.nvmlDeviceGetMaxClockInfo(card, clock) for name, clock in CLOCKS.items()},
        **{f"Clocks Event Reasons/{name}": int(reasons & bit != 0) for name, bit in REASONS.items()},
        **{f"Clocks Event Reasons Counters/{name}": field(card, i) // 1000 for name, i in THROTTLE_FIELDS.items()},
    }


def errors(card):
    count = nvml.nvmlDeviceGetMemoryErrorCounter
    return {
        "ECC Mode/Current": read(nvml.nvmlDeviceGetCurrentEccMode, card),
        "ECC Errors/Volatile/SRAM Correctable": read(count, card, 0, 0, nvml.NVML_MEMORY_LOCATION_SRAM),
        "ECC Errors/Volatile/DRAM Correctable": read(count, card, 0, 0, nvml.NVML_MEMORY_LOCATION_DRAM),
        "ECC Errors/Aggregate/DRAM Uncorrectable": read(count, card, 1, 1, nvml.NVML_MEMORY_LOCATION_DRAM),
        "Retired Pages/Single Bit ECC": read(field, card, 29),
        "Retired Pages/Double Bit ECC": read(field, card, 30),
    }


def lines_of_some_cards(card):
    """nvidia-smi leaves these lines out where the card has no such reading."""
    threshold = nvml.nvmlDeviceGetTemperatureThreshold
    histogram = read(nvml.nvmlDeviceGetRowRemapperHistogram, card, then=lambda banks: banks.max)
    return {
        "Temperature/GPU Shutdown Temp": read(threshold, card, nvml.NVML_TEMPERATURE_THRESHOLD_SHUTDOWN),
        "Temperature/GPU Slowdown Temp": read(threshold, card, nvml.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN),
        "Temperature/GPU Max Operating Temp": read(threshold, card, nvml.NVML_TEMPERATURE_THRESHOLD_GPU_MAX),
        **{f"Temperature/{name} T.Limit Temp": read(field, card, i) for name, i in MARGIN_FIELDS.items()},
        "Remapped Rows/Correctable Error": read(field, card, 142),
        "Remapped Rows/Pending": read(field, card, 144),
        "Remapped Rows/Bank Remap Availability Histogram/Max": histogram,
    }


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("scenario", captures.SCENARIOS)
def test_card_readings_match_the_capture(start, shared, scenario):
    start(scenario)
    card, recorded = gpu(), captures.load(shared, scenario).values

    ours = identity(card) | activity(card) | sensors(card) | errors(card)
    assert ours == {name: recorded[name] for name in ours}
    ours = lines_of_some_cards(card)
    assert ours == {name: recorded.get(name) for name in ours}


@pytest.mark.parametrize("scenario", captures.SCENARIOS)
def test_processes_match_the_capture(start, shared, scenario):
    start(scenario)
    lists = {"C": nvml.nvmlDeviceGetComputeRunningProcesses, "G": nvml.nvmlDeviceGetGraphicsRunningProcesses}

    ours = {
        (kind, p.pid, mib(p.usedGpuMemory), None if p.gpuInstanceId == 0xFFFFFFFF else p.gpuInstanceId)
        for kind, function in lists.items()
        for p in function(gpu())
    }
    assert ours == {
        (kind, p["Process ID"], p["Used GPU Memory"], p["GPU instance ID"])
        for p in captures.load(shared, scenario).processes
        for kind in p["Type"].split("+")
    }


@pytest.mark.parametrize("scenario", ["h100-mig", "h100-mig-load"])
def test_mig_instances_match_the_capture(start, shared, scenario):
    start(scenario)
    recorded = captures.load(shared, scenario).mig_devices
    assert len(recorded) == 4

    for device, expected in zip(mig_devices(gpu()), recorded, strict=True):
        frame, attributes = memory(device), nvml.nvmlDeviceGetAttributes(device)
        ours = {
            "GPU Instance ID": nvml.nvmlDeviceGetGpuInstanceId(device),
            "Compute Instance ID": nvml.nvmlDeviceGetComputeInstanceId(device),
            "Device Attributes/Shared/Multiprocessor count": attributes.multiprocessorCount,
            "Device Attributes/Shared/Decoder count": attributes.sharedDecoderCount,
            "Shared BAR1 Memory/Total": mib(nvml.nvmlDeviceGetBAR1MemoryInfo(device).bar1Total),
            **{f"Shared FB Memory Usage/{n}": mib(getattr(frame, n.lower())) for n in ("Total", "Used", "Free")},
        }
        assert ours == {name: expected[name] for name in ours}
