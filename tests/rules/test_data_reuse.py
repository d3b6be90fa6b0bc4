"""Situations that take several files or variations; single programs are in `tests/cases`."""

import pytest
from harness import compare, rewrite_twice
from snippets import ARRAY, expand, program

GROW = "\n@map(tofrom: a[0:n])\nEACH a[i] = a[i] / 2 + i;\n"
BUMP = "void bump(int n, double *a) {" + GROW + "}\n"

LIBRARY = expand("""
void solve(int n, int steps, double *QUALIFIER a, double *QUALIFIER b) {
  STEPS {
    @map(tofrom: a[0:n])
    EACH a[i] = a[i] / 2 + i;
    @map(tofrom: b[0:n])
    EACH b[i] = b[i] / 3 + 1;
  }
}
""")
SOLVE = "void solve(int, int, double *, double *);"


@pytest.mark.parametrize(
    "call",
    [
        "solve(n, steps, a, b);",
        "solve(n, steps, a, a);",
        "solve(n - 2, steps, a, a + 2);",
        "solve(n, 0, 0, 0);",
    ],
)
def test_unseen_callers_may_pass_anything(call, tmp_path):
    caller = {"main.c": program(call, SOLVE, "show(a, n); show(b, n);")}
    result = compare(tmp_path, {"solve.c": LIBRARY.replace("QUALIFIER", "")}, linked=caller)
    assert "a + n <= b || b + n <= a" in result.text
    assert result.after[0] <= (4 * ARRAY if "a, b" in call else result.before[0])


@pytest.mark.parametrize(
    "text",
    [
        LIBRARY.replace("QUALIFIER", "restrict"),
        "#pragma annotate noalias(a, b)" + LIBRARY.replace("QUALIFIER", ""),
    ],
)
def test_restrict_or_a_hint_spares_the_overlap_test(text, tmp_path):
    result = compare(
        tmp_path, {"solve.c": text}, linked={"main.c": program("solve(n, steps, a, b);", SOLVE)}
    )
    assert "<=" not in result.text
    assert result.after[0] == 4 * ARRAY


def test_data_leaves_the_device_for_unseen_code_that_may_launch_kernels(tmp_path):
    body = f"STEPS {{{GROW}if (t % 10 == 0) bump(n, a);\n}}"
    result = compare(
        tmp_path,
        {"main.c": program(body, "void bump(int, double *);")},
        linked={"other.c": expand(BUMP)},
    )
    assert result.after[0] == 10 * ARRAY


def test_updates_go_into_another_file_of_the_run(tmp_path):
    other = expand(f"void step(int n, double *a) {{{GROW}a[0] = a[n - 1];{GROW}}}\n")
    result = compare(
        tmp_path,
        {"main.c": program("STEPS step(n, a);", "void step(int, double *);"), "step.c": other},
    )
    assert result.after[0] <= 2.05 * ARRAY


def test_a_shared_callee_gets_no_update_that_would_disturb_the_authors_region(tmp_path):
    top = f"static void step(int n, double *a) {{{GROW}a[0] += a[n - 1];{GROW}}}"
    body = "STEPS step(n, a);\n#pragma omp target data map(b[0:n])\nSTEPS step(n, b);"
    result = compare(tmp_path, {"main.c": program(body, top, "show(a, n); show(b, n);")})
    assert "update" not in result.text


@pytest.mark.parametrize(
    "hinted",
    [
        "#pragma annotate ignore(data-reuse)\nSTEPS {" + GROW + "}",
        "STEPS {\n#pragma annotate ignore(data-reuse)" + GROW + "}",
    ],
)
def test_an_ignore_hint_is_honoured(hinted, tmp_path):
    result = compare(tmp_path, {"main.c": program(hinted)})
    assert not result.outcome.changed
    assert not result.outcome.findings


def test_structs_with_a_mapper_are_left_alone(write):
    top = (
        "struct v { int n; double *x; };\n#pragma omp declare mapper(struct v s) map(s, s.x[0:s.n])"
    )
    outcome = rewrite_twice(
        [write("main.c", program("struct v s = {n, a};\nSTEPS {\n@\nEACH s.x[i] = t;\n}", top))]
    )
    assert not outcome.changed
    assert "declare mapper" in str(outcome.findings)
