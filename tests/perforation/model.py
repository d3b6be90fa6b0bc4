"""Loop perforation in NumPy, from its definition and with nothing of the implementation."""

from __future__ import annotations

from fractions import Fraction

import numpy as np

FIXUPS = ("none", "copy", "avg", "min", "max", "linear")


def kept(count: int, rate: str) -> np.ndarray:
    """The numbers of the iterations that run."""
    share = 1 - Fraction(rate)
    numbers = np.arange(count) * share.denominator // share.numerator
    return numbers[numbers < count]


def weights(count: int, rate: str) -> np.ndarray:
    """How many iterations each stands for in a sum."""
    runs, result = kept(count, rate), np.zeros(count, np.int64)
    result[runs] = np.diff(runs, append=count)
    return result


def perforated(exact: np.ndarray, old: np.ndarray, rate: str, fixup: str, axis: int = 0):
    """The outputs of a loop whose iterations lie along `axis`, and which would have given `exact`."""
    values, result = np.moveaxis(exact, axis, -1), np.moveaxis(old, axis, -1).copy()
    runs = kept(values.shape[-1], rate)
    if fixup != "none" and values.size:
        # Python's integers cannot overflow.
        wide = values.astype(float) if values.dtype.kind == "f" else values.astype(object) + 0
        result[...] = _filled(wide, runs, fixup)
    result[..., runs] = values[..., runs]
    return np.moveaxis(result, -1, axis)


def _filled(values: np.ndarray, runs: np.ndarray, fixup: str) -> np.ndarray:
    t = np.arange(values.shape[-1])
    k = np.searchsorted(runs, t, "right") - 1
    previous, this, following = (runs[np.clip(k + d, 0, len(runs) - 1)] for d in (-1, 0, 1))
    before, own, after = (values[..., at] for at in (previous, this, following))
    match fixup:
        case "min":
            return np.minimum(np.minimum(before, own), after)
        case "max":
            return np.maximum(np.maximum(before, own), after)
        case "avg":
            return own + _quotient(before + after - 2 * own, np.array(3))
        case "linear":
            gap = np.maximum(following - this, 1)
            return own + _quotient((after - own) * (t - this).astype(values.dtype), gap)
    return own


def _quotient(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    """For integers the nearest, with halves away from zero."""
    below = below.astype(above.dtype)
    if above.dtype.kind == "f":
        return above / below
    return np.sign(above) * ((2 * abs(above) + below) // (2 * below))
