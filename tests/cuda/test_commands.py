"""`annotate cuda`, `verify --backend cuda` and `tune` as a user runs them, on the CPU shim."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from cuda import shimmed
from projects import ALONE

PROGRAM = """\
#include <stdio.h>
#include <stdlib.h>

double factor(void);

int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double *new = calloc(n, sizeof *new), scale = FACTOR;
  #pragma omp target teams distribute parallel for map(from: new[0:n])
  for (int i = 0; i < n; i++) new[i] = scale * i;
  printf("%.1f\\n", new[n - 1]);
  return 0;
}
"""
FLAGS = ("--", "-DFACTOR=2")


def annotate(*arguments):
    command = [sys.executable, "-m", "annotator", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_folder_builds_and_runs_with_a_device_or_without(write):
    done = annotate("cuda", write("ramp.c", PROGRAM), "-o", "out", *FLAGS)
    assert done.returncode == 0, done.stderr
    assert Path("ramp.c").read_text() == PROGRAM
    program = shimmed.build(Path("out"))
    assert program.name == "ramp"

    run = shimmed.run(program, [1001])
    assert (run.stdout, run.stderr, run.statistics.launches) == ("2000.0\n", "", 1)
    assert (run.statistics.bytes_to_device, run.statistics.bytes_to_host) == (0, 8)  # one is read

    fallen_back = shimmed.run(program, [1001], device=False)
    assert (fallen_back.stdout, fallen_back.statistics.launches) == (run.stdout, 0)
    assert len(fallen_back.stderr.splitlines()) == 1 and "CPU" in fallen_back.stderr

    mandatory = {"OMP_TARGET_OFFLOAD": "MANDATORY"}
    refused = shimmed.run(program, [1001], device=False, check=False, environment=mandatory)
    assert refused.status > 0 and not refused.stdout and "no usable GPU" in refused.stderr


def test_only_a_generated_folder_is_overwritten(write):
    write("src/clean.c", f"/*\n */\n{PROGRAM}")
    theirs = write("theirs/clean.c", "precious\n")
    assert annotate("cuda", "src", "-o", "theirs", *FLAGS).returncode == 2
    assert theirs.read_text() == "precious\n"
    for _ in range(2):  # the second search passes over the first result
        done = annotate("cuda", "src", "-o", "src/out", *FLAGS)
        assert done.stderr.endswith("builds src/out/clean.out.\n")
    assert Path("src/out/clean.c").read_text().startswith('#include "annotate_cuda.h"')


def test_nvcc_builds_the_folder_by_its_makefile(write, nvcc):
    assert annotate("cuda", write("ramp.c", PROGRAM), "-o", "out", *FLAGS).returncode == 0
    made = subprocess.run(["make", "-C", "out", "ARCH=sm_90"], capture_output=True, text=True)
    assert (made.returncode, made.stderr) == (0, "")
    run = subprocess.run(["out/ramp", "11"], capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, "20.0\n")


def test_verify_links_and_watches(write, shim_as_card, mock_tool):
    write("factor.c", "double factor(void) { return 3; }\n")
    mock_tool("compute-sanitizer", 'echo "========= ERROR SUMMARY: 2 errors" > "$4"')
    done = annotate(
        *("verify", write("ramp.c", PROGRAM), "--backend", "cuda", "--device", "host"),
        *("--args", 50, "--link", "factor.c", "--sanitize", "memcheck", "--format", "json"),
        *("--", "-DFACTOR=factor()"),
    )
    assert done.returncode == 1, done.stderr
    result = json.loads(done.stdout)
    assert (result["agrees"], result["passed"], result["ran_on_gpu"]) == (True, False, False)
    assert "CPU shim" in result["device"]["name"]
    assert result["after"]["counts"]["bytes_to_host"] == 8
    assert result["sanitizers"][0]["problems"] == 2


def test_verify_does_not_fall_back_to_the_cpu(write, shim_as_card, monkeypatch):
    monkeypatch.setenv("CUDA_SHIM_NO_DEVICE", "1")
    source = write("ramp.c", PROGRAM)
    done = annotate("verify", source, "--backend", "cuda", "--device", "host", "--args", 5, *FLAGS)
    assert (done.returncode, done.stdout) == (2, "")
    assert "cannot use the Mock card: no CUDA-capable device" in done.stderr


def test_cuda_takes_the_sizes_that_tune_stored(write, shim_as_card):
    source = write("ramp.c", PROGRAM)
    done = annotate("tune", source, "--args", 3001, "--repeats", 1, "--format", "json", *FLAGS)
    assert done.returncode == 0, done.stderr
    (kernel,) = (each for each in json.loads(done.stdout)["kernels"] if each["best"])
    assert len(kernel["choices"]) > 1 and all(each["seconds"] for each in kernel["choices"])
    stored = json.loads(Path("ramp.tuning.json").read_text())
    (entry,) = stored["kernels"].values()
    assert entry["sizes"] == kernel["best"]

    # The default may have won, which would show nothing.
    entry["sizes"] = kernel["choices"][-1]["sizes"]
    write("ramp.tuning.json", json.dumps(stored))
    write("ramp.c", f"\n\n{PROGRAM}")
    generated = json.loads(annotate("cuda", source, "-o", "out", "--format", "json", *FLAGS).stdout)
    assert entry["sizes"] in [each["sizes"] for each in generated["kernels"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("cuda absent.c -o out", "absent.c"),
        ("cuda ramp.c -o .", "overwrite"),
        ("cuda ramp.c twin.c -o out", "both have a `main`"),
        ("cuda ramp.c -o out --tuning ramp.c", "not a tuning file"),
        ("tune ramp.c", "needs an NVIDIA GPU"),
        ("tune ramp.c -o ramp.c", "not a tuning file"),
        ("tune ramp.c -o absent/sizes.json", "cannot write"),
        ("tune ramp.c --repeats 0", "at least 1"),
        ("verify ramp.c --backend cuda", "needs an NVIDIA GPU"),
        ("verify ramp.c --sanitize memcheck", "need --backend cuda"),
    ],
)
def test_bad_usage_exits_with_2(write, mock_tool, arguments, message):
    mock_tool("nvidia-smi", "exit 9")
    write("ramp.c", PROGRAM), write("twin.c", PROGRAM)
    done = annotate(*arguments.split(), *FLAGS)
    assert done.returncode == 2
    assert message in done.stderr and "Traceback" not in done.stderr
    assert Path("ramp.c").read_text() == PROGRAM


def test_a_file_of_an_earlier_run_goes_and_the_users_own_stays(write):
    source = '#include "size.h"\n' + ALONE
    write("heat.c", source)
    write("size.h", "#define SIZE 1\n")
    assert annotate("cuda", "heat.c", "-o", "out").returncode == 0
    own = write("out/notes.txt", "mine")
    assert Path("out/size.h").exists()
    write("heat.c", ALONE)
    assert annotate("cuda", "heat.c", "-o", "out").returncode == 0
    assert own.exists() and not Path("out/size.h").exists()
