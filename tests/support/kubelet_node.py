"""A Kubernetes node for one test: simulated GPUs, a stand-in kubelet, a /proc of its own, and the real agent."""

import itertools
from pathlib import Path

import pytest

from support.agent import wait_for
from support.kubelet import Kubelet
from support.scrape import Scrape

MIB = 1 << 20
HOST_PID_NAMESPACE = "pid:[4026531836]"


def set_pid_namespace(procfs, namespace):
    link = procfs / "self" / "ns" / "pid"
    link.parent.mkdir(parents=True, exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(namespace)


class Page(Scrape):
    """A scrape, with the questions that these tests ask of one."""

    def labels(self, name, /, **labels):
        (sample,) = self.select(name, **labels)
        return sample.labels

    def by_pod(self, name, /, **labels):
        return self.by(name, "workload", kind="pod", **labels)

    def roles(self):
        """The role of each (pod, GPU) that is present."""
        present = [sample.labels for sample in self.select("gpumeter_workload_info", kind="pod") if sample.value]
        return {(labels["workload"], labels["gpu"]): labels["role"] for labels in present}

    def dcgm_pods(self):
        """The pod on each GPU's DCGM series."""
        return {s.labels["gpu"]: s.labels["pod"] for s in self.select("DCGM_FI_DEV_GPU_TEMP") if "pod" in s.labels}

    def source(self, name):
        return self.value(name, source="kubernetes")

    def up(self):
        return self.source("gpumeter_owner_source_up") == 1


def wait_for_page(fetch, condition, timeout=30):
    """Fetches until `condition(page)` holds, and returns that page."""
    last = ""

    def matching():
        nonlocal last
        last = fetch()
        return last and condition(page := Page(last)) and page

    try:
        return wait_for(matching, timeout=timeout)
    except AssertionError as error:
        lines = [line for line in last.split("\n") if 'kind="pod"' in line or line.startswith("gpumeter_owner")]
        raise AssertionError("\n".join([str(error), *lines[-80:]])) from None


class Node:
    def __init__(self, machine):
        self.machine = machine
        self.sim = machine.sim
        self.kubelet = Kubelet()
        self.procfs = machine.directory / "proc"
        self.env = {}
        self.agent = None
        self._pids = itertools.count(1000)
        set_pid_namespace(self.procfs, HOST_PID_NAMESPACE)

    def leave_host_pids(self):
        set_pid_namespace(self.procfs, "pid:[4026532999]")

    def run(self, gpu, *processes):
        """Replaces a GPU's processes. Each is a pod, and the simulator's keys with perhaps `command` and `cgroup`."""
        listed = []
        for pod, keys in processes:
            pid, keys = next(self._pids), dict(keys)
            folder = self.procfs / str(pid)
            folder.mkdir()
            (folder / "stat").write_text(f"{pid} ({keys.pop('command', 'python')}) S {'0 ' * 18}1 0\n")
            (folder / "status").write_text("Name:\tpython\nUid:\t0\t0\t0\t0\n")
            (folder / "cgroup").write_text(f"0::{keys.pop('cgroup', pod.cgroup)}\n")
            listed.append({"pid": pid, "memory_mib": 1} | keys)
        self.sim.set_processes(gpu, listed)

    def start(self, *flags):
        """Starts the agent, in place of any before it."""
        if self.agent:
            self.agent.stop()
        flags = [*self.kubelet.flags, f"--path.procfs={self.procfs}", *flags]
        self.agent = self.machine.serve(*flags, ready=False, env=self.env)
        return self

    def _fetch(self):
        return self.agent.get("/metrics").body.decode()

    def page(self):
        return Page(self._fetch())

    def until(self, condition):
        return wait_for_page(self._fetch, condition)

    def until_logged(self, text):
        wait_for(lambda: text in self.agent.log, f"{text!r} in the log")

    def memory(self, key):
        """In bytes, from the agent's /proc/PID/status."""
        return int(Path(f"/proc/{self.agent.pid}/status").read_text().partition(f"{key}:")[2].split()[0]) * 1024


@pytest.fixture(name="node")
def node_fixture(request, machine):
    """Eight H100s with shuffled minors, or the scenario that is given as an indirect parameter."""
    node = Node(machine(getattr(request, "param", "h100x8")))
    yield node
    print(node.agent.log if node.agent else "")
    node.kubelet.close()
