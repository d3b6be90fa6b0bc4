"""The samples, their reference mappings and their rewrites, on the guarded CPU device."""

import functools
import re
from pathlib import Path

import pytest

from annotator.run.device import PARALLEL, SERIAL
from annotator.run.discovery import find_device
from annotator.run.program import build

ROOT = Path(__file__).parents[1]
# The default size, the smallest, and an odd one.
ARGUMENTS = {
    "bfs": [[], ["2"], ["777"]],
    "laplace": [[], ["3", "0"], ["17", "7"]],
    "lud": [[], ["1"], ["19"]],
    "needleman_wunsch": [[], ["1"], ["37"]],
    "three_matrices": [[], ["1"], ["21"]],
}
DATA_DIRECTIVE = re.compile(r" *#pragma omp target (enter |exit )?(data|update)(.*\\\n)*.*\n")

pytestmark = pytest.mark.parametrize("name", ARGUMENTS)


def sample(name):
    return ROOT / "samples" / f"{name}.c"


def reference(name):
    return ROOT / "benchmarks" / "expert" / f"{name}.c"


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    @functools.cache
    def runs(source):
        program = build(find_device("cpu"), [source], tmp_path_factory.mktemp("sample") / "program")
        cases = ARGUMENTS[source.stem]
        return [program.run(case, width=width) for case in cases for width in (SERIAL, PARALLEL)]

    return runs


def results(runs):
    return [(run.status, run.stdout, run.stderr) for run in runs]


def test_the_sample_passes_its_own_check_at_every_width(name, runs):
    made = runs(sample(name))
    assert all(run.status == 0 and run.stdout.endswith("check passed\n") for run in made)
    assert results(made[::2]) == results(made[1::2])


def test_the_reference_adds_only_data_directives(name):
    assert DATA_DIRECTIVE.sub("", reference(name).read_text()) == sample(name).read_text()


def test_the_reference_agrees_and_moves_less(name, runs):
    before, after = runs(sample(name)), runs(reference(name))
    assert results(after) == results(before)
    assert after[0].counts.bytes_moved < before[0].counts.bytes_moved


def test_the_rewrite_agrees_and_moves_no_more_than_the_reference(name, runs, tmp_path):
    from annotator import api

    (result,) = api.rewrite([sample(name)], api.Options()).files
    assert result.changed and not result.failed
    rewritten = tmp_path / f"{name}.c"
    rewritten.write_bytes(result.after)

    assert results(runs(rewritten)) == results(runs(sample(name)))
    for ours, best in zip(runs(rewritten), runs(reference(name)), strict=True):
        assert ours.counts.bytes_moved <= best.counts.bytes_moved
