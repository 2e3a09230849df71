"""Reads captures of nvidia-smi's output on real cards, which the recorded scenarios must reproduce."""

import re
from dataclasses import dataclass, field

# Scenario name to capture. The scenario shows the idle card, and the one with "-load" added the busy card.
CARDS = {
    "rtx2080super": "geforce-rtx-2080-super_driver-595.71.05.txt",
    "rtx4080super": "geforce-rtx-4080-super_driver-595.71.05.txt",
    "l40s": "l40s_driver-595.80.txt",
    "h100-mig": "h100-mig_driver-590.48.01.txt",
}
SCENARIOS = [card + suffix for card in CARDS for suffix in ("", "-load")]

MISSING = ("N/A", "Requested functionality has been deprecated")
WORDS = {"Enabled": 1, "Disabled": 0, "Yes": 1, "No": 0, "Active": 1, "Not Active": 0}


@dataclass
class Capture:
    """One `nvidia-smi -q`. Keys are paths such as "FB Memory Usage/Used"; values are as `parse_value` gives them."""

    values: dict = field(default_factory=dict)
    mig_devices: list = field(default_factory=list)
    processes: list = field(default_factory=list)


def parse_value(text):
    """None for a missing reading, a number without its unit, 1 or 0 for yes or no, or else the text."""
    if text in MISSING:
        return None
    if text in WORDS:
        return WORDS[text]
    if re.fullmatch(r"0x[0-9A-Fa-f]+", text):
        return int(text, 16)
    if match := re.fullmatch(r"(-?\d+\.\d+) W", text):
        return float(match[1])
    if match := re.fullmatch(r"P?(-?\d+)(?:x| (?:MiB|MHz|KB/s|C|%|us|bank\(s\)))?", text):
        return int(match[1])
    return text


def parse_query(text):
    capture = Capture()
    parents = []
    for line in text.splitlines():
        if not line.strip():
            continue
        indent = len(line) - len(line.lstrip())
        name, separator, value = (part.strip() for part in line.partition(" : "))
        parents = [parent for parent in parents if parent[0] < indent]
        path = [parent for depth, parent in parents if depth > 0] + [name]
        parents.append((indent, name))

        if path == ["MIG Device"]:
            capture.mig_devices.append({})
        elif path == ["Processes", "GPU instance ID"]:
            capture.processes.append({})
        if not separator or path == ["Processes"]:
            continue
        if path[0] == "MIG Device":
            capture.mig_devices[-1]["/".join(path[1:])] = parse_value(value)
        elif path[0] == "Processes":
            capture.processes[-1][name] = parse_value(value)
        else:
            capture.values["/".join(path)] = parse_value(value)
    return capture


def load(shared, scenario):
    """The capture that `scenario`, one of SCENARIOS, reproduces. Serials and UUIDs in it are masked with zeros."""
    card = scenario.removesuffix("-load")
    text = (shared / "recordings" / "nvidia-smi" / CARDS[card]).read_text()
    sections = dict(section.split("\n", 1) for section in text.split("##### ")[1:])
    return parse_query(sections[f"{'idle' if card == scenario else 'load'}: nvidia-smi -q"])
