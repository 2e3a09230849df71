"""What other tools read: dcgm-exporter's hpc_job label, and the jobstats set."""

import pytest

from support.prometheus import job as scrape_job
from support.slurm_fixture import Cluster, make_node, wait_holders, write
from support.workload_node import MIB, load, process

SOURCE = {"source": "hpc_job_mapping"}


def labelled(scrape, by="gpu"):
    samples = scrape.select("DCGM_FI_DEV_FB_USED")
    return {(one.labels[by], one.labels["hpc_job"]) for one in samples if one.labels.get("hpc_job")}


def test_mapping_files_label_the_series_while_they_exist(machine, tmp_path):
    node = machine("h100x8", {"gpus": 3})
    folder = tmp_path / "jobs"
    agent = node.serve("--hpc-job-mapping-dir", folder)
    assert agent.scrape().value("gpumeter_owner_source_up", **SOURCE) == 1
    write(folder / "0", "7\n8\n7\n")
    write(folder / node.sim.uuid(2), '9 "a\\b"')
    write(folder / "5", "no such GPU\n")
    expected = {("0", "7"), ("0", "8"), ("2", '9 "a\\b"')}
    scrape = agent.wait(lambda scrape: labelled(scrape) == expected)
    assert len(scrape.select("DCGM_FI_DEV_FB_USED")) == 4
    assert len(scrape.select("gpumeter_gpu_memory_used_bytes")) == 3
    (folder / "0").unlink()
    agent.wait(lambda scrape: labelled(scrape) == {("2", '9 "a\\b"')})


@pytest.mark.parametrize("text", ["\ufeff7\r\n8\r\n".encode(), "7\n8".encode("utf-16"), b"\n7 \n\n\t8\n"])
def test_a_mapping_file_is_read_however_it_was_saved(machine, tmp_path, text):
    (tmp_path / "0").write_bytes(text)
    assert labelled(machine("h100x8", {"gpus": 1}).metrics("--hpc-job-mapping-dir", tmp_path)) == {
        ("0", "7"),
        ("0", "8"),
    }


def test_mapping_files_name_mig_instances(machine, tmp_path):
    node = machine("h100-mig")
    write(tmp_path / "0.9", "7\n")
    write(tmp_path / node.sim.mig_uuid(0, 2), "8\n")
    assert labelled(node.metrics("--hpc-job-mapping-dir", tmp_path), "GPU_I_ID") == {("9", "7"), ("2", "8")}


@pytest.mark.parametrize(("limit", "value"), [("file-bytes", 8), ("job-id-bytes", 3), ("jobs-per-file", 1)])
def test_a_file_over_a_limit_costs_only_its_own_labels(machine, tmp_path, limit, value):
    write(tmp_path / "0", "1000\n1001\n")
    write(tmp_path / "1", "7\n")
    agent = machine("h100x8", {"gpus": 2}).serve(
        "--hpc-job-mapping-dir", tmp_path, f"--hpc-job-mapping-max-{limit}={value}"
    )
    assert labelled(agent.wait_value(0, "gpumeter_owner_source_up", **SOURCE)) == {("1", "7")}
    assert f"--hpc-job-mapping-max-{limit}" in agent.log


@pytest.mark.once
def test_jobstats_finds_each_job_both_ways_in_prometheus(machine, prometheus, tmp_path):
    node = make_node(machine, Cluster(tmp_path / "cluster"), changes=load(6, 80) | load(2, 70))
    node.slurm.start(1, "gpu:1(IDX:0)")
    sharers = [node.slurm.start(job_id, "shard:1(IDX:1)") for job_id in (2, 3)]
    first, second = map(node.slurm.run, sharers)
    node.sim.set_processes(2, [process(first, 50, 1000), process(second, 20, 3000)])
    agent = node.serve("--metric-sets", "dcgm,native,jobstats")
    assert not labelled(wait_holders(agent, {1: {6}, 2: {2}, 3: {2}}))
    target = scrape_job(agent)
    target["static_configs"][0]["labels"] = {"cluster": "lab"}
    server = prometheus([target])
    server.wait('nvidia_gpu_duty_cycle{jobid="3"} == 20')

    def ask(expression):
        return {labels["minor_number"]: value for labels, value in server.query(expression)}

    assert ask("max_over_time(nvidia_gpu_duty_cycle{cluster='lab',jobid='1'}[1m])") == {"0": 80}
    assert ask("nvidia_gpu_duty_cycle{cluster='lab'} and nvidia_gpu_jobId == 2") == {"1": 50}
    assert ask("nvidia_gpu_memory_used_bytes{cluster='lab'} and nvidia_gpu_jobId == 3") == {"1": 3000 * MIB}
    total = agent.scrape().value("gpumeter_gpu_memory_total_bytes", gpu=6)
    assert ask("nvidia_gpu_memory_total_bytes{jobid='1'}") == {"0": total}
    assert len(ask("nvidia_gpu_duty_cycle{jobid=''}")) == 6
