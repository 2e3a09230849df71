"""The manual page and the completions, which the build writes from --help, in the programs that read them."""

import os
import pty
import re
import select
import subprocess

import pytest

from support.agent import wait_for
from support.shipping import run

pytestmark = pytest.mark.once

EXPECTED = {"gpumeter ser": "serve", "gpumeter serve --sample-i": "--sample-interval", "gpumeter ps --format j": "json"}


@pytest.fixture(scope="module")
def flags(build_dir):
    """The long flags of each command."""
    program = build_dir / "gpumeter"
    commands = re.findall(r"^  ([a-z-]+) ", run(program, "--help"), re.M)
    assert {"serve", "demo", "ps"} <= set(commands)
    return {c: set(re.findall(r"^  (?:-\w+, )?(--[\w.-]+)(?: |$)", run(program, c, "--help"), re.M)) for c in commands}


def bash(build_dir, line):
    script = '. "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _gpumeter; echo "${COMPREPLY[@]}"'
    return set(run("bash", "-c", script, build_dir / "manual/gpumeter", *line.split(" ")).split())


def fish(build_dir, line):
    script = "source $argv[1]; complete -C $argv[2]"
    output = run("fish", "--no-config", "-c", script, build_dir / "manual/gpumeter.fish", line)
    return {row.split("\t")[0] for row in output.splitlines()}


def test_the_page_has_every_command_and_flag(build_dir, flags):
    source = run("zcat", build_dir / "manual/gpumeter.1.gz")
    page = subprocess.run(["groff", "-man", "-ww", "-Tascii", "-P-cbou"], input=source, capture_output=True, text=True)
    assert page.stderr == ""
    assert [command for command in flags if not re.search(rf"^   {command}\b", page.stdout, re.M)] == []
    assert set().union(*flags.values()) - set(re.findall(r"--[\w.-]*\w", page.stdout)) == set()


@pytest.mark.parametrize("shell", [bash, fish])
def test_completion_offers_every_command_and_flag(build_dir, flags, shell):
    assert set(flags) <= shell(build_dir, "gpumeter ")
    for command, expected in flags.items():
        assert shell(build_dir, f"gpumeter {command} --") - {"--help"} == expected, command
    for line, word in EXPECTED.items():
        assert shell(build_dir, line) == {word}


def test_zsh_completes_at_its_prompt(build_dir, tmp_path):
    (tmp_path / ".zshrc").write_text(f"fpath=({build_dir}/manual $fpath); autoload compinit; compinit -u; PS1=ready:\n")
    ours, theirs = pty.openpty()
    env = {"PATH": os.environ["PATH"], "ZDOTDIR": str(tmp_path), "TERM": "vt100"}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    shell = subprocess.Popen(["setsid", "--ctty", "zsh", "-d", "-i"], env=env, cwd=tmp_path, **streams)
    screen = bytearray()

    def shows(text):
        if select.select([ours], [], [], 0)[0]:
            screen.extend(os.read(ours, 1 << 16))
        return text in re.sub(r"\x1b\[[\d;?]*\w", "", screen.decode(errors="replace"))

    try:
        wait_for(lambda: shows("ready:"), "the prompt", 120)
        for line, word in EXPECTED.items():
            os.write(ours, f"\x15{line}\t".encode())
            wait_for(lambda word=word: shows(word), word)
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)
