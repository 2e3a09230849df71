"""Fixtures that every test may use."""

import os
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent


@pytest.fixture(scope="session")
def build_dir():
    return ROOT / os.environ.get("GPUMETER_BUILD", "build")


@pytest.fixture(scope="session")
def shared():
    """Other people's files, which are not ours to ship."""
    path = ROOT.parent / "shared"
    if not (path / "seeds").is_dir():
        pytest.skip("unavoidable: there is no ../shared folder with other people's files")
    return path


@pytest.fixture(scope="session")
def nvml_header():
    """NVIDIA's own nvml.h, from its nvidia-nvml-dev package."""
    return next(Path(sysconfig.get_path("purelib")).glob("nvidia/**/nvml.h"))


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, unless its reason starts with "unavoidable:"."""
    report = yield
    if report.skipped and os.environ.get("CI") and "unavoidable:" not in str(report.longrepr):
        report.outcome = "failed"
        report.longrepr = f"CI must not skip this: {report.longrepr}"
    return report
