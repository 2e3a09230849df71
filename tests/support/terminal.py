"""Runs a command in a tmux of its own, presses keys and reads the screen."""

import itertools
import re
import shlex
import subprocess
from pathlib import Path

from support.agent import SANITIZER_REPORT, wait_for

# With no network, a command that looks for this machine's agent reaches nothing outside the test.
WITHOUT_NETWORK = ("unshare", "--user", "--map-root-user", "--net")
NUMBERS = itertools.count()


class Terminal:
    """`gpumeter top ARGUMENTS` on a machine. When it ends, the screen shows "exit STATUS" and the terminal's modes."""

    def __init__(self, machine, *arguments, size=(132, 40), env=None, prefix=(), keep_errors=False):
        self.folder = Path(machine.directory) / f"terminal{next(NUMBERS)}"
        self.folder.mkdir()
        self.errors = self.folder / "errors"
        self.errors.touch()
        settings = {"TERM": "tmux-256color", "LC_ALL": "C.UTF-8", "NO_COLOR": "", "TZ": "UTC"} | (env or {})
        command = shlex.join([*prefix, "env", *map("=".join, settings.items()), str(machine.binary), "top", *arguments])
        script = f"echo $$ >pid; exec {command} {'' if keep_errors else '2>errors'}"
        (self.folder / "run").write_text(
            f'trap : INT; sh -c {shlex.quote(script)}; echo "exit $?" $(stty -a | grep -ow -e "-*icanon" -e "-*echo")\n'
            "exec cat\n"
        )
        (self.folder / "conf").write_text("set -g status off\nset -s escape-time 0\nset -g default-shell /bin/sh\n")
        self.env = {name: value for name, value in machine.env.items() if name not in ("TMUX", "COLUMNS", "LINES")}
        self.env["LC_ALL"] = "C.UTF-8"
        self.tmux("-f", "conf", "new-session", "-d", "-x", size[0], "-y", size[1], "sh run")

    def tmux(self, *arguments):
        # A relative path, since a socket's may have only 107 bytes.
        command = ["tmux", "-u", "-S", "socket", *map(str, arguments)]
        return subprocess.run(
            command, cwd=self.folder, env=self.env, check=True, stdout=subprocess.PIPE
        ).stdout.decode()

    @property
    def pid(self):
        return int((self.folder / "pid").read_text())

    def screen(self, colors=False):
        return self.tmux("capture-pane", "-p", *(["-e", "-N"] if colors else []))

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def type(self, text):
        self.tmux("send-keys", "-l", text)

    def resize(self, columns, rows):
        self.tmux("resize-window", "-x", columns, "-y", rows)

    def wait(self, *wanted, without=(), timeout=30):
        """Waits until each pattern is found, or function holds, and none of `without` is. Returns the screen."""

        def has(screen, pattern):
            return pattern(screen) if callable(pattern) else re.search(pattern, screen, re.MULTILINE)

        def matching():
            screen = self.screen()
            return all(has(screen, one) for one in wanted) and not any(has(screen, one) for one in without) and screen

        try:
            return wait_for(matching, f"{wanted} without {without}", timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen()}\n{self.errors.read_text()}") from None

    def close(self):
        """It must end with 0, unless it has ended already, and no sanitizer may have spoken."""
        try:
            if not re.search(r"^exit \d", self.screen(), re.MULTILINE):
                self.press("C-c")
                self.wait("exit 0 icanon echo")
        finally:
            self.tmux("kill-server")
        assert not SANITIZER_REPORT.search(self.errors.read_text()), self.errors.read_text()
