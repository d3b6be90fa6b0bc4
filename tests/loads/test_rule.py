"""Which loops and loads the rule takes, and why it passes over the others."""

from pathlib import Path

import pytest

from annotator import api

PRELUDE = """
#include <stdlib.h>
#include <string.h>
#include <math.h>
typedef struct { int width; float *data; } Image;
typedef struct { float mass; int cell; } Body;
static int clamp(int v, int most) { if (v < 0) return 0; return v > most ? most : v; }
static float at(const float *p, int i, int n) { return i < 0 || i >= n ? 0 : p[i]; }
static void bump(float *p) { *p += 1; }
static void count(float v, int *n) { if (v < 0) return; ++*n; }
static int depth(int n) { if (n < 1) return 0; return 1 + depth(n - 1); }
static float table[9];
static float look_up(int k) { return table[k]; }
static float window_sum(const float *row, const float *taps) {
  float sum = 0;
  for (int q = 0; q < 5; q++) sum += taps[q] * row[q];
  return sum;
}
"""
KERNEL = """
void f(int n, float *in, const float *w, const int *codes, const Body *bodies, const Image *image,
       const _Bool *mask, float *out, int *counts) {{
  #pragma acc parallel loop
  for (int i = 0; i < n; i++) {{
    float sum = 0;
    {body}
    out[i] = sum;
  }}
  {after}
}}
"""
K = "\nfor (int k = 0; k < 5; k++)"


def outcome(body, after="", name="a.c", **settings):
    options = api.Options(select=("approx-loads",), isolated=True, in_process=True, **settings)
    text = PRELUDE + KERNEL.format(body=body, after=after)
    result = api.rewrite_sources({Path(name): text.encode()}, options)
    assert not result.failed, result.findings
    (file,) = result.files
    assert not api.rewrite_sources({Path(name): file.after}, options).files[0].changed
    return file


def hints(file):
    rows = file.after.decode().split("\n")
    found = (
        (row.split("(")[1].split(")")[0], rows[k + 1])
        for k, row in enumerate(rows)
        if "approx_loads" in row
    )
    return [
        (arrays, below.split("int ")[1][0] if "for" in below else below.strip())
        for arrays, below in found
    ]


@pytest.mark.parametrize(
    "body, arrays, counter, subject",
    [
        (f"{K} sum += w[k] * in[i + k];", "in", "k", "2 of the 5 iterations of the loop over `k`"),
        (f"\nfor (int j = 0; j < 3; j++) {K} sum += in[j * n + i + k];", "in", "j", "6 of the 15"),
        (
            "\nfor (int t = 0; t < n; t++) sum += in[t * n + i] + codes[t * n + i];",
            "in, codes",
            "t",
            "40% of",
        ),
        (f"{K} sum += image->data[clamp(i + k, image->width)];", "image->data", "k", "loop over"),
        (f"{K} sum += at(in, i + k, n);", "in", "k", "loop over"),
        (f"const float *row = &in[i * 5]; {K} sum += row[k];", "in", "k", "loop over"),
        (f"{K} sum += clamp(codes[clamp(i + k, n)], 255);", "codes", "k", "loop over"),
        (f"{K} sum += bodies[i + k].mass * w[bodies[i].cell];", "bodies", "k", "loop over"),
        (f"{K} if (in[i + k] > 0) {{ int at = 2 * k; sum += w[at]; }}", "in", "k", "loop over"),
        (
            f"for (int x = 0; x < n; x++) {{ {K} sum += in[i * n + x + k]; out[i * n + x] = sum; }}",
            "in",
            "k",
            "`k`",
        ),
        (
            f"float s[3] = {{0}}; {K} for (int c = 0; c < 3; c++) s[c] += in[3 * (i + k) + c];",
            "in",
            "k",
            "loop over `k`",
        ),
        ("if (n) for (int k = 0; k < 5; k++) sum += in[i + k];", "in", "k", "loop over"),
        (f"\n#ifdef U\n#pragma unroll\n#endif{K} sum += in[i + k];", "in", "k", "loop over"),
        (f"\n#pragma acc loop seq {K} sum += in[i + k];", "in", "#pragma acc loop seq", "`k`"),
    ],
)
def test_the_characteristic_loop_gets_the_hint(body, arrays, counter, subject):
    file = outcome(body)
    assert hints(file) == [(arrays, counter)]
    assert [subject in x.message for x in file.findings if x.severity == "warning"] == [True]


@pytest.mark.parametrize(
    "body, after, reason",
    [
        (f"{K} sum += w[codes[i + k]];", "", "`codes[i + k]` stays exact: it feeds an address"),
        (f"{K} {{ float v = in[i + k] * 9; sum += w[clamp(floorf(v), 9)]; }}", "", "an address"),
        (f"{K} sum += *(w + (int)in[i + k]);", "", "an address"),
        (f"{K} sum += (in[i + k] > 0 ? w : w + 9)[0];", "", "an address"),
        (f"int b = 0; {K} if (in[i + k] > 0) b = k; sum = w[b];", "", "an address"),
        (f"int b = 0; {K} {{ if (in[i + k] > 0) continue; b++; }} sum = w[b];", "", "an address"),
        (f"int a[1], *p = a; {K} *p = codes[i + k]; sum = w[a[0]];", "", "an address"),
        (f"Body b; {K} b = bodies[i + k]; sum = w[b.cell];", "", "an address"),
        (f"int b; {K} {{ float v = in[i + k]; memcpy(&b, &v, 4); }} sum = w[b];", "", "an address"),
        (f"{K} sum += in[i + k];", "counts[(int)out[0]]++;", "an address, on line 29"),
        (f"int m = 0; {K} m += codes[i + k]; for (int j = 0; j < m; j++) sum++;", "", "bound"),
        (f"{K} sum += in[i + k]; while (sum > 1) sum /= 2;", "", "a loop's bound"),
        (f"{K} sum += in[i + k]; for (int j = 0; j < 9; j++) if (sum > j) break;", "", "bound"),
        (f"{K} sum += in[i + k];", "for (;;) if (out[0]-- < 1) break;", "a loop's bound"),
        (f"{K} sum += in[i + k]; again: sum /= 2; if (sum > 1) goto again;", "", "a loop's bound"),
        (f"{K} sum += depth(codes[i + k]);", "", "the depth of a recursion"),
        (f"int b = 0; {K} count(in[i + k], &b); sum = w[b];", "", "an address"),
        (f"float (*g)(int) = look_up; {K} sum += g(codes[i + k]);", "", "an address"),
        (f"{K} sum += in[i + k];", "free(malloc(out[0]));", "the length of an array"),
        (f"char b[9]; {K} sum += in[i + k]; memset(b, 0, sum);", "", "the length of an array"),
        (f"float s[4]; {K} for (int c = 0; c < n; c++) s[c] += in[i + k * n + c];", "", "channels"),
        ("for (int k = 0, j = i; k < n; k++, j++) sum += in[j];", "", "its header is not of"),
        (f"{K} sum += n / codes[i + k];", "", "an integer divisor"),
        (f"{K} sum += in[i + k]; in[i] = 0;", "", "`in` is also written"),
        (f"{K} sum += in[i + k]; bump(in + i);", "", "`in` is also written"),
        (f"{K} sum += mask[i + k];", "", "it is a flag"),
        (f"{K} sum += w[k];", "", "many threads share it"),
        (f"{K} sum += w[i] * k + w[k];", "", "`w[i]` stays exact: its address does not step"),
        (f"{K} sum += in[codes[i] + k];", "", "its address comes from other data"),
        (f"{K} {{ sum += in[i + k]; if (k > n) break; }}", "", "it may stop early"),
        ("int k = 0; while (k < n) sum += in[i + k++];", "", "not known when it starts"),
        ("\nfor (int k = 0; k < 2; k++) sum += in[i + k];", "", "only 2 iterations"),
        (
            "\n#pragma acc loop reduction(+:sum)\nfor (int k = 0; k < n; k++) sum += in[i * n + k];",
            "",
            "threads share it now",
        ),
        ("sum = in[i];", "", "no thread combines a series of loads"),
    ],
)
def test_a_note_says_why_a_load_stays_exact(body, after, reason):
    file = outcome(body, after)
    assert not file.changed
    assert any(reason in x.message and x.severity == "note" for x in file.findings), file.findings


def test_a_loop_in_a_called_function():
    file = outcome("sum = window_sum(in + i, w);")
    assert b"for (int q" in file.after.partition(b"approx_loads(row)")[2].split(b"\n")[1]
    assert any("`taps[q]` stays exact: many threads" in x.message for x in file.findings)


def test_a_check_of_the_results_is_no_bound():
    check = "for (int j = 0; j < n; j++) if (out[j] < 0) return;"
    assert hints(outcome(f"{K} sum += in[i + k];", check)) == [("in", "k")]


def test_options_and_ignore():
    file = outcome(f"{K} sum += in[i + k];", fraction="0.6", predictor="texture")
    assert b"approx_loads(in) fraction(0.6) predictor(texture)\n" in file.after
    assert "annotate train" in file.findings[0].help
    assert not outcome(f"{K} sum += in[i + k];", fraction="0.1").changed
    ignored = outcome(f"\n#pragma annotate ignore(approx-loads){K} sum += in[i + k];")
    assert not ignored.changed and not ignored.findings


def test_an_error_that_feeds_back():
    text = f"""
    void steps(int n, float *a, float *b) {{
      for (int t = 0; t < n; t++) {{
        #pragma acc parallel loop copy(a[0:n+5], b[0:n+5])
        for (int i = 0; i < n; i++) {{ float sum = 0; {K} sum += a[i + k]; b[i] = sum; }}
        float *c = a; a = b; b = c;
      }}
    }}"""
    options = api.Options(select=("approx-loads",), isolated=True, in_process=True)
    (file,) = api.rewrite_sources({Path("a.c"): text.encode()}, options).files
    assert not file.changed and "feed back through `a`" in file.findings[0].message


def test_an_index_that_is_passed_by_reference_in_a_loop_of_the_host():
    text = f"""
    static const int &least(const int &a, const int &b) {{ return a < b ? a : b; }}
    void f(int n, const int *codes, const float *in, const float *w, float *out) {{
      #pragma omp parallel for
      for (int i = 0; i < n; i++) {{ {K} out[i] += in[i + k] * w[least(codes[i + k], 9)]; }}
    }}"""
    options = api.Options(select=("approx-loads",), isolated=True, in_process=True)
    (file,) = api.rewrite_sources({Path("a.cpp"): text.encode()}, options).files
    assert hints(file) == [("in", "k")]
