"""Both back ends agree with the NumPy model. CUDA is executed by the CPU shim.

ANNOTATE_FUZZ=N tries N sets of sizes, and ANNOTATE_SEED other rates and types for each loop.
"""

import os
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from cuda import shimmed
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st
from perforation import model
from perforation.calls import Sizes, calls, differences
from perforation.loops import DIALECTS, Loop, covering, program

from annotator import api
from annotator.run.device import PARALLEL, SERIAL
from annotator.run.discovery import find_device
from annotator.run.program import build

FUZZ = int(os.environ.get("ANNOTATE_FUZZ", 0))
SEED = int(os.environ.get("ANNOTATE_SEED", 0))
OPTIONS = api.Options(isolated=True, jobs=1)


def near(*edges):
    return st.builds(int.__add__, st.sampled_from(edges), st.integers(-2, 2))


rates = st.integers(0, 999).map(lambda thousandths: f"0.{thousandths:03}")
# A warp or block of kept iterations ends at its size over the share that is kept.
edges = near(32, 40, 64, 80, 128, 256, 320, 366, 512, 1024, 1280, 2048)
sides = st.integers(0, 5) | near(32, 43, 64, 128) | st.integers(0, 150)
sizes = st.builds(
    Sizes,
    trips=st.integers(0, 12) | edges | st.integers(0, 2500),
    rows=sides,
    columns=sides,
    depth=st.integers(0, 20),
    start=st.integers(0, 4),
    step=st.integers(1, 5),
    seed=st.integers(0, 999),
)


def check_findings(outcome):
    problems = [
        f for f in outcome.findings if f.severity == "error" or f.rule in ("perforation", "cuda")
    ]
    assert not outcome.failed and not problems, "\n".join(map(str, problems))


def lowered(source, schedules):
    """Clang reads no OpenACC, so that takes a second step."""
    outcome = api.lower([source], OPTIONS)
    check_findings(outcome)
    source.write_bytes(outcome.files[0].after)
    if b"#pragma acc" in outcome.files[0].after:
        outcome = api.lower([source], OPTIONS, to="openmp")
        check_findings(outcome)
        source.write_bytes(outcome.files[0].after)
    built = build(find_device("cpu"), [source], source.with_suffix(""))
    return lambda files, other: built.run(files, width=PARALLEL if other else SERIAL)


def generated(source, schedules):
    outcome = api.cuda([source], OPTIONS)
    check_findings(outcome)
    assert {kernel.schedule for kernel in outcome.kernels} >= {*schedules}
    api.write_cuda(outcome, source.with_suffix(""))
    built = shimmed.build(source.with_suffix(""), "CFLAGS=-O0", "NVCCFLAGS=-O0")
    return lambda files, other: shimmed.run(built, files, reverse=other, check=False)


@pytest.fixture(params=[lowered, generated])
def prepare(request, tmp_path_factory):
    """Builds the loops, and gives a function that makes calls with either order of threads."""

    def prepare(loops, dialect, schedules=()):
        folder = tmp_path_factory.mktemp("loops")
        (folder / "loops.c").write_text(program(loops, dialect))
        execute = request.param(folder / "loops.c", schedules)

        def run(made, other_order=False):
            (folder / "calls").write_bytes(b"".join(map(bytes, made)))
            done = execute([str(folder / "calls"), str(folder / "results")], other_order)
            results = (folder / "results").read_bytes()
            problems = list(differences(made, results))
            assert not problems and done.status == 0, "\n".join([*problems, done.stderr])
            return results

        return run

    return prepare


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_shape_and_fixup_at_any_trip_count(prepare, dialect):
    loops = covering(dialect, SEED)
    run = prepare(loops, dialect, ("points", "tiles", "teams", "mended", "overlapped"))

    @settings(max_examples=FUZZ or 12, deadline=None, derandomize=not FUZZ, database=None)
    @given(sizes, st.booleans())
    @example(Sizes(0, 0, 3, 2, 0, 1, 0), False)
    @example(Sizes(0, 3, 0, 0, 2, 2, 0), True)
    @example(Sizes(1, 1, 1, 1, 1, 3, 0), False)
    @example(Sizes(4299, 271, 37, 9, 3, 2, 1), True)
    @example(Sizes(2207, 35, 530, 17, 0, 1, 2), False)
    def agrees(size, other_order):
        run(calls(loops, size), other_order)

    agrees()


@settings(
    max_examples=1 + FUZZ // 50,
    deadline=None,
    derandomize=not FUZZ,
    database=None,
    phases=[Phase.generate],
    suppress_health_check=list(HealthCheck),
)
@given(
    st.lists(rates, min_size=6, max_size=6, unique=True),
    st.lists(sizes, min_size=4, max_size=4, unique=True),
)
def test_any_rate(prepare, drawn, tried):
    loops = [
        Loop("sum", rate, fixup, "int") for rate, fixup in zip(drawn, model.FIXUPS, strict=True)
    ]
    run = prepare(loops, "openmp")
    for size in [*tried, Sizes(2500, 0, 0, 0, 0, 1, 0)]:
        run(calls(loops, size))


def test_rate_zero_is_bit_identical_to_the_exact_program(prepare):
    shapes = ("outputs", "sum", "columns", "inner loop", "rows of a product", "terms of row sums")
    exact = [
        Loop(name, None, fixup, "float") for name, fixup in zip(shapes, model.FIXUPS, strict=True)
    ]
    loops = exact + [
        loop._replace(rate="0", as_clause=at % 2 == 1) for at, loop in enumerate(exact)
    ]
    run = prepare(loops, "openmp")
    before = calls(exact, Sizes(700, 70, 130, 19, 1, 1, 0), inexact=True)
    after = [replace(call, number=call.number + len(exact)) for call in before]
    assert run(before) == run(after)


@given(rates, st.integers(0, 3000))
def test_the_model_spreads_the_skipped_iterations_evenly(rate, count):
    share, weights = 1 - Fraction(rate), model.weights(count, rate)
    runs_before = np.concatenate([[0], np.cumsum(weights > 0)])
    in_a_period = runs_before[share.denominator :] - runs_before[: -share.denominator]
    assert (in_a_period == share.numerator).all() and weights.sum() == count
    assert len(set(np.diff(model.kept(count, rate)))) <= 2


@pytest.mark.parametrize(
    ("fixup", "expected"),
    [
        ("none", [0, -1, 9, -1, 2, -1]),
        ("copy", [0, 0, 9, 9, 2, 2]),
        ("avg", [0, 3, 9, 4, 2, 4]),
        ("min", [0, 0, 9, 0, 2, 2]),
        ("max", [0, 9, 9, 9, 2, 9]),
        ("linear", [0, 5, 9, 5, 2, 2]),
    ],
)
def test_the_model_on_a_worked_example(fixup, expected):
    exact = np.array([0, 50, 9, 50, 2, 50])
    assert list(model.perforated(exact, np.full(6, -1), "0.5", fixup)) == expected
