"""Each input is right only on the host, where its output is taken from."""

import pytest
from harness import compare, rewrite_twice
from snippets import expand, program

from annotator import api

ONLY = api.Options(select=("missing-map",))
INDIRECT = "void gather(int n, const int *at, const double *x, double *a) {\n@\nEACH a[i] += x[at[i]];\n}\n"
INDICES = "int *at = malloc(n * sizeof *at);\nEACH at[i] = (7 * i + 3) % (2 * n);\nint m = 2 * n + argc;\ndouble *x = make(m, 4);\n"


def test_maps_no_more_than_an_unseen_caller_may_hold(tmp_path):
    library = expand(
        "void inner(int n, double *a) {\n@\nfor (int i = 1; i < n - 1; i++) a[i] += 1;\n}\n"
    )
    body = "#pragma omp target data map(a[0:n - 1])\ninner(n, a);\ninner(0, 0); inner(n, b);"
    caller = {"main.c": program(body, "void inner(int, double *);", "show(a, n); show(b, n);")}
    result = compare(tmp_path, {"inner.c": library}, linked=caller, reference="host")
    assert "a[0:(n > 1 ? n - 1 : 0)]" in result.text


def test_takes_the_length_from_another_clause(write):
    text = INDIRECT.replace(
        "\n@\n", "\n@map(to: x[0:2 * n]) map(a[0:n])\nEACH a[i] = x[2 * i];\n@\n"
    )
    outcome = rewrite_twice([write("gather.c", expand(text))])
    assert "`x[0:2 * n]` (from another clause)" in str(outcome.findings)


def test_asks_for_a_hint_and_then_uses_it(write, tmp_path):
    outcome = rewrite_twice([write("gather.c", expand(INDIRECT))])
    assert [f.help for f in outcome.findings if "`x` is not mapped" in f.message] == [
        "write `#pragma annotate extent(x[0:LENGTH])` above the kernel or its function"
    ]
    caller = program(
        INDICES + "gather(n, at, x, a);", "void gather(int, const int *, const double *, double *);"
    )
    hinted = "#pragma annotate extent(x[0:2 * n])\n" + expand(INDIRECT)
    result = compare(tmp_path, {"hinted.c": hinted}, linked={"main.c": caller}, reference="host")
    assert "x[0:2 * n]" in result.text.partition("target")[2]


def test_warns_of_rows_that_no_section_can_map(write):
    body = "double *rows[2] = {a, b};\n@\nEACH rows[i % 2][i] = 0;"
    outcome = rewrite_twice([write("rows.c", program(body))])
    assert "follows `rows[i % 2]` to memory that nothing maps" in str(outcome.findings)


@pytest.mark.parametrize(
    "body",
    [
        "double *d = omp_target_alloc(8 * n, 0);\n@is_device_ptr(d)\nEACH d[i] = 0;",
        "double *d = from_a_library(n);\n@\nEACH d[i] = 0;",
        "#pragma omp target data map(a[0:n])\n{\n@\nEACH a[i] = 0;\n}",
        "#pragma annotate ignore(missing-map)\n@\nEACH a[i] = 0;",
    ],
)
def test_leaves_alone_what_needs_no_map(body, write):
    top = "#include <omp.h>\ndouble *from_a_library(int);"
    assert not rewrite_twice([write("main.c", program(body, top))], ONLY).changed
