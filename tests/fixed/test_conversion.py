"""What a user sees of the conversion: formats, messages, saturation and checked builds."""

import subprocess

import pytest
from fixed.lowered import SANITIZED, built, lowered


@pytest.fixture
def convert(write):
    def run(hint, code):
        text = f"#include <math.h>\n#include <stdio.h>\n#pragma annotate fixed {hint}\n{code}\n"
        return lowered(write("a.c", text), text)

    return run


POLYNOMIAL = "float f(float x) {\n  float y = x * x + 0.3f;\n  return y * x;\n}"


@pytest.mark.parametrize(
    ("wish", "bits"),
    [
        ("", 32),
        ("max_error(0.2)", 8),
        ("max_error(1e-3)", 16),
        ("max_error(1e-6)", 32),
        ("bits(64)", 64),
    ],
)
def test_width_is_the_narrowest_that_will_do(convert, wish, bits):
    found = convert(f"range(x, -1, 1) {wish}", POLYNOMIAL)
    held = found.value("y").format
    assert held.bits == bits and held.fraction >= bits - 4
    assert f"fx{bits}_{held.fraction} y = " in found.text and "float f(float x) {" in found.text


def test_a_small_max_error_takes_64_bits(convert):
    found = convert("range(x, -1, 1) max_error(1e-12)", POLYNOMIAL.replace("float", "double"))
    assert found.value("y").format.bits == 64 and found.studies["f"].bound <= 1e-12


def test_unreachable_max_error_names_the_costliest_value(convert):
    code = "double f(double x) {\n  double big = x * 1e9 + 0.1;\n  return sin(big);\n}"
    found = convert("range(x, 0, 1) max_error(1e-13)", code)
    assert "this stays floating point: `f()` has a bound of" in found.messages
    assert "costs most" in found.messages and "fx32" not in found.text


def test_flip_that_breaks_max_error_is_named(convert):
    code = "float f(float x) {\n  if (x * 0.1f > 0.05f)\n    return 7;\n  return x;\n}"
    found = convert("range(x, 0, 1) max_error(1e-3)", code)
    assert "a.c:5:7: warning" in found.messages
    assert "`x * 0.1f > 0.05f` costs most, as rounding can flip it" in found.messages


def test_flip_of_a_continuous_function_costs_little(convert):
    code = "float f(float x) {\n  if (x < 0) x = -x;\n  if (x > 0.7f) return 0.7f;\n  return x;\n}"
    study = convert("range(x, -1, 1)", code).studies["f"]
    assert len(study.flips) == 2 and study.bound < 1e-7


def test_store_that_a_flip_may_skip_has_no_bound(convert):
    found = convert("range(x, -1, 1)", "void f(float x, float *y) { if (x * 0.3f > 0.1f) *y = x; }")
    assert found.studies["f"].bound is None and found.studies["f"].stable_bound < 1e-7
    assert "its error has no bound, as rounding can flip the test on line 4" in found.messages


def test_integer_result_may_be_off_by_max_error(convert):
    study = convert("range(x, 0, 1) max_error(1)", "int f(float x) { return x * 254.9f; }").studies[
        "f"
    ]
    assert not study.declined and study.bound == 1


def test_correlated_errors_cancel(convert):
    code = "double f(double x, double y) { double t = x + y; return (t - x) - y + 1; }"
    found = convert("range(x, 0, 1) range(y, 0, 1) bits(16)", code)
    assert found.value("x").bound > 1e-5
    assert found.studies["f"].bound <= found.value("t").bound - found.value("x").bound


def test_divisor_that_may_be_zero(convert):
    found = convert("range(x, -1, 1)", "float f(float x) {\n  return (x + 3) / (x * 0.5f);\n}")
    assert "a.c:5:10: warning: the divisor of `(x + 3) / (x * 0.5f)` may be 0" in found.messages
    assert "fx32_div" not in found.text and found.studies["f"].bound is None


def test_guarded_divisor_is_converted(convert):
    found = convert("range(x, -1, 1)", "float f(float x) { return fabsf(x) > 0.25f ? 1 / x : 0; }")
    assert not found.studies["f"].warnings and "fx32_div(" in found.text
    assert found.value("f()").high == pytest.approx(4)


def test_input_without_a_range_is_named(convert):
    found = convert(
        "range(x, 0, 1)", "float f(float x, float y) { float z = x * x * y; return z + 1; }"
    )
    assert "`z` stays floating point: it has no finite range" in found.messages
    assert "state `range(y, LOW, HIGH)`" in found.messages


def test_growth_needs_a_trip_count(convert):
    code = "float f(float x, int n) { for (int i = 0; i < n; i++) x = x * 1.01f + 0.5f; return x; }"
    assert "`range(n, 1, MOST)`" in convert("range(x, 0, 1)", code).messages
    result = convert("range(x, 0, 1) range(n, 0, 300)", code).value("f()")
    assert result.high == pytest.approx(1.01**300 * 51 - 50, rel=1e-3)


def test_long_sum_has_a_closed_form(convert):
    code = "double f(float *a, int n) { double s = 0; for (int i = 0; i < n; i++) s += a[i]; return s; }"
    found = convert("range(a, 0, 1) range(n, 0, 1000000000)", code)
    assert found.value("s").high == pytest.approx(1e9) and found.value("s").format.bits == 64


@pytest.mark.parametrize(
    ("body", "most"),
    [
        ("y[0] = x[0]; for (int i = 1; i < n; i++) y[i] = 0.75f * y[i - 1] + x[i];", 4),
        ("for (int i = 1; i < n; i++) x[i] += x[i - 1]; *y = x[n - 1];", 500),
    ],
)
def test_recurrence_through_an_array(convert, body, most):
    found = convert(
        "range(x, -1, 1) range(n, 1, 500)", f"void f(float *x, float *y, int n) {{ {body} }}"
    )
    assert found.value("y").high == pytest.approx(most, rel=0.02)


def test_range_on_a_local_saturates(convert):
    code = "float f(float x) {\n  float y = x;\n  while (x > 0.01f) y = y * y + 0.1f, x /= 2;\n  return y;\n}"
    found = convert("range(x, 0, 1) range(y, 0, 2)", code)
    assert found.value("y").high == 2 and not found.studies["f"].fallbacks


def test_callers_that_pass_one_array_twice_are_allowed_for(convert):
    code = """void f(const float *in, float *out) { for (int i = 1; i < 9; i++) out[i] = 2 * in[i - 1]; }
void g(float *a, float *b) { f(a, %s); }"""
    assert convert("range(in, 0, 1)", code % "b").value("out").high == 2
    assert convert("range(in, 0, 1)", code % "a").value("out").high >= 256


def test_other_callers_keep_the_original(convert):
    code = "static float half(float x) { return x / 2; }\nfloat g(float x) { return half(x); }\n"
    text = f"{code}#pragma annotate fixed range(x, 0, 9)\nfloat f(float x) {{ return half(x) + half(100 * x); }}\n"
    found = lowered("b.c", text)
    assert code in found.text and "half_fx(" in found.text and "half_fx_2(" in found.text


def test_another_value_of_a_macro_stops_the_build(convert):
    code = "float f(float *a) { float s = 0; for (int i = 0; i < N; i++) s += a[i]; return s; }"
    found = lowered(
        "b.c", f"#ifndef N\n#define N 100\n#endif\n#pragma annotate fixed range(a, 0, 1)\n{code}\n"
    )
    built("same.c", found.text, "-c")
    with pytest.raises(subprocess.CalledProcessError):
        built("other.c", found.text, "-c", "-DN=100000")


def test_line_ends_are_kept(write):
    text = f"#pragma annotate fixed range(x, -1, 1)\n{POLYNOMIAL}\n".replace("\n", "\r\n")
    found = lowered("a.c", text).text
    assert "fx32_mul" in found and found.count("\n") == found.count("\r\n")


def test_rounding_keeps_a_subscript_in_its_table(convert):
    code = "int f(float x) { return (int)(x * 4); }\nint main(void) { return f(0.99999f); }"
    found = convert("range(x, 0, 0.99999) bits(16)", code)
    assert subprocess.call([built("b.c", found.text)]) == 3


def test_counter_that_wraps_is_followed(convert):
    code = "float f(float x) { float s = 0; for (unsigned char i = 250; i != 4; i++) s += x; return s; }"
    assert convert("range(x, 0, 1)", code).value("f()").high >= 10


def test_each_thread_adds_its_share(convert):
    code = "float f(float x) {\n float s = 0;\n#pragma omp parallel\n#pragma omp critical\n s += x * x;\n return s;\n}"
    assert "`s` stays floating point" in convert("range(x, 0, 1)", code).messages


def test_attribute_on_a_sum_only_says_where_it_starts():
    text = """float other(int);
float f(float x __attribute__((annotate("scalar(range(0, 1))")))) {
  float sum __attribute__((annotate("scalar(range(0, 1))"))) = 0;
  for (int i = 0; i < 9; i++) sum += x * x + other(i);
  return sum;
}"""
    assert "`sum` stays floating point" in lowered("a.c", text).messages


def test_what_a_branch_knew_of_a_sum_ends_with_it(convert):
    code = """float f(float x, float y, float *z) {
  float sum = x + y;
  if (x > 0.5f) *z = x + y;
  if (sum < 1) return x;
  return 0;
}"""
    assert convert("range(x, -1, 1) range(y, -1, 1)", code).value("f()").low == -1


@pytest.mark.parametrize(
    ("name", "before", "body"),
    [
        ("a.c", "", "return ((-1 < 1u ? 1 : 1000) + (0u - 1) / 1000000u) * x;"),
        ("a.c", "struct B { unsigned k : 3; };", "struct B b = {7}; b.k++; return (8 - b.k) * x;"),
        (
            "a.c",
            "",
            "float v = x * 1e-12f; while (v < 0.5f) v *= 2; return v * pow(0.1, 3) * 1000;",
        ),
        ("a.cpp", "struct S { float a, g = 500.f; };", "S s{x}; return s.a * s.g;"),
        (
            "a.cpp",
            "struct A { float a; }; struct S : A { float b; };",
            "S s; s.a = s.b = x; return s.a * s.b;",
        ),
        (
            "a.cpp",
            "float &pick(float &a, float &b) { return a < 9 ? a : b; }",
            "float a = x, b = 1; pick(a, b) *= 500; return a + b;",
        ),
    ],
)
def test_corner_of_the_language(write, name, before, body):
    text = f"""#include <math.h>
#include <stdio.h>
{before}
#pragma annotate fixed range(x, 1e-12, 1)
float f(float x) {{ {body} }}
int main(void) {{ printf("%g", f(0.75f)); return 0; }}
"""
    texts = text, lowered(name, text).text
    old, new = (float(subprocess.check_output([built(name, x, *SANITIZED)])) for x in texts)
    assert new == pytest.approx(old, rel=1e-4)


OUTSIDE = """float f(const float *a, const int *k, int n) {
  float sum = 0;
  for (int i = 0; i < n; i++)
    sum += a[i] * k[i];
  return sum;
}
int main(void) {
  float a[] = {0.5f, 7, NAN, -INFINITY, 100};
  int k[] = {1, 1, 1, 2, 1}, many[] = {2000000000};
  printf("%g %g %g %g\\n", f(a, k, 2), f(a + 3, k + 3, 1), f(a, many, 1), f(a + 2, k, 1));
  printf("%g\\n", f((float[]){1, 1, 1, 1, 100}, k, 5));
  return 0;
}"""


def test_inputs_saturate_and_a_checked_build_says_where(convert):
    found = convert("range(a, -1, 1) range(k, 0, 4) range(n, 0, 4)", OUTSIDE)
    plain, checked = (
        subprocess.run(
            [built("b.c", found.text, *SANITIZED, *flags)],
            capture_output=True,
            text=True,
            check=True,
        )
        for flags in ([], ["-DANNOTATE_CHECKED"])
    )
    assert plain.stdout == checked.stdout == "1.5 -2 2 -1\n105\n" and not plain.stderr
    assert sorted(checked.stderr.splitlines()) == [
        "a.c:3: n is 5, outside its range [0, 4]",
        "a.c:7: a is -inf, outside its range [-1, 1]",
        "a.c:7: a is 7, outside its range [-1, 1]",
        "a.c:7: a is nan, outside its range [-1, 1]",
        "a.c:7: k is 2000000000, outside its range [0, 4]",
    ]
