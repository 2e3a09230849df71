"""Stands in for tests/gpu/load.py in a rehearsal: it writes into the scenario what such a load would cause."""

import os
import signal
import sys
import time
from pathlib import Path

# Utilisation and SM activity in percent, and MiB.
KINDS = {"hold": (0, 0, 40000), "one_sm": (100, 0.8, 500), "tensor_bf16": (100, 95, 900)}


def append(lines):
    with Path(os.environ["GPUMETER_SIM_SCENARIO"]).open("a") as scenario:
        scenario.write("".join(f"gpu0.{key} = {value}\n" for key, value in lines.items()))


if __name__ == "__main__":
    utilization, sm, memory = KINDS[sys.argv[1]]
    slot = list(KINDS).index(sys.argv[1])
    process = {
        f"process.{slot}.{key}": value
        for key, value in {"pid": os.getpid(), "memory": memory, "sm": utilization, "type": "compute"}.items()
    }
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        append({"utilization": utilization, "gpm.2": sm} | process)
        print("READY", flush=True)
        time.sleep(float(sys.argv[2]))
    finally:
        append({"utilization": 0, "gpm.2": 0, f"process.{slot}.type": "dead", f"process.{slot}.sm": 0})
