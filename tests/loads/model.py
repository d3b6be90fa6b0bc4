"""What the predictors give, in NumPy. It shares no code with the tool.

Each function gives the least and the greatest value that a load may have. They differ only by
the texture hardware's precision: a coordinate is rounded to 1/256 of a texel, and a texel and
the result to 16 bits.
"""

from fractions import Fraction

import numpy as np

_FLOAT_ROUNDING = 2e-6


def predicted(values, made, fraction, predictor, table=None, limits=None):
    """`values` has a thread in each row, and its iterations along it; `made` says which load."""
    trips, history = values.shape[1], 1 if predictor == "last" else 2
    loaded = max(trips - int(trips * Fraction(fraction)), min(trips, history))
    low, high = values.astype(float), values.astype(float)
    for thread, row in enumerate(values.astype(float)):
        turns = np.flatnonzero(made[thread])
        exact = max(np.count_nonzero(turns < loaded), history)
        guessed = turns[exact:]
        if len(guessed):
            last, before = row[turns[exact - 1]], row[turns[max(exact - 2, 0)]]
            ends = _extrapolated(last, last - before, len(guessed), predictor, table)
            low[thread, guessed], high[thread, guessed] = ends
    if limits is None:
        return low, high
    return np.clip(np.ceil(low - 0.5), *limits), np.clip(np.floor(high + 0.5), *limits)


def _extrapolated(last, delta, count, predictor, table):
    if predictor == "last":
        return last, last
    if predictor == "linear":
        offsets = delta * np.arange(1, count + 1)
        slack = _FLOAT_ROUNDING * (
            abs(last) * (last != round(last)) + abs(offsets) * (delta % 1 > 0)
        )
        return last + offsets - slack, last + offsets + slack
    places = np.linspace(-table.reach, table.reach, len(table.deltas))
    step, ends = (places[1] - places[0]) / 256, [(delta, delta)]
    bit = max(map(abs, table.deltas)) / 32767
    for _ in range(count):
        least, most = ends[-1][0] - step, ends[-1][1] + step
        within = np.array([least, most, *places[(places > least) & (places < most)]])
        deltas = np.interp(within, places, table.deltas)
        ends.append((deltas.min() - bit, deltas.max() + bit))
    lows, highs = np.cumsum(ends[1:], axis=0).T
    slack = _FLOAT_ROUNDING * (abs(last) + np.maximum(abs(lows), abs(highs)))
    return last + lows - slack, last + highs + slack
