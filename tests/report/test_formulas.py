"""The formulas for copies, against the bytes that the programs really move.

`ANNOTATE_SWEEP=1` takes every program of tests/cases instead of a few.
"""

import os
from pathlib import Path

import pytest
from report.measuring import measure
from snippets import COMMON

from annotator import api, formulas
from annotator.analysis.copies.savings import Savings
from annotator.analysis.copies.series import Ratio, summed
from annotator.ir.polynomial import Poly, Symbol

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests" / "cases"
SPREAD = [
    "acceptance/callees.c",
    "acceptance/early_return.c",
    "acceptance/struct_members.c",
    "openacc/swap_and_host_access.c",
    "savings/authors_enter_and_exit_each_step.c",
    "savings/local_array_of_a_shared_callee.c",
    "savings/recursion_with_kernels.c",
]
UNSEEN_COPIES = {"call_through_a_pointer", "device_memory", "runtime_calls"}
"""They copy through code out of sight or the runtime's routines, which no formula counts."""
ALL = [p for p in sorted(CASES.glob("*/*.c*")) if "." not in p.stem and p.stem not in UNSEEN_COPIES]
SAMPLES = {
    "bfs": "4*passes*(5*n + edges + 1) bytes -> 13*n + 4*edges + 4; passes counts the passes of the loop at line 71",
    "laplace": "2*passes*n*n*8 bytes -> 2*n*n*8; passes counts the passes of the loop at line 72",
    "lud": "4*(n-1)*n*n*8 bytes -> 2*n*n*8",
    "needleman_wunsch": "2*(2*n - 1)*(4*n*n + 9*n + 4) bytes -> 2*(4*n*n + 9*n + 4)",
    "three_matrices": "2*n*n*8 bytes -> 0",
}

# Each is the body of a function, in which `K(length)` is a kernel on that much of `a`.
SHAPES = {
    "for (int t = 0; t < steps; t++) K(n);": "2*steps*n*8 bytes -> 2*n*8",
    "for (int t = steps; t >= 0; t--) K(n);": "2*(steps+1)*n*8 bytes -> 2*n*8",
    "for (int t = 2; t < steps; t++) K(n);": "2*(steps-2)*n*8 bytes -> 2*n*8, if steps >= 2",
    "for (int t = 0; t < steps; t += 3) K(n);": "2*((steps+2)/3)*n*8 bytes -> 2*n*8",
    "for (int t = steps; t > 0; t -= n) K(n);": "2*((steps + n - 1)/n)*n*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps; t++) for (int u = 0; u <= t; u++) K(n);": "steps*(steps+1)*n*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps; t++) for (int u = 5; u < t; u++) K(n);": "2*passes*n*8 bytes -> 2*n*8; passes counts the passes of the loop at line 25",
    "for (int t = 0; t < n; t++) { K(n - t); K(n); }": "n*(3*n + 1)*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps; t++) { K(n); K(1 + rand() % n); }": "at most 4*steps*n*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps && rand() % 9; t++) K(n);": "at most 2*steps*n*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps; t++) { K(n); if (t == 3) break; }": "at most 2*steps*n*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps; t++) { K(n); if (t < 0) abort(); }": "2*steps*n*8 bytes -> 2*n*8",
    "for (int t = 1; t <= steps; t++) { K(n); if (t % 4 == 0) show(a, n); }": "2*steps*n*8 bytes -> (steps/4 + 2)*n*8",
    "for (int t = 0; t < steps; t++) { K(n); if (t % 4) K(n); }": "2*(2*steps - (steps+3)/4)*n*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps; t++) { K(n); if (rand() % 3) K(n); }": "2*(steps+runs)*n*8 bytes -> 2*n*8; runs counts the runs of line 49",
    "int passes = steps; while (passes-- > 0) for (int t = 0; t < 3; t++) K(n);": "6*passes2*n*8 bytes -> 2*n*8; passes2 counts the passes of the loop at line 52",
    "for (int t = 0; t < steps; t++) do { K(n); } while (0);": "2*steps*n*8 bytes -> 2*n*8",
    "for (int t = 0; t < steps; t++) { K(n); if (t == 5) { K(n); break; } }": "at most 2*(steps+1)*n*8 bytes -> 2*n*8",
}


def shapes_program():
    lines = [
        '#include "common.h"',
        "#define K(length) advance(a, length)",
        "static void advance(double *a, int count) {",
        "  #pragma omp target map(tofrom: a[0:count])",
        "  for (int i = 0; i < count; i++) a[i] += 1; }",
    ]
    for index, body in enumerate(SHAPES):
        lines += [
            f"static void shape{index}(int n, int steps) {{ double *a = make(n, 1);",
            body,
            "show(a, n); }",
        ]
    calls = " ".join(f"shape{index}(n, steps);" for index in range(len(SHAPES)))
    start = "int main(int argc, char **argv) { int n = atoi(argv[1]), steps = atoi(argv[2]);"
    return "\n".join([*lines, start, calls, "}\n"])


def savings_of(paths):
    return [finding.saving for finding in api.rewrite(paths).findings if finding.saving]


@pytest.mark.parametrize("name", SAMPLES)
def test_samples_move_exactly_what_their_formulas_say(name, tmp_path):
    path = ROOT / "samples" / f"{name}.c"
    assert savings_of([path]) == [SAMPLES[name]]
    _, runs = measure(tmp_path, {path.name: path.read_text()}, {}, [(40, 7), (9, 0)])
    for run in runs:
        assert [(side.bytes, side.exact) for side in run.program] == [
            (run.before, True),
            (run.after, True),
        ]
        assert run.regions[0].bytes - run.regions[1].bytes == run.before - run.after


@pytest.mark.parametrize(
    "case",
    ALL if os.environ.get("ANNOTATE_SWEEP") else [CASES / name for name in SPREAD],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_cases_move_what_their_formulas_say(case, tmp_path):
    def companions(kind):
        return {path.name: path.read_text() for path in case.parent.glob(f"{case.stem}.{kind}.c")}

    files = {case.name: case.read_text(), **companions("part")}
    linked = {"common.h": COMMON, **companions("opaque")}
    savings, runs = measure(tmp_path, files, linked, [(1000, 20), (7, 0), (33, 1)])
    assert [(fault, run) for run in runs for fault in run.faults()] == []
    if f"{case.parent.name}/{case.name}" in SPREAD:
        assert savings and all(savings) and runs[0].program and runs[0].regions


def test_loop_shapes(write):
    write("common.h", COMMON)
    assert savings_of([write("shapes.c", shapes_program())]) == list(SHAPES.values())


@pytest.mark.parametrize("exact", [True, False])
def test_loop_shapes_move_what_their_formulas_say(exact, tmp_path):
    """Apart, since one bound would make the total of all a bound."""
    text = shapes_program()
    for index, formula in enumerate(SHAPES.values()):
        if ("at most" in formula) == exact:
            text = text.replace(f"shape{index}(n, steps);", "")
    _, runs = measure(
        tmp_path, {"shapes.c": text}, {"common.h": COMMON}, [(50, 21), (3, 8), (6, 2)]
    )
    for run in runs:
        assert not list(run.faults()), run
        assert run.regions[0].exact == run.program[0].exact == exact


def test_a_length_that_changes_is_bounded_by_its_largest(write, tmp_path):
    text = """#include "common.h"
int main(int argc, char **argv) {
  for (int n = 1; n < atoi(argv[1]); n *= 2) {
    double *a = make(n, 1);
    #pragma omp target map(tofrom: a[0:n])
    a[0] = 2;
    show(a, n);
  }
}"""
    write("common.h", COMMON)
    (timeline,) = api.report([write("sizes.c", text)]).timelines
    assert str(timeline.copies.before) == "at most 2*passes*max_n*8"
    assert timeline.copies.terms[1].meaning == "is the most that n is at line 5"
    _, (run,) = measure(tmp_path, {"sizes.c": text}, {"common.h": COMMON}, [(100,)])
    assert run.before == 2 * 127 * 8 and run.program[0].bytes == 2 * 7 * 64 * 8


def test_new_clauses_say_what_they_copy(write):
    path = write("scale.c", api.rule("missing-map").example)
    assert savings_of([path]) == ["0 bytes -> 3*n*8 for each launch outside a data region"]


def test_a_fault_in_counting_costs_only_the_formula(monkeypatch):
    monkeypatch.delenv("ANNOTATE_DEBUG")
    monkeypatch.setattr(Savings, "of", lambda *_: 1 // 0)
    outcome = api.rewrite([ROOT / "samples" / "lud.c"], api.Options(in_process=True))
    assert outcome.changed and not outcome.failed
    assert [finding.saving for finding in outcome.findings] == [None]
    assert formulas.if_possible(lambda: 5) == 5


@pytest.mark.parametrize("power", range(5))
def test_sums_of_powers(power):
    counter = Symbol(0)
    term = Poly({(counter,) * power: 3}) + 1
    for low, high in ((0, 7), (-4, 2), (5, 4)):
        top, bottom = summed(Ratio(term, 1), counter, Poly.of(low), Poly.of(high))
        assert top.literal == bottom * sum(3 * i**power + 1 for i in range(low, high + 1))
