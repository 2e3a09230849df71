"""The times that gpumeter promises when things go wrong, with default settings. Each is the worst of several tries."""

import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from bench import BUILD
from bench.nodes import EIGHT, Node
from bench.results import MILLISECOND, Target
from bench.servers import GPUMETER, Program, start
from support.agent import wait_for
from support.scrape import Scrape

TRIES = 3
SICK = 3
BAD_STARTS: dict[str, dict[str, object] | None] = {
    "no library": None,
    "no device": {"gpu*.absent": 1},
    "a version mismatch": {"init": "version_mismatch"},
    "a blocked init": {"fault.nvmlInit*": "hang"},
}


def first_answer(directory: Path, changes: dict[str, object] | None) -> float:
    node = Node(directory, EIGHT, [])
    node.sim.set(changes or {})
    with start(GPUMETER, node, *([] if changes else [f"--nvml-library={directory / 'absent.so'}"])) as agent:
        return agent.wait(lambda body: b"\ngpumeter_driver_issue{" in body, "a reason for having no data")


@contextmanager
def running_agent(directory: Path, hung: bool) -> Iterator[Program]:
    """With `hung`, a call has just begun that will never return."""
    with start(GPUMETER, Node(directory, EIGHT, [])) as agent:
        agent.wait_for_data()
        if hung:
            sim = agent.node.sim
            calls = sim.calls(gpu=SICK)
            sim.hang(SICK)
            wait_for(lambda: sim.calls(gpu=SICK) > calls, "a call to hang", step=0.005)
        yield agent


def watch_hang(directory: Path) -> tuple[float, float]:
    """The seconds until the GPU is both down and failed, and the slowest scrape meanwhile."""
    with running_agent(directory, hung=True) as agent:
        began, times = time.perf_counter(), []

        def is_down() -> bool:
            seconds, body = agent.scrape(gzip=False)
            times.append(seconds)
            scrape = Scrape(body.decode())
            return (scrape.value("gpumeter_gpu_up", gpu=SICK), scrape.value("gpumeter_gpu_health", gpu=SICK)) == (0, 2)

        wait_for(is_down, "the GPU to be marked down")
        return time.perf_counter() - began, max(times)


def release(directory: Path, hung: bool) -> float:
    with running_agent(directory, hung) as agent:
        sim, pids = agent.node.sim, agent.pids()
        if not any(map(sim.open_minors, pids)):
            raise SystemExit("the agent holds no device, so there is nothing to release")
        began = time.perf_counter()
        subprocess.run([BUILD / "gpumeter", "release"], env=agent.node.env, check=True, capture_output=True)
        wait_for(lambda: not any(map(sim.open_minors, {*pids, *agent.pids()})), "the handles to close", step=0.005)
        return time.perf_counter() - began


def terminate(directory: Path) -> float:
    with running_agent(directory, hung=True) as agent:
        pids = agent.pids()
        began = time.perf_counter()
        agent.process.terminate()
        agent.process.wait()
        wait_for(lambda: not any(map(agent.node.sim.open_minors, pids)), "the probe to end", step=0.005)
        return time.perf_counter() - began


def measure(directory: Path) -> Iterator[Target]:
    tries = range(TRIES)
    for name, changes in BAD_STARTS.items():
        yield Target(
            f"The port answers with {name}", max(first_answer(directory, changes) for _ in tries), 1, MILLISECOND
        )
    downs, scrapes = zip(*(watch_hang(directory) for _ in tries), strict=True)
    yield Target("A hung GPU is down and failed", max(downs), 10, MILLISECOND)
    yield Target("Slowest scrape during the hang", max(scrapes), 0.1, MILLISECOND)
    for hung, state in ((False, ""), (True, ", with a stuck call")):
        yield Target(
            f"`release` closes every handle{state}", max(release(directory, hung) for _ in tries), 1, MILLISECOND
        )
    yield Target("SIGTERM ends it, with a stuck call", max(terminate(directory) for _ in tries), 2, MILLISECOND)
