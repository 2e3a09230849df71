"""The example scrape jobs and the Compose file's Prometheus, against a real agent. No test runs Docker."""

import re

import pytest
import yaml

from support.shipping import DEPLOY, run

pytestmark = pytest.mark.once

COMPOSE = DEPLOY / "compose"


def jobs(path, old="", new=""):
    found = yaml.safe_load(path.read_text().replace(old, new))["scrape_configs"]
    return [job | {"scrape_interval": "500ms"} for job in found]


def test_static_hosts(machine, prometheus):
    agent = machine("h100x8").serve()
    server = prometheus(jobs(DEPLOY / "scrape/static.yaml", "localhost:9400", f"127.0.0.1:{agent.port}"))
    server.wait('count(gpumeter_gpu_up{job="gpumeter"}) == 8')


def test_slurms_gpu_nodes_by_the_command_in_the_comment(machine, prometheus, tmp_path):
    agent = machine("h100x8").serve()
    path = DEPLOY / "scrape/slurm.yaml"
    command = re.search(r"#   (sinfo .*)", path.read_text())[1].replace("9400", str(agent.port))
    sinfo = r"sinfo() { printf '%s\n' '127.0.0.1 gpu:h100:8(S:0-1)' 'login (null)' '127.0.0.1 gpu:h100:8(S:0-1)'; }"
    run("bash", "-c", f"{sinfo}; {command}", cwd=tmp_path)
    nodes = tmp_path / "gpumeter-nodes.yaml"
    assert yaml.safe_load(nodes.read_text()) == [{"targets": [f"127.0.0.1:{agent.port}"]}]
    prometheus(jobs(path, nodes.name, str(nodes))).wait('count(gpumeter_gpu_up{node="127.0.0.1"}) == 8')


def test_the_compose_file_wires_its_services_together(machine, prometheus):
    services = yaml.safe_load((COMPOSE / "compose.yaml").read_text())["services"]
    volumes = [volume.split(":") for service in services.values() for volume in service["volumes"]]
    mounts = {target: COMPOSE / source for source, target, *_ in volumes if source.startswith(".")}
    assert all(source.exists() for source in mounts.values())

    grafana = services["grafana"]["environment"]
    provider = yaml.safe_load(next(mounts["/etc/grafana/provisioning"].glob("dashboards/*")).read_text())
    folder, _, home = grafana["GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH"].rpartition("/")
    assert folder == provider["providers"][0]["options"]["path"] and (mounts[folder] / home).exists()
    assert grafana["PROMETHEUS_URL"] == "http://prometheus:9090"

    agent = machine("rtx4060ti").serve()
    config = mounts["/etc/prometheus/prometheus.yml"]
    rules = [str(mounts[f"/etc/prometheus/{name}"]) for name in yaml.safe_load(config.read_text())["rule_files"]]
    server = prometheus(jobs(config, "gpumeter:9400", f"127.0.0.1:{agent.port}"), rule_files=rules)
    server.wait("hostname:gpumeter_gpus:count == 1")
