"""Two crowded Kubernetes nodes, each with 8 GPUs in 56 MIG instances."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench import usage
from bench.load import apply_load
from bench.nodes import SLICES, Node, Shape
from bench.results import MIB, MILLISECOND, Target
from bench.servers import GPUMETER, Program, start
from support.host import Host
from support.kubelet import Kubelet, Pod

GPUS = 8
INSTANCES = GPUS * SLICES
FIRST_PID = 1000


@contextmanager
def crowded_agent(directory: Path, count: int, *further: Pod) -> Iterator[Program]:
    """Each of `count` pods runs a process on an instance. Past one pod an instance, they share by time-slicing."""
    pids = list(range(FIRST_PID, FIRST_PID + count))
    node = Node(directory, Shape("", GPUS, count, mig=True), pids)
    host = Host(node.machine)
    pods = []
    for number, pid in enumerate(pids):
        device = node.sim.mig_uuid(number % GPUS, number // GPUS % SLICES + 1)
        device += f"::{number // INSTANCES}" if count > INSTANCES else ""
        pods.append(Pod(f"inference-7d9f8c6b5-{number:05}", [device], f"team-{number % 12}", "nvidia.com/mig-1g.10gb"))
        host.start(pid, cgroup=pods[-1].cgroup)
        usage_files = {"cpu.stat": "usage_usec 1000000", "cpu.max": "400000 100000", "memory.current": 2**30}
        host.write(host.cgroups / pods[-1].cgroup.lstrip("/"), usage_files)
    with closing(Kubelet()) as kubelet:
        kubelet.set_pods(*pods, *further)
        with start(GPUMETER, node, *kubelet.flags, f"--path.procfs={host.proc}") as agent:
            names = [f'workload="{pod.name}"'.encode() for pod in pods]
            agent.wait(lambda body: all(name in body for name in names), "every pod", step=0.2)
            yield agent


def measure(directory: Path) -> Iterator[Target]:
    with crowded_agent(directory, 110) as agent:
        load = apply_load(agent, scrapers=10, seconds=10)
        agent.scrape(gzip=True)
        yield Target("110 pods and 10 scrapers: peak RSS", usage.peak_rss(agent.pids()), 32 * MIB.size, MIB)
        yield Target("110 pods and 10 scrapers: failed scrapes", load.failures, 0)
    stray = Pod("stray", ["MIG-00000000-0000-4000-8000-000000000000"], resource="nvidia.com/mig-1g.10gb")
    with crowded_agent(directory, INSTANCES, stray) as agent:
        scrapes = []
        for _ in range(8):
            time.sleep(1.05)
            scrapes.append(agent.scrape(gzip=True)[0])
        yield Target("56 pods and an unknown device id: slowest fresh scrape", max(scrapes), 0.05, MILLISECOND)
