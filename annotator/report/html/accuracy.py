"""The page of `annotate tune --max-error`: every setting, by its error and its speed-up."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from annotator.run.accuracy.results import AccuracyTuning, Candidate
from annotator.run.accuracy.wording import amount, described, metric_title

from ..accuracy import budget, input_name, setup, shown_front, standing, verdict
from .rendering import render

_WIDTH, _HEIGHT = 920, 400
_LEFT, _RIGHT, _TOP, _BOTTOM = 56, _WIDTH - 24, 28, _HEIGHT - 48
_ROOM_FOR_ZERO = 48
_MOST_DECADES, _MOST_TICKS = 6, 8
_TONES = 4


class Point(NamedTuple):
    x: float
    y: float
    candidate: Candidate
    tone: str


class Plot:
    """The error's axis is logarithmic, with a place of its own for what lies below it."""

    width, height, left, right, top, bottom = _WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM

    def __init__(self, tuning: AccuracyTuning) -> None:
        shown = [x for x in tuning.candidates if x.speedup and math.isfinite(x.error or 0)]
        errors = [x for x in (tuning.max_error, *(each.error for each in shown)) if x]
        errors = [min(max(x, 1e-30), 1e30) for x in errors] or [1.0]
        marks = _marks(max(min(errors), max(errors) / 10**_MOST_DECADES), max(errors))
        self._low, self._high = marks[0], marks[-1]
        fastest = max([1.0, *(each.speedup or 0 for each in shown)])
        steps = (digit * 10.0**power for power in range(-1, 12) for digit in (2, 5, 10))
        step = next(step for step in steps if fastest / step < _MOST_TICKS)
        self._top = (math.floor(fastest * 1.04 / step) + 1) * step
        self.speed_ticks = [
            (self.y(at * step), f"{at * step:g}x") for at in range(round(self._top / step) + 1)
        ]
        self.error_ticks = [(self.x(mark), amount(mark, tuning.metric)) for mark in (0, *marks)]
        self.points = [self._point(each) for each in shown]
        self.front = self._stairs(tuning.front)

    def x(self, error: float) -> float:
        if error < self._low:
            return _LEFT
        error = min(error, self._high)
        share = math.log(error / self._low) / math.log(self._high / self._low)
        return round(_LEFT + _ROOM_FOR_ZERO + share * (_RIGHT - _LEFT - _ROOM_FOR_ZERO), 1)

    def y(self, speedup: float) -> float:
        return round(_BOTTOM - speedup / self._top * (_BOTTOM - _TOP), 1)

    def _point(self, candidate: Candidate) -> Point:
        first, *others = candidate.choices
        x, y = self.x(candidate.error or 0), self.y(candidate.speedup or 0)
        return Point(x, y, candidate, "several" if others else tone(first.site))

    def _stairs(self, front: Sequence[Candidate]) -> str:
        """The best speed-up that each budget would have bought."""
        corners = [(self.x(0), self.y(1)), *(self._point(each)[:2] for each in front)]
        rises = "".join(f"H{x}V{y}" for _, (x, y) in pairwise(corners))
        return f"M{corners[0][0]} {corners[0][1]}{rises}H{_RIGHT}"


def _marks(least: float, most: float) -> list[float]:
    """Round numbers, from one at or below `least` to one above `most`."""
    powers = range(math.floor(math.log10(least)) - 1, math.floor(math.log10(most)) + 2)
    digits = (1, 2, 5) if most < 1000 * least else (1,)
    marks = [float(f"{digit}e{power}") for power in powers for digit in digits]
    return marks[bisect_right(marks, least) - 1 : bisect_right(marks, most) + 1]


def tone(site: int) -> str:
    return f"tone{site % _TONES}"


def accuracy_page(tuning: AccuracyTuning, writes: bool) -> str:
    diff = b"".join(file.diff() for file in tuning.outcome.files if file.changed)
    return render(
        "accuracy.html.j2",
        tuning=tuning,
        name=tuning.outcome.files[0].path,
        plot=Plot(tuning),
        verdict=verdict(tuning),
        setup=setup(tuning),
        budget=budget(tuning),
        metric=metric_title(tuning.metric),
        front=shown_front(tuning),
        diff=diff.decode("utf-8", "surrogateescape").splitlines(),
        writes=writes,
        tone=tone,
        input_name=input_name,
        amount=partial(amount, metric=tuning.metric),
        described=partial(described, sites=tuning.sites),
        standing=partial(standing, tuning=tuning),
    )
