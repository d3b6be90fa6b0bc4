"""How far one array of numbers is from the exact one, as a fraction."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from annotator.run.compare import OTHER_ROUNDING, Tolerance

from .outputs import Values

_Floats = NDArray[np.float64]
_TINY = math.ulp(0.0)
_CHUNK = 1 << 14
"""Small enough for the processor's cache, which makes a large file several times quicker."""


def measure(metric: str, exact: Values, actual: Values, tolerance: Tolerance) -> float:
    """For equally many values. Except as a miss, a new NaN or infinity is an infinite error."""
    count = len(exact.numbers)
    with np.errstate(all="ignore"):
        if metric == "miss":
            pairs = _chunks(exact.numbers, actual.numbers)
            return sum(int(misses(*pair, tolerance).sum()) for pair in pairs) / count
        scale = _scale(metric, exact)
        total = 0.0
        for expected, difference in _differences(exact.numbers, actual.numbers):
            if not math.isfinite(difference.max()):
                return math.inf
            if metric == "relative":
                # Without the cap at 1, one value near zero would decide the average.
                size = np.fmax(np.abs(expected, out=expected), difference, out=expected)
                difference /= np.maximum(size, _TINY, out=size)
            else:
                difference /= scale
            total += float((np.square(difference) if metric == "nrmse" else difference).sum())
    return math.sqrt(total / count) if metric == "nrmse" else total / count


def misses(exact: NDArray[Any], actual: NDArray[Any], tolerance: Tolerance) -> NDArray[np.bool_]:
    """Without a stated tolerance whole numbers must be equal, since they count or name things."""
    differs: NDArray[np.bool_] = exact != actual
    expected, found = (side[differs].astype(np.float64) for side in (exact, actual))
    with np.errstate(all="ignore"):
        ratio = OTHER_ROUNDING if tolerance.relative is None else tolerance.relative
        close = np.isclose(found, expected, ratio, tolerance.absolute, equal_nan=True)
    if tolerance.relative is None and not tolerance.absolute:
        close &= (expected != np.rint(expected)) | (found != np.rint(found))
    differs[differs.copy()] = ~close
    return differs


def _scale(metric: str, exact: Values) -> float:
    if metric == "relative":
        return 1.0
    if metric == "pixel" and exact.peak:
        return exact.peak
    low, high = _extremes(exact.numbers)
    if not math.isfinite(high - low):
        low, high = _extremes(exact.numbers[np.isfinite(exact.numbers)])
    largest = max(abs(low), abs(high))
    return (high - low if metric == "nrmse" else largest) or largest or 1.0


def _extremes(numbers: NDArray[Any]) -> tuple[float, float]:
    return (float(numbers.min()), float(numbers.max())) if len(numbers) else (0.0, 0.0)


def _chunks(
    exact: NDArray[Any], actual: NDArray[Any]
) -> Iterator[tuple[NDArray[Any], NDArray[Any]]]:
    for start in range(0, len(exact), _CHUNK):
        yield exact[start : start + _CHUNK], actual[start : start + _CHUNK]


def _differences(exact: NDArray[Any], actual: NDArray[Any]) -> Iterator[tuple[_Floats, _Floats]]:
    for pair in _chunks(exact, actual):
        expected, found = (side.astype(np.float64) for side in pair)
        difference = np.abs(found - expected)
        if math.isnan(difference.max()):
            difference[(found == expected) | (np.isnan(found) & np.isnan(expected))] = 0
        yield expected, difference
