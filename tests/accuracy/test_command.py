"""`annotate tune --max-error` as a user runs it. The program prints a count as its time."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from cuda.conftest import mock_tool, shim_as_card  # noqa: F401

from annotator import api

WAVE = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  if (argc < 2) return 3;
  double step = atof(argv[1]), out[2000];
  int n = 2000;
  #pragma omp target teams distribute parallel for map(from: out)
  for (int i = 0; i < n; i++) out[i] = 2 + sin(step * i);
  FILE *file = fopen("wave.bin", "wb");
  fwrite(out, sizeof *out, n, file);
  return fclose(file);
}
"""
# It stands in for the library's `sin`, so the work that was done is known with no clock.
COUNTER = """\
#include <math.h>
#include <stdio.h>

static long calls;
double __wrap_sin(double x) { calls++; return cos(x - 1.5707963267948966); }
__attribute__((destructor)) static void report(void) { printf("cost %ld\\n", calls + 100); }
"""
OUTPUT = ("--output-file", "wave.bin", "--element", "f64")
HOST = ("--device", "host", "--compiler", "gcc", "--timer", r"cost (\d+)")
FLAGS = ("--", "counter.o", "-Wl,--wrap=sin")


@pytest.fixture
def wave(write):
    write("counter.c", COUNTER)
    subprocess.run(["gcc", "-c", "counter.c"], check=True)
    return write("wave.c", WAVE)


def tune(*arguments):
    command = [sys.executable, "-m", "annotator", "tune", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_the_best_setting_is_confirmed_and_written_and_taken_out_again(wave):
    inputs = ("--args", "0.05", "--confirm-args", "0.2")
    done = tune(wave, "--max-error", "0.5%", *inputs, *OUTPUT, *HOST, "--html", "p.html", *FLAGS)
    assert done.returncode == 0, done.stderr
    hint = "  #pragma annotate perforation(0.5) fixup(linear)\n"
    assert wave.read_text() == WAVE.replace("  #pragma omp", f"{hint}  #pragma omp")
    for words in (
        "<- best",
        "over the budget on held-out input 1",
        "Held out (0.2)",
        "Wrote wave.c",
    ):
        assert words in done.stdout
    assert "1.91x as fast" in done.stdout and "say nothing about one" in done.stdout
    assert "Confirming line 10" in done.stderr and not Path("wave.bin").exists()
    page = Path("p.html").read_text()
    assert page.count('class="ring"') == 1 and "budget 0.5%" in page and "<script" not in page

    done = tune(
        wave, "--max-error", 0, *inputs, *OUTPUT, *HOST, "--rate", 0.1, "--fixup", "copy", *FLAGS
    )
    assert "Keep it exact" in done.stdout and "Took the earlier approximations out" in done.stdout
    assert wave.read_text() == WAVE


def test_json_with_a_metric_command_and_no_writing(wave):
    metric = (
        "--output-file",
        "wave.bin",
        "--metric-command",
        "cmp -l {exact} {approximate} | wc -l",
    )
    few = ("--rate", 0.2, "--fixup", "copy", "--as-clause", "--no-write", "--format", "json")
    done = tune(wave, "--max-error", 2000, "--args", "0.1", *metric, *HOST, *few, *FLAGS)
    document = json.loads(done.stdout)
    assert (document["version"], document["metric"], document["clock"]) == (1, "command", "timer")
    assert [(x["within_budget"], x["time"]) for x in document["candidates"]] == [
        (True, 1900),
        (False, 1700),
    ]
    assert "map(from: out) perforation(0.1) fixup(copy)\n" in document["diff"]
    assert not document["written"] and wave.read_text() == WAVE
    assert any("no other input" in note for note in document["notes"])


def test_cuda_is_timed_by_its_kernels_and_an_idle_one_is_not_tried(write, shim_as_card):  # noqa: F811
    idle = "  if (argc > 5)\n  #pragma omp target teams loop map(out)\n  for (int i = 0; i < n; i++) out[i] *= 2;\n"
    path = write("wave.c", WAVE.replace("  FILE", f"{idle}  FILE"))
    few = ("--rate", 0.1, "--fixup", "copy", "--format", "json", "-j", 1)
    done = tune(path, "--max-error", 0, "--args", "0.1", *OUTPUT, *few)
    assert done.returncode == 0, done.stderr
    document = json.loads(done.stdout)
    assert (document["backend"], document["clock"], document["ran_on_gpu"]) == (
        "cuda",
        "kernels",
        False,
    )
    (candidate,) = document["candidates"]
    assert 0 < candidate["error"] < 0.01 and document["winner"] is None
    assert "the kernel at wave.c:12 did not run, and was not tried" in document["notes"]


def test_a_source_that_changed_meanwhile_is_not_overwritten(wave):
    settings = api.AccuracyOptions(
        0.1,
        api.Input(("0.1",)),
        output_file=Path("wave.bin"),
        element="f64",
        device="host",
        compiler="gcc",
        timer=HOST[-1],
    )
    options = api.Options(compiler_flags=FLAGS[1:], rate="0.1", fixup="copy")
    tuning = api.tune_accuracy([wave], settings, options)
    wave.write_text("edited\n")
    assert api.write(tuning.outcome).failed and wave.read_text() == "edited\n"


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"tuning": api.Input()}, "exited with status 3\nhelp: if it needs arguments"),
        ({"held_out": (api.Input(),)}, "on held-out input 1, the exact program exited"),
        ({"output_file": Path("wave.c")}, "did not write `wave.c`"),
        ({"element": None}, "state its type with --element"),
        ({"timer": r"took (\d+)"}, "nothing that --timer matches"),
        ({"timer": "took"}, "one group"),
        ({"max_error": 10}, "write 0.1 or 10%"),
        ({"max_error": float("nan")}, "at least 0"),
        ({"held_out": (api.Input(("1",)),)}, "must differ"),
        ({"backend": "cuda"}, "go with --backend directives"),
    ],
)
def test_bad_settings(write, settings, complaint):
    usual = {
        "max_error": 0.1,
        "tuning": api.Input(("1",)),
        "output_file": Path("wave.bin"),
        "element": "f64",
    }
    settings = api.AccuracyOptions(**usual | settings, device="host", compiler="gcc")
    with pytest.raises(api.AnnotateError, match=complaint):
        api.tune_accuracy([write("wave.c", WAVE)], settings, api.Options(jobs=1))


def test_bad_usage(write):
    serial = write("serial.c", "int main(void) { return 0; }\n")
    for arguments, complaint in (
        (("--max-error", "0.1"), "no parallel loop"),
        (("--metric", "miss"), "--metric needs --max-error"),
        (("--max-error", "0.1", "--html", serial), "would replace a source file"),
    ):
        done = tune(serial, *arguments)
        assert done.returncode == 2 and complaint in done.stderr
