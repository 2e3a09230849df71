"""A real one-node Kubernetes with pretend GPUs (tests/labs/k8s-lab.sh), and an image of the agent for it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

LAB = Path(__file__).resolve().parent.parent / "labs" / "k8s-lab.sh"
NODE = "gpu-node"
BUSYBOX = "localhost/busybox:lab"
CANNOT_RUN = 77


class Cluster:
    """The lab has a network of its own, so whatever talks to it goes through `run`."""

    def __init__(self, directory):
        self.directory = directory

    def _lab(self, verb, *arguments, stdin=None, check=True):
        command = [LAB, verb, self.directory, *arguments]
        result = subprocess.run(command, input=stdin, capture_output=True, text=True, cwd="/")
        if check and result.returncode != 0:
            raise RuntimeError(f"{verb} {' '.join(map(str, arguments))}: {result.stdout}{result.stderr}")
        return result.stdout

    def run(self, *command, **options):
        """Runs a program on the node (kubectl, helm, busybox, ...) and returns its output."""
        return self._lab("exec", *command, **options)

    def kubectl(self, *arguments, **options):
        return self.run("kubectl", *arguments, **options)

    def apply(self, *objects):
        self.kubectl("apply", "-f", "-", stdin=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def pods(self, *selection):
        return json.loads(self.kubectl("get", "pods", "-o", "json", *(selection or ["-A"])))["items"]

    def fetch(self, url):
        """The body, or "" if there is none to be had."""
        return self.run("busybox", "wget", "-qO-", url, check=False)

    def pid_of(self, pod):
        """The node's number for the first process of a running pod's first container."""
        container = pod["status"]["containerStatuses"][0]["containerID"].removeprefix("containerd://")
        return int(re.search(rf"^{container}\s+(\d+)", self.run("ctr", "-n", "k8s.io", "tasks", "list"), re.M)[1])

    def restart_kubelet(self):
        self._lab("restart-kubelet")

    def load_image(self, name, programs, libraries=()):
        """Makes localhost/NAME:lab of `programs`, in /usr/bin, and of what they and `libraries` are linked with."""
        root = self.directory / "rootfs" / name
        linked = subprocess.run(["ldd", *programs, *libraries], capture_output=True, text=True, check=True).stdout
        files = {Path("/usr/bin") / program.name: program for program in programs}
        files |= {Path(path): Path(path) for path in re.findall(r"(/\S+) \(0x", linked)}
        for place, source in files.items():
            copy = root / place.relative_to("/")
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
        image, archive = f"localhost/{name}:lab", self.directory / f"{name}.tar"
        box = self.run("buildah", "from", "scratch").strip()
        self.run("buildah", "copy", box, root, "/")
        self.run("buildah", "config", "--env", "PATH=/usr/bin", box)
        self.run("buildah", "commit", "--rm", box, image)
        self.run("buildah", "push", image, f"oci-archive:{archive}:{image}")
        self._lab("load", archive)
        return image


def _skip(reason):
    """The host's privileges and cgroups are beyond the project; so is conda-forge, where there is no micromamba."""
    unavoidable = "k8s-lab: needs" in reason or (
        re.search("program: (etcd|kube)", reason) and not shutil.which("micromamba")
    )
    pytest.skip(f"unavoidable: {reason}" if unavoidable else f"{reason}; run make tools")


@contextlib.contextmanager
def running_cluster(gpus, shared_gpus):
    """Offers the UUIDs `gpus` as nvidia.com/gpu, and each of `shared_gpus` four times as nvidia.com/gpu.shared."""
    directory = Path(tempfile.mkdtemp(prefix="k8s-"))
    env = {"PATH": os.environ["PATH"], "LAB_GPUS": ",".join(gpus), "LAB_SHARED_GPUS": ",".join(shared_gpus)}
    try:
        result = subprocess.run([LAB, "up", directory], capture_output=True, text=True, env=env)
        if result.returncode == CANNOT_RUN:
            _skip(result.stderr.strip())
        assert result.returncode == 0, result.stderr
        yield Cluster(directory)
    finally:
        subprocess.run([LAB, "down", directory], check=True)
        shutil.rmtree(directory, ignore_errors=True)
