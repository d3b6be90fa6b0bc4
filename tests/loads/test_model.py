"""Both back ends agree with the NumPy model. CUDA is executed by the CPU shim.

ANNOTATE_FUZZ=N tries N sets of sizes, and ANNOTATE_SEED pairs shapes and types in other ways.
"""

import os

import pytest
from cuda import shimmed
from hypothesis import example, given, settings
from hypothesis import strategies as st
from loads.kernels import covering, differences, program, write_input

from annotator import api
from annotator.run.device import PARALLEL
from annotator.run.discovery import find_device
from annotator.run.program import build

FUZZ = int(os.environ.get("ANNOTATE_FUZZ", 0))
SEED = int(os.environ.get("ANNOTATE_SEED", 0))
OPTIONS = api.Options(isolated=True, jobs=1)


def check_findings(outcome):
    problems = [x for x in outcome.findings if x.rule in ("approx-loads", "cuda", "lower")]
    assert not outcome.failed and not problems, "\n".join(map(str, problems or outcome.findings))


def agree_at_any_size(folder, kernels, run, tables=()):
    @settings(max_examples=FUZZ or 5, deadline=None, derandomize=not FUZZ, database=None)
    @given(st.tuples(st.integers(1, 20), st.integers(0, 6), st.integers(0, 7)), st.integers(0, 99))
    @example((3, 0, 4), 0)
    @example((3, 4, 0), 0)
    @example((4, 1, 1), 0)
    @example((4, 1, 2), 0)
    @example((40, 5, 5), 1)
    def agree(sizes, seed):
        arrays, words = write_input(folder, kernels, sizes, seed)
        assert run(words).status == 0
        results = (folder / "results").read_bytes()
        assert not list(differences(kernels, arrays, sizes, results, tables))

    agree()


@pytest.mark.parametrize("dialect, suffix", [("openmp", ".cpp"), ("openacc", ".c")])
def test_lowered(tmp_path, dialect, suffix):
    kernels = covering(["last", "linear"], SEED + (suffix == ".c"))
    source = tmp_path / f"kernels{suffix}"
    source.write_text(program(kernels, dialect))
    outcome = api.lower([source], OPTIONS, to="openmp")
    check_findings(outcome)
    assert b"approx_loads" not in outcome.files[0].after
    source.write_bytes(outcome.files[0].after)
    warnings = ["-Werror=uninitialized", "-Werror=unsequenced"]
    built = build(find_device("cpu"), [source], tmp_path / "program", warnings)
    agree_at_any_size(tmp_path, kernels, lambda words: built.run(words, width=PARALLEL))


@pytest.mark.parametrize("predictors", [("last", "linear"), ("texture",)])
def test_cuda(tmp_path, predictors, monkeypatch):
    monkeypatch.chdir(tmp_path)
    kernels, source, tables = covering(predictors, SEED + 2), tmp_path / "kernels.c", []
    source.write_text(program(kernels))
    if "texture" in predictors:
        words = write_input(tmp_path, kernels, (200, 4, 5), seed=100)[1]
        training = api.train([source], api.AccuracyOptions(0, api.Input(words)), OPTIONS)
        assert [loop.pairs > 500 for loop in training.loops] == [True] * len(kernels)
        ((path, data),) = training.files.items()
        assert len(data) <= 12_000
        path.write_bytes(data)
        tables = [list(own.values()) for own in training.tables.values()]
    outcome = api.cuda([source], OPTIONS)
    check_findings(outcome)
    api.write_cuda(outcome, tmp_path / "cuda")
    built = shimmed.build(tmp_path / "cuda", "CFLAGS=-O0", "NVCCFLAGS=-O0")
    agree_at_any_size(tmp_path, kernels, lambda words: shimmed.run(built, words), tables)
