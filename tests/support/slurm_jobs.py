"""Runs `gpumeter job`, and reads what it prints."""

import json

from support.agent import wait_for


def ask(login, *arguments):
    result = login.run("job", *arguments, "--format", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def verdicts(answer):
    """For each job, the verdict on each (node, GPU)."""
    return {
        int(job["id"]): {(gpu["node"], gpu["gpu"]): gpu["verdict"] for gpu in job["gpus"]} for job in answer["jobs"]
    }


def wait_answer(login, condition, *arguments):
    """Asks until the answer meets the condition, and returns it."""
    last = {}

    def matching():
        last.update(ask(login, *arguments))
        return condition(last)

    try:
        wait_for(matching, "the jobs to change", timeout=60, step=0.3)
    except AssertionError as error:
        raise AssertionError(f"{error}\n{verdicts(last) if last else ''}\n{last}") from None
    return last


def wait_verdicts(login, expected, *arguments):
    return wait_answer(login, lambda answer: verdicts(answer) == expected, *arguments)


def words(result):
    """The output of a command that succeeded, on one line."""
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())
