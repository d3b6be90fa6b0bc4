"""Converted functions against exact arithmetic: nothing overflows, and no error passes its bound.

`ANNOTATE_FUZZ=2000 ANNOTATE_SEED=7 scripts/test -s tests/fixed/test_bounds.py` tries others.
"""

import math
import os
import random
import subprocess
from collections import Counter
from fractions import Fraction
from pathlib import Path

from fixed.lowered import SANITIZED, built, lowered
from fixed.random_functions import LENGTH, PRELUDE, Undefined, functions, inputs
from hypothesis import HealthCheck, Phase, given, seed, settings

COUNT = int(os.environ.get("ANNOTATE_FUZZ", 0)) or 40
SEED = int(os.environ.get("ANNOTATE_SEED", 1))
BATCH, RUNS, WILD_RUNS = 20, 40, 12
OUTPUTS = "o", "p", "q", "m", "b"
WILD = [math.nan, math.inf, -math.inf, 1e30, -1e30, 1e5, -300.0, 0.0, 1e-40]

# The routines wrap where a result does not fit, which UBSan cannot see. These stop instead.
TRAPS = """
#include <stdlib.h>
static __int128 fitting(__int128 x, int bits) {
  if (x >> (bits - 1) != 0 && x >> (bits - 1) != -1) { fputs("overflow\\n", stderr); abort(); }
  return x;
}
static void fits(long double x, int n, int bits) { fitting((__int128)ldexpl(x, n), bits); }
#define TRAP(w, name, x, n, ...) (fits(x, n, w), (fx##w##_##name)(__VA_ARGS__))
""" + "".join(
    f"""#define fx{w}_shl(x, n) ({{ int64_t x_ = x; fitting(x_, {w}); TRAP({w}, shl, x_, n, x_, n); }})
#define fx{w}_mul(a, b, n) ({{ __auto_type p_ = (struct {{ int64_t l, r; }}){{a, b}}; \\
  TRAP({w}, mul, (long double)p_.l * p_.r, -(n), p_.l, p_.r, n); }})
#define fx{w}_div(a, b, n) ({{ __auto_type p_ = (struct {{ int64_t l, r; }}){{a, b}}; \\
  TRAP({w}, div, (long double)p_.l / p_.r, n, p_.l, p_.r, n); }})
"""
    for w in (32, 64)
)


def drawn():
    found = []

    @seed(SEED)
    @settings(
        max_examples=COUNT,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    @given(functions())
    def collect(function):
        found.append(function)

    collect()
    return found


def converted(batch):
    """The program's text, and the study of each function."""
    runs = ", ".join(f"run_f{k}" for k in range(len(batch)))
    text = PRELUDE + "/* traps */\n" + "".join(x.in_c(f"f{k}") for k, x in enumerate(batch))
    text += f"""int main(void) {{
  void (*const runs[])(const double *) = {{{runs}}};
  double in[{3 + 2 * LENGTH}];
  for (int k; scanf("%d", &k) == 1; runs[k](in), fflush(stdout))
    for (int i = 0; i < {3 + 2 * LENGTH}; i++) if (scanf("%la", in + i) != 1) return 1;
  return 0;
}}
"""
    Path("original.c").write_text(text)
    found = lowered("original.c", text)
    return found.text.replace("/* traps */", TRAPS), found.studies


def check(function, found, numbers, printed, counts):
    try:
        exact = function.exactly()(*map(Fraction, numbers))
    except Undefined:
        return
    values = {x.name.lstrip("*"): x for x in found.values if x.is_output}
    for name, wanted, word in zip(OUTPUTS, exact, printed.split(), strict=True):
        value, got = values.get(name), float.fromhex(word)
        unwritten = name == "b" and got == numbers[4 + LENGTH] == wanted
        bound = value.bound if value else 0
        if bound is not None and not unwritten:
            context = f"`{name}` of\n{function.in_c('f')}\nfor {numbers}: {got} for {float(wanted)}"
            assert math.isfinite(got) and abs(Fraction(got) - wanted) <= bound, (
                f"{context}; {value}"
            )
            assert not value or value.low <= got <= value.high, f"{context}; {value}"
            counts["compared"] += 1
            counts["tight"] += bool(value) and 0 < bound < 1e-3 * max(-value.low, value.high)


def test_random_functions_keep_to_their_bounds(write):
    every, rng, counts = drawn(), random.Random(SEED), Counter()
    for start in range(0, len(every), BATCH):
        batch = every[start : start + BATCH]
        text, studies = converted(batch)
        program = built(
            "fixed.c", text, *SANITIZED, "-w", *["-DFX_PORTABLE"] * (start // BATCH % 2)
        )
        runs = []
        for k, function in enumerate(batch):
            counts["declined" if studies[f"f{k}"].declined else "converted"] += 1
            for run in range(0 if studies[f"f{k}"].declined else RUNS + WILD_RUNS):
                numbers = inputs(function, rng)
                for at in range(len(numbers)) if run >= RUNS else ():
                    numbers[at] = rng.choice([numbers[at], *(WILD if at != 2 else ())])
                runs.append((k, numbers, run < RUNS))
        lines = "".join(
            f"{k} {' '.join(float(x).hex() for x in numbers)}\n" for k, numbers, _ in runs
        )
        done = subprocess.run([program], input=lines, capture_output=True, text=True, check=False)
        rows = done.stdout.splitlines()
        if done.returncode:
            k, numbers, _ = runs[len(rows)]
            raise AssertionError(f"{done.stderr}in\n{batch[k].in_c(f'f{k}')}\nfor {numbers}")
        for (k, numbers, is_in_range), row in zip(runs, rows, strict=True):
            if is_in_range:
                check(batch[k], studies[f"f{k}"], numbers, row, counts)
    print(dict(counts))
    assert counts["converted"] > 0.7 * len(every)
    assert counts["tight"] > 0.2 * counts["compared"] > len(every)
