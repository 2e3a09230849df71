"""The shipped alert rules, with settings filled in as the chart does it."""

from pathlib import Path

import yaml

DEPLOY = Path(__file__).resolve().parents[2] / "deploy"
CHART = DEPLOY / "prometheus/chart"
DEFAULTS = yaml.safe_load((CHART / "settings.yaml").read_text())


def render(name, **settings):
    text = (CHART / name).read_text()
    assert set(settings) <= set(DEFAULTS)
    for setting, value in (DEFAULTS | settings).items():
        text = text.replace(f"@{setting}@", str(value))
    return text


def alerts(text):
    """The alerting rules of a Prometheus rule file or of Grafana's provisioning."""
    return [rule for group in yaml.safe_load(text)["groups"] for rule in group["rules"] if "record" not in rule]
