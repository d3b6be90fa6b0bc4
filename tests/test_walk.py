"""Runs the commands of docs/walk.md in one shell, and looks for the output that it shows."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

from cuda import shimmed

ROOT = Path(__file__).parents[1]
MARK = "next command"
# What depends on the machine: a line that starts so, and in other lines versions and folders.
UNSTABLE_LINE = re.compile(
    r"\.\.\.$|Device:|Ran with:|Time \(s\)|Allocations|Frees|Copies to|Bytes to|─|note: new kernels"
    r"|annotate: no usable GPU"
)
UNSTABLE_PART = re.compile(r"(Clang |GCC )?\d+\.\d+\.\d+.*|(?<=yes verify) on .*")


def steps():
    """Each command before the part that needs a GPU, with the lines shown below it."""
    text = (ROOT / "docs" / "walk.md").read_text().partition("On a GPU\n")[0]
    for block in re.findall(r"(?ms)^```console\n(.*?)^```", text):
        for step in re.split(r"(?m)^\$ ", block)[1:]:
            command, *shown = step.splitlines()
            yield command, shown


def stable(lines):
    plain = (" ".join(line.split()) for line in lines)
    return [UNSTABLE_PART.sub("", x) for x in plain if x and not UNSTABLE_LINE.match(x)]


def test_the_walk(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    script = "".join(f"{command} 2>&1; echo {MARK} $?\n" for command, _ in steps())
    environment = os.environ | {
        "PATH": f"{sysconfig.get_path('scripts')}{os.pathsep}{os.environ['PATH']}",
        "NVCC": str(shimmed.NVCC),
        "PYTHONUNBUFFERED": "1",  # the two streams in the order that a terminal shows
    }
    output = subprocess.run(
        ["sh", "-c", script], cwd=tmp_path, env=environment, capture_output=True, text=True
    ).stdout
    results = re.findall(rf"(?s)(.*?){MARK} (\d+)\n", output)
    assert len(results) > 8
    for (command, shown), (printed, status) in zip(steps(), results, strict=True):
        assert int(status) == ("--diff" in command), f"{command}\n{printed}"
        expected, found = stable(shown), stable(printed.splitlines())
        if "..." in map(str.strip, shown):
            rest = iter(found)
            found = [line for line in expected if line in rest]
        assert found == expected, f"{command}\n{printed}"
