"""The data for one call of each loop in loops.py, and what the model says that it leaves."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from . import model
from .loops import SHAPES, TYPES, Loop

_MOST_GEOMETRIC_TRIPS = {"*=": 12, "/=": 8}


class Sizes(NamedTuple):
    trips: int
    """Of a loop that stands alone."""
    rows: int
    columns: int
    depth: int
    start: int
    step: int
    seed: int


@dataclass(frozen=True)
class Call:
    number: int
    loop: Loop
    numbers: tuple[int, ...]
    """The first six of `loops.NUMBERS`."""
    arrays: tuple[np.ndarray, ...]
    """`a`, `b`, `out` and `extra`, before the call."""
    expected: tuple[np.ndarray, ...]
    """`out` and `extra`, after it."""

    def __bytes__(self) -> bytes:
        lengths = (array.size for array in self.arrays[1:])
        header = [self.number, *(array.nbytes for array in self.arrays), *self.numbers, *lengths]
        return b"".join(array.tobytes() for array in (np.array(header, np.int32), *self.arrays))


def calls(loops: Sequence[Loop], sizes: Sizes, *, inexact: bool = False) -> list[Call]:
    """With `inexact` the terms of sums are fractions, so that their order shows in the last bits."""
    return [_call(number, loop, sizes, inexact) for number, loop in enumerate(loops)]


def differences(made: Sequence[Call], results: bytes) -> Iterator[str]:
    """Only the rounding of floating-point arithmetic may differ from the model."""
    at = 0
    for call in made:
        for name, expected in zip(("out", "extra"), call.expected, strict=True):
            title = f"loop_{call.number}{call.numbers}, {call.loop}"
            if at + expected.nbytes > len(results):
                yield f"{title} did not return"
                return
            actual = np.frombuffer(results, expected.dtype, expected.size, at)
            at += expected.nbytes
            wrong = actual != expected
            if expected.dtype.kind == "f":
                slack = 8 * np.finfo(expected.dtype).eps * max(abs(expected).max(), 8)
                wrong = ~(abs(actual - expected) <= slack)
            for index in np.flatnonzero(wrong)[:1]:
                found = f"{name}[{index}] is {actual[index]}, not {expected[index]}"
                yield f"{title}: {found}; {wrong.sum()} of {wrong.size} are wrong"


def _call(number: int, loop: Loop, sizes: Sizes, inexact: bool) -> Call:
    chance = np.random.default_rng([sizes.seed, number])
    first, limit, places = _range(loop.step, sizes)
    rows, columns, depth = sizes.rows, sizes.columns, sizes.depth
    if "STEP" in SHAPES[loop.shape].body:
        length = int(places.max(initial=0)) + 3
    else:
        length = max((rows + 2) * (columns + 2), max(rows, columns) * depth)
    a, b, out = (_random(chance, loop, count) for count in (length, length, 2 * length))
    if inexact:
        a = chance.random(length).astype(a.dtype)
    extra = chance.random(length if loop.shape == "outputs" else 1, np.float32)
    expected = out.copy(), extra.copy()
    if "STEP" in SHAPES[loop.shape].body:
        _run_line(loop, places, a, b, *expected)
    else:
        _run_nest(loop, sizes, a, b, expected[0])
    numbers = rows, columns, depth, first, limit, sizes.step
    return Call(number, loop, numbers, (a, b, out, extra), expected)


def _range(step: str, sizes: Sizes) -> tuple[int, int, np.ndarray]:
    """`first`, `limit` and the counter's values, for the headers in `loops.STEPS`."""
    count, start = sizes.trips, sizes.start
    if step in _MOST_GEOMETRIC_TRIPS:
        count %= _MOST_GEOMETRIC_TRIPS[step] + 1
    t = np.arange(count)
    match step:
        case "++":
            return start, start + count, start + t
        case "--":
            return start + count - 1, start, start + count - 1 - t
        case "+=":
            spare = sizes.seed % sizes.step
            return start, start + (count - 1) * sizes.step + spare, start + t * sizes.step
        case "-=":
            first = start + 3 * count
            return first, start + sizes.seed % 3, first - 3 * t
        case "*=":
            return start + 1, (start + 1) * 2**count, (start + 1) * 2**t
    first = 3**count - 1 - min(start, 3**count // 2)
    return first, 0, first // 3**t


def _random(chance: np.random.Generator, loop: Loop, count: int) -> np.ndarray:
    """Integers fill their type's range, where a careless average overflows."""
    dtype = np.dtype(TYPES[loop.type])
    if SHAPES[loop.shape].adds:  # small whole numbers have the same sum in any order
        return chance.integers(-9, 10, count).astype(dtype)
    if dtype.kind in "fb":
        values = chance.uniform(-100, 100, count)
        return values.astype(dtype) if dtype.kind == "f" else values > 0
    return chance.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, count, dtype, endpoint=True)


def _run_line(loop, places, a, b, out, extra) -> None:
    rate = loop.rate or "0"

    def store(array, at, exact):
        array[at] = model.perforated(exact, array[at], rate, loop.fixup)

    if loop.shape == "line":
        store(out, places, a[places])
    elif loop.shape == "update":
        store(out, places, out[places] + a[places])
    elif loop.shape == "outputs":
        store(out, 2 * places, a[places])
        store(out, 2 * places + 1, b[places])
        store(extra, extra.size - 1 - places, (0.3 * (places % 7) + 0.1).astype(np.float32))
    else:
        store(out, places, b[places])
        out[-1] = 5 + a[places] @ model.weights(len(places), rate)


def _run_nest(loop, sizes, a, b, out) -> None:
    rate, axis = loop.rate or "0", SHAPES[loop.shape].level - 1
    rows, columns, depth = sizes.rows, sizes.columns, sizes.depth

    def matrix(array, height=rows, width=columns):
        return array[: height * width].reshape(height, width)

    def store(view, exact):
        view[...] = model.perforated(exact, view, rate, loop.fixup, axis)

    if "product" in loop.shape:
        store(matrix(out), matrix(a, rows, depth) @ matrix(b, depth, columns))
    elif "update" in loop.shape:
        store(matrix(out), matrix(out) + matrix(a))
    elif "total" in loop.shape:
        out[-1] = 5 + matrix(a).sum(1 - axis) @ model.weights((rows, columns)[axis], rate)
    elif loop.shape == "terms of row sums":
        out[:rows] = 1 + matrix(a) @ model.weights(columns, rate)
    elif loop.shape == "whole row sums":
        store(out[:rows], 1 + matrix(a).sum(1, a.dtype))
    else:
        padded, target = (matrix(array, rows + 2, columns + 2) for array in (a, out))
        store(target[1:-1, 1:-1], np.maximum(padded[:-2, 1:-1], padded[1:-1, 2:]))
