"""A /proc and a cgroup tree of the test's own, for an agent that must name the simulator's processes."""

import shutil
from pathlib import Path

FIRST_PID_NAMESPACE = "pid:[4026531836]"


class Host:
    """`root` stands for the host's "/". Without `host_pids` the agent is in a PID namespace of its own."""

    def __init__(self, machine, host_pids=True):
        self.root = Path(machine.directory) / "host"
        self.proc = self.root / "proc"
        self.cgroups = machine.sysfs / "fs/cgroup"
        (self.proc / "self/ns").mkdir(parents=True)
        (self.proc / "self/ns/pid").symlink_to(FIRST_PID_NAMESPACE if host_pids else "pid:[4026532999]")
        machine.env["GPUMETER_PATH_PROCFS"] = str(self.proc)

    def start(self, pid, command="python", uid=0, cgroup="/", started=1):
        """`command` may be bytes. `cgroup` is a v2 path, or the whole file. `started` is in ticks after boot."""
        draft = self.proc / "draft"
        draft.mkdir()
        name = command if isinstance(command, bytes) else command.encode()
        (draft / "stat").write_bytes(b"%d (%s) S 1 %s%d 0 0\n" % (pid, name, b"0 " * 17, started))
        (draft / "status").write_text(f"Name:\tx\nUid:\t{uid}\t{uid}\t{uid}\t{uid}\n")
        (draft / "cgroup").write_text(f"0::{cgroup}\n" if cgroup.startswith("/") else cgroup)
        self.end(pid)
        draft.rename(self.proc / str(pid))
        return pid

    def end(self, pid):
        shutil.rmtree(self.proc / str(pid), ignore_errors=True)

    @staticmethod
    def write(folder, files):
        """Replaces each file at once, so that the agent never reads half of one."""
        folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (folder / "draft").write_text(f"{text}\n")
            (folder / "draft").replace(folder / name)
