"""Checking a winner afresh: the fastest of many noisy times flatters, and one input can mislead."""

from __future__ import annotations

from collections.abc import Sequence
from statistics import median
from typing import NamedTuple

from .ledger import EXACT, LEAST_GAIN, TUNING_INPUT, Failure, Ledger, Sample, Setting

# Mann and Whitney's test. Of the pairs of one run from each side, at most this many may point the
# other way. Two equal programs pass at 5 runs each with a chance of 0.4%, and at 10 of 0.9%.
_MOST_INVERSIONS = {5: 0, 10: 19}


class Check(NamedTuple):
    """The two programs, run in turns on one input."""

    input: int
    exact: tuple[float, ...]
    approximate: tuple[float, ...]
    error: float
    """The worst of its runs."""

    @property
    def speedup(self) -> float:
        return median(self.exact) / median(self.approximate)


class Rejection(NamedTuple):
    reason: str
    error: float | None = None
    """Where it was over the budget."""


def confirm(
    ledger: Ledger, setting: Setting, budget: float, inputs: int
) -> tuple[Check, ...] | Rejection:
    """It must be faster on the tuning input, and on the others not slower."""
    checks = []
    for input_ in (*range(TUNING_INPUT + 1, inputs), TUNING_INPUT):
        outcome = _duel(ledger, setting, budget, input_)
        if isinstance(outcome, Rejection):
            return outcome
        checks.append(outcome)
    return tuple(sorted(checks))


def _duel(ledger: Ledger, setting: Setting, budget: float, input_: int) -> Check | Rejection:
    is_tuning = input_ == TUNING_INPUT
    where = "when run again" if is_tuning else f"on held-out input {input_}"
    check = Check(input_, (), (), 0.0)
    for runs in range(1, max(_MOST_INVERSIONS) + 1):
        # Each goes first in turn, so that a drift of the clock favours neither.
        order = (EXACT, setting) if runs % 2 else (setting, EXACT)
        results = {side: ledger.sample(side, input_) for side in order}
        exact, own = results[EXACT], results[setting]
        if isinstance(own, Failure):
            return Rejection(f"{own.problem} {where}")
        assert isinstance(exact, Sample)  # the lab raises where the exact program fails
        if own.error > budget:
            return Rejection(f"over the budget {where}", own.error)
        times = (*check.exact, exact.seconds), (*check.approximate, own.seconds)
        check = Check(input_, *times, max(check.error, own.error))
        gains = check.speedup >= LEAST_GAIN
        if gains and (not is_tuning or _is_shorter(check.approximate, check.exact)):
            return check
        if runs in _MOST_INVERSIONS and is_tuning and check.speedup <= 1:
            break
        if check.speedup * LEAST_GAIN <= 1 and _is_shorter(check.exact, check.approximate):
            return Rejection(f"slower {where} ({check.speedup:.2f}x)")
        if runs in _MOST_INVERSIONS and not is_tuning and check.speedup >= 1:
            break
    if is_tuning:
        return Rejection(f"not faster beyond the noise {where} ({check.speedup:.2f}x)")
    return check


def _is_shorter(times: Sequence[float], others: Sequence[float]) -> bool:
    inversions = sum(time >= other for time in times for other in others)
    return inversions <= _MOST_INVERSIONS.get(len(times), -1)
