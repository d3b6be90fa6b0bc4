"""Runs `annotate tune --max-error` on a sample, as a user would. Needs libclang and the GPU."""

from __future__ import annotations

import json
import shutil
import sys
from pathlib import Path
from typing import Any

from annotator.errors import AnnotateError
from annotator.run.process import execute
from benchmarks.perforation_steps.workloads import FOLDER, WORKLOADS, source_of

BUDGET = 0.1
_SECONDS = 300
_OUTPUT = "result"


def tune(name: str, scratch: Path) -> dict[str, Any]:
    """The command's JSON, with the seconds that it took and its progress lines."""
    workload, home = WORKLOADS[name], Path(shutil.copytree(FOLDER, scratch / name))
    command = [sys.executable, "-m", "annotator", "tune", source_of(name).name, "--isolated"]
    command += ["--max-error", str(BUDGET), "--backend", "cuda", "--format", "json"]
    command += [f"--args={workload.arguments(home, _OUTPUT)}"]
    command += [f"--confirm-args={workload.arguments(home, _OUTPUT, second=True)}"]
    command += ["--output-file", _OUTPUT, "--metric", workload.metric]
    command += ["--element", workload.element] if workload.element else []
    done = execute(command, timeout=_SECONDS, folder=home)
    if done.status:
        raise AnnotateError(f"`annotate tune` on {name} ended with {done.status}:\n{done.stderr}")
    return dict(json.loads(done.stdout), seconds=done.seconds, progress=done.stderr)


def broken_promises(tuned: dict[str, Any]) -> list[str]:
    checks = tuned["confirmations"] if tuned["winner"] else []
    problems = ["is slower" for each in checks if each["speedup"] <= 1]
    problems += ["is over the budget" for each in checks if each["error"] > BUDGET]
    if tuned["winner"] and not any(each["held_out"] for each in checks):
        problems.append("was not confirmed on the second input")
    return [f"the tuner's choice {problem}" for problem in problems]
