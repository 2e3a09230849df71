"""Scrapers that ask without a pause, from wrk."""

import subprocess
import time
from dataclasses import dataclass

from bench import ROOT, usage
from bench.servers import Program


@dataclass(frozen=True)
class Load:
    rate: float
    median: float
    failures: int
    peak_pss: int


def apply_load(server: Program, scrapers: int, seconds: int, watch_memory: bool = True) -> Load:
    """Watching memory takes a core from wrk or the server, so leave it off where latency is wanted."""
    pids = server.pids()
    peak = usage.pss(pids)
    options = ["-t1", f"-c{scrapers}", f"-d{seconds}s", "--timeout=60s", f"--script={ROOT / 'bench/wrk.lua'}"]
    command = ["wrk", *options, f"http://127.0.0.1:{server.port}/metrics"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as wrk:
        while watch_memory and wrk.poll() is None:
            peak = max(peak, usage.pss(pids))
            time.sleep(0.05)
        requests, failures, took, median = map(float, wrk.communicate()[0].splitlines()[-1].split())
    return Load((requests - failures) / took, median if requests else float("nan"), int(failures), peak)
