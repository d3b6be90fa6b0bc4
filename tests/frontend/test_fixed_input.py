"""The `fixed` hint and TAFFO's attributes, from text to request."""

import math
from fractions import Fraction
from pathlib import Path

import pytest

from annotator import api
from annotator.frontend.errors import ParseError
from annotator.frontend.units import Frontend
from annotator.ir import statements as s
from annotator.ir.fixed import regions_of
from annotator.ir.source import Source

TOP = """\
#define M_PI 3.14159265358979323846
#define LIMIT 1.5
#define N 8
#define ANNOTATE(text) __attribute__((annotate(text)))
#define WITHIN(low, high) ANNOTATE("scalar(range(" #low "," #high "))")
typedef struct { float x, y; int id; } Point;
typedef struct Box { Point corner[2]; double *w; struct Box *next; } Box;
static const double REACH = 2 * 0.25;
extern float gain;
float sensor(void);
"""
HEAD = "float f(float x, const float *a, Point p, Point *q, Box *box, int n, void *raw)"
BODY = "{ float v = sensor(); return x * gain + v; }\nfloat gain;\n"


def regions(text, name="f.c"):
    unit = Frontend((), (), []).parse(Source(Path(name), (TOP + text).encode()))
    return [region for function in unit.functions for region in regions_of(function)]


def hinted(hint):
    (region,) = regions(f"#pragma annotate {hint}\n{HEAD}\n{BODY}")
    return region.request


def ranges(request):
    return {str(x.place): (x.low, x.high) for x in request.ranges}


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("range(x, -2, 0.1)", {"x": (-2, Fraction(1, 10))}),
        ("range(x, -2 * LIMIT, 1 / 2)", {"x": (-3, 0.5)}),
        ("range(x, -REACH, 1 << N)", {"x": (-0.5, 256)}),
        ("range(x, 0, 0.1f)", {"x": (0, Fraction(13421773, 2**27))}),
        ("range(a, 0, 1) range(gain, 1, 2)", {"a": (0, 1), "gain": (1, 2)}),
        ("range(a[0:n], 0, 1) range(n, N, N)", {"a": (0, 1), "n": (8, 8)}),
        ("range(p.x, 0, 1) range(p, -1, 1)", {"p.x": (0, 1), "p.y": (-1, 1)}),
        ("range(q->x, 0, 1) range((*q).id, 0, 9)", {"q[].x": (0, 1), "q[].id": (0, 9)}),
        ("range(box->corner[].y, 0, 1)", {"box[].corner[].y": (0, 1)}),
        ("range(box, 0, 1)", dict.fromkeys(["box[].corner[].x", "box[].corner[].y", "box[].w"], (0, 1))),
        ("range(v, 0, 5) range(sensor(), 0, 6)", {"v": (0, 5), "sensor()": (0, 6)}),
    ],
)  # fmt: skip
def test_ranges_are_resolved_exactly(clauses, expected):
    assert ranges(hinted(f"fixed {clauses}")) == expected


def test_a_hint_continues_over_lines():
    request = hinted(
        "fixed range(x, -M_PI, M_PI) \\\n max_error(1e-3)\n"
        "#pragma annotate range(a, 0, 1) observed\n#pragma annotate fixed bits(16)"
    )
    assert [(float(x.high), x.observed) for x in request.ranges] == [(math.pi, False), (1, True)]
    assert (request.max_error, request.bits) == (Fraction(1, 1000), 16)


@pytest.mark.parametrize(
    ("hint", "at", "message", "advice"),
    [
        ("fixed range(x, 2, -2)", "range", "`x` is reversed: 2 is above -2", "-2, 2"),
        ("fixed range(x, 1, 1)", "range", "`x` is empty: both ends are 1", "constant"),
        ("fixed range(n, 0.2, 0.8)", "range", "`n` is empty", ""),
        ("fixed range(x)", "range", "`x` is empty", "LOW, HIGH"),
        ("fixed range()", "range", "a name and two ends", ""),
        ("fixed range(gian, 0, 1)", "gian", "`gian` is not a variable", "`gain`"),
        ("fixed range(q->yy, 0, 1)", "yy", "`q` has no field `yy`", "`y`"),
        ("fixed range(a[3], 0, 1)", "[3]", "every element", "empty"),
        ("fixed range(x + 1, 0, 1)", "x + 1", "is not a variable", ""),
        ("fixed range(sensor, 0, 1)", "sensor", "is a function", "sensor()"),
        ("fixed range(raw, 0, 1)", "range", "holds no numbers", ""),
        ("fixed range(x, 0, n)", "range", "upper end of `x`", ""),
        ("fixed range(x, 1 / 0, 2)", "range", "divides by zero", ""),
        ("fixed range(x, 0, 1e999)", "range", "not a finite number", ""),
        ("fixed range(x, 0, 1) range(x, 0, 2)", "range(x, 0, 2", "twice", ""),
        ("range(x, 0, 1)", "range", "needs `fixed`", "annotate fixed"),
        ("fixed max_error(0)", "max_error", "above 0", ""),
        ("fixed max_error(small)", "max_error", "`small`", ""),
        ("fixed max_error()", "max_error", "is missing", ""),
        ("fixed bits(12)", "bits", "8, 16, 32 or 64", ""),
        ("fixed(16)", "fixed", "no arguments", ""),
    ],
)
def test_a_faulty_hint_names_its_place_and_cause(hint, at, message, advice):
    with pytest.raises(ParseError) as caught:
        hinted(hint)
    span = caught.value.span
    assert span.source.data[span.start :].startswith(at.encode())
    assert message in caught.value.message
    assert advice in (caught.value.advice or "")


def test_hints_on_loops_and_kernels():
    first, second = regions("""
void f(float *a, int n) {
#pragma annotate fixed range(a, 0, 1)
#pragma annotate range(t, 0, 2)
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) { float t = sensor(); a[i] *= t; }
#pragma omp target teams distribute parallel for
#pragma annotate fixed range(a, 0, 3)
  for (int i = 0; i < n; i++) a[i] *= 2;
}""")
    assert ranges(first.request) == {"a": (0, 1), "t": (0, 2)}
    assert (len(first.hints), first.statement.directive.name[:10]) == (2, "omp target")
    assert isinstance(second.statement, s.Loop)
    assert [link.directive.name[:8] for link in second.around] == ["omp targ", "annotate"]


def test_members_and_references_in_cxx():
    (region,) = regions(
        "struct Filter { float k;\n#pragma annotate fixed range(k, 0, 1) range(p.x, 0, 2)\n"
        "float run(const Point &p) { return k * p.x; } };",
        "f.cpp",
    )
    assert ranges(region.request) == {"k": (0, 1), "p.x": (0, 2)}


def test_attributes_make_a_region():
    found = regions("""
float table[4] WITHIN(-1, 1e2);
ANNOTATE("scalar(range(0, 5))") float probe(void);
ANNOTATE("scalar(range(-9, 9))")
float f(float x WITHIN(-2, 2), Point *p ANNOTATE("struct[scalar(range(0,1) error(1e-8)), void, void]")) {
  float sum ANNOTATE("target('it@'s') backtracking scalar(range(0, 0) final)") = 0;
  float t ANNOTATE("scalar()") = probe(), u ANNOTATE("scalar(type(unsigned 8 4) disabled)") = 1;
  return sum + t * u * x * p->x * table[1];
}
float uses_global(void) { return table[0] * 2; }
float only_calls(void) { return probe(); }
float other_tool(float x ANNOTATE("hot")) { return x; }
""")
    assert [region.function.name for region in found] == ["f", "uses_global"]
    request = found[0].request
    assert ranges(request) == {
        "f()": (-9, 9), "x": (-2, 2), "p[].x": (0, 1), "sum": (0, 0), "u": (0, 255 / 16),
        "table": (-1, 100), "probe()": (0, 5),
    }  # fmt: skip
    assert sorted(map(str, request.floating)) == ["p[].y", "u"]
    assert [(str(place), name) for place, name in request.targets] == [("sum", "it's")]
    assert [str(x.place) for x in request.ranges if x.final or x.error] == ["p[].x", "sum"]
    assert not request.problems


def test_a_hint_wins_over_an_attribute():
    (region,) = regions(
        "#pragma annotate fixed range(x, 0, 1)\n"
        "float f(float x WITHIN(0, 9), float y WITHIN(0, 2)) { return x * y; }"
    )
    assert ranges(region.request) == {"x": (0, 1), "y": (0, 2)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("scalar(range(2, 1))", "is reversed"),
        ("scalar(range(1, 1))", "is empty"),
        ("scalar(rnage(0, 1))", "did you mean `range`"),
        ("scalar(range(0, PI))", "`PI` is not a finite number"),
        ("scalar(range(0, 1)", "ends too early"),
        ("struct[scalar()]", "is not a struct"),
        ("target('x')", "exactly one"),
    ],
)
def test_a_faulty_attribute_is_kept_for_the_conversion(text, message):
    (region,) = regions(f'float f(float x ANNOTATE("{text}")) {{ return x; }}')
    (problem,) = region.request.problems
    assert message in problem.message
    assert problem.span.line == TOP.count("\n") + 1


def test_a_faulty_attribute_does_not_fail_the_default_command(tmp_path):
    path = tmp_path / "f.c"
    path.write_text(
        TOP + 'void f(float *a ANNOTATE("scalar(range(2, oops"), int n) {\n'
        "#pragma omp target teams distribute parallel for\nfor (int i = 0; i < n; i++) a[i] = 0; }\n"
    )
    outcome = api.rewrite([path], api.Options())
    assert not outcome.failed
    assert b"a[0:n]" in outcome.files[0].after
