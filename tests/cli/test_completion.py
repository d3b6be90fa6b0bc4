"""Types into real interactive shells, presses Tab, and looks at what the line has become."""

import os
import pty
import re
import select
import shlex
import subprocess

import pytest
from projects import annotate

from annotator.cli.arguments import COMMANDS
from annotator.cli.grammar import commands

# Ctrl-T prints the line between marks, and clears it.
SETUP = {
    "bash": (
        ["bash", "--noprofile", "--norc", "-i"],
        """source {script}; bind -x '"\\C-t": printf "<%s>%s<%s>\\n" line "$READLINE_LINE" end; READLINE_LINE='""",
    ),
    "zsh": (
        ["zsh", "-f", "-i"],
        """fpath=({script.parent} $fpath); autoload compinit; compinit -u -D; unsetopt list_ambiguous; """
        """show() {{ printf '<%s>%s<%s>\\n' line "$BUFFER" end; BUFFER= }}; zle -N show; bindkey -e '^T' show""",
    ),
    "fish": (
        ["fish", "--no-config", "--private", "-i"],
        """source {script}; set fish_autosuggestion_enabled 0; """
        """bind \\ct 'printf "<%s>%s<%s>\\n" line "$(commandline)" end; commandline ""'""",
    ),
}
FILES = ["heat.c", "heat.o", "src/grid.cpp", "src/grid.txt", "my code.c", "input.txt", "bundle.txt"]
LINES = [
    ("doc", "doctor"),
    ("hea", "heat.c"),
    ("my", "'my code.c'"),
    ("my\\ c", "'my code.c'"),
    ("sr", "src/"),
    ("heat.c src/g", "heat.c src/grid.cpp"),
    ("heat.c doc", "heat.c doc"),
    ("--dif", "--diff"),
    ("--diff hea", "--diff heat.c"),
    ("--dialect opena", "--dialect openacc"),
    ("--dialect=opena", "--dialect=openacc"),
    ("--select tri", "--select triangular"),
    ("--select offload,da", "--select offload,data-reuse"),
    ("--ignore=offload,map-check,m", "--ignore=offload,map-check,missing-map"),
    ("--changed-since tru", "--changed-since trunk"),
    ("-p bu", "-p build/"),
    ("--time-limit hea", "--time-limit hea"),
    ("heat.c -- -include inp", "heat.c -- -include input.txt"),
    ("heat.c -- --dif", "heat.c -- --dif"),
    ("verify --dif", "verify --dif"),
    ("verify hea", "verify heat.c"),
    ("verify heat.c --sanitize mem", "verify heat.c --sanitize memcheck"),
    ("verify --stdin inp", "verify --stdin input.txt"),
    ("verify --compiler mockc", "verify --compiler mockcc"),
    ("cuda heat.c -o bu", "cuda heat.c -o build/"),
    ("lower --to o", "lower --to openmp"),
    ("rules miss", "rules missing-map"),
    ("doctor hea", "doctor hea"),
    ("completion z", "completion zsh"),
]


class Shell:
    def __init__(self, name, folder):
        script = folder / "functions" / "_annotate"
        script.write_bytes(annotate("completion", name).stdout)
        arguments, setup = SETUP[name]
        self._terminal, theirs = pty.openpty()
        path = f"{folder / 'bin'}{os.pathsep}{os.environ['PATH']}"
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *arguments],
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            cwd=folder / "project",
            env={"PATH": path, "HOME": str(folder), "TERM": "vt100"},
        )
        os.close(theirs)
        self._type(f"{setup.format(script=script)}; echo re''ady\n", "ready")

    def complete(self, line):
        return self._type(f"annotate {line}\t\x14", "<line>annotate (.*)<end>")[1]

    def close(self):
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def _type(self, keys, awaited):
        os.write(self._terminal, keys.encode())
        seen = ""
        while not (match := re.search(awaited, seen)):
            assert select.select([self._terminal], [], [], 60)[0], seen
            seen += os.read(self._terminal, 65536).decode(errors="replace")
        return match


@pytest.fixture(scope="module", params=SETUP)
def shell(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    for name in ("functions", "bin", "project/src", "project/build"):
        (folder / name).mkdir(parents=True)
    for name in FILES:
        (folder / "project" / name).touch()
    for name in ("annotate", "mockcc"):
        (folder / "bin" / name).touch(0o755)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (
        ["init", "-b", "trunk"],
        [*identity, "commit", "--allow-empty", "-m", "Test"],
    ):
        subprocess.run(["git", *arguments], cwd=folder / "project", check=True, capture_output=True)
    shell = Shell(request.param, folder)
    yield shell
    shell.close()


def words(line):
    """Shells differ in how they quote, and in whether a comma follows an item of a list."""
    return [word.removesuffix(",") for word in shlex.split(line)]


def test_lines(shell):
    found = [(typed, words(shell.complete(typed))) for typed, _ in LINES]
    assert found == [(typed, words(expected)) for typed, expected in LINES]


def test_the_last_option_of_each_command(shell):
    """A help text with a character that the shell minds would break the options after it."""
    for command in commands():
        flags = [flag for option in command.options for flag in option.flags if len(flag) > 2]
        line = f"{command.name} {flags[-1]}".strip()
        assert shell.complete(line[:-1]).strip().removesuffix("=") == line


def test_zsh_also_evaluates_the_script():
    script = annotate("completion", "zsh").stdout.decode()
    line = 'autoload compinit; compinit -u -D; eval "$1"; echo $_comps[annotate]'
    done = subprocess.run(["zsh", "-fc", line, "zsh", script], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("_annotate\n", "")


def test_every_command_is_offered():
    assert {command.name for command in commands()} == {"", *COMMANDS}


def test_an_unknown_shell():
    done = annotate("completion", "tcsh")
    assert (done.returncode, b"invalid choice" in done.stderr) == (2, True)
