"""The perforation rule: what it says of each kind of kernel, and what it writes."""

import re
from pathlib import Path

import pytest

from annotator import api
from annotator.cli import main
from annotator.edits.history import History
from annotator.engine.knobs import find_knobs
from annotator.ir.source import Source

KERNELS = Path(__file__).with_name("kernels.c")
SAMPLES = Path(__file__).parents[2] / "samples" / "perforation"
HEAVY = """\
void heavy(int n, const float *a, float *restrict c) {
DIRECTIVES
  for (int x = 0; x < n; x++)
    for (int y = 0; y < n; y++) {
      float v = a[y * n + x];
      for (int k = 0; k < 200; k++) v = v * v + 0.1f;
      c[y * n + x] = v;
    }
}
"""
LOOP = "  #pragma acc parallel loop collapse(2)"


def options(**settings):
    return api.Options(select=("perforation",), isolated=True, in_process=True, **settings)


def rewritten(text, name="a.c", **settings):
    (result,) = api.rewrite_sources({Path(name): text.encode()}, options(**settings)).files
    assert not result.failed, result.findings
    return result.after.decode()


def heavy(*directives):
    return HEAVY.replace("DIRECTIVES", "\n".join(directives))


def test_each_kernel_gets_the_verdict_above_it():
    lines = KERNELS.read_text().splitlines()
    expected = {n + 1: x.strip()[3:] for n, x in enumerate(lines, 1) if x.strip().startswith("//")}
    (result,) = api.rewrite([KERNELS], options()).files
    found = {finding.line: finding.message for finding in result.findings}
    assert found.keys() == expected.keys()
    assert not {n: found[n] for n in found if not re.search(expected[n], found[n])}

    assert rewritten(result.after.decode()) == result.after.decode()
    lowered = api.lower_sources({Path("a.c"): result.after}, options())
    assert not lowered.findings and b"#pragma annotate perf" not in lowered.files[0].after


@pytest.mark.parametrize(
    ("name", "verdict"),
    [
        ("compute_bound", "skip .* compute-bound"),
        ("regular_memory", "this regular memory-bound .* cannot pay"),
        ("irregular_memory", "skip .* irregular memory-bound"),
        ("sobel", "skip .* `y` .* compute-bound"),
        ("hotspot", "feed back through `rise`"),
    ],
)
def test_the_papers_workloads(name, verdict):
    (finding,) = api.rewrite([SAMPLES / f"{name}.c"], options()).findings
    assert re.search(verdict, finding.message)


def test_the_hint_or_clause_has_the_rate_and_fixup():
    words = "perforation(0.125) fixup(avg) level(2)"
    settings = {"rate": "0.125", "fixup": "avg"}
    assert rewritten(heavy(LOOP), **settings) == heavy(f"  #pragma annotate {words}", LOOP)
    with_clause = rewritten(heavy(f"{LOOP} // why"), as_clause=True, **settings)
    assert with_clause == heavy(f"{LOOP} {words} // why")
    assert rewritten(with_clause) == with_clause


def test_a_long_directive_is_continued_in_the_files_line_ends():
    long = f"{LOOP} copyin(a[0:n*n]) copyout(c[0:n*n]) vector_length(128)"
    after = rewritten(heavy(long).replace("\n", "\r\n"), as_clause=True)
    assert f"{long} \\\r\n      perforation(0.5) fixup(copy) level(2)\r\n" in after


def test_a_template_gets_one_hint_unless_an_instance_has_flags():
    template = """\
template <class T> void heavy(int n, const float *a, T *c) {
  #pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) {
    float v = a[i];
    for (int k = 0; k < 200; k++) v = v * v + 0.1f;
    c[i] = v;
  }
}
void use(int n, float *a, float *c, OTHER *d) { heavy(n, a, c); heavy(n, a, d); }
"""
    assert rewritten(template.replace("OTHER", "double"), "a.cpp").count("perforation") == 1
    assert "perforation" not in rewritten(template.replace("OTHER", "bool"), "a.cpp")


def test_a_deep_tree_of_calls_is_not_walked():
    levels = (
        f"static float f{n + 1}(float x) {{ return {' + '.join([f'f{n}(x)'] * 9)}; }}"
        for n in range(7)
    )
    functions = "\n".join(["static float f0(float x) { return x * x; }", *levels, ""])
    assert "perforation" in rewritten(functions + heavy(LOOP).replace("v * v", "f7(v)"))


@pytest.mark.parametrize(
    ("given", "exact"),
    [
        (["  #pragma annotate perforation(0.3) fixup(avg)", LOOP], [LOOP]),
        ([f"{LOOP} \\\n perforation((0.3)), level(2) /* fixup(x) */"], [f"{LOOP} /* fixup(x) */"]),
        (
            ["#pragma annotate perforation(.3) noalias(a, c)", LOOP],
            ["#pragma annotate noalias(a, c)", LOOP],
        ),
    ],
)
def test_tuning_takes_out_what_is_there(given, exact):
    source = Source(Path("a.c"), heavy(*given).encode())
    panel = find_knobs({source.path: source.data}, options())
    assert [knob.subject for knob in panel.knobs] == ["the loop over `y`", "the loop over `x`"]
    assert History(source).apply(panel.exact).data.decode() == heavy(*exact)


def test_an_ignored_perforation_is_left_alone():
    text = heavy("#pragma annotate ignore(perforation)", f"{LOOP} perforation(0.3)")
    panel = find_knobs({Path("a.c"): text.encode()}, options())
    assert not panel.knobs and not panel.exact
    assert "stays, also in what counts as exact" in panel.findings[0].message


def test_tuning_may_try_doubtful_loops_but_no_index_or_flag():
    panel = find_knobs({KERNELS: KERNELS.read_bytes()}, options(rate="0.25"))
    remarks = {knob.remark.partition("; ")[2] for knob in panel.knobs}
    assert {"not expected to pay", "its error feeds back through `u`"} <= remarks
    assert not any(re.search(r"best|mask|wrong|matches", knob.region.text) for knob in panel.knobs)
    assert [notch.strength for notch in panel.knobs[0].variants[0].notches] == [0.1, 0.2, 0.25]


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["--select", "perforation", "--rate", "1"], "below 1"),
        (["--select", "perforation", "--rate", "half"], "decimal number"),
        (["--rate", "0.3"], "need --extend-select perforation"),
    ],
)
def test_bad_options(write, capsys, arguments, complaint):
    try:
        status = main([str(write("a.c", heavy(LOOP))), *arguments])
    except SystemExit as usage:
        status = usage.code
    assert status == 2 and complaint in capsys.readouterr().err
