"""Socket activation and readiness, with the test in systemd's place."""

import contextlib
import fcntl
import os
import socket
import sys
from pathlib import Path

import pytest

from support import serving, web

start_server = serving.start_server
refusal = serving.refusal

# Puts the descriptors of its first argument where systemd would, and becomes the rest.
ACTIVATE = """
import os, sys
passed = [int(fd) for fd in sys.argv[1].split(",")]
for place, fd in enumerate(passed, 3):
    os.dup2(fd, place)
    os.close(fd)
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS=str(len(passed)))
os.execv(sys.argv[2], sys.argv[2:])
"""


@contextlib.contextmanager
def passing(*sockets):
    """Options that start the agent with these sockets."""
    fds = [fcntl.fcntl(sock, fcntl.F_DUPFD_CLOEXEC, 100) for sock in sockets]
    yield {"prefix": [sys.executable, "-c", ACTIVATE, ",".join(map(str, fds))], "pass_fds": fds}
    for fd in fds:
        os.close(fd)


def test_serves_every_passed_socket_and_ignores_the_address(start_server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.create_server("web.sock", family=socket.AF_UNIX) as unix,
        socket.create_connection(tcp.getsockname(), web.PATIENCE) as early,
        socket.socket(socket.AF_UNIX) as local,
        passing(tcp, unix) as options,
    ):
        early.sendall(web.request())
        agent = start_server("--web-systemd-socket", "-a", f"127.0.0.1:{tcp.getsockname()[1]}", **options)
        assert agent.url == f"http://127.0.0.1:{tcp.getsockname()[1]}"
        assert web.receive(early).status == 200
        local.settimeout(web.PATIENCE)
        local.connect("web.sock")
        assert web.ask(local).status == 200
        for fd in [3, 4]:
            flags = Path(f"/proc/{agent.pid}/fdinfo/{fd}").read_text().split("flags:")[1].split()[0]
            assert int(flags, 8) & os.O_CLOEXEC


@pytest.mark.parametrize("env", [{}, {"LISTEN_PID": "1", "LISTEN_FDS": "1"}])
def test_no_socket_for_this_process_is_an_error(refusal, env):
    assert "systemd passed no socket" in refusal("--web-systemd-socket", env=env)


def test_a_socket_that_does_not_listen_is_an_error(refusal):
    with socket.socket(type=socket.SOCK_DGRAM) as datagrams, passing(datagrams) as options:
        assert "ListenStream=" in refusal("--web-systemd-socket", **options)


@pytest.mark.parametrize("abstract", [False, True])
def test_reports_readiness(start_server, tmp_path, monkeypatch, abstract):
    monkeypatch.chdir(tmp_path)
    name = f"@gpumeter-test-{os.getpid()}" if abstract else f"/proc/{os.getpid()}/cwd/notify"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(name.replace("@", "\0"))
        manager.settimeout(web.PATIENCE)
        agent = start_server(env={"NOTIFY_SOCKET": name})
        assert b"READY=1" in manager.recv(4096).splitlines()
        assert web.get(agent).status == 200
