"""Each input is right only on the host, where its output is taken from."""

import pytest
from annotator import api
from harness import compare, rewrite_twice
from snippets import expand, program

ONLY = api.Options(select=("missing-map",))
INDIRECT = "void gather(int n, const int *at, const double *x, double *a) {\n@\nEACH a[i] += x[at[i]];\n}\n"
INDICES = "int *at = malloc(n * sizeof *at);\nEACH at[i] = (7 * i + 3) % (2 * n);\nint m = 2 * n + argc;\ndouble *x = make(m, 4);\n"

# name: (text that the result holds, body[, code before main[, code at the end]])
CASES = {
    "subscripts": ("map(to: b[0:n]) map(from: a[0:n])", "@\nEACH a[i] = b[i];"),
    "part_of_a_long_allocation": ("x[0:n]", "double *x = make(9 * n, 1);\n@\nEACH a[i] += x[i];"),
    "allocation": ("x[0:m]", INDICES + "@\nEACH a[i] += x[at[i]];"),
    "allocation_known_only_to_the_caller": ("target data map(to: x[0:m])", INDICES + "STEPS gather(n, at, x, a);", "static " + INDIRECT),
    "allocation_and_a_result_to_declare": ("enter data map(to: x[0:m])", INDICES + "double s = total(n, at, x);", "static double total(int n, int *at, double *x) {\ndouble s = 0;\n@reduction(+: s)\nEACH s += x[at[i]];\nreturn s;\n}", 'printf("%g\\n", s);'),
    "stencil": ("b[0:n]", "@\nfor (int i = 1; i < n - 1; i++) a[i] = b[i - 1] + b[i + 1];"),
    "through_a_local_pointer": ("g[0:3 * n]", "double *g = make(3 * n, 1);\n@\nfor (int r = 0; r < 3; r++) { double *row = g + r * n; EACH row[i] += r; }", "", "show(g, 3 * n);"),
    "through_a_device_function": ("a[0:n]", "@\nEACH halve(a, i);", "static void halve(double *x, int i) { x[i] /= 2; }"),
    "pointer_into_the_middle": ("p[0:(n > 2 ? n - 2 : 0)]", "double *p = a + 2;\n@\nfor (int i = 0; i < n - 2; i++) p[i] += 1;"),
    "one_buffer_under_two_names": ("x[0:n]", "add(n, a, a); add(n, b, a);", "static void add(int n, const double *x, double *y) {\n@\nEACH y[i] += x[i];\n}"),
    "overlapping_pointers": ("a[0:n]", "double *p = a + 3;\n@\nfor (int i = 0; i < 3; i++) p[i] += a[i] + a[6];"),
    "struct_members": ("s.x[0:", "struct { int n; double *x; } s = {n, a};\n@\nfor (int i = 0; i < s.n; i++) s.x[i] += 1;"),
    "pointer_to_struct": ("s[0:1]", "struct s v = {n, a};\nSTEPS step(&v);", "struct s { int n; double *x; };\nstatic void step(struct s *s) {\n@\nfor (int i = 0; i < s->n; i++) s->x[i] += 1;\n}"),
    "array_parameter_through_macros": ("g[0:ROWS]", "static double m[ROWS][COLUMNS];\nfill(m);", "#define ROWS 5\n#define COLUMNS (ROWS + 2)\nvoid fill(double g[ROWS][COLUMNS]) {\n@collapse(2)\nfor (int i = 0; i < ROWS; i++) for (int j = 0; j < COLUMNS; j++) g[i][j] += i * j;\n}", "show(m[0], ROWS * COLUMNS);"),
    "directive_made_by_a_macro": ("target data map(tofrom: a[0:n])", "GPU\nEACH a[i] += 1;", '#define GPU _Pragma("omp target teams distribute parallel for")'),
    "swapped_pointers": ("b[0:n]", "STEPS {\n@\nEACH if (i != 3) b[i] = a[i] / 2;\ndouble *x = a; a = b; b = x;\n}"),
}  # fmt: skip


@pytest.mark.parametrize("name", CASES)
def test_runs_on_a_device_afterwards(name, tmp_path):
    expected, *parts = CASES[name]
    result = compare(tmp_path, {"main.c": program(*parts)}, reference="host")
    assert expected in result.text, result.text + result.messages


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
