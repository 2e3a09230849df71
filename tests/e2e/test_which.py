"""whichgpu in the surroundings that Slurm gives a job. tests/cluster/test_slurm.py runs it under the real srun."""

import json
import socket

import pytest

MODEL = "NVIDIA H100 80GB HBM3"


@pytest.fixture
def nobody():
    """An address of our own on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


def which(node, agent, *arguments, sees=None, **variables):
    env = {
        "SLURM_JOB_ID": "7",
        "SLURMD_NODENAME": "n1",
        "SLURM_JOB_START_TIME": "1700000000",
        "SLURM_GPUS_ON_NODE": "1",
    }
    env |= {"GPUMETER_NODE_AGENT": agent, "GPUMETER_SIM_VISIBLE": sees} | variables
    return node.run("which", *arguments, env={name: value for name, value in env.items() if value is not None})


def test_it_gives_the_nodes_number_however_the_job_names_its_gpu(machine):
    node = machine("h100x8")
    url = node.serve().url
    for sees, visible in [("5", "0"), (None, "5"), (None, node.sim.uuid(5)), ("5", None)]:
        result = which(node, url, sees=sees, CUDA_VISIBLE_DEVICES=visible)
        assert result.returncode == 0, result.stderr
        lines = result.stdout.splitlines()
        assert lines[:2] == [f"You are allocated {MODEL} on n1", "You are using GPU 5"]
        assert len(lines) == 3


def test_each_gpu_gets_the_sites_link(machine):
    node = machine("h100x8")
    url = node.serve().url
    config = f"node_agent: {url}\ndashboard: http://{{node}}:9400/?gpu={{gpu}}&host={{hostname}}&from={{from}}\n"
    (node.directory / "client.yaml").write_text(config)
    result = which(node, None, "--format", "json", sees="3,6", CUDA_VISIBLE_DEVICES="0,1", SLURMD_NODENAME="a&b")
    assert [(gpu["gpu"], gpu["minor"], gpu["cuda_device"], gpu["dashboard"]) for gpu in json.loads(result.stdout)] == [
        (3, 4, 0, "http://a%26b:9400/?gpu=3&host=node1&from=1700000000000"),
        (6, 0, 1, "http://a%26b:9400/?gpu=6&host=node1&from=1700000000000"),
    ]


def test_it_names_a_mig_instance(machine):
    node = machine("h100-mig")
    result = which(node, node.serve().url, CUDA_VISIBLE_DEVICES=node.sim.mig_uuid(0, 9))
    assert "You are using GPU 0\nYour part of it is MIG instance 9 (1g.10gb)\n" in result.stdout


def test_without_an_agent_it_reads_the_driver_and_guesses_no_number(machine, nobody):
    node = machine("h100x8")
    (node.directory / "client.yaml").write_text("dashboard: http://{node}:9400/?gpu={gpu}\n")
    result = which(node, nobody, sees="5", CUDA_VISIBLE_DEVICES="0")
    assert result.returncode == 0
    assert f"You are allocated {MODEL} on n1" in result.stdout
    assert f"/dev/nvidia6, with the UUID {node.sim.uuid(5)}" in result.stdout
    assert "using GPU" not in result.stdout
    assert "Dashboard" not in result.stdout


@pytest.mark.parametrize(
    ("scenario", "variables", "message"),
    [
        (None, {"SLURM_JOB_ID": None}, "'gpumeter job' shows"),
        ("h100x8", {"SLURM_JOB_ID": None}, "not a Slurm job"),
        ("h100x8", {"SLURM_GPUS_ON_NODE": None}, "job 7 has no GPU on n1"),
        ("h100x8", {"CUDA_VISIBLE_DEVICES": "9"}, "CUDA_VISIBLE_DEVICES names none"),
        (None, {"CUDA_VISIBLE_DEVICES": "0"}, "cannot reach its GPU"),
    ],
)
def test_it_says_why_there_is_no_gpu(machine, nobody, scenario, variables, message):
    result = which(machine(scenario), nobody, **variables)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
