"""Docker and Podman containers as workloads, and dcgm-exporter's --container-labels."""

import contextlib
import json

import pytest

from support.container_engine import ContainerEngine, container_id, describe
from support.workload_node import load, make_node, names, present, process

ID = container_id("web")
POWER = "DCGM_FI_DEV_POWER_USAGE"


@pytest.fixture
def engine():
    with contextlib.closing(ContainerEngine()) as server:
        server.flag = f"--container-runtime-socket={server.socket}"
        yield server


def node_with_container(machine, cgroup=f"/system.slice/docker-{ID}.scope", uid=0):
    node = make_node(machine, changes=load(0, 50))
    node.sim.set_processes(0, [process(node.host.start(101, uid=uid, cgroup=cgroup), 50)])
    return node


@pytest.mark.threads
def test_the_engine_gives_name_and_project(machine, engine):
    engine.containers = [describe("web", project='shop"\n\x1b')]
    (info,) = present(node_with_container(machine).metrics(engine.flag))
    assert (info["kind"], info["workload"], info["group"], info["source"]) == (
        "container",
        "web",
        'shop"\n\x1b',
        "engine",
    )


@pytest.mark.parametrize(
    ("cgroup", "expected"),
    [
        (f"5:memory:/docker/{ID}\n", ("container", "3900017", ID[:12])),
        (f"/../docker-{ID}.scope", ("container", "3900017", ID[:12])),
        (f"/docker/{ID}/docker/{'f' * 64}", ("container", "3900017", ID[:12])),
        (f"/user.slice/user@3900018.service/user.slice/libpod-{ID}.scope/container", ("container", "3900018", ID[:12])),
        (f"/machine.slice/libpod-conmon-{ID}.scope", ("process", "3900017", "python")),
    ],
)
def test_with_no_engine_the_cgroup_gives_the_short_id(machine, cgroup, expected):
    assert names(node_with_container(machine, cgroup, uid=3900017).metrics()) == {expected}


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (f"docker/containers/{ID}/config.v2.json", describe("web")),
        (
            "containers/storage/overlay-containers/containers.json",
            [{"id": "0", "names": ["x"]}, {"id": ID, "names": ["web"]}],
        ),
    ],
)
def test_with_no_socket_the_engines_files_give_the_name(machine, path, content):
    node = node_with_container(machine)
    file = node.host.root / "var/lib" / path
    node.host.write(file.parent, {file.name: json.dumps(content)})
    assert [(one["workload"], one["source"]) for one in present(node.metrics())] == [("web", "files")]


def test_the_socket_is_looked_for_beside_the_hosts_proc(machine, engine):
    engine.containers = [describe("web")]
    node = node_with_container(machine)
    del node.env["DCGM_CONTAINER_RUNTIME_SOCKET"]
    (node.host.root / "run/podman").mkdir(parents=True)
    (node.host.root / "run/podman/podman.sock").symlink_to(engine.socket)
    # A socket's path must be short, so this one is relative.
    assert names(node.metrics("--path.procfs=proc", cwd=node.host.root)) == {("container", "root", "web")}


def test_an_engine_that_hangs_costs_only_the_name(machine, engine):
    engine.containers = [describe("web")]
    engine.answering.clear()
    agent = node_with_container(machine).serve(engine.flag)
    agent.wait(lambda scrape: names(scrape) == {("container", "root", ID[:12])})
    engine.answering.set()
    assert names(agent.wait_rounds(6)) == {("container", "root", ID[:12])}


@pytest.mark.threads
def test_container_labels(machine, engine):
    node = make_node(machine, gpus=3)
    engine.containers = [
        describe("all", requests=[{"Driver": "", "Count": -1}]),
        describe("ids", requests=[{"Driver": "nvidia", "DeviceIDs": ["0", node.sim.uuid(0), node.sim.uuid(2)]}]),
        describe("cdi", requests=[{"Driver": "cdi", "DeviceIDs": ["nvidia.com/gpu=1"]}]),
        describe("some", requests=[{"Count": 1}], env=["NVIDIA_VISIBLE_DEVICES=all"]),
        describe("variable", env=["NVIDIA_VISIBLE_DEVICES=1"]),
        describe("plain"),
    ]
    agent = node.serve("--container-labels", engine.flag)
    scrape = agent.wait_value(1, "gpumeter_owner_source_up", source="container_engine")
    labelled = [set(scrape.by(POWER, "container", gpu=gpu)) for gpu in range(3)]
    assert labelled == [{"all", "ids"}, {"all", "cdi", "variable"}, {"all", "ids"}] and not present(scrape)

    engine.status = 500
    assert agent.wait_value(0, "gpumeter_owner_source_up", source="container_engine").select(POWER, container="all")
    assert "--container-runtime-socket" in agent.log
    engine.containers, engine.status = [], 200
    agent.wait(lambda now: len(now.select(POWER, container=None)) == 3)
