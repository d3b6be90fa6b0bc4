"""Loops as people write them, the ones that are declined, and the errors."""

import re
from pathlib import Path

import pytest
from cuda import shimmed
from harness import gcc_accepts, run_all
from projects import annotate

from annotator import api

SHAPES = Path(__file__).with_name("shapes.cpp")
SIZES = [(0, 0), (1, 1), (21, 41), (70, 10), (11, 3000)]
LOOP = "#pragma acc parallel loop"


def rows(text):
    return {name: list(map(float, rest)) for name, *rest in map(str.split, text.splitlines())}


def test_both_back_ends_fill_every_output_alike(tmp_path):
    lowered = api.lower([SHAPES])
    assert not lowered.findings, lowered.findings
    (tmp_path / "plain.cpp").write_bytes(lowered.files[0].after)
    assert b"perforation" not in lowered.files[0].after
    assert gcc_accepts([tmp_path / "plain.cpp"], [])
    program = api.cuda([SHAPES])
    assert not [x for x in program.findings if x.severity != "note"]
    assert {"row_sums_teams", "sums_teams"} <= {
        re.sub(r"_\d+", "", k.name) for k in program.kernels
    }
    api.write_cuda(program, tmp_path / "cuda")
    executable = shimmed.build(tmp_path / "cuda")
    runs = run_all([tmp_path / "plain.cpp"], tmp_path / "plain", [], SIZES)
    for (n, m), run in zip(SIZES, runs, strict=True):
        found = rows(run.stdout)
        assert rows(shimmed.run(executable, [n, m], reverse=n > 50).stdout) == found
        for name, values in found.items():
            kind = name.partition(":")[0]
            if kind == "linear":  # a plane is interpolated exactly, up to the last kept line
                cells = [(y, x) for y in range(n - 3) for x in range(m - 3)]
                assert [values[y * m + x] for y, x in cells] == [3 * y + x for y, x in cells], name
                assert n < 70 or values[-1] < 3 * (n - 1) + m - 1, f"{name} skipped nothing"
            inside = [0 < y < n - 1 and x > 0 for y in range(n) for x in range(m)]
            written = inside if kind == "border" else [True] * len(values)
            assert [value != -1 for value in values] == written, name
            assert kind != "zero" or not any(values), name


def function(directive, body, top=""):
    head = f"{top}\nvoid f(int n, float *a, float *b, int *to, float s) {{\n"
    return f"{head}{directive}\nfor (int i = 0; i < n; i++) {{ {body} }}\n}}\n".encode()


@pytest.mark.parametrize(
    ("clauses", "body", "top", "reason"),
    [
        ("", "a[to[i]] = i;", "", "where `a[to[i]]` lies is read from memory"),
        ("", "if (b[i] > 0) a[i] = 1;", "", "only running an iteration tells"),
        ("", "int k = 0; while (b[k] < i) k++; a[k] = 1;", "", "known only by running"),
        ("", "for (int j = 0; j < i; j++) a[i * n + j] = 1;", "", "another range"),
        ("", "if (i % 2) a[i] = 1; else b[i] = 1;", "", "some iterations write"),
        (
            "",
            "put(a, i);",
            "static void put(float *p, int i) { if (i) put(p, i - 1); *p = 1; }",
            "writes through",
        ),
        (
            "",
            "put(a, i);",
            "int n; static void put(float *p, int i) { p[i * n] = 1; }",
            "only `put` can name",
        ),
        (
            "",
            "if (low(a, i)) a[i] = 1;",
            "static int low(float *p, int i) { return p[i] < 1; }",
            "only running",
        ),
        ("", "int k = i, *p = &k; k = i; *p = to[i]; a[k] = 1;", "", "known only by running"),
        ("", "switch (n) { case 1: a[i] = 1; }", "", "only running an iteration tells"),
        ("", "a[i] = 1; if (i == 3) b[i] = 1;", "", "some iterations write"),
        ("", "a[i] = get(i);", "float get(int);", "no visible body"),
        ("reduction(*: s)", "s *= a[i];", "", "`s` is not a plain sum"),
        ("", "\n#pragma acc atomic\na[i / 8] += 1;", "", "other iterations add to"),
        ("async copy(a[0:n]) fixup(avg)", "a[i] = i;", "", "asynchronous"),
    ],
)
def test_a_loop_whose_outputs_are_unknown_stays_exact(clauses, body, top, reason):
    source = function(f"{LOOP} perforation(0.5) {clauses}", body, top)
    (file,) = api.lower_sources({Path("f.c"): source}).files
    (finding,) = file.findings
    assert (finding.severity, finding.rule, finding.line) == ("warning", "perforation", 3)
    assert reason in finding.message
    assert file.after == function(f"{LOOP} {clauses.replace('fixup(avg)', '')}".strip(), body, top)


@pytest.mark.parametrize(
    ("directive", "place", "said"),
    [
        (f"{LOOP} perforation(1)", "3:27", "at least 0 and below 1"),
        (f"{LOOP} perforation(-0.1)", "3:27", "at least 0 and below 1"),
        (f"#pragma annotate perforation(30%)\n{LOOP}", "3:18", "a decimal number"),
        (f"{LOOP} perforation(0.1234567)", "3:27", "6 decimals"),
        (f"{LOOP} seq perforation(0.5)", "3:31", "this is serial"),
        ("#pragma omp target perforation(0.5)", "3:20", "this is serial"),
        ("#pragma annotate perforation(0.5)", "3:1", "this is serial"),
        ("#pragma acc serial\n#pragma acc loop perforation(0.5)", "4:1", "this is serial"),
        (f"{LOOP}\n#pragma annotate perforation(0.5)", "4:1", "between a directive and"),
        (f"{LOOP} perforation(0.5) level(2)", "3:1", "no parallel loop at level 2"),
        (f"{LOOP} perforation(0.5) fixup(mean)", "3:44", "unknown fixup"),
        (f"#pragma annotate fixup(avg)\n{LOOP}", "3:18", "needs `perforation(RATE)`"),
        (f"#pragma annotate perforation(0.1)\n{LOOP} perforation(0.5)", "3:1", "takes one"),
    ],
)
def test_a_bad_request_is_an_error_with_its_position(directive, place, said):
    (file,) = api.lower_sources({Path("f.c"): function(directive, "a[i] = i;")}).files
    assert file.failed and not file.changed
    assert str(file.findings[0]).startswith(f"f.c:{place}: error:") and said in str(
        file.findings[0]
    )


def test_cuda_refuses_a_serial_loop_too(write):
    write("f.c", function("#pragma annotate perforation(0.5)", "a[i] += a[i - 1];").decode())
    done = annotate("cuda", "f.c", "-o", "out")
    assert done.returncode == 2 and b"f.c:3:1: error:" in done.stderr


STEPS = """#include <stdio.h>
#include <stdlib.h>
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  double *a = calloc(n, sizeof *a);
  for (int t = 0; t < 3; t++) {
    for (int i = 0; i < n; i++) a[i] = -t;
    #pragma omp target teams distribute parallel for map(from: a[0:n]) perforation(0.5) fixup(none)
    for (int i = 0; i < n; i++) a[i] = i;
    #pragma omp target teams distribute parallel for map(a[0:n])
    for (int i = 0; i < n; i++) a[i] *= 2;
  }
  for (int i = 0; i < n; i++) printf("%g ", a[i]);
}
"""


def test_a_file_with_the_clause_is_rewritten_verified_and_planned_again(write, tmp_path):
    path = write("steps.c", STEPS)
    assert annotate("verify", path, "--args", "4").returncode == 0
    assert annotate(path).returncode == 0
    assert "data-reuse" in path.read_text() and "perforation(0.5)" in path.read_text()
    assert annotate("lower", path, "-o", "plain.c").returncode == 0
    assert run_all([Path("plain.c")], tmp_path / "plain", [], [(4,)])[0].stdout == "0 -4 4 -4 "


@pytest.mark.parametrize("clause", ["tile(4, *)", "async(1)"])
def test_openacc_clauses_still_fit_their_loops(clause, write):
    loops = "for (int y = 0; y < 9; y++) for (int x = 0; x < 9; x++) a[y][x] = y;"
    text = f"float a[9][9];\nvoid f(void) {{\n{LOOP} {clause} perforation(0.5) fixup(avg)\n{loops}\n}}\n"
    (file,) = api.lower_sources({Path("f.c"): text.encode()}).files
    assert not file.findings and file.after.count(clause.encode()) == 2
    assert gcc_accepts([write("plain.c", file.after.decode())], [])


COPIES = """#include <stdio.h>
static double whole[9];
int main(void) {
  double a[9] = {0};
  #pragma annotate perforation(0.5) fixup(linear)
  #pragma omp target teams distribute parallel for
  for (int i = 0; i < 9; i++) whole[i] = i;
  #pragma omp target data map(from: a)
  #pragma omp target teams distribute parallel for map(always, to: a) perforation(0.5) fixup(linear)
  for (int i = 0; i < 9; i++) a[i] += i;
  printf("%g %g", whole[3], a[3]);
}
"""


def test_the_second_kernel_copies_nothing(write, tmp_path):
    (file,) = api.lower([write("copies.c", COPIES)]).files
    (run,) = run_all([write("plain.c", file.after.decode())], tmp_path / "plain", [], [()])
    assert (run.stdout, run.counts.bytes_moved) == ("3 3", 4 * 9 * 8)


UNCOMPILED = """template <class T> void unused(T *a) {
#pragma omp parallel for perforation(0.5) fixup(avg)
  for (int i = 0; i < 9; i++) a[i] = i;
}
void f(float *a) {
#ifdef _OPENMP
#pragma annotate perforation(0.5) fixup(avg)
#pragma omp target map(a[0:9])
#pragma omp parallel for
#else
#pragma acc parallel loop
#endif
  for (int i = 0; i < 9; i++) a[i] = i;
#ifdef OTHER
#pragma omp parallel for perforation(0.5)
  for (int i = 0; i < 9; i++) a[i] = i;
#endif
}
"""


def test_only_the_requests_that_are_compiled_are_expanded(write):
    (file,) = api.lower_sources({Path("f.cpp"): UNCOMPILED.encode()}).files
    assert [(x.severity, x.line) for x in file.findings] == [("warning", 2), ("warning", 15)]
    assert file.after.count(b"long long i_kept") == 2
    assert gcc_accepts([write("plain.cpp", file.after.decode())], ["-DOTHER"])


def test_a_hint_follows_a_serial_loop_into_its_kernel(write):
    source = function("#pragma annotate perforation(0.5) fixup(avg)", "a[i] = b[i] * b[i];")
    program = api.cuda([write("f.c", source.decode())], api.Options(force_offload=True))
    assert [kernel.schedule for kernel in program.kernels] == ["overlapped", "mended"]


def test_offload_does_not_move_another_loop_under_a_hint(write):
    columns = "for (int j = 0; j < n; j++) a[j * n + i] = j;"
    hinted = function("#pragma annotate perforation(0.5)\n#pragma omp parallel for", columns)
    options = api.Options(select=("offload",), force_offload=True)
    (file,) = api.rewrite_sources({Path("f.c"): hinted}, options).files
    assert not file.changed and "reordered under the hint on line 3" in str(file.findings)
    rows = hinted.replace(b"j * n + i", b"i * n + j")
    assert api.rewrite_sources({Path("f.c"): rows}, options).changed


@pytest.mark.parametrize(
    ("head", "body", "printed"),
    [
        ("i = 5; i >= 0; i += -1", "a[i] = i;", "113355"),
        ("i = 0; i < 6; i = 1 + i", "a[i] = i;", "002244"),
        (
            "i = 0; i < 3; i++",
            "{ int two[2] = {i, 7}; memcpy(a + 2 * i, two, sizeof two); }",
            "070727",
        ),
    ],
)
def test_less_usual_steps_and_stores(head, body, printed, tmp_path):
    source = (
        "#include <stdio.h>\n#include <string.h>\nint main(void) {\nint i, a[6];\n"
        f"#pragma omp parallel for perforation(0.5)\nfor ({head}) {body}\n"
        'for (i = 0; i < 6; i++) printf("%d", a[i]);\n}\n'
    )
    (file,) = api.lower_sources({Path("f.c"): source.encode()}).files
    (tmp_path / "f.c").write_bytes(file.after)
    assert run_all([tmp_path / "f.c"], tmp_path / "f", [], [()], "host")[0].stdout == printed
