"""Fixtures that run `gpumeter serve` on loopback, for tests of the server that need no GPU."""

import re
import subprocess

import pytest

from support.agent import Machine, wait_for
from support.web import PATIENCE


class Server:
    def __init__(self, build_dir, folder, arguments, env=None, prefix=(), pass_fds=()):
        self.log_path = folder / "log"
        defaults = Machine(folder, build_dir).env | {"DCGM_EXPORTER_LISTEN": "127.0.0.1:0"}
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*prefix, build_dir / "gpumeter", "serve", *arguments],
                env=defaults | (env or {}),
                pass_fds=pass_fds,
                stderr=log,
            )
        self.pid = self.process.pid

    def log(self):
        return self.log_path.read_text()

    def wait_until_listening(self):
        def logged_url():
            assert self.process.poll() is None, self.log()
            return re.search(r"https?://(\[[^]]+\]|[\d.]+):\d+", self.log())

        self.url = wait_for(logged_url)[0]

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(PATIENCE)
        finally:
            self.process.kill()


@pytest.fixture
def start_server(build_dir, tmp_path_factory):
    """Starts the agent with these arguments. It must end cleanly, which is how a sanitizer's report fails a test."""
    servers = []

    def start(*arguments, **options):
        servers.append(Server(build_dir, tmp_path_factory.mktemp("server"), arguments, **options))
        servers[-1].wait_until_listening()
        return servers[-1]

    yield start
    assert [server.log() for server in servers if server.stop() != 0] == []


@pytest.fixture
def refusal(build_dir, tmp_path_factory):
    """Runs the agent with arguments that it must refuse, and returns its one line."""

    def run(*arguments, **options):
        server = Server(build_dir, tmp_path_factory.mktemp("server"), arguments, **options)
        try:
            assert server.process.wait(PATIENCE) > 0
        finally:
            server.stop()
        assert server.log().count("\n") == 1, server.log()
        return server.log()

    return run
