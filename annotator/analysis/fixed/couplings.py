"""Variables that a loop turns into each other, as a recursive filter or a rotation does.

Each alone seems to grow for ever. Together they follow `x = A x + d`, so they stay within what
the powers of `A` make of the first `x` and of each `d`.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from .drifts import ONE, Drift
from .envelopes import Envelope
from .intervals import NOUGHT, Interval
from .values import Number, Value

_MOST_POWERS, _NEGLIGIBLE, _MARGIN = 20_000, 1e-3, 1 + 2.0**-16
_Row = tuple[list[Interval], float, float]
"""A variable's weights, and the sizes of what is added to it and to its error."""


class Coupling:
    def __init__(self, members: Sequence[Envelope]) -> None:
        self.members = members
        self._assumed: list[_Row] = []

    def marked(self, envelope: Envelope, value: Value) -> Value:
        if envelope not in self.members or not isinstance(value, Number):
            return value
        return value._replace(drifts={**value.drifts, self: Drift({envelope: ONE})})

    def _row(self, end: Value | None) -> _Row | None:
        if not isinstance(end, Number) or not end.is_bounded:
            return None
        drift = end.drifts.get(self)
        if drift is None or not all(key in self.members for key in drift.weights):
            return [NOUGHT] * len(self.members), end.span.magnitude, end.error.size
        return (
            [drift.weights.get(x, NOUGHT) for x in self.members],
            drift.rest.magnitude,
            drift.error.size,
        )

    def holds(self, ends: Mapping[Envelope, Value], steps: float) -> bool | None:
        """Whether the iteration confirms the envelopes, which grow if not. None if they cannot."""
        rows = [row for member in self.members if (row := self._row(ends.get(member)))]
        if len(rows) < len(self.members):
            return None
        if self._assumed and all(map(_covers, self._assumed, rows)):
            return True
        self._assumed = [(weights, added * 1.001, error * 1.25) for weights, added, error in rows]
        starts = [x.start for x in self.members if isinstance(x.start, Number)]
        sizes = _reach(self._assumed, starts, steps)
        for member, start, (size, error) in zip(self.members, starts, sizes, strict=False):
            end = ends[member]
            assert isinstance(end, Number)
            usual = max(start.usual, min(end.usual, size))
            value = Number(
                Interval(-size, size), end.error.lumped(error), start.token, end.format, usual
            )
            member.settle(value.capped())
        return False if sizes else None


def _covers(assumed: _Row, found: _Row) -> bool:
    weights = all(map(Interval.covers, assumed[0], found[0]))
    return weights and found[1] <= assumed[1] and found[2] <= assumed[2]


def _reach(
    rows: Sequence[_Row], starts: Sequence[Number], steps: float
) -> list[tuple[float, float]]:
    """For each variable, the most that it and its error can be; nothing if there is no limit."""
    import numpy as np

    low, high = (np.array([[weight[end] for weight in row[0]] for row in rows]) for end in (0, 1))
    if not np.isfinite([*low.flat, *high.flat, *(x for row in rows for x in row[1:])]).all():
        return []
    middle, identity = (low + high) / 2, np.eye(len(rows))
    radius = (high - low) / 2 + abs(middle) * 2.0**-40
    power, peak, total, count = identity, identity, 0 * identity, 0
    while count < steps and (left := abs(power).sum(axis=1).max()) > _NEGLIGIBLE:
        if count > _MOST_POWERS or left > 1e9:
            return []
        total, power, count = total + abs(power), power @ middle, count + 1
        peak = np.maximum(peak, abs(power))
    if count < steps:  # the later powers are these again, times at most `left` each time
        peak, total = (x + x.sum(axis=1, keepdims=True) * left / (1 - left) for x in (peak, total))
    feedback = total @ radius
    if feedback.sum(axis=1).max() > 0.5:
        return []
    first = np.array([(x.span.magnitude, x.error.size) for x in starts])
    found = np.linalg.solve(
        identity - feedback, peak @ first + total @ np.array([x[1:] for x in rows])
    )
    return [(float(size) * _MARGIN, float(error) * _MARGIN) for size, error in abs(found)]
