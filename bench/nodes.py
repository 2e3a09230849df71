"""The nodes that exporters are measured on: simulated ones of several shapes, or this machine with its own driver."""

import os
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench import BUILD
from support.agent import Machine
from support.sim import Sim
from support.sysfs import PciDevice

SLICES = 7
REPLAY = BUILD / "bench/replay"


@dataclass(frozen=True)
class Shape:
    """Busy H100s. With no GPUs, it stands for this machine's own."""

    title: str
    gpus: int = 0
    workloads: int = 0
    mig: bool = False


ONE = Shape("1 GPU, 1 workload", 1, 1)
EIGHT = Shape("8 GPUs, 8 workloads", 8, 8)
EIGHTY = Shape("80 devices (10 GPUs, 70 MIG instances), 70 workloads", 10, 70, mig=True)
HUNDRED = Shape("8 GPUs, 100 workloads", 8, 100)
THOUSAND = Shape("8 GPUs, 1,000 workloads", 8, 1000)
REAL = Shape("This machine's GPUs")


@contextmanager
def waiting_processes(directory: Path, count: int) -> Iterator[list[int]]:
    """Real processes, since exporters look them up in /proc. Each has a name of its own, which makes it a workload."""
    reader, writer = os.pipe()
    with ExitStack() as stack:
        pids = []
        try:
            for number in range(count):
                program = Path(tempfile.mkdtemp(dir=directory)) / f"train-{number}"
                program.symlink_to("/bin/sh")
                pids.append(stack.enter_context(subprocess.Popen([program, "-c", "read -r _"], stdin=reader)).pid)
            yield pids
        finally:
            os.close(reader)
            os.close(writer)


def scenario_of(shape: Shape, pids: list[int]) -> dict[str, object]:
    keys: dict[str, object] = {
        "gpus": shape.gpus,
        "gpu*.utilization": "wave(60, 100, 23)",
        "gpu*.utilization.memory": "$utilization * 0.6",
        "gpu*.power": "$utilization * 5.4 + 71",
        "gpu*.temperature": "$utilization * 0.3 + 38",
        "gpu*.pcie.rx": "$utilization * 24000",
        "gpu*.clock.reasons": 0,
    }
    if shape.mig:
        keys["gpu*.mig"] = " ".join(["1g.10gb"] * SLICES)
    for gpu in range(shape.gpus):
        own = pids[gpu :: shape.gpus]
        keys[f"gpu{gpu}.processes"] = len(own)
        for index, pid in enumerate(own):
            process = {"pid": pid, "memory": 512, "sm": max(1, 60 // len(own))}
            if shape.mig:
                process["instance"] = index % SLICES + 1
            keys |= {f"gpu{gpu}.process.{index}.{key}": value for key, value in process.items()}
    return keys


class Node:
    """One exporter's own copy of a node, so that its driver calls are counted apart from the others'."""

    def __init__(self, parent: Path, shape: Shape, pids: list[int]) -> None:
        self.directory = Path(tempfile.mkdtemp(dir=parent))
        self.simulated = shape.gpus > 0
        self._spent = self.directory / "spent"
        self._spent.write_bytes(bytes(16))
        if self.simulated:
            self.sim = Sim(self.directory / "sim", "h100x8", BUILD)
            self.sim.set(scenario_of(shape, pids))
        self.machine = Machine(self.directory, BUILD, self.sim if self.simulated else None)
        self.env: dict[str, str] = self.machine.env | {"GPUMETER_SIM_CPU": str(self._spent)}
        for gpu in range(shape.gpus):
            PciDevice(self.machine, gpu)
        for name in () if self.simulated else ("NVML_LIBRARY", "PATH_SYSFS", "PATH_DEVFS", "PATH_KMSG"):
            del self.env[f"GPUMETER_{name}"]

    def driver_spent(self) -> tuple[int, float]:
        """The simulator's calls so far, and the CPU seconds inside them. A real driver does not say."""
        calls, nanoseconds = struct.unpack("QQ", self._spent.read_bytes())
        return calls, nanoseconds / 1e9

    def driver_start(self) -> tuple[float, int]:
        """The seconds and the bytes of anonymous memory that a bare program needs to load and start the driver."""
        bare = subprocess.run([REPLAY], env=self.env, capture_output=True, text=True)
        if bare.returncode != 0:
            raise SystemExit(f"{bare.stderr}The driver does not start; `build/gpumeter doctor` says why.")
        seconds, kibibytes = bare.stdout.split()[-2:]
        return float(seconds), int(kibibytes) * 1024
