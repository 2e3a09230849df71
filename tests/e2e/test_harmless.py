"""The agent needs no privilege, lets go on request, and lets a GPU sleep."""

import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.agent import Machine, wait_for
from support.sim import Sim
from support.sysfs import PciDevice

NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--bounding-set=-all", "--no-new-privs"]


def held(agent):
    return {minor for pid in [agent.pid, *agent.probes()] for minor in agent.sim.open_minors(pid)}


def counters(scrape):
    return {
        (s.name, *s.labels.values()): s.value
        for s in scrape.samples
        if s.name.startswith("gpumeter_gpu") and s.name.endswith("_total")
    }


@pytest.fixture
def public_node(build_dir, as_root):
    """A machine whose files any user can read, wherever the checkout is."""
    with tempfile.TemporaryDirectory() as name:
        (top := Path(name)).chmod(0o755)
        shutil.copy(build_dir / "gpumeter", top)
        shutil.copytree(build_dir / "sim", top / "sim", ignore=shutil.ignore_patterns("CMakeFiles"))
        node = Machine(top / "node", top, Sim(top / "node/sim", "h100x8", top))
        node.sim.set({"gpus": 1, "gpu0.gpm.2": 40})
        yield node
        node.close()


def test_an_ordinary_user_on_a_read_only_root_is_told_what_that_costs(public_node):
    node = public_node
    node.kmsg.chmod(0o600)
    node.sim.set({"gpu0.gpm": "no_permission"})
    for name in ("GPUMETER_SIM_STATE", "GPUMETER_SIM_CALLS", "GPUMETER_SIM_DEVICES"):
        del node.env[name]
    locks = [
        f"mount --bind {node.directory} {node.directory}",
        *(f"mount -o remount,bind,ro {path}" for path in (node.directory, "/")),
    ]
    script = " && ".join([*locks, 'exec "$@"'])
    confined = ["unshare", "--mount", "sh", "-c", script, "sh", *NOBODY]
    node.directory.chmod(0o777)
    agent = node.serve(prefix=confined)
    assert "CapEff:\t0000000000000000" in Path(f"/proc/{agent.pid}/status").read_text()
    scrape = agent.scrape()
    assert (scrape.value("DCGM_FI_DEV_GPU_TEMP"), scrape.value("gpumeter_gpu_health")) == (42, 0)
    assert "CAP_SYSLOG" in agent.log and "Read-only file system" in agent.log and "--state-dir" in agent.log
    doctor = " ".join(node.run("doctor", prefix=confined).stdout.split())
    assert "limited kernel log" in doctor and "limited state" in doctor
    assert "DCGM_FI_PROF_SM_ACTIVE 0 denied no permission; the driver gives it only to root" in doctor


def test_only_root_and_the_agents_user_may_release(public_node):
    agent = public_node.serve()
    refusal = public_node.run("release", prefix=NOBODY)
    assert refusal.returncode == 1 and "as root or as the agent's user" in refusal.stderr
    assert agent.wait_rounds(2).value("gpumeter_gpu_up") == 1


@pytest.mark.threads
def test_release_closes_every_handle_and_resume_keeps_the_counters(machine):
    node = machine("h100x8", {"gpus": 2, "gpu0.clock.reasons": 4})
    agent = node.serve()
    node.sim.xid(1, 13)
    before = counters(agent.wait_value(1, "gpumeter_gpu_xid_total", gpu=1, cause="application"))
    assert held(agent) == {2, 3}
    with (
        (node.devfs / "nvidia3").open("w") as device,
        subprocess.Popen(["cat"], stdin=subprocess.PIPE, stdout=device) as holder,
    ):
        release = node.run("release")
    assert release.returncode == 0 and not agent.probes() and not held(agent)
    assert [str(holder.pid), "cat", "nvidia3"] in [line.split() for line in release.stdout.splitlines()]

    calls = node.sim.calls()
    scrape = agent.scrape()
    assert scrape.total("gpumeter_gpu_status", status="released") == 2
    assert scrape.total("gpumeter_gpu_up") == scrape.total("gpumeter_gpu_health") == 0
    assert not scrape.select("DCGM_FI_DEV_GPU_TEMP") and agent.get("/health").status == 200
    watched = scrape.total("gpumeter_gpu_state_seconds_total")
    agent.wait(lambda scrape: scrape.total("gpumeter_gpu_state_seconds_total") > watched + 3)
    assert node.sim.calls() == calls

    node.sim.set_counter(0, "energy", 0)  # as after the reset for which it was released
    assert node.run("resume").returncode == 0
    after = counters(agent.wait(lambda scrape: scrape.total("gpumeter_gpu_up") == 2))
    assert all(after[key] >= value for key, value in before.items())


def test_release_by_signal_ends_a_probe_that_is_stuck(machine):
    node = machine("h100x8", {"gpus": 2})
    agent = node.serve()
    node.sim.hang(0)
    agent.wait_value(1, "gpumeter_gpu_status", gpu=0)
    agent.process.send_signal(signal.SIGUSR1)
    wait_for(lambda: not agent.probes(), "the probes to end")
    node.sim.heal()
    agent.process.send_signal(signal.SIGUSR2)
    agent.wait(lambda scrape: scrape.total("gpumeter_gpu_up") == 2)


@pytest.mark.parametrize("known", [True, False])
def test_a_suspended_gpu_is_not_woken_and_its_time_is_free(machine, known):
    node = machine("rtx4060ti")
    if known:
        node.serve().stop()
    calls = node.sim.calls()
    device = PciDevice(node, 0, control="auto")
    device.set_power("suspended")
    agent = node.serve(ready=False)
    scrape = agent.wait_value(1, "gpumeter_gpu_status", status="asleep")
    if known:  # time is kept by UUID, and asking for that would wake the GPU
        agent.wait(lambda scrape: scrape.total("gpumeter_gpu_state_seconds_total", state="free") > 1)
    assert scrape.value("gpumeter_gpu_up") == scrape.value("gpumeter_gpu_health") == 0
    assert node.run("check").returncode == 0
    assert node.sim.calls() == calls
    node.sim.set({"gpu0.utilization": 50})
    device.set_power("active")
    agent.wait_value(50, "DCGM_FI_DEV_GPU_UTIL")


def test_an_empty_gpu_that_could_sleep_is_let_go_while_a_busy_one_is_read(machine):
    node = machine("rtx4060ti", {"gpus": 2, "gpu1.utilization": 50})
    devices = [PciDevice(node, gpu, control="auto") for gpu in range(2)]
    agent = node.serve()
    agent.wait_value(1, "gpumeter_gpu_status", gpu=0, status="resting")
    wait_for(lambda: held(agent) == {1} and len(agent.probes()) == 1, "its handle to close")
    calls = node.sim.calls(gpu=0)
    devices[0].set_power("suspended")
    agent.wait_value(1, "gpumeter_gpu_status", gpu=0, status="asleep")
    assert agent.wait_rounds(5).by("DCGM_FI_DEV_GPU_UTIL", "gpu") == {"1": 50}
    assert node.sim.calls(gpu=0) == calls


@pytest.mark.parametrize(("control", "flags"), [("auto", ["--keep-awake"]), ("on", [])])
def test_a_gpu_that_need_not_sleep_is_kept(machine, control, flags):
    node = machine("rtx4060ti")
    PciDevice(node, 0, control=control)
    scrape = node.serve(*flags).wait_rounds(35)
    assert scrape.value("gpumeter_gpu_up") == scrape.value("gpumeter_probe_starts_total") == 1


@pytest.mark.once
def test_the_binary_is_hardened(build_dir):
    elf = subprocess.run(
        ["readelf", "-Wdls", build_dir / "gpumeter"], capture_output=True, text=True, check=True
    ).stdout
    for sign in ("GNU_RELRO", "BIND_NOW", "PIE", "__stack_chk_fail", "printf_chk"):
        assert sign in elf
    assert next(line for line in elf.splitlines() if "GNU_STACK" in line).split()[-2] == "RW"
    assert "libnvidia" not in elf
