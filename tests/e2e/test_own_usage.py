"""--enable-exporter-metrics, against what the kernel says."""

import os
import resource
import signal
import time
from pathlib import Path

from pytest import approx

CPU = "process_cpu_seconds_total"


def test_process_metrics_are_served_only_on_request(machine):
    node = machine("l40s")
    assert not [name for name in node.metrics().families if name.startswith("process_")]
    assert node.metrics("--enable-exporter-metrics", "--metric-sets=dcgm").value("process_open_fds") >= 3


def test_they_cover_the_probe_and_cpu_time_outlasts_it(machine):
    before = time.time()
    agent = machine("h100x8").serve("--enable-exporter-metrics", "--sample-interval=10ms")
    (probe,) = agent.probes()

    def kernel(pid):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(fields[21]) * resource.getpagesize()

    agent.wait(lambda _: kernel(probe)[0] >= 0.1, "the probe to use some CPU", 120)
    least = kernel(agent.pid)[0] + kernel(probe)[0]
    scrape = agent.wait_rounds(2)
    assert least - 0.001 <= scrape.value(CPU) <= kernel(agent.pid)[0] + kernel(probe)[0] + 0.05
    assert scrape.value("process_resident_memory_bytes") == approx(kernel(agent.pid)[1] + kernel(probe)[1], rel=0.15)
    assert scrape.value("process_open_fds") == approx(len(os.listdir(f"/proc/{agent.pid}/fd")), abs=4)
    assert scrape.value("process_max_fds") == resource.prlimit(agent.pid, resource.RLIMIT_NOFILE)[0]
    assert before <= scrape.value("process_start_time_seconds") <= time.time()

    os.kill(probe, signal.SIGKILL)
    agent.wait(lambda now: now.value("gpumeter_probe_starts_total") > 1 and probe not in agent.probes())
    assert agent.wait_rounds(2).value(CPU) >= scrape.value(CPU)
