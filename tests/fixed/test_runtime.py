"""The integer routines, run under UBSan against exact arithmetic and mpmath."""

import ctypes
import math
import os
import random
import re
import struct
import subprocess
from fractions import Fraction
from math import comb

import mpmath
import pytest

from annotator.analysis.fixed.polynomials import SERIES, polynomial
from annotator.analysis.fixed.routines import FRACTIONS, FUNCTIONS, ROUTINES, WIDTHS
from annotator.run.discovery import find_device
from annotator.transform.fixed.runtime import render, used_in

CASES = 600 * max(1, int(os.environ.get("ANNOTATE_FUZZ", 0)) // 20)
NAMES = [routine.name for routine in ROUTINES.values()]
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-pedantic", "-Werror"]
TWO = Fraction(2)
each_routine = pytest.mark.parametrize("routine", ROUTINES.values(), ids=NAMES)


def driver():
    """Reads lines of a routine's number and its arguments, with floating values as bits."""
    spelled = {"int": "(int)a[{}]", "float": "(float)real(a[{}])", "double": "real(a[{}])"}
    rows = []
    for number, routine in enumerate(ROUTINES.values()):
        cast = f"(int{routine.width}_t)a[{{}}]"
        given = (spelled.get(p, cast).format(k) for k, p in enumerate(routine.parameters))
        call = f"{routine.name}({', '.join(given)})"
        rows.append(f"case {number}: return {'' if routine.result == 'fixed' else 'bits'}({call});")
    cases = "\n".join(rows)
    return f"""{render(NAMES)}
#include <stdio.h>
#include <string.h>
static double real(long long n) {{ double x; memcpy(&x, &n, 8); return x; }}
static long long bits(double x) {{ long long n; memcpy(&n, &x, 8); return n; }}
static long long call(int number, const long long *a) {{
    switch (number) {{ {cases} }}
    return 0;
}}
int main(void) {{
    long long a[4];
    for (int number; scanf("%d %lld %lld %lld %lld", &number, a, a + 1, a + 2, a + 3) == 5;)
        printf("%lld\\n", call(number, a));
    return 0;
}}
"""


def some_integer(rng, width):
    size = rng.choice([width - 1, rng.randrange(width)])
    near_a_power = (1 << size) + rng.randrange(-2, 3)
    value = rng.choice([rng.getrandbits(size)] * 3 + [near_a_power]) * rng.choice([1, 1, -1])
    return max(-(1 << width - 1), min(value, (1 << width - 1) - 1))


def some_fraction(rng, width):
    return rng.choice(FRACTIONS) if rng.random() < 0.25 else rng.randrange(width + 2)


def fitting(rng, value, width):
    """Mostly as many bits of fraction as leave room for it, since those show the most."""
    size = int(mpmath.frexp(value)[1]) if 1e-99 < abs(value) < 1e99 else 0
    fraction = width - 1 - size - rng.choice([0, 0, 1, 2, rng.randrange(width + 4)])
    return max(FRACTIONS[0], min(fraction, FRACTIONS[-1]))


def exact_function(routine, first, second):
    if routine.operation == "atan2":
        return mpmath.atan2(first, second)
    first = max(first, 1) if routine.operation == "log" else first
    x = max(routine.domain[0], min(mpmath.ldexp(first, -second), routine.domain[1]))
    x = max(-1000, min(x, 1000)) if routine.operation == "exp" else x
    return getattr(mpmath, routine.operation)(x)


def some_arguments(rng, routine):
    width, operation = routine.width, routine.operation
    a, b, f = some_integer(rng, width), some_integer(rng, width), some_fraction(rng, width)
    if operation in FUNCTIONS:
        if operation != "atan2":
            b = rng.choice([f, max(0, a.bit_length() - rng.randrange(-1, 4))])
        return a, b, fitting(rng, exact_function(routine, a, b), width)
    if operation.startswith("from_"):
        odd = rng.choice([math.nan, -math.nan, math.inf, -math.inf, -0.0, 1e-42, 3e38, -3e38])
        x = math.ldexp(a + rng.choice([0, 0.5, 0.49999997, 0.5 - 2**-54, rng.random()]), -f)
        x = rng.choice([x] * 6 + [x * 2, odd])
        most = (1 << width - 1) - 1
        limits = rng.choice([(-most - 1, most), (0, most), sorted([b, b // rng.choice([3, -3])])])
        return ctypes.c_float(x).value if operation == "from_float" else x, f, *limits
    if operation == "clamp":
        return a, *sorted([b, some_integer(rng, width)])
    slack = rng.choice([0, 0, 1, rng.randrange(-4, 2 * width + 4)])
    if operation == "div":
        return a, b, width - 1 + b.bit_length() - a.bit_length() - slack
    if operation in ("mul", "mulr"):
        return a, b, (a * b).bit_length() - width + 1 + slack
    return a, f if operation.startswith("to_") else rng.randrange(-width - 2, width + 3)


def converted(x, f, lo, hi):
    if not math.isfinite(x):
        return hi if x > 0 else lo
    magnitude = math.floor(abs(Fraction(x)) * TWO**f + TWO**-1)
    return max(lo, min(magnitude if x > 0 else -magnitude, hi))


def floating(digits):
    def nearest(x, f):
        with mpmath.workprec(digits):
            return as_bits(math.ldexp(float(mpmath.mpf(x)), -f))

    return nearest


def as_bits(x):
    return struct.unpack("q", struct.pack("d", x))[0] if isinstance(x, float) else x


MODELS = {
    "shl": lambda x, n: math.floor(x * TWO**n),
    "shr": lambda x, n: math.floor(x / TWO**n),
    "round": lambda x, n: round(x / TWO**n),
    "mul": lambda a, b, n: math.floor(a * b / TWO**n),
    "mulr": lambda a, b, n: math.floor(a * b / TWO**n + TWO**-1),
    "div": lambda a, b, n: math.trunc(a * TWO**n / b) if b else 0,
    "clamp": lambda x, lo, hi: max(lo, min(x, hi)),
    "from_float": converted,
    "from_double": converted,
    "to_float": floating(24),
    "to_double": floating(53),
}


@pytest.fixture(autouse=True)
def precise():
    with mpmath.workprec(300):
        yield


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    """The forms for a large processor by GCC as C, and the portable ones by Clang as C++."""
    folder = tmp_path_factory.mktemp("runtime")
    (folder / "driver.c").write_text(driver())
    checks = ["-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error"]
    clang = find_device("cpu").compiler.path
    starts = {
        folder / "native": ["gcc", "-std=c99", "-O1"],
        folder / "portable": [clang, "-xc++", "-std=c++11", "-DFX_PORTABLE"],
    }
    for path, start in starts.items():
        subprocess.run([*start, *STRICT, *checks, folder / "driver.c", "-o", path], check=True)
    return list(starts)


def trials(programs, routine):
    rng = random.Random(f"{routine.name} {os.environ.get('ANNOTATE_SEED')}")
    cases = [some_arguments(rng, routine) for _ in range(CASES)]
    number = NAMES.index(routine.name)
    lines = "\n".join(" ".join(map(str, (number, *map(as_bits, c), 0, 0)[:5])) for c in cases)
    runs = (
        subprocess.run([p], input=lines, capture_output=True, text=True, check=True)
        for p in programs
    )
    return zip(cases, *(map(int, run.stdout.split()) for run in runs), strict=True)


def check_function(routine, arguments, result):
    """Gives the share of the bound that was used, or None if the format has no room."""
    first, second, fraction = arguments
    exact = exact_function(routine, first, second)
    if abs(exact) > 1e99:
        return None
    argument = 0 if routine.operation == "atan2" else abs(first) / TWO**second
    bound = routine.error(fraction, argument, math.nextafter(float(abs(exact)), math.inf))
    bound = mpmath.mpf(bound.numerator) / bound.denominator
    if mpmath.ldexp(abs(exact) + bound, fraction) >= 1 << routine.width - 1:
        return None
    error = abs(mpmath.ldexp(result, -fraction) - exact)
    assert error <= bound, arguments
    return error / bound


@each_routine
def test_results_are_exact_or_within_their_bounds(programs, routine):
    checked, limit = 0, 1 << routine.width - 1
    for arguments, native, portable in trials(programs, routine):
        if routine.operation in FUNCTIONS:
            assert native == portable, arguments
            checked += check_function(routine, arguments, native) is not None
            continue
        expected = MODELS[routine.operation](*arguments)
        if routine.result != "fixed" or -limit <= expected < limit:
            assert native == portable == expected, arguments
            checked += 1
    assert checked > CASES / 2


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("operation", FUNCTIONS)
def test_functions_lose_at_most_eight_bits_of_their_width(operation, width):
    assert ROUTINES[operation, width].error(width - 3, 2, 2) < TWO ** (8 - width)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", SERIES)
def test_no_partial_sum_of_a_polynomial_leaves_its_word(name, width):
    """The bounds assume it. On [0, 1] a polynomial lies among its Bernstein coefficients."""
    terms = polynomial(name, width).coefficients
    for start in range(len(terms) - 1):
        tail = [term if terms[start] > 0 else -term for term in terms[start:]]
        for k in range(len(tail)):
            weights = (Fraction(comb(k, j), comb(len(tail) - 1, j)) for j in range(k + 1))
            value = sum(weight * term for weight, term in zip(weights, tail, strict=False))
            assert len(terms) < value < (1 << width) - len(terms)


def test_only_what_is_called_is_written():
    text = render(used_in("y = my32_sqrt(x, 4, 4) + fx32_exp(x, 4, 4);", "my"), prefix="my")
    assert "my32_sqrt_series(" in text
    assert not re.search(r"_exp|my64_|fx|FX", text)
    assert render([]) == ""
