"""A Slurm node made of files: its configuration, /proc, the cgroup tree, and stand-ins for Slurm's commands."""

import contextlib
import itertools
import json
import os
import shlex
import shutil
import sys
import threading
import time
from pathlib import Path

from support.host import FIRST_PID_NAMESPACE
from support.workload_node import present

COMMANDS = Path(__file__).with_name("slurm_commands.py")
USERS = {"alpha": 61001, "beta": 61002}


def write(path, text):
    """In one step, as the agent may be reading."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.new")
    draft.write_text(text)
    draft.replace(path)


class Cluster:
    """The controller's side. Every node's address is loopback."""

    def __init__(self, folder, version="22.05.8"):
        self.folder = Path(folder)
        self.state = {"version": version, "json": True, "controller": "up", "strangers": 0, "jobs": []}
        self.state |= {"addresses": {}, "hostnames": {}}
        for command in ("squeue", "scontrol", "sinfo", "sacct"):
            words = shlex.join([sys.executable, "-SE", str(COMMANDS), str(self.folder), command])
            write(self.folder / "bin" / command, f'#!/bin/sh\nexec {words} "$@"\n')
            (self.folder / "bin" / command).chmod(0o755)
        write(self.folder / "calls", "")
        self.env = {"PATH": f"{self.folder / 'bin'}:{os.environ['PATH']}"}
        self._batched = False
        self.set()

    def set(self, **changes):
        self.state |= changes
        if not self._batched:
            write(self.folder / "cluster.json", json.dumps(self.state))

    @contextlib.contextmanager
    def batch(self):
        """Saves many changes at once."""
        self._batched = True
        yield
        self._batched = False
        self.set()

    def submit(self, job_id, gres, user="alpha", **more):
        """`gres` maps each node to its detail. The job replaces any other of that id."""
        now = int(time.time())
        job = {"id": job_id, "user": user, "uid": USERS.get(user, os.getuid()), "account": "physics", "name": "train"}
        job |= {"state": "RUNNING", "start": now - 1, "end": now + 3600, "nodes": ",".join(gres), "gres": gres} | more
        self.state["addresses"] = dict.fromkeys(gres, "127.0.0.1") | self.state["addresses"]
        self.set(jobs=[*(other for other in self.state["jobs"] if other["id"] != job_id), job])
        return job

    def finish(self, job, forgotten=False):
        """A forgotten job is left only in the accounting database."""
        job |= {"state": "COMPLETED", "end": int(time.time()), "forgotten": forgotten}
        job["gres"] = dict.fromkeys(job["gres"], "")
        self.set()

    def calls(self, word=""):
        return [line for line in (self.folder / "calls").read_text().splitlines() if word in line]


class Node:
    """`layout` is "v1", "v2" or "sluid". `env` and the folders make an agent see this node."""

    def __init__(self, folder, cluster, name="n1", layout="v2", gres="Name=gpu File=/dev/nvidia[0-7]", conf=None):
        self.folder, self.cluster, self.name, self.layout = Path(folder), cluster, name, layout
        self.proc = self.folder / "proc"
        self.mount = self.folder / "sys/fs/cgroup" / ("freezer" if layout == "v1" else "")
        self.root = "/slurm" if layout == "v1" else "/system.slice/slurmstepd.scope"
        (self.mount / self.root[1:] / ("" if layout == "v1" else "system")).mkdir(parents=True)
        if layout != "v1":
            write(self.mount / "cgroup.controllers", "cpu cpuset memory\n")
        (self.proc / "self/ns").mkdir(parents=True)
        (self.proc / "self/ns/pid").symlink_to(FIRST_PID_NAMESPACE)
        write(self.folder / "etc/slurm.conf", conf or f"PrologFlags=Contain\nNodeName={name} Gres=gpu:8,shard:32\n")
        write(self.folder / "etc/gres.conf", gres + "\n")
        self.env = cluster.env | {"SLURM_CONF": str(self.folder / "etc/slurm.conf"), "NODE_NAME": name}
        self._pids = itertools.count(4000)

    def cgroup(self, job):
        if self.layout == "sluid":
            return f"{self.root}/{job['sluid']}"
        return (
            f"{self.root}/uid_{job['uid']}/job_{job['id']}" if self.layout == "v1" else f"{self.root}/job_{job['id']}"
        )

    def folder_of(self, job):
        return self.mount / self.cgroup(job)[1:]

    def start(self, job_id, gres, **more):
        """Submits a job to this node alone, and makes its folder."""
        return self.admit(self.cluster.submit(job_id, {self.name: gres}, sluid=f"s{job_id:013}", **more))

    def admit(self, job, step="extern"):
        (self.folder_of(job) / f"step_{step}").mkdir(parents=True, exist_ok=True)
        return job

    def evict(self, job):
        shutil.rmtree(self.folder_of(job))

    def end(self, job, **more):
        self.cluster.finish(job, **more)
        self.evict(job)

    def process(self, cgroup, uid, environment=None, title="python"):
        """Adds a process, and returns its pid."""
        pid = next(self._pids)
        files = {
            "status": f"Name:\tpython\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n",
            "cgroup": f"7:freezer:{cgroup}\n0::/system.slice/slurmd.service\n"
            if self.layout == "v1"
            else f"0::{cgroup}\n",
            "environ": "".join(f"{name}={value}\0" for name, value in (environment or {}).items()),
            "cmdline": f"{title}\0",
            "stat": f"{pid} (python) S {'0 ' * 18}{pid} 0\n",
        }
        for name, text in files.items():
            write(self.proc / str(pid) / name, text)
        members = self.mount / cgroup[1:] / "cgroup.procs"
        write(members, (members.read_text() if members.exists() else "") + f"{pid}\n")
        return pid

    def run(self, job, step="batch", **more):
        leaf = "" if self.layout == "v1" else "/user/task_0"
        return self.process(f"{self.cgroup(job)}/step_{step}{leaf}", job["uid"], **more)


def make_node(machine, cluster, name="n1", scenario="h100x8", changes=None, **options):
    """A machine whose agent and commands see a Node, which is its `slurm`."""
    node = machine(scenario, changes)
    node.slurm = Node(node.directory / "slurm", cluster, name, **options)
    node.env |= node.slurm.env
    node.env |= {"GPUMETER_PATH_PROCFS": str(node.slurm.proc), "GPUMETER_PATH_SYSFS": str(node.slurm.folder / "sys")}
    return node


def holders(scrape, **labels):
    """The GPU numbers that each job holds."""
    found = {}
    for one in present(scrape, kind="slurm", role="holder", **labels):
        found.setdefault(int(one["workload"]), set()).add(int(one["gpu"]))
    return found


def wait_holders(agent, expected, **labels):
    return agent.wait(lambda scrape: holders(scrape, **labels) == expected, f"the holders to be {expected}")


@contextlib.contextmanager
def cpu_counter(path, form, cores):
    """Keeps a cgroup's counter running as if so many CPUs were in use. `form` makes its text from seconds."""
    stop = threading.Event()

    def count():
        while not stop.wait(0.02):
            write(path, form(time.monotonic() * cores))

    thread = threading.Thread(target=count)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
