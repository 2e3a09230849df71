"""The benchmark's instruments: a figure is only as good as they are."""

import os
import struct
import subprocess

import pytest

pytestmark = pytest.mark.once


@pytest.mark.parametrize("scenario", ["demo", "h100-mig-load", "rtx4080super-load"])
def test_the_bare_loop_makes_the_calls_that_the_agent_made(machine, build_dir, scenario):
    node = machine(scenario)
    trace = node.directory / "trace"
    node.metrics("--nvml-library", build_dir / "bench/record.so", env={"BENCH_TRACE": str(trace)})
    recorded = node.sim.call_counts()
    assert recorded["nvmlDeviceGetPowerUsage"] >= 3

    replay = subprocess.check_output([build_dir / "bench/replay", trace], env=node.env, text=True)
    assert node.sim.call_counts() == {name: 2 * count for name, count in recorded.items()}
    assert int(replay.split()[0]) == node.sim.calls() / 2


def test_recording_hides_no_quirk_of_an_old_driver(machine, build_dir):
    def functions_called(*flags):
        node = machine("rtx4080super-load", variant="535.54")
        node.metrics(*flags, env={"BENCH_TRACE": str(node.directory / "trace")})
        return set(node.sim.call_counts())

    assert functions_called("--nvml-library", build_dir / "bench/record.so") == functions_called()


def test_the_simulator_adds_up_its_own_calls_and_cpu_time(machine):
    node = machine("demo")
    spent, before = node.directory / "spent", os.times()
    node.metrics(env={"GPUMETER_SIM_CPU": str(spent)})
    calls, nanoseconds = struct.unpack("QQ", spent.read_bytes())
    in_all = sum(os.times()[2:4]) - sum(before[2:4])
    assert calls == node.sim.calls()
    assert 0 < nanoseconds / 1e9 < in_all + 2 / os.sysconf("SC_CLK_TCK")
