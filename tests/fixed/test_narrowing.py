"""Narrow storage must not change what converted kernels compute, only what is copied.

The kernels here are converted by hand, so that the formats are known.
"""

import re

import pytest
from cuda import shimmed
from harness import run_all
from snippets import expand

from annotator import api
from annotator.transform.fixed.runtime import render

RUNTIME = render(
    f"fx32_{name}" for name in ("from_float", "from_double", "to_float", "to_double", "clamp")
)
COMMON = """\
#include <stdio.h>
#include <stdlib.h>
static inline float *make(int n, int seed) {
  float *a = (float *)malloc((n + 1) * sizeof *a);
  for (int i = 0; i <= n; i++) a[i] = (i * 37 + seed * 11) % 101 / 100.0f;
  return a;
}
static inline void show(const char *name, const float *a, int n) {
  double sum = 0;
  for (int i = 0; i < n; i++) sum += a[i] * (i % 7 + 1);
  printf("%s %.17g\\n", name, sum);
}
"""
SIZES = [(1000, 6), (3, 1), (64, 0)]


def converted(text):
    """`GET(x)` and `PUT(x, v)` have 14 bits of fraction and hold 0 to 1; digits give others."""

    def get(found):
        bits = int(found[1] or 14)
        return f"fx32_from_float({found[2]}, {bits}, 0, {2**bits})"

    def put(found):
        bits = int(found[1] or 14)
        return f"{found[2]} = fx32_to_float(fx32_clamp({found[3]}, 0, {2**bits}), {bits});"

    text = re.sub(r"GET(\d*)\(([^()]*)\)", get, expand(text))
    return COMMON + RUNTIME + re.sub(r"PUT(\d*)\(([^,]*), (.*)\);", put, text)


def main_of(scenarios, top=""):
    functions = "".join(
        f"static void {name}(int n, int steps) {{\n  float *a = make(n, 1), *b = make(n, 2);\n"
        f'{body}\n  show("{name}", a, n); show("{name}", b, n);\n}}\n'
        for name, body in scenarios.items()
    )
    calls = "".join(f"  {name}(atoi(argv[1]), atoi(argv[2]));\n" for name in scenarios)
    return converted(f"{top}\n{functions}int main(int argc, char **argv) {{\n{calls}}}\n")


def lowered(folder, files, linked=None, sizes=SIZES):
    """The notes, and the bytes that the first run moved before and after."""
    runs = []
    outcome = api.lower_sources({folder / name: text.encode() for name, text in files.items()})
    assert not outcome.failed, outcome.findings
    for label in ("before", "after"):
        (folder / label).mkdir()
        texts = {file.path.name: getattr(file, label) for file in outcome.files}
        texts |= {name: text.encode() for name, text in (linked or {}).items()}
        for name, data in texts.items():
            (folder / label / name).write_bytes(data)
        sources = [folder / label / name for name in texts]
        runs.append(run_all(sources, folder / label / "program", [], sizes))
    assert [run.stdout for run in runs[1]] == [run.stdout for run in runs[0]]
    return [x.message for x in outcome.findings], *(run[0].counts.bytes_moved for run in runs)


TOP = """
#define N 12
static float grid[N][N], next[N][N];
struct field { float *u; int n; };
static int32_t pair(const float *p, int i) { return GET(p[i]) + GET(p[i + 1]); }
static void smooth(const float *from, float *to, int n) {
@map(to: from[0:n]) map(tofrom: to[0:n])
  for (int i = 1; i < n - 1; i++)
    PUT(to[i], (GET(from[i - 1]) + GET(from[i + 1])) / 2 | 1);
}
"""
# An element that is stored with the code which the host's old value has would keep that value.
NARROW = {
    "plain": "@map(to: a[0:n]) map(from: b[0:n])\nEACH PUT(b[i], GET(a[i]) / 3);",
    "strays_and_unwritten": """
        for (int i = 0; i < n; i++) b[i] = i % 4 == 1 ? -999.25f : i % 4 == 2 ? 1e30f : 0.123456f;
        a[0] = 7; a[2] = -7;
        @map(to: a[0:n]) map(tofrom: b[0:n])
        EACH if (i % 3 != 1) PUT(b[i], GET(a[i]));""",
    "beside_a_wide_kernel": """
        @map(to: a[0:n]) map(from: b[0:n])
        EACH PUT(b[i], GET(a[i]) / 2);
        @map(tofrom: b[0:1])
        for (int i = 0; i < 1; i++) b[i] /= 3;""",
    "shared": """
        #pragma omp target map(to: a[:n]) map(from: b[:n])
        #pragma omp teams distribute parallel for shared(a, b)
        EACH PUT(b[i], GET(a[i]) / 2);""",
    "in_place_with_an_offset": """
        b[1] = 3;
        @map(tofrom: b[1:n - 1])
        for (int i = 1; i < n; i++) PUT(b[i], 16384 - GET(b[i]) / 2 * 2 - 3);""",
    "swapped_in_a_region": """
        for (int i = 0; i < n; i++) a[i] = b[i] = i % 9 / 8.0f;
        #pragma omp target data map(tofrom: a[0:n], b[0:n])
        {
          STEPS {
            smooth(a, b, n);
            float *c = a; a = b; b = c;
            if (t == 2) {
              #pragma omp target update from(a[1:1])
              a[1] = a[1] / 2 > 0.25f ? 0.5f : 0.25f;
              #pragma omp target update to(a[1:1])
            }
          }
        }""",
    "entered": """
        #pragma omp target enter data map(to: a[0:n]) map(alloc: b[0:n])
        @
        EACH PUT(b[i], GET(a[i]) / 2);
        a[0] = 0.75f;
        @map(always, to: a[0:n])
        EACH PUT(b[i], GET(b[i]) + GET(a[i]) / 2);
        #pragma omp target exit data map(from: b[0:n]) map(delete: a[0:n])""",
    "other_formats": """
        #pragma omp target data map(to: a[0:n]) map(from: b[0:n]) if(n > 3)
        {
          @map(to: a[0:n]) map(from: b[0:n])
          EACH PUT7(b[i], GET12(a[i]) / 32);
          @map(to: a[0:n]) map(tofrom: b[0:n])
          EACH PUT10(b[i], GET5(b[i]) * GET5(a[i]) / 2);
        }""",
    "rows": """
        for (int i = 0; i < N * N; i++) grid[i / N][i % N] = i / 150.0f;
        @collapse(2) map(from: next)
        for (int i = 0; i < N; i++) for (int j = 0; j < N; j++) PUT7(next[i][j], GET7(grid[j][i]));
        show("rows", &next[3][0], N);""",
    "member_and_pointers": """
        struct field f = {a, n};
        @map(to: f.u[0:n + 1]) map(from: b[0:n])
        EACH {
          float *out = b + i;
          PUT(*out, pair(f.u, i) / 2);
        }""",
    "doubles": """
        double *d = (double *)malloc(n * sizeof *d);
        EACH d[i] = a[i] - 0.3;
        @map(to: d[0:n]) map(from: b[0:n])
        EACH PUT(b[i], fx32_from_double(d[i], 30, -1073741824, 1073741824) / 65536);""",
}


@pytest.fixture(scope="module")
def scenarios():
    return main_of(NARROW, TOP)


def test_directives_move_codes_and_compute_the_same(tmp_path, scenarios):
    notes, before, after = lowered(tmp_path, {"p.c": scenarios})
    assert [note for note in notes if "to the device in" not in note] == []
    assert "`grid` crosses to the device in 8 bits, not 32" in notes
    assert "`d` crosses to the device in 32 bits, not 64" in notes
    assert "`from` and `to` cross to the device in 16 bits, not 32" in notes
    assert after < 0.505 * before


def test_cuda_moves_codes_and_computes_the_same(tmp_path, scenarios):
    source = tmp_path / "p.c"
    source.write_text(scenarios)
    expected = run_all([source], tmp_path / "wide", [], SIZES)
    program = api.cuda([source])
    assert not program.failed, program.findings
    api.write_cuda(program, tmp_path / "out")
    executable = shimmed.build(tmp_path / "out", "CFLAGS=-O0", "NVCCFLAGS=-O0")
    runs = [shimmed.run(executable, size) for size in SIZES]
    assert [run.stdout for run in runs] == [run.stdout for run in expected]
    moved = runs[0].statistics.bytes_to_device + runs[0].statistics.bytes_to_host
    assert 0 < moved < 0.505 * expected[0].counts.bytes_moved


def test_openacc(tmp_path):
    body = """
        #pragma acc data copyin(a[0:n]) copyout(b[0:n])
        {
          #pragma acc parallel loop present(a[0:n], b[0:n])
          EACH PUT(b[i], GET(a[i]) / 2);
          #pragma acc update self(b[0:1])
          show("first", b, 1);
          #pragma acc parallel loop
          EACH PUT(b[i], GET(b[i]) / 2);
        }"""
    _, before, after = lowered(tmp_path, {"p.c": main_of({"held": body})})
    assert after * 2 == before


HALVE = """
void halve(const float *in, float *out, int n) {
@map(to: in[0:n]) map(from: out[0:n])
  EACH PUT(out[i], GET7(in[i]) * 63);
}
"""
CALLER = """
void halve(const float *in, float *out, int n);
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  float *a = make(n, 1), *b = make(n, 2);
  #pragma omp target data map(to: a[0:n]) map(from: b[0:n])
  {
    %s
    halve(a, b, n);
  }
  show("b", b, n);
  halve(b, a, n);
  show("a", a, n);
}
"""


def test_an_unseen_caller_may_hold_the_wide_arrays(tmp_path):
    caller = COMMON + expand(CALLER % "\n@\nEACH a[i] /= 3;")
    notes, *_ = lowered(tmp_path, {"halve.c": converted(HALVE)}, {"main.c": caller})
    assert sorted(notes) == [
        "`in` crosses to the device in 8 bits, not 32",
        "`out` crosses to the device in 16 bits, not 32",
    ]


def test_a_region_in_one_file_holds_the_codes_for_another(tmp_path):
    files = {"halve.c": converted(HALVE), "main.c": COMMON + CALLER % "halve(a, b, n);"}
    _, before, after = lowered(tmp_path, files)
    assert (before, after) == (2 * 1000 * (4 + 4), 2 * 1000 * (1 + 2))


HELD = "#pragma omp target data map(tofrom: a[0:n])\n{\n@map(tofrom: a[0:n])\nEACH PUT(a[i], GET(a[i]));\n%s\n}"


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (HELD % "@map(tofrom: a[0:n])\nEACH a[i] += 1;", "is used in floating point"),
        (HELD % "elsewhere(a);", "may be used on the device by `elsewhere`"),
        (HELD % "@map(tofrom: a[0:n])\nEACH PUT(a[i], GET24(a[i]));", "needs 26 bits"),
        (HELD % "@map(tofrom: a[0:n]) if(n > 9)\nEACH PUT(a[i], 1);", "a kernel with an `if`"),
        (HELD % "@map(to: a[0:n])\nEACH PUT(a[i], shared(a));", "other callers"),
        ("@map(to: a[0:n]) nowait\nEACH GET(a[i]);\n#pragma omp taskwait", "asynchronous"),
        ("@\nEACH PUT(a[i], 1);", "has no section"),
        (
            "char *c = (char *)a;\n#pragma omp target data map(c[0:4 * n])\n" + HELD % "",
            "a part of",
        ),
    ],
)
def test_an_array_stays_wide_with_its_reason(tmp_path, body, cause):
    top = "void elsewhere(float *);\nint32_t shared(const float *p) { return GET(p[0]); }"
    text = main_of({"scenario": body}, top).encode()
    outcome = api.lower_sources({tmp_path / "p.c": text})
    (note,) = outcome.findings
    assert note.message.startswith("`a` stays in floating point on the device")
    assert cause in note.message
    assert outcome.files[0].after == text


HEAT = """
static void step(int n, const float *now, float *next) {
  #pragma annotate fixed range(now, 0, 1) max_error(2e-4)
  @map(to: now[0:n]) map(tofrom: next[0:n])
  for (int i = 1; i < n - 1; i++) next[i] = 0.5f * now[i] + 0.25f * (now[i - 1] + now[i + 1]) + SOURCE;
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]), steps = atoi(argv[2]);
  float *now = make(n, 1), *next = make(n, 1);
  now[0] = next[0] = argc > 3 ? 1.5f : 0.123456f;
  STEPS { step(n, now, next); float *old = now; now = next; next = old; }
  EACH printf("%.9g\\n", now[i]);
}
"""


def test_from_a_hint_to_one_packing_for_all_steps(tmp_path):
    source, out = tmp_path / "heat.c", tmp_path / "lowered.c"
    source.write_text(COMMON + expand(HEAT.replace(" + SOURCE", "")))
    api.write(api.rewrite([source]))
    out.write_bytes(api.lower([source]).files[0].after)
    sizes = [(500, 10), (500, 2, "stray")]
    exact, _ = run_all([source], tmp_path / "exact", [], sizes)
    narrow, stray = run_all([out], tmp_path / "narrow", ["-DANNOTATE_CHECKED"], sizes)
    pairs = list(zip(*(map(float, run.stdout.split()) for run in (exact, narrow)), strict=True))
    assert 0 < max(abs(a - b) for a, b in pairs) < 10 * 2e-4
    assert pairs[0][0] == pairs[0][1]
    assert narrow.counts.bytes_moved * 2 == exact.counts.bytes_moved == 3 * 500 * 4
    assert "outside" not in narrow.stderr
    assert re.search(r"heat.c:\d+: now is 1.5, outside its range \[0, 1\]", stray.stderr)
    assert stray.stdout.startswith("1.5\n")


def test_a_checked_build_sees_values_drift_out_of_range_on_the_device(tmp_path):
    source, out = tmp_path / "heat.c", tmp_path / "lowered.c"
    source.write_text(COMMON + expand(HEAT.replace("SOURCE", "0.25f")))
    api.write(api.rewrite([source]))
    (result,) = api.lower([source]).files
    assert any("in 16 bits" in finding.message for finding in result.findings)
    out.write_bytes(result.after)
    (run,) = run_all([out], tmp_path / "narrow", ["-DANNOTATE_CHECKED"], [(8, 6)])
    assert re.search(r"heat.c:\d+: now is 1\.\d+, outside its range", run.stdout + run.stderr)


GUARDED = """
#pragma annotate fixed range(m, 0, 1) range(x, 0, 1) range(n, 1, 64) max_error(0.05)
static void multiply(int n, const float *m, const float *x, float *y) {
  @map(to: m[0:n*n], x[0:n]) map(from: y[0:n])
  EACH { float sum = 0; for (int j = 0; j < n; j++) sum += m[i * n + j] * x[j]; y[i] = sum; }
}
int main(int argc, char **argv) {
  int n = atoi(argv[1]);
  float *m = make(n * n, 1), *x = make(n, 2), *y = make(n, 3);
  #pragma omp target data map(to: m[0:n*n])
  for (int t = 0; t < 3; t++) multiply(n, m, x, y);
  EACH printf("%.9g\\n", y[i]);
}
"""


def test_the_kernel_for_counts_out_of_range_stays_exact(tmp_path):
    source, out = tmp_path / "guarded.c", tmp_path / "lowered.c"
    source.write_text(COMMON + expand(GUARDED))
    out.write_bytes(api.lower([source]).files[0].after)
    exact, narrow = (run_all([x], x.with_suffix(""), [], [(64,), (65,)]) for x in (source, out))
    assert narrow[0].counts.bytes_moved * 2 == exact[0].counts.bytes_moved
    pairs = zip(*(map(float, runs[0].stdout.split()) for runs in (exact, narrow)), strict=True)
    assert 0 < max(abs(a - b) for a, b in pairs) < 0.05
    assert narrow[1].stdout == exact[1].stdout
