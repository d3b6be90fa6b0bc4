"""The fastest setting within a budget, for any rule's knobs and any lab."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from annotator.edits.knobs import Knob

from .climbing import climb, positions
from .combining import combine
from .confirming import Check, Rejection, confirm
from .ledger import Ledger, Record

_MOST_CONFIRMATIONS = 5
_MOST_DOUBTS = 2
"""Winners that may fail on anything but error. Each further one gives noise another chance."""
_FINALISTS = 3
_CLOSE = 1.10
_AS_FAST = 1.02


class Winner(NamedTuple):
    record: Record
    checks: tuple[Check, ...]
    """One for each input, the tuning input first."""


def search(
    ledger: Ledger,
    knobs: Sequence[Knob],
    budget: float,
    *,
    inputs: int = 1,
    repeats: int = 2,
    exhaustive: bool = False,
    on_confirming: Callable[[Record], None] = lambda _: None,
) -> Winner | None:
    """The ledger has the exact program's time already. None means that it should stay exact."""
    if exhaustive:
        ledger.measure([(position,) for knob in knobs for position in positions(knob)])
    aim, doubts = budget, 0
    for _ in range(_MOST_CONFIRMATIONS):
        climb(ledger, knobs, aim)
        combine(ledger, knobs, aim)
        best = _best(ledger, aim, repeats)
        if best is None:
            return None
        on_confirming(best)
        outcome = confirm(ledger, best.setting, budget, inputs)
        if not isinstance(outcome, Rejection):
            return Winner(best, outcome)
        best.rejection = outcome.reason
        doubts += outcome.error is None
        if doubts == _MOST_DOUBTS:
            break
        if outcome.error is not None and best.error < outcome.error:
            # That input is harder by this factor, and is likely to be so for other settings too.
            aim = min(aim, best.error * budget / outcome.error) or aim
    return None


def _best(ledger: Ledger, budget: float, repeats: int) -> Record | None:
    """The most accurate of those that are as fast as the fastest."""
    for record in _within(ledger.contenders(budget), _CLOSE)[:_FINALISTS]:
        ledger.repeat(record.setting, repeats)
    return min(_within(ledger.contenders(budget), _AS_FAST), key=lambda x: x.error, default=None)


def _within(contenders: Sequence[Record], factor: float) -> list[Record]:
    return [record for record in contenders if record.seconds <= contenders[0].seconds * factor]
