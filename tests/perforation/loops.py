"""C programs of many perforated loops, whose bounds and data arrive at run time."""

from __future__ import annotations

import itertools
import random
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

DIALECTS = ("openmp", "openacc")
# Both sides of a half, long periods, and gaps that are wider than a warp.
RATES = ("0.1", "0.2", "0.25", "0.3", "0.4", "0.5", "0.6", "0.75", "0.9", "0.37", "0.001", "0.985")
TYPES = {
    "float": "f4",
    "double": "f8",
    "int": "i4",
    "unsigned": "u4",
    "signed char": "i1",
    "unsigned char": "u1",
    "short": "i2",
    "long long": "i8",
    "unsigned long long": "u8",
    "_Bool": "?",
}
SUMMED_TYPES = ("float", "double", "int", "long long")
STEPS = {
    "++": "i < limit; i++",
    "--": "i >= limit; --i",
    "+=": "i <= limit; i += step",
    "-=": "i > limit; i -= 3",
    "*=": "i < limit; i *= 2",
    "/=": "i > limit; i /= 3",
}


class Shape(NamedTuple):
    body: str
    """`@` stands for the directive of an inner loop."""
    collapse: int = 1
    level: int = 1
    """2 is the second loop of the collapse, or else the inner loop."""
    reduces: bool = False
    adds: bool = False


_ALONG = "for (int i = first; STEP)"
_ROWS = "for (int i = 0; i < rows; i++)"
_COLUMNS = "for (int j = 0; j < columns; j++)"
# The border shows a write beyond the loop's range, and makes the rows start off a cache line.
_STENCIL = """for (int i = 1; i <= rows; i++)
    @ for (int j = 1; j <= columns; j++) {
      T above = a[(i - 1) * (columns + 2) + j], right = a[i * (columns + 2) + j + 1];
      out[i * (columns + 2) + j] = above > right ? above : right;
    }"""
_PRODUCT = f"""{_ROWS}
    {_COLUMNS} {{
      T sum = 0;
      for (int k = 0; k < depth; k++) sum += a[i * depth + k] * b[k * columns + j];
      out[i * columns + j] = sum;
    }}"""
_ROW_SUMS = f"""{_ROWS} {{
    T sum = 1;
    @ {_COLUMNS} sum += a[i * columns + j];
    out[i] = sum;
  }}"""
_TOTAL = f"{_ROWS}\n    {_COLUMNS} total += a[i * columns + j];"
_UPDATE = f"{_ROWS}\n    {_COLUMNS} out[i * columns + j] += a[i * columns + j];"
SHAPES = {
    "line": Shape(f"{_ALONG}\n    out[i] = a[i];"),
    "outputs": Shape(
        f"""{_ALONG} {{
    int even = 2 * i;
    out[even] = a[i];
    out[even + 1] = b[i];
    extra[extras - 1 - i] = 0.3f * (i % 7) + 0.1f;
  }}"""
    ),
    "sum": Shape(f"{_ALONG} {{\n    total += a[i];\n    out[i] = b[i];\n  }}", 1, 1, True, True),
    # An iteration that ran twice would show.
    "update": Shape(f"{_ALONG}\n    out[i] += a[i];", adds=True),
    "rows of an update": Shape(_UPDATE, 2, 1, adds=True),
    "rows": Shape(_STENCIL.replace("@ ", ""), 2, 1),
    "columns": Shape(_STENCIL.replace("@ ", ""), 2, 2),
    "rows with a serial loop": Shape(_STENCIL.replace("@ ", "")),
    "outer loop": Shape(_STENCIL),
    "inner loop": Shape(_STENCIL, 1, 2),
    "rows of a product": Shape(_PRODUCT, 2, 1, adds=True),
    "columns of a product": Shape(_PRODUCT, 2, 2, adds=True),
    "whole row sums": Shape(_ROW_SUMS, adds=True),
    "terms of row sums": Shape(_ROW_SUMS, 1, 2, adds=True),
    "rows of a total": Shape(_TOTAL, 2, 1, True, True),
    "columns of a total": Shape(_TOTAL, 2, 2, True, True),
}
_DIRECTIVES = {
    "openmp": (
        "omp target teams distribute{} map(to: a[0:inputs], b[0:inputs]) "
        "map(tofrom: out[0:outputs], extra[0:extras])",
        "omp parallel for",
    ),
    "openacc": (
        "acc parallel loop copyin(a[0:inputs], b[0:inputs]) copy(out[0:outputs], extra[0:extras])",
        "acc loop",
    ),
}
NUMBERS = ("rows", "columns", "depth", "first", "limit", "step", "inputs", "outputs", "extras")


class Loop(NamedTuple):
    shape: str
    rate: str | None
    """None for the exact loop, with no hint."""
    fixup: str
    type: str
    step: str = "++"
    as_clause: bool = False


def covering(dialect: str, seed: int = 0) -> list[Loop]:
    """Between them the dialects have each fix-up with each shape, with `min` or else `max`."""
    chance = random.Random(seed)
    rates, types, summed, steps = (
        itertools.cycle(chance.sample(list(pool), len(pool)))
        for pool in (RATES, TYPES, SUMMED_TYPES, STEPS)
    )
    forms = [("line", step) for step in STEPS] + [(name, "") for name in list(SHAPES)[1:]]
    found = []
    for row, (name, step) in enumerate(forms):
        shape = SHAPES[name]
        fixups = ["none", "copy", "avg", "linear", chance.choice(["min", "max"])]
        for column, fixup in enumerate(chance.sample(fixups, 2 if step else len(fixups))):
            kind = step or (next(steps) if "STEP" in shape.body else "++")
            element = next(summed if shape.adds else types)
            loop = Loop(name, next(rates), fixup, element, kind, chance.random() < 0.3)
            found += [loop] * (DIALECTS[(row + column) % 2] == dialect)
    return found


def program(loops: Sequence[Loop], dialect: str) -> str:
    numbers = ", ".join(f"n[{at}]" for at in range(len(NUMBERS)))
    calls = "".join(
        f"  if (number == {at}) loop_{at}({numbers}, a, b, out, extra);\n"
        for at in range(len(loops))
    )
    return "\n".join(
        [
            Path(__file__).with_name("driver.h").read_text(),
            *(function(loop, dialect, f"loop_{at}") for at, loop in enumerate(loops)),
            "static void run_case(int number, const int *n, void *a, void *b, void *out, void *extra) {",
            f"{calls}}}\n",
        ]
    )


def function(loop: Loop, dialect: str, name: str) -> str:
    shape = SHAPES[loop.shape]
    is_nested = "@" in shape.body
    outer, inner = _DIRECTIVES[dialect]
    outer = outer.format("" if is_nested else " parallel for")
    outer += " collapse(2)" * (shape.collapse > 1) + " reduction(+: total)" * shape.reduces
    inner += " reduction(+: sum)" * shape.adds
    if is_nested and shape.level > 1:
        inner = _asking(loop, inner, 1)
    else:
        outer = _asking(loop, outer, shape.level)
    body = shape.body.replace("STEP", STEPS[loop.step]).replace("@ ", f"#pragma {inner}\n    ")
    parameters = ", ".join(f"int {number}" for number in NUMBERS)
    text = f"static void {name}({parameters}, const T *a, const T *b, T *out, float *extra) {{\n"
    text += "  T total = 5;\n" * shape.reduces + f"  #pragma {outer}\n  {body}\n"
    text += "  out[outputs - 1] = total;\n" * shape.reduces
    return text.replace("T ", f"{loop.type} ") + "}\n"


def _asking(loop: Loop, directive: str, level: int) -> str:
    if loop.rate is None:
        return directive
    words = f"perforation({loop.rate})"
    words += f" fixup({loop.fixup})" * (loop.fixup != "copy" or loop.as_clause)
    words += f" level({level})" * (level > 1)
    return f"{directive} {words}" if loop.as_clause else f"annotate {words}\n  #pragma {directive}"
