"""From the logged loads of one array to its table, and to the error of each predictor."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from annotator.cuda.deltas import MOST_TEXELS, Table

ENTRY = np.dtype(
    [
        *(("run", "u4"), ("track", "i4"), ("loop", "i2"), ("table", "i2")),
        *(("is_predicted", "i4"), ("value", "f8")),
    ]
)
"""As templates/train/deltas.c.j2 writes it."""
_DOUBT = 8
"""So many pairs outweigh the straight line at a texel."""
Numbers = NDArray[np.float64]


class Histories:
    """The values of one table's loads, each thread's series in its order."""

    def __init__(self, entries: NDArray[np.void], limits: tuple[int, int] | None) -> None:
        entries = entries[np.lexsort((entries["track"], entries["run"]))]
        self._values: Numbers = entries["value"]
        self._is_predicted = entries["is_predicted"] != 0
        self._follows = np.zeros(len(entries), np.bool_)
        self._follows[1:] = (np.diff(entries["run"]) == 0) & (np.diff(entries["track"]) == 0)
        self._limits = limits

    def pairs(self) -> tuple[Numbers, Numbers]:
        """Each previous delta, and the next."""
        with np.errstate(invalid="ignore", over="ignore"):
            deltas = np.diff(self._values)
            whole = self._follows[1:-1] & self._follows[2:] & np.isfinite(deltas[:-1] + deltas[1:])
        return deltas[:-1][whole], deltas[1:][whole]

    def misses(self, predictor: str, table: Table) -> tuple[float, float]:
        """Summed over the predicted loads: how far off they are, and their size."""
        missed = size = 0.0
        with np.errstate(invalid="ignore", over="ignore"):
            for actual, guess in self._guesses(predictor, table):
                if self._limits is not None:
                    guess = np.round(guess).clip(float(self._limits[0]), float(self._limits[1]))
                finite = np.isfinite(guess - actual)
                missed += float(np.abs(guess - actual)[finite].sum())
                size += float(np.abs(actual)[finite].sum())
        return missed, size

    def _guesses(self, predictor: str, table: Table) -> Iterator[tuple[Numbers, Numbers]]:
        """All the first predicted loads, then all the second, and so on."""
        goes_on = np.append(self._is_predicted & self._follows, False)
        at = np.flatnonzero(goes_on[1:] & ~self._is_predicted & self._follows)
        guess = self._values[at]
        delta = (guess - self._values[at - 1]) * (predictor != "last")
        places = np.linspace(-table.reach, table.reach, len(table.deltas))
        while len(at):
            if predictor == "texture":
                delta = np.interp(delta, places, table.deltas)
            at, guess = at + 1, guess + delta
            yield self._values[at], guess
            more = goes_on[at + 1]
            at, guess, delta = at[more], guess[more], delta[more]


def fit(previous: Numbers, following: Numbers) -> Table:
    """The mean next delta near each texel, drawn towards a line through zero where pairs are few.

    The rarest thousandth of the deltas would waste most texels, and is clamped. The generated
    runtime, in templates/cuda/deltas.h, fits in the same way.
    """
    rare = (len(previous) - 1) * 999 // 1000
    reach = float(np.partition(np.abs(previous), rare)[rare]) if len(previous) else 0
    reach = float(f"{reach:.6g}") if 1e-30 < reach < 1e30 else 1.0
    x, y = (np.clip(deltas, -reach, reach) for deltas in (previous, following))
    share, at = np.modf((x / reach + 1) / 2 * (MOST_TEXELS - 1))
    texels, parts = np.concatenate([at, at + 1]).astype(int), np.concatenate([1 - share, share])
    sums, weights = (
        np.bincount(texels, each, MOST_TEXELS + 1)[:MOST_TEXELS]
        for each in (parts * np.tile(y, 2), parts)
    )
    slope = float(x @ y) / (float(x @ x) or 1)
    line = slope * np.linspace(-reach, reach, MOST_TEXELS)
    return Table(reach, tuple(((sums + _DOUBT * line) / (weights + _DOUBT)).tolist()))
