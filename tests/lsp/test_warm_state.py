"""A warm server says and does exactly what a cold run does."""

from pathlib import Path

import pytest
from projects import ALONE

from annotator import api

CASES = Path(__file__).parents[1] / "cases"
IN_THE_PREAMBLE = """\
#include <assert.h>
#include "sizes.h"
#ifndef N
#define N 1000
#endif
#if 0
#define M 2
#endif
#pragma omp declare target
double half(double x) { return x / 2; }
#pragma omp end declare target
double a[N * M + FORCED];
void run(int steps) {
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for
    for (int i = 0; i < N * M; i++) a[i] = half(a[i]) + i;
#ifdef TRACE
    assert(a[0] >= 0);
#endif
  }
}
"""


def assert_as_cold(editor, name, flags=()):
    cold = api.rewrite_sources({Path(name): editor.text(name).encode()}, api.Options(flags))
    shown = [
        (x.range.start.line + 1, x.code, x.message.split("\n")[0]) for x in editor.diagnostics(name)
    ]
    assert shown == [(x.line, x.rule, x.message) for x in cold.findings]
    editor.edit(editor.uri(name), editor.format(name))
    assert editor.text(name) == cold.files[0].after.decode()
    return shown


def test_macros_and_branches_in_the_preamble(editor):
    editor.write("sizes.h", "#ifdef BIG\n#define M 8\n#else\n#define M 4\n#endif\n")
    editor.write("forced.h", "#define FORCED 1\n")
    flags = ["-include", str(editor.root / "forced.h")]
    editor.configure(compilerFlags=flags)
    editor.open("x.c", IN_THE_PREAMBLE)
    assert assert_as_cold(editor, "x.c", flags)
    for old, new in (("#ifdef TRACE", "#ifndef TRACE"), ("#if 0", "#if"), ("#if\n", "#if 0\n"), ("N 1000", "N 2000"), ("<assert.h>", "<assertion.h>"), ("<assertion.h>", "<assert.h>")):  # fmt: skip
        editor.replace("x.c", old, new)
        assert_as_cold(editor, "x.c", flags)


def test_a_system_header_that_changes_at_once(editor):
    editor.write("system/size.h", "#define SIZE 1000\n")
    flags = ["-isystem", str(editor.root / "system")]
    editor.configure(compilerFlags=flags)
    editor.open("x.c", "#include <size.h>\n" + ALONE.replace("atoi(argv[1])", "SIZE"))
    assert_as_cold(editor, "x.c", flags)
    editor.diagnostics("x.c")
    editor.write("system/size.h", "#define SIZF 1000\n")
    assert assert_as_cold(editor, "x.c", flags)[0][1] == "input"


@pytest.mark.parametrize(
    "case", ["cxx/class_template_with_vectors.cpp", "cxx/kernels_in_lambdas.cpp"]
)
def test_cxx(editor, case):
    editor.write("x.cpp", "")
    editor.write("common.h", (CASES / "common.h").read_text())
    editor.open("x.cpp", (CASES / case).read_text().replace("../common.h", "common.h"), "cpp")
    editor.diagnostics("x.cpp")
    editor.replace("x.cpp", "int main(", "\nint main(")
    assert {rule for _, rule, _ in assert_as_cold(editor, "x.cpp")} == {"data-reuse"}
