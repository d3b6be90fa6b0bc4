"""Programs whose kernels store each value that they load or predict, and their expected results."""

from dataclasses import dataclass
from itertools import cycle, product

import numpy as np
from loads import model

MISSING = -12345.0
# The C type, NumPy's for a channel, and how to get each channel of a value `V`.
ELEMENTS = {
    "float": ("float", "f4", ["V"]),
    "double": ("double", "f8", ["V"]),
    "byte": ("unsigned char", "u1", ["V"]),
    "short": ("short", "i2", ["V"]),
    "unsigned": ("unsigned", "u4", ["V"]),
    "long": ("long long", "i8", ["V"]),
    "pixel": ("Pixel", "u1", ["V.red", "V.green", "V.blue"]),
    "vector": ("Vector", "f4", ["V.at[0]", "V.at[1]"]),
    "packed": ("unsigned", "u1", ["(V & 255)", "(V >> 8 & 0xff)", "(V >> 16 & 255)", "(V >> 24)"]),
}
_ROW = "for (int c = 0; c < columns; c++)"
# `TAKE(at, load)` stores a value. A thread's `rows * columns` elements start at `first`.
SHAPES = {
    "plain": "HINT for (int k = 0; k < rows * columns; k++) TAKE(k, in[first + k])",
    "falling": """int k;
        HINT for (k = 3 * rows * columns + 1; k > 1; k -= 3)
        TAKE(rows * columns - k / 3, in[first + rows * columns - k / 3])""",
    "walking": """const TYPE *next = in + first;
        HINT for (size_t k = 1; k <= (size_t)(rows * columns); ++k) TAKE(k - 1, *next++)""",
    "getter": "HINT for (int k = 0; k < rows * columns; k++) TAKE(k, get_NAME(in, first + k))",
    "window": f"""HINT for (int r = -2; r < rows - 2; r++) {{
        const TYPE *row = in + first + (r + 2) * columns;
        {_ROW} TAKE((r + 2) * columns + c, row[c]) }}""",
    "guarded": f"""HINT for (int r = 0; r < rows; r++) {{
        if ((r + i) % 4 == 0) continue;
        {_ROW} if ((c + i) % 3) TAKE(r * columns + c, in[first + r * columns + c]) }}""",
    "lanes": """double sums[2] = {0, 0};
        HINT for (int k = 0; k < rows * columns / 2; k++)
        for (int c = 0; c < 2; c++) { sums[c] += k; TAKE(2 * k + c, in[first + 2 * k + c]) }""",
    "callee": "series_NAME(rows * columns, first, in, seen);",
}
_DIRECTIVES = {
    "openmp": "omp target teams distribute parallel for map(to: in[0:n]) map(tofrom: seen[0:m])",
    "openacc": "acc parallel loop copyin(in[0:n]) copy(seen[0:m])",
}
_HEAD = """#include <stdio.h>
#include <stdlib.h>
typedef struct { unsigned char red, green, blue; } Pixel;
typedef struct { float at[2]; } Vector;
"""
_MAIN = """
int main(int argc, char **argv) {
  int threads = atoi(argv[3]), rows = atoi(argv[4]), columns = atoi(argv[5]);
  FILE *given = fopen(argv[1], "rb"), *results = fopen(argv[2], "wb");
  size_t n = (size_t)threads * rows * columns;
CALLS
  return fclose(results);
}
"""
_CALL = """  {{
    {type} *in = ({type} *)malloc(n * sizeof *in + 1);
    double *seen = (double *)malloc(n * {channels} * sizeof *seen + 1);
    if (fread(in, sizeof *in, n, given) != n) return 3;
    for (size_t k = 0; k < n * {channels}; k++) seen[k] = {missing};
    {name}(threads, rows, columns, in, seen);
    fwrite(seen, sizeof *seen, n * {channels}, results);
  }}"""


@dataclass(frozen=True)
class Kernel:
    shape: str
    element: str
    predictor: str
    fraction: str
    retrain: str = ""

    @property
    def name(self):
        return f"{self.shape}_{self.element}_{self.predictor}"

    @property
    def channels(self):
        return len(ELEMENTS[self.element][2])

    def text(self, dialect):
        c_type, _, parts = ELEMENTS[self.element]
        hint = f"approx_loads(in) fraction({self.fraction}) predictor({self.predictor})"
        hint += f" retrain({self.retrain})" * bool(self.retrain)
        stores = (
            f"seen[(first + (AT)) * {len(parts)} + {k}] = {part.replace('V', 'value')};"
            for k, part in enumerate(parts)
        )
        helpers = {
            "getter": "static TYPE get_NAME(const TYPE *from, int at) { return from[at]; }",
            "callee": "static void series_NAME(int count, int first, const TYPE *in, double *seen) {"
            "HINT for (int k = 0; k < count; k++) TAKE(k, in[first + k]) }",
        }
        text = f"""
{helpers.get(self.shape, "")}
static void NAME(int threads, int rows, int columns, const TYPE *in, double *seen) {{
  int n = threads * rows * columns, m = n * {len(parts)};
  #pragma {_DIRECTIVES[dialect]}
  for (int i = 0; i < threads; i++) {{
    const int first = i * rows * columns;
    {SHAPES[self.shape]}
  }}
}}
"""
        while "TAKE(" in text:
            before, _, rest = text.partition("TAKE(")
            at, _, rest = rest.partition(", ")
            end = next(
                k for k in range(len(rest)) if rest[: k + 1].count(")") > rest[:k].count("(")
            )
            stores = list(stores)
            body = f"{{ const TYPE value = {rest[:end]}; {' '.join(stores).replace('AT', at)} }}"
            text = before + body + rest[end + 1 :]
        text = text.replace("HINT ", f"\n#pragma annotate {hint}\n")
        return text.replace("NAME", self.name).replace("TYPE", c_type)


def covering(predictors, seed=0):
    """Each shape and each element with each predictor, in changing pairs."""
    fractions, kernels = cycle(["0.4", "0.6", "0.25", "0.9", "0.5"]), []
    for rank, predictor in enumerate(predictors):
        shapes = [*SHAPES][(rank * 3 + seed) % 8 :] + [*SHAPES] * 2
        pairs = zip(shapes, ELEMENTS, strict=False)
        kernels += [Kernel(shape, element, predictor, next(fractions)) for shape, element in pairs]
    return kernels


def program(kernels, dialect="openmp"):
    calls = (
        _CALL.format(type=ELEMENTS[x.element][0], channels=x.channels, name=x.name, missing=MISSING)
        for x in kernels
    )
    functions = "".join(kernel.text(dialect) for kernel in kernels)
    return _HEAD + functions + _MAIN.replace("CALLS", "\n".join(calls))


def inputs(kernels, sizes, seed=0, persistence=0.8):
    """Random walks whose deltas persist, some of which reach the ends of their type."""
    threads, rows, columns = sizes
    random, arrays = np.random.default_rng(seed), []
    for kernel in kernels:
        kind = np.dtype(ELEMENTS[kernel.element][1])
        deltas = random.normal(size=(threads, rows * columns, kernel.channels))
        for k in range(1, rows * columns):
            deltas[:, k] += persistence * deltas[:, k - 1]
        walk = np.cumsum(deltas, axis=1)
        if kind.kind == "f":
            arrays.append((walk + 10).astype(kind))
            continue
        least, most = max(np.iinfo(kind).min, -(2**40)), min(np.iinfo(kind).max, 2**40)
        starts = random.uniform(least, most, (threads, 1, kernel.channels))
        arrays.append(np.clip(starts + walk * (most - least) / 60, least, most).astype(kind))
    return arrays


def write_input(folder, kernels, sizes, seed=0):
    """Gives the arrays, and the program's arguments. It writes `results` in that folder."""
    arrays = inputs(kernels, sizes, seed)
    (folder / "given").write_bytes(b"".join(array.tobytes() for array in arrays))
    return arrays, (str(folder / "given"), str(folder / "results"), *map(str, sizes))


def differences(kernels, arrays, sizes, results, tables=()):
    """`tables` has those of each kernel, in the order of its channels."""
    threads, rows, columns = sizes
    numbers = np.frombuffer(results)
    assert len(numbers) == sum(array.size for array in arrays)
    for kernel, array, own in zip(kernels, arrays, tables or [None] * len(kernels), strict=True):
        seen, numbers = numbers[: array.size].reshape(array.shape), numbers[array.size :]
        i, k = np.indices((threads, rows * columns))
        made = np.ones_like(i, bool)
        if kernel.shape == "guarded" and columns:
            made = ((k // columns + i) % 4 != 0) & ((k % columns + i) % 3 != 0)
        lanes = [slice(c, rows * columns // 2 * 2, 2) for c in (0, 1)]
        limits = (
            None
            if array.dtype.kind == "f"
            else (np.iinfo(array.dtype).min, np.iinfo(array.dtype).max)
        )
        for channel, lane in product(
            range(kernel.channels), lanes if kernel.shape == "lanes" else [slice(None)]
        ):
            asked = kernel.fraction, kernel.predictor, own and own[channel], limits
            low, high = model.predicted(array[:, lane, channel], made[:, lane], *asked)
            got = seen[:, lane, channel]
            wrong = np.where(made[:, lane], (got < low) | (got > high), got != MISSING)
            for at in map(tuple, np.argwhere(wrong)[:1]):
                yield f"{kernel.name} at {sizes}, {at}: {got[at]}, not {low[at]} to {high[at]}"
