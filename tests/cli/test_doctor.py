"""On machines of mock tools. tests/test_walk.py runs the doctor on the real one."""

import json
import os
import pty
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from projects import annotate, command

SMI = """
case "$*" in
  *memory.total*) echo 'Mock card, 9.0, 81559 MiB, 580.1'; echo 'Old card, 7.5, 15360 MiB, 580.1';;
  *--id=0*) echo 'Mock card, 9.0';;
  *) echo 'No devices were found'; exit 6;;
esac
"""
# Its "program" is a script that does what $KERNEL says.
NVCC = """
[ "$1" = --version ] && { echo 'Cuda compilation tools, release 12.4, V12.4.131'; exit; }
for output; do :; done
printf '#!/bin/sh\\n%s\\n' "$KERNEL" > "$output"; /bin/chmod +x "$output"
"""
SANITIZER = """
[ "$1" = --version ] && { echo 'Version 2024.1.1.0'; exit; }
echo "========= $VERDICT" > "$4"
"""


class Machine:
    """A PATH with nothing on it but what a test puts there."""

    def __init__(self, folder):
        self.bin, self.scratch = folder / "bin", folder / "scratch"
        self.bin.mkdir()
        self.scratch.mkdir()
        self.environment = {"PATH": str(self.bin), "TMPDIR": str(self.scratch), "NVCC": "nvcc"}

    def mock(self, name, script):
        (self.bin / name).write_text(f"#!/bin/sh\n{script}\n")
        (self.bin / name).chmod(0o755)

    def link(self, *names):
        for name in names:
            (self.bin / name).symlink_to(shutil.which(name))

    def run(self, *arguments, **environment):
        done = annotate("doctor", *arguments, **self.environment | environment)
        assert not done.stderr
        assert not list(self.scratch.glob("annotate-*"))
        return done

    def survey(self, *arguments, **environment):
        return parsed(self.run("--format", "json", *arguments, **environment))


@pytest.fixture
def machine(tmp_path, monkeypatch):
    for name in ("CC", "CUDA_VISIBLE_DEVICES", "CUDA_PATH", "CUDA_HOME", "NO_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return Machine(tmp_path)


def parsed(done):
    """The first check of each name, and the commands, each as one string."""
    document = json.loads(done.stdout)
    checks = {x["name"]: f"{x['status']}: {x['detail']}" for x in reversed(document["checks"])}
    commands = {x["commands"]: f"{x['available']}: {x['detail']}" for x in document["commands"]}
    for check in document["checks"]:
        assert bool(check["help"]) == (check["status"] in ("missing", "broken"))
    return checks | commands


def is_running(pid_file):
    status = Path("/proc", pid_file.read_text().strip(), "stat")
    return status.exists() and status.read_text().rpartition(") ")[2][0] != "Z"


def test_with_no_tools_it_says_what_to_install(machine):
    text = machine.run().stdout.decode()
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    words = " ".join(text.split())
    assert "missing GCC not on PATH help: install GCC" in words
    assert "clang-19 clang-tools-19 libomp-19-dev llvm-19-dev" in words
    assert "no verify needs a compiler with OpenMP" in words


def test_gcc_alone_tests_no_mapping(machine):
    machine.link("gcc", "as", "ld")
    found = machine.survey(ANNOTATE_BUILTIN_HEADERS="gcc")
    assert found["c-headers"].startswith("ok: with GCC's built-in headers")
    assert found["openmp-cpu"] == "missing: needs Clang"
    assert found["verify"] == "True: on the host, which tests no mapping"


def test_without_built_in_headers_nothing_can_be_rewritten(machine):
    done = machine.run("--format", "json", ANNOTATE_BUILTIN_HEADERS="gcc")
    assert done.returncode == 1
    assert parsed(done)["c-headers"] == "missing: 'stddef.h' file not found"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("raise OSError('libclang.so: invalid ELF header')", "invalid ELF header"),
        ("import os; os.kill(os.getpid(), 9)", "crashed"),
    ],
)
def test_a_damaged_libclang(text, said, machine, tmp_path):
    (tmp_path / "clang").mkdir()
    (tmp_path / "clang" / "__init__.py").write_text(text)
    done = machine.run("--format", "json", PYTHONPATH=str(tmp_path))
    assert done.returncode == 1
    assert said in parsed(done)["libclang"]


def test_broken_tools(machine):
    machine.mock("clang-20", "echo 'error while loading libLLVM.so.20' >&2; exit 127")
    machine.mock("clang-19", "kill -SEGV $$")
    machine.mock("gcc", "echo 'Some other compiler'")
    machine.mock("nvidia-smi", r"printf 'Driver/library mismatch \033[2J\377%0900d\n' 0; exit 18")
    machine.mock("make", "echo bmake")
    (machine.bin / "nvcc").write_bytes(b"\x7fELF")
    (machine.bin / "nvcc").chmod(0o755)
    text = machine.run().stdout.decode()
    assert max(map(len, text.splitlines())) <= 80
    assert "\x1b" not in text
    words = " ".join(text.split())
    for said in ("libLLVM", "signal 11", "neither Clang nor GCC", "mismatch", "not GNU make"):
        assert said in words
    assert "broken nvcc cannot run" in words


def test_a_compiler_without_its_runtime(machine):
    machine.mock(
        "clang",
        """[ "$1" = --version ] && { echo 'clang version 19.1.0'; exit; }
        echo "probe.c:2:10: fatal error: 'omp.h' file not found" >&2; exit 1""",
    )
    assert machine.survey()["openmp-cpu"] == "missing: Clang 19.1.0: 'omp.h' file not found"


def test_a_tool_that_hangs_is_ended(machine, tmp_path):
    for name in ("nvidia-smi", "clang-20"):
        machine.mock(name, f"/bin/sleep 600 & echo $! > {tmp_path}/{name}.pid; wait")
    found = machine.survey("--time-limit", 2)
    assert found["gpu"] == "broken: gave no answer in 2 s"
    assert found["clang"].endswith("clang-20: gave no answer in 2 s")
    assert not any(map(is_running, tmp_path.glob("*.pid")))


def test_ctrl_c_ends_the_tools(machine, tmp_path):
    record = tmp_path / "pid"
    machine.mock("nvidia-smi", f"/bin/sleep 600 & echo $! > {record}; wait")
    environment = os.environ | machine.environment
    process = subprocess.Popen(command("doctor"), env=environment, stderr=subprocess.PIPE)
    while process.poll() is None and not (record.exists() and record.read_text()):
        time.sleep(0.01)
    process.send_signal(signal.SIGINT)
    assert (process.communicate()[1], process.returncode) == (b"", 130)
    assert not is_running(record)


def test_a_card_with_the_toolkit(machine):
    machine.link("make")
    for name, script in (("nvidia-smi", SMI), ("nvcc", NVCC), ("compute-sanitizer", SANITIZER)):
        machine.mock(name, script)
    found = machine.survey(KERNEL="exit 0", VERDICT="ERROR SUMMARY: 0 errors")
    assert found["gpu"] == "ok: Mock card, sm_90, 81559 MiB, driver 580.1"
    assert found["nvcc"].startswith("ok: 12.4.131, ")
    assert found["verify --sanitize"] == "True: "

    found = machine.survey(KERNEL="exit 0", VERDICT="Error: Device not supported")
    assert "cannot watch this GPU" in found["compute-sanitizer"]
    assert found["verify --backend cuda, tune"] == "True: "
    assert found["verify --sanitize"] == "False: needs compute-sanitizer"

    found = machine.survey(KERNEL="echo 'driver version is insufficient' >&2; exit 1")
    assert found["nvcc"].endswith("driver version is insufficient")
    assert found["verify --backend cuda, tune"] == "False: needs nvcc"

    found = machine.survey(CUDA_VISIBLE_DEVICES="7")
    assert found["gpu"] == "missing: CUDA_VISIBLE_DEVICES=7 names no card"
    assert found["nvcc"].startswith("builds: ")
    assert found["verify --backend cuda, tune"] == "False: needs a GPU"


@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(variables, coloured, machine):
    ours, theirs = pty.openpty()
    environment = os.environ | machine.environment | {"TERM": "xterm"} | variables
    with subprocess.Popen(command("doctor"), env=environment, stdout=theirs):
        text = b""
        while b"--sanitize" not in text:
            text += os.read(ours, 4096)
    os.close(ours)
    os.close(theirs)
    assert (b"\x1b[" in text) == coloured


@pytest.mark.parametrize("limit", ["0", "nan", "1e99"])
def test_a_bad_time_limit(limit):
    done = annotate("doctor", "--time-limit", limit)
    assert (done.returncode, b"--time-limit must be" in done.stderr) == (2, True)
