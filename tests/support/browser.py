"""Debian's Chromium, driven by Playwright."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

# Without these, Chromium calls its maker's servers at every start.
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert program, "there is no chromium on PATH; `make tools` installs it"
    with sync_playwright() as playwright:
        flags = [*FLAGS, "--disable-sync", "--no-first-run", "--no-proxy-server"]
        with contextlib.closing(playwright.chromium.launch(executable_path=program, args=flags)) as browser:
            yield browser
