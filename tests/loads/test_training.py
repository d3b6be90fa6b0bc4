"""`annotate train`, its file, and the runtime that trains again between launches."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from cuda import shimmed
from cuda.conftest import mock_tool, shim_as_card  # noqa: F401

from annotator import api
from annotator.cuda.deltas import Table, read_deltas, stored
from annotator.errors import AnnotateError
from annotator.run.accuracy.outputs import read_values
from annotator.run.training.fitting import fit

SAMPLES = Path(__file__).parents[2] / "samples"
FILM = "astronaut.ppm coffee.ppm --width 320 --output out.ppm"
# Each launch predicts the last of 5 values whose deltas are `ratio` times those before them.
RATIOS = """#include <stdio.h>
#include <stdlib.h>
#include <math.h>
enum { N = 3000 };
static float in[5 * N], out[N];
int main(int argc, char **argv) {
  for (int launch = 1; launch < argc; launch++) {
    float ratio = atof(argv[launch]), missed = 0;
    for (int i = 0; i < N; i++)
      for (int k = 0; k < 5; k++)
        in[5 * i + k] = k ? in[5 * i + k - 1] + sinf(i) * powf(ratio, k) : 10;
    #pragma omp target teams distribute parallel for
    for (int i = 0; i < N; i++) {
      float value = 0;
      #pragma annotate approx_loads(in) fraction(0.2) predictor(texture) RETRAIN
      for (int k = 0; k < 5; k++) value = in[5 * i + k];
      out[i] = value;
    }
    for (int i = 0; i < N; i++) missed += fabsf(out[i] - in[5 * i + 4]);
    printf("%f\\n", missed / N);
  }
}
"""


def annotate(*arguments):
    command = [sys.executable, "-m", "annotator", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def samples(tmp_path, monkeypatch):
    for name in ("loads", "perforation"):
        shutil.copytree(SAMPLES / name, tmp_path / name)
    monkeypatch.chdir(tmp_path / "loads")


def test_the_blur_from_the_rule_to_its_error(samples):
    assert annotate("--select", "approx-loads", "--predictor", "texture", "blur.c").returncode == 0
    missing = annotate("cuda", "blur.c", "-o", "cuda")
    assert missing.returncode == 2 and not Path("cuda").exists()
    assert re.search(r"blur.c:27:7: error: .* no blur.c.deltas.json .*\n.*train", missing.stderr)
    judged = "--output-file", "out.ppm", "--metric", "pixel", "--format", "json"
    report = json.loads(annotate("train", "blur.c", "--args", FILM, *judged).stdout)
    assert report["stored"] == ["blur.c.deltas.json"] and len(report["loops"]) == 2
    assert json.loads(Path("blur.c.deltas.json").read_text())["version"] == 1
    Path("blur.c").write_text("// Lines move.\n" + Path("blur.c").read_text().replace(" += ", "+="))
    assert annotate("cuda", "blur.c", "-o", "cuda").returncode == 0
    program, words, films = shimmed.build(Path("cuda")), FILM.split(), []
    for device in (False, True):
        shimmed.run(program, [f"../{x}" if ".ppm" in x else x for x in words], device=device)
        films.append(read_values(Path("out.ppm").read_bytes()).numbers.astype(float))
    error = np.abs(films[0] - films[1]).mean() / 255
    assert 0 < error < 0.005 and report["error"] == pytest.approx(error, rel=0.02)
    if shutil.which("nvcc") or os.environ.get("CI"):
        compiling = ["nvcc", "-std=c++17", "-arch=sm_90", "-ptx", "cuda/blur_kernels.cu"]
        subprocess.run([*compiling, "-o", "blur.ptx"], check=True, capture_output=True)
        assert "tex.1d" in Path("blur.ptx").read_text()
    Path("blur.c").write_text(Path("blur.c").read_text().replace("RADIUS 2", "RADIUS 3"))
    assert "trained for other code" in annotate("cuda", "blur.c", "-o", "cuda").stderr


def test_a_new_table_follows_new_data(tmp_path):
    source, errors = tmp_path / "ratios.c", {}
    source.write_text(RATIOS.replace("RETRAIN", ""))
    training = api.train([source], api.AccuracyOptions(0, api.Input(("1",))))
    (loop,) = training.loops
    assert loop.load_errors["last"] > 0.05 and loop.load_errors["texture"] < 0.001
    for path, data in training.files.items():
        path.write_bytes(data)
    for word in ("", "retrain(0.01)"):
        source.write_text(RATIOS.replace("RETRAIN", word))
        api.write_cuda(api.cuda([source]), tmp_path / "cuda")
        run = shimmed.run(shimmed.build(tmp_path / "cuda"), ["1", "-1", "-1", "-1", "1", "1"])
        errors[word] = [float(x) > 0.1 for x in run.stdout.split()]
    assert errors[""] == [False, True, True, True, False, False]
    assert errors["retrain(0.01)"] == [False, True, False, False, True, False]
    assert [check.rebuilt for check in run.statistics.checks] == errors["retrain(0.01)"]


def test_the_tuner_measures_all_three_predictors(samples, shim_as_card):  # noqa: F811
    small = "--args", "astronaut.ppm --width 64 --frames 1", "--fraction", "0.2", "--repeats", "1"
    command = "tune", "temporal.c", "--select", "approx-loads", "--max-error", "5%", *small
    done = annotate(*command, "--backend", "cuda", "--format", "json")
    report = json.loads(done.stdout)
    measured = {x["choices"][0]["variant"] for x in report["candidates"] if x["time"]}
    assert measured == {"last", "linear", "texture"}
    assert Path("temporal.c.deltas.json").exists() == ("texture" in Path("temporal.c").read_text())


def test_a_table_is_the_mean_next_delta():
    previous = np.random.default_rng(0).uniform(-4, 4, 100_000)
    table = fit(np.append(previous, 1e9), np.append(np.sin(previous), -1e9))
    assert table.reach == pytest.approx(4, abs=0.01)
    assert table.deltas == pytest.approx(np.sin(np.linspace(-4, 4, 33)), abs=0.07)
    assert not any(fit(np.zeros(0), np.zeros(0)).deltas + fit(np.zeros(9), np.zeros(9)).deltas)


def test_many_tables_still_fit_in_12_kb(tmp_path):
    table, path = Table(2.0, tuple(np.linspace(-1, 1, 33) / 3)), tmp_path / "a.c.deltas.json"
    short, data = stored({"key": {f"array{k}": table for k in range(60)}}, path)
    path.write_bytes(data)
    assert len(data) <= 12_000 and read_deltas(path) == short
    assert short["key"]["array0"].deltas == pytest.approx(table.deltas[::2], abs=1e-4)
    with pytest.raises(AnnotateError, match="do not fit"):
        stored({"key": {f"array{k}": table for k in range(400)}}, path)


@pytest.mark.parametrize(
    "text, message",
    [
        ('{"version": 1, "loops": {', "damaged"),
        ('{"version": 2, "loops": {}}', "upgrade annotate"),
        ('{"version": 1, "loops": []}', "incomplete"),
        ('{"version": 1, "loops": {"k": {"a": {"reach": 0, "deltas": [0, 1]}}}}', "incomplete"),
        ('{"version": 1, "loops": {"k": {"a": {"reach": 1, "deltas": [0, NaN]}}}}', "incomplete"),
    ],
)
def test_a_damaged_file_is_a_clear_error(tmp_path, text, message):
    (tmp_path / "a.c").write_text(RATIOS.replace("RETRAIN", ""))
    (tmp_path / "a.c.deltas.json").write_text(text)
    with pytest.raises(AnnotateError, match=rf"a\.c\.deltas\.json: .*{message}"):
        api.cuda([tmp_path / "a.c"])


def test_a_run_that_fails_stores_nothing(samples):
    done = annotate("train", "temporal.c")
    assert done.returncode == 2 and "pass --args" in done.stderr and "Traceback" not in done.stderr
    assert not list(Path().glob("*.json"))


def test_the_instances_of_a_template_share_a_table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("a.cpp").write_text("""#include <stdio.h>
    static float in[99], out[50];
    template <int R> void blur() {
      #pragma omp target teams distribute parallel for
      for (int i = 0; i < 50; i++) {
        #pragma annotate approx_loads(in) predictor(texture)
        #ifdef UNROLL
        #pragma unroll
        #endif
        for (int k = 0; k < R; k++) out[i] += in[i + k];
      }
    }
    int main() { for (int i = 0; i < 99; i++) in[i] = i; blur<5>(), blur<9>(), printf("%f", *out); }
    """)
    training = api.train(["a.cpp"], options=api.Options(isolated=True, in_process=True))
    assert [loop.pairs for loop in training.loops] == [50 * (3 + 7)] and training.error < 1e-3


def test_a_hint_on_the_host_needs_no_table(write):
    text = RATIOS.replace("#pragma omp", "// ").replace("predictor(texture) RETRAIN", "")
    done = annotate("train", write("host.c", text), "--ignore", "offload")
    assert done.returncode == 0 and "needs no table" in done.stdout
    assert not list(Path().glob("*.json"))
