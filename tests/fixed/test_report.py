"""What `annotate report` shows of fixed point, in each of its forms."""

import json

import pytest

from annotator import api
from annotator.cli import main

HEADER = '#define WITHIN(text) __attribute__((annotate("scalar(range(" text "))")))\n'
ATTRIBUTES = """\
#include "within.h"
float outside(float);
float mix(float a WITHIN("-1, 1"), float b WITHIN("0, 100")) {
  float sum __attribute__((annotate("target('total') scalar()"))) = a * b + b;
  outside(sum);
  return sum;
}
"""
KERNEL = """\
void blend(int n, const float *restrict a, float *restrict out) {
  #pragma annotate fixed observed range(a, 0, 1) max_error(1e-3)
  #pragma omp target teams distribute parallel for map(to: a[0:n]) map(from: out[0:n])
  for (int i = 0; i < n; i++) out[i] = 0.3f * a[i] + 0.1f;
}
#pragma annotate fixed range(x, -1000, 1000) max_error(1e-30)
double strict(double x) { return x * x * 0.1; }
"""


@pytest.fixture
def files(write):
    write("within.h", HEADER)
    return [str(write("mix.c", ATTRIBUTES)), str(write("blend.c", KERNEL))]


def test_the_facts(files):
    kernel, strict, mix = api.report(files).conversions
    values = {value.name: value for value in mix.values}
    assert (mix.kind, mix.function, mix.place.line, mix.last_line) == ("function", "mix", 3, 7)
    assert (values["b"].role, values["b"].low, values["b"].bits) == ("input", 0, 32)
    assert values["sum"].low <= 0 and 200 <= values["sum"].high < 201
    assert 0 < values["sum"].bound < 1e-4 and values["sum"].target == "total"
    assert [(x.place.line, "outside" in x.message) for x in mix.fallbacks] == [(5, True)]
    assert (kernel.kind, kernel.place.line, kernel.observed) == ("kernel", 2, ["a"])
    assert kernel.bound <= kernel.max_error == 1e-3
    assert sorted(kernel.storage) == [
        f"`{name}` crosses to the device in 16 bits, not 32" for name in ("a", "out")
    ]
    assert "max_error" in strict.declined.message and strict.gain is None


def test_an_attribute_from_a_header_is_lowered_with_any_dialect(files):
    (result,) = api.lower(files[:1], to="openmp").files
    assert b"fx32_mul" in result.after
    assert (result.findings[0].line, result.findings[0].rule) == (3, "fixed-point")


def test_text_json_and_html(files, capsys):
    def printed(form):
        assert main(["report", *files, "--format", form]) == 0
        return capsys.readouterr().out

    text = printed("text")
    assert max(map(len, text.splitlines())) <= 80
    for words in ("Fixed point at mix.c:3-7, for mix", "0 to 1 (observed)", "sum ('total')"):
        assert words in text
    for label in ("Error bound:", "Estimated gain:", "Falls back: line 5", "Declined:", "Storage:"):
        assert f"  {label}" in text
    document = json.loads(printed("json"), parse_constant=pytest.fail)
    assert [entry["function"] for entry in document["conversions"]] == ["blend", "strict", "mix"]
    page = printed("html")
    assert page.count('class="card conversion"') == 3
    assert "0 to 1 (observed)" in page
