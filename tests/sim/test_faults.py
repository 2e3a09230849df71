"""Faults, events and call counts."""

import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait

import pynvml as nvml
import pytest

from support.nvml_client import fails_with, field, gpu, temperature
from support.sim import Sim

pytestmark = pytest.mark.once

NO_INSTANCE = 0xFFFFFFFF


def wait_for(condition):
    while not condition():
        time.sleep(0.005)


def run_client(sim, statement):
    """Runs NVIDIA's client in a process of its own, which finds the library as any program would."""
    program = f"from pynvml import *; nvmlInit(); card = nvmlDeviceGetHandleByIndex(1); {statement}"
    return subprocess.run([sys.executable, "-c", program], env=os.environ | sim.env).returncode


def listen(*indices):
    events = nvml.nvmlEventSetCreate()
    for index in indices:
        nvml.nvmlDeviceRegisterEvents(gpu(index), nvml.nvmlEventTypeXidCriticalError, events)
    return events


def drain(events):
    found = []
    while True:
        try:
            event = nvml.nvmlEventSetWait(events, 0)
        except nvml.NVMLError_Timeout:
            return found
        found.append((nvml.nvmlDeviceGetIndex(event.device), event.eventData, event.gpuInstanceId))


def test_an_error_hits_only_its_gpu_and_function(start):
    sim = start("h100x8", {"gpu1.fault.*": "reset_required", "gpu1.fault.nvmlDeviceGetHandle*": "none"})
    card = gpu(1)
    with fails_with("RESET_REQUIRED"):
        temperature(card)
    assert temperature(gpu(0)) == 42
    sim.heal()
    assert temperature(card) == 42


def test_init_fails_or_waits_until_healed(start):
    sim = start("l40s", {"init": "version_mismatch"}, init=False)
    with fails_with("LIB_RM_VERSION_MISMATCH"):
        nvml.nvmlInit()

    sim.set({"init": "unset", "init.delay": 3600})
    with ThreadPoolExecutor() as pool:
        init = pool.submit(nvml.nvmlInit)
        wait_for(lambda: sim.calls("nvmlInit*") == 2)
        finished, _ = wait([init], 0.1)
        sim.heal()
    assert not finished
    assert temperature(gpu()) == 64


def test_init_needs_a_gpu_unless_told_otherwise(start):
    with fails_with("GPU_NOT_FOUND"):
        start("l40s", {"gpus": 0})
    nvml.nvmlInitWithFlags(nvml.NVML_INIT_FLAG_NO_GPUS)
    assert nvml.nvmlDeviceGetCount() == 0


def test_a_new_driver_needs_the_library_loaded_afresh(start, driver):
    sim = start("l40s")
    sim.set({"driver": "610.10"})
    with fails_with("LIB_RM_VERSION_MISMATCH"):
        nvml.nvmlDeviceGetCount()
    nvml.nvmlShutdown()
    with fails_with("LIB_RM_VERSION_MISMATCH"):
        nvml.nvmlInit()
    driver.load(sim)
    nvml.nvmlInit()
    assert nvml.nvmlSystemGetDriverVersion() == "610.10"


def test_a_hung_call_stops_calls_on_other_gpus_until_healed(start):
    sim = start("h100x8")
    sick, well = gpu(0), gpu(1)
    sim.hang(0, "nvmlDeviceGetTemperature*")
    with ThreadPoolExecutor() as pool:
        calls = [pool.submit(temperature, sick)]
        wait_for(lambda: sim.calls("nvmlDeviceGetTemperatureV", gpu=0) == 1)
        calls.append(pool.submit(temperature, well))
        finished, _ = wait(calls, 0.1)
        sim.heal()
    assert not finished
    assert [call.result() for call in calls] == [42, 42]


def test_a_hung_gpu_blocks_only_an_init_that_attaches_it(start):
    sim = start("h100x8", {"gpu3.fault.*": "hang"}, init=False)
    nvml.nvmlInitWithFlags(nvml.NVML_INIT_FLAG_NO_ATTACH)
    assert temperature(gpu(4)) == 42
    with ThreadPoolExecutor() as pool:
        finished, _ = wait([pool.submit(nvml.nvmlInit)], 0.1)
        sim.heal()
    assert not finished


def test_a_delay_ends_by_itself(start):
    start("l40s", {"gpu0.fault.nvmlDeviceGetTemperatureV": "delay 0.1"})
    began = time.monotonic()
    assert temperature(gpu()) == 64
    assert time.monotonic() - began >= 0.1


def test_a_crash_kills_the_caller_and_calls_are_counted_across_processes(tmp_path, build_dir):
    sim = Sim(tmp_path, "h100x8", build_dir)
    assert sim.calls() == 0
    sim.crash(1, "nvmlDeviceGetPowerUsage")
    assert run_client(sim, "nvmlDeviceGetName(card)") == 0
    assert run_client(sim, "nvmlDeviceGetName(card); nvmlDeviceGetPowerUsage(card)") == -signal.SIGSEGV
    assert [sim.calls("nvmlDeviceGetName", gpu=index) for index in (0, 1)] == [0, 2]
    assert (sim.calls("nvmlDeviceGetPowerUsage"), sim.calls(gpu=1), sim.calls()) == (1, 5, 7)


def test_fields_are_counted_apart_from_calls(start):
    sim = start("h100x8")
    field(gpu(2), 82)
    assert (sim.calls("field.82", gpu=2), sim.calls("field.83"), sim.calls(gpu=2)) == (1, 0, 2)


def test_a_lost_gpu_is_still_counted(start):
    sim = start("h100x8")
    card, events = gpu(2), listen(2)
    sim.xid(2, 79)
    sim.set({"gpu2.lost": 1})
    assert nvml.nvmlDeviceGetCount() == 8
    assert nvml.nvmlEventSetWait(events, 0).eventData == 79
    for call in (lambda: temperature(card), lambda: gpu(2), lambda: nvml.nvmlEventSetWait(events, 0)):
        with fails_with("GPU_IS_LOST"):
            call()


def test_an_absent_gpu_shifts_indices_at_the_next_init(start):
    sim = start("h100x8")
    sim.set({"gpu2.absent": 1})
    with fails_with("GPU_IS_LOST"):
        gpu(2)
    nvml.nvmlShutdown()
    nvml.nvmlInit()
    assert (nvml.nvmlDeviceGetCount(), nvml.nvmlDeviceGetUUID(gpu(2))) == (7, sim.uuid(3))


def test_each_xid_reaches_each_set_registered_before_it_once(start):
    sim = start("h100x8")
    sim.xid(0, 13)
    early = listen(0, 1)
    sim.xid(1, 31)
    late = listen(1)
    sim.xid(1, 31)
    sim.xid(2, 48)
    sim.event(1, nvml.nvmlEventTypeDoubleBitEccError)
    sim.xid(0, 94, instance=3)

    assert drain(early) == [(1, 31, NO_INSTANCE), (1, 31, NO_INSTANCE), (0, 94, 3)]
    assert drain(late) == [(1, 31, NO_INSTANCE)]
    sim.set({"gpu0.temperature": 50})
    assert drain(early) == []


def test_waiting_for_an_event_does_not_block_other_calls(start):
    sim = start("l40s")
    with ThreadPoolExecutor() as pool:
        event = pool.submit(nvml.nvmlEventSetWait, listen(0), 120000)
        wait_for(lambda: sim.calls("nvmlEventSetWait_v2") == 1)
        assert temperature(gpu()) == 64
        sim.xid(0, 62)
    assert event.result().eventData == 62


def test_one_unsupported_event_type_fails_the_registration(start):
    start("rtx4060ti")
    types = nvml.nvmlEventTypeXidCriticalError | nvml.nvmlEventTypeDoubleBitEccError
    with fails_with("NOT_SUPPORTED"):
        nvml.nvmlDeviceRegisterEvents(gpu(), types, nvml.nvmlEventSetCreate())
