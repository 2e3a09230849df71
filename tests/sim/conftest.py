"""Loads the simulator into the test process, under NVIDIA's own Python client."""

import _ctypes
import ctypes

import pynvml
import pytest

from support.sim import Sim


class Driver:
    """At most one loaded copy of the library, so that each `load` is what a new process would see."""

    def __init__(self, monkeypatch):
        self.monkeypatch = monkeypatch
        self.library = None

    def load(self, sim):
        self.unload()
        for name, value in sim.env.items():
            self.monkeypatch.setenv(name, value)
        self.library = ctypes.CDLL(str(sim.library))
        self.monkeypatch.setattr(pynvml, "nvmlLib", self.library)
        self.monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})

    def unload(self):
        if self.library is None:
            return
        while hasattr(self.library, "nvmlShutdown") and self.library.nvmlShutdown() == 0:
            pass
        _ctypes.dlclose(self.library._handle)
        self.library = None


@pytest.fixture
def driver(monkeypatch):
    loaded = Driver(monkeypatch)
    yield loaded
    loaded.unload()


@pytest.fixture
def start(tmp_path, build_dir, driver):
    def start(scenario, changes=None, variant=None, init=True):
        sim = Sim(tmp_path, scenario, build_dir, variant)
        sim.set(changes or {})
        driver.load(sim)
        if init:
            pynvml.nvmlInitWithFlags(0)
        return sim

    return start
