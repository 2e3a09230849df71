"""A kubelet's pod-resources socket, served by the real gRPC library, and the traces that pods leave on a node."""

import hashlib
import os
import shutil
import tempfile
import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

os.environ.setdefault("GRPC_ENABLE_FORK_SUPPORT", "0")  # Tests fork only to exec.
os.environ.setdefault("GRPC_VERBOSITY", "NONE")

import grpc  # noqa: E402


def encode(number, *parts):
    """One length-delimited protobuf field that holds the given strings or bytes."""
    body = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    head, size = [number << 3 | 2], len(body)
    while size > 127:
        head.append(size & 127 | 128)
        size >>= 7
    return bytes([*head, size]) + body


def devices(number, resource, ids):
    """As the kubelet sends them: an entry for each id, with its NUMA node."""
    return b"".join(encode(number, encode(1, resource), encode(2, one), encode(3, encode(1))) for one in ids)


@dataclass
class Pod:
    """`claimed` are the device names of one DRA claim, which the containers in `sidecars` share."""

    name: str
    ids: list = field(default_factory=list)
    namespace: str = "default"
    resource: str = "nvidia.com/gpu"
    claimed: list = field(default_factory=list)
    container: str = "main"
    sidecars: list = field(default_factory=list)
    uid: str = field(default_factory=lambda: str(uuid.uuid4()))

    @property
    def container_id(self):
        return hashlib.sha256(self.uid.encode()).hexdigest()

    @property
    def cgroup(self):
        """As under systemd and containerd."""
        pod = f"kubepods-burstable-pod{self.uid.replace('-', '_')}.slice"
        return f"/kubepods.slice/kubepods-burstable.slice/{pod}/cri-containerd-{self.container_id}.scope"

    def encoded(self):
        claimed = [encode(4, encode(2, "gpu.nvidia.com"), encode(3, "node"), encode(4, name)) for name in self.claimed]
        claim = encode(5, encode(2, f"{self.name}-claim"), encode(3, self.namespace), *claimed) if claimed else b""
        main = encode(3, encode(1, self.container), devices(2, self.resource, self.ids), claim)
        sidecars = [encode(3, encode(1, name), claim) for name in self.sidecars]
        return encode(1, encode(1, self.name), encode(2, self.namespace), main, *sidecars)


class Kubelet:
    """Its attributes may be changed at any time. `answer` is "normally", "never", a grpc.StatusCode, or raw bytes."""

    def __init__(self):
        self._directory = Path(tempfile.mkdtemp(prefix="kubelet-"))  # A socket's path must be short.
        self.socket = self._directory / "kubelet.sock"
        self.links = self._directory / "containers"
        self.links.mkdir()
        self.flags = [f"--pod-resources-kubelet-socket={self.socket}", f"--path.container-logs={self.links}"]
        self.answer = "normally"
        self.calls = 0
        self._pods = self._allocatable = b""
        self._server = None
        self.set_pods()
        self.start()

    def set_pods(self, *pods, links=True):
        """The agent's own pod, which has no GPU, is always listed too."""
        for pod in pods if links else ():
            self.add_link(pod)
        self._pods = b"".join(pod.encoded() for pod in (Pod("gpumeter", namespace="monitoring"), *pods))

    def add_link(self, pod):
        name = f"{pod.name}_{pod.namespace}_{pod.container}-{pod.container_id}"[:251] + ".log"
        if not (self.links / name).is_symlink():
            (self.links / name).symlink_to(f"/var/log/pods/{pod.namespace}_{pod.name}_{pod.uid}/{pod.container}/0.log")

    def set_allocatable(self, ids, resource="nvidia.com/gpu"):
        self._allocatable = devices(1, resource, ids)

    def _list(self, _request, context):
        answer = self.answer
        self.calls += 1
        if answer == "never":
            ended = threading.Event()
            if context.add_callback(ended.set):
                ended.wait()
        if isinstance(answer, grpc.StatusCode):
            context.abort(answer, "rejected by rate limit")
        return answer if isinstance(answer, bytes) else self._pods

    def start(self):
        methods = {"List": self._list, "GetAllocatableResources": lambda *_: self._allocatable}
        handlers = {name: grpc.unary_unary_rpc_method_handler(method) for name, method in methods.items()}
        service = grpc.method_handlers_generic_handler("v1.PodResourcesLister", handlers)
        self._server = grpc.server(ThreadPoolExecutor(4), handlers=[service])
        self._server.add_insecure_port(f"unix://{self.socket}")
        self._server.start()

    def stop(self):
        self._server.stop(0).wait()

    def close(self):
        self.stop()
        shutil.rmtree(self._directory)
