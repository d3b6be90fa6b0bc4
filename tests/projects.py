"""Small projects of several files, and ways to look at what a run does to them."""

import json
import os
import subprocess
import sys
from pathlib import Path

from snippets import expand

from annotator import api

KERNEL = "\n@map(a[0:n])\nEACH a[i] = a[i] / 2 + i;\n"
STEP = expand(f"void step(int n, double *a) {{{KERNEL}}}\n")
STEP_WITH_HOST_WRITE = expand(f"void step(int n, double *a) {{{KERNEL}a[0] += 1;{KERNEL}}}\n")
SHOW = expand(
    "#include <stdio.h>\nvoid show(int n, double *a) {\n"
    '  double sum = 0;\n  EACH sum += a[i];\n  printf("%g\\n", sum);\n}\n'
)
PROTOTYPES = "void step(int n, double *a);\nvoid show(int n, double *a);\n"


def main(body="step(n, a);", top=PROTOTYPES):
    return expand(
        f"#include <stdlib.h>\n{top}\nint main(int argc, char **argv) {{\n"
        "  int n = atoi(argv[1]), steps = atoi(argv[2]);\n  double *a = calloc(n, sizeof *a);\n"
        f"  STEPS {{\n{body}\n  }}\n  show(n, a);\n  return 0;\n}}\n"
    )


ALONE = main(KERNEL, SHOW)
"""A whole program in one file."""


def database(commands, path="build/compile_commands.json"):
    """`commands` gives each source its flags, or a list of them for several builds."""
    entries = [
        {"directory": os.getcwd(), "file": name, "command": f"cc {flags} -c {name}"}
        for name, builds in commands.items()
        for flags in ([builds] if isinstance(builds, str) else builds)
    ]
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(json.dumps(entries))


def changes(*paths, **options):
    outcome = api.rewrite(paths, api.Options(**options))
    assert not outcome.failed, told(outcome)
    return {str(file.path): file.after.decode() for file in outcome.files if file.changed}


def told(outcome):
    return "\n".join(map(str, outcome.findings))


def git(*arguments, folder=".", **more):
    who = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    more = {"check": True, "capture_output": True, **more}
    return subprocess.run(["git", "-C", folder, *who, *arguments], **more)


def commit(folder="."):
    if not os.path.exists(Path(folder, ".git")):
        git("init", "-b", "main", folder=folder)
    git("add", "-A", folder=folder)
    git("commit", "-m", "state", folder=folder)


def command(*arguments):
    return [sys.executable, "-m", "annotator", *map(str, arguments)]


def annotate(*arguments, stdin=None, **environment):
    environment = {**os.environ, "ANNOTATE_DEBUG": "", **environment}
    done = subprocess.run(command(*arguments), input=stdin, capture_output=True, env=environment)
    assert b"Traceback" not in done.stderr
    return done
