"""A running agent takes up a changed counters file, and keeps the last good list."""

import signal

import pytest

from support.agent import wait_for

TEMP = "DCGM_FI_DEV_GPU_TEMP"
# Nothing else asks the driver for this one, so it shows that the probe learns of a reload too.
HIGHEST = "DCGM_FI_DEV_GPU_MAX_OP_TEMP"
USED = "DCGM_FI_DEV_FB_USED"


def served(scrape):
    return [name for name in scrape.families if name.startswith("DCGM_")]


def wait_served(agent, *names):
    return agent.wait(lambda scrape: served(scrape) == list(names), f"only {names}")


@pytest.fixture
def counters(tmp_path):
    path = tmp_path / "counters.csv"
    path.write_text(f"{TEMP}\n")
    return path


def test_an_edit_and_a_rename_are_noticed(machine, counters):
    agent = machine("rtx4060ti", {"gpu0.temperature.max": 101}).serve("-f", counters)
    with counters.open("a") as file:
        file.write(f"{HIGHEST}\n")
    assert wait_served(agent, TEMP, HIGHEST).value(HIGHEST) == 101
    draft = counters.with_suffix(".new")
    draft.write_text(f"{USED}\n")
    draft.replace(counters)
    wait_served(agent, USED)


def test_the_swap_of_a_config_map_is_noticed(machine, tmp_path):
    def publish(version, name):
        (tmp_path / version).mkdir()
        (tmp_path / version / "metrics.csv").write_text(f"{name}\n")
        (tmp_path / "..data_tmp").symlink_to(version)
        (tmp_path / "..data_tmp").replace(tmp_path / "..data")

    publish("..1", TEMP)
    (tmp_path / "metrics.csv").symlink_to("..data/metrics.csv")
    agent = machine("rtx4060ti").serve("-f", tmp_path / "metrics.csv")
    wait_served(agent, TEMP)
    publish("..2", USED)
    wait_served(agent, USED)


def test_sighup_reads_a_file_that_has_not_changed(machine, counters):
    agent = machine("rtx4060ti").serve("-f", counters)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "the list of counters is unchanged" in agent.log, "the reload")
    assert served(agent.scrape()) == [TEMP]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (None, "No such file"),
        ("# nothing\n", "no usable row"),
        (f"DCGM_FI_DEV_GPU_TMP\n{USED}\n", f"has bad rows and lacks {TEMP}"),
    ],
)
def test_a_bad_reload_keeps_the_old_list(machine, counters, text, said):
    agent = machine("rtx4060ti").serve("-f", counters)
    if text is None:
        counters.unlink()
    else:
        counters.write_text(text)
    agent.process.send_signal(signal.SIGHUP)
    wait_for(lambda: "keeping the last good list" in agent.log, "the refusal")
    assert said in agent.log
    assert served(agent.wait_rounds(2)) == [TEMP]

    counters.write_text(f"{USED}\n")
    agent.process.send_signal(signal.SIGHUP)
    wait_served(agent, USED)


def test_a_bad_row_does_not_hold_back_an_addition(machine, counters):
    counters.write_text(f"{TEMP}\nDCGM_FI_DEV_NO_SUCH\n")
    agent = machine("rtx4060ti").serve("-f", counters)
    counters.write_text(f"{TEMP}\nDCGM_FI_DEV_NO_SUCH\n{USED}\n")
    agent.process.send_signal(signal.SIGHUP)
    wait_served(agent, TEMP, USED)
