"""Sharing the budget among several kernels, from what each gave alone."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from annotator.edits.knobs import Knob

from .ledger import EXACT, Ledger, Position, Setting

_MOST_KEPT = 200
_MOST_STEPS = 24
_LEAST_SHARE = 0.005
"""Of the exact time. A knob that saves less would add error for nothing."""


class _Guess(NamedTuple):
    setting: Setting
    saving: float
    error: float


def combine(ledger: Ledger, knobs: Sequence[Knob], budget: float) -> None:
    """Errors may add up, overlap or cancel. Their sum only orders what is then bisected."""
    groups: dict[object, list[_Guess]] = {}
    for knob in knobs:
        groups.setdefault(knob.group, []).extend(_guesses(ledger, knob, budget))
    front = [_Guess(EXACT, 0.0, 0.0)]
    for guesses in filter(None, groups.values()):
        joined = (
            _Guess(a.setting + b.setting, a.saving + b.saving, a.error + b.error)
            for a in front
            for b in _front(guesses)
        )
        front = _thinned(_front([*front, *joined]), _MOST_KEPT)
    alone = (x for x in ledger.contenders(budget) if len(x.setting) == 1)
    least = max((ledger.exact.seconds - record.seconds for record in alone), default=0.0)
    better = [guess for guess in front if len(guess.setting) > 1 and guess.saving > least]
    _bisect(ledger, _thinned(better, _MOST_STEPS), budget)


def _bisect(ledger: Ledger, guesses: Sequence[_Guess], budget: float) -> None:
    ladder = [guess.setting for guess in guesses]
    low, high = -1, len(ladder)
    step = max(sum(guess.error <= budget for guess in guesses) - 1, 0)
    while low < step < high:
        ledger.measure([ladder[step]], [*ladder[step:high], *reversed(ladder[low + 1 : step])])
        if ledger.records[ladder[step]].fits(budget):
            low = step
        else:
            high = step
        step = (low + high) // 2


def _guesses(ledger: Ledger, knob: Knob, budget: float) -> Iterator[_Guess]:
    """For each notch up to the strongest that fits, on the line between the measured ones."""
    least = _LEAST_SHARE * ledger.exact.seconds
    for variant, entry in enumerate(knob.variants):
        below, pending = (0.0, _Guess(EXACT, 0.0, 0.0)), []
        for step, notch in enumerate(entry.notches):
            setting = (Position(knob, variant, step),)
            record = ledger.records.get(setting)
            if record is None:
                pending.append((notch.strength, setting))
            elif not record.failure and math.isfinite(record.error):
                known = _Guess(setting, ledger.exact.seconds - record.seconds, record.error)
                above = notch.strength, known
                found = [_between(below, above, *entry) for entry in pending]
                found += [known] * record.fits(budget)
                yield from (x for x in found if x.saving >= least and x.error <= budget)
                below, pending = above, []


def _between(
    below: tuple[float, _Guess], above: tuple[float, _Guess], strength: float, setting: Setting
) -> _Guess:
    (low, weak), (high, strong) = below, above
    share = (strength - low) / (high - low)
    saving = weak.saving + share * (strong.saving - weak.saving)
    return _Guess(setting, saving, weak.error + share * (strong.error - weak.error))


def _front(guesses: Iterable[_Guess]) -> list[_Guess]:
    """Those that no other beats in both respects, by rising error."""
    kept: list[_Guess] = []
    for guess in sorted(guesses, key=lambda guess: (guess.error, -guess.saving)):
        if not kept or guess.saving > kept[-1].saving:
            kept.append(guess)
    return kept


def _thinned(guesses: list[_Guess], most: int) -> list[_Guess]:
    if len(guesses) <= most:
        return guesses
    return [guesses[at * (len(guesses) - 1) // (most - 1)] for at in range(most)]
