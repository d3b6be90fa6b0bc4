"""Turning each knob alone, as far as the budget allows, with few runs.

Error and speed are taken to grow with a knob's strength. Where they do not, a better setting may
be missed; a wrong one is never chosen, since only measured ones count.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence, Sized
from itertools import zip_longest
from typing import NamedTuple

from annotator.edits.knobs import Knob

from .ledger import Ledger, Position, Record, Setting

_LEAST_STEP = 1.01
"""Less than a winner needs, since the gains of several kernels add up."""


class Wish(NamedTuple):
    needed: Setting
    likely: Sequence[Setting]


def positions(knob: Knob) -> list[Position]:
    return [
        Position(knob, variant, step)
        for variant, entry in enumerate(knob.variants)
        for step in range(len(entry.notches))
    ]


def openings(knobs: Sequence[Knob]) -> list[Setting]:
    """What `climb` asks for first, and then what it may ask for next."""
    ladders = [_ladder(knob, 0) for knob in knobs]
    return _in_turns([_outlook(ladder, _middle(ladder)) for ladder in ladders])


def climb(ledger: Ledger, knobs: Sequence[Knob], budget: float) -> None:
    """The knobs go in step, so that their builds share the processors."""
    climbers = [_Climber(ledger, knob, budget).wishes() for knob in knobs]
    while wishes := [wish for climber in climbers if (wish := _next_new(climber, ledger))]:
        ledger.measure([x.needed for x in wishes], _in_turns([x.likely for x in wishes]))


def _next_new(wishes: Iterator[Wish], ledger: Ledger) -> Wish | None:
    return next((wish for wish in wishes if wish.needed not in ledger.records), None)


def _in_turns(lists: Sequence[Sequence[Setting]]) -> list[Setting]:
    return [setting for row in zip_longest(*lists) for setting in row if setting is not None]


def _ladder(knob: Knob, variant: int) -> list[Setting]:
    return [(position,) for position in positions(knob) if position.variant == variant]


def _middle(ladder: Sized) -> int:
    return (len(ladder) - 1) // 2


def _outlook(ladder: Sequence[Setting], step: int) -> list[Setting]:
    """In the order in which a bisection from that step may come to them."""
    if not ladder:
        return []
    above, below = ladder[step + 1 :], ladder[:step]
    later = _outlook(above, len(above) // 2), _outlook(below, _middle(below))
    return [ladder[step], *_in_turns(later)]


def _strength(record: Record) -> float:
    return record.setting[0].notch.strength


def _is_less_accurate(variant: int, records: Sequence[Record]) -> bool:
    """Than an earlier variant, at some strength that both have been measured at."""
    own = {_strength(x): x.error for x in records if x.setting[0].variant == variant}
    earlier = (record for record in records if record.setting[0].variant < variant)
    return any(own.get(_strength(record), 0) > record.error for record in earlier)


class _Climber:
    def __init__(self, ledger: Ledger, knob: Knob, budget: float) -> None:
        self._ledger, self._knob, self._budget = ledger, knob, budget

    def wishes(self) -> Iterator[Wish]:
        """Each is measured before the next is asked for."""
        for variant, entry in enumerate(self._knob.variants):
            ladder = _ladder(self._knob, variant)
            earlier = (x for x in self._own() if x.setting[0].variant < variant)
            if entry.own_speed and all(record.failure for record in earlier):
                yield from self._bisect(ladder, _middle(ladder))
            elif (step := self._start(variant)) is not None:
                starts = ((x, self._start(x)) for x in range(variant + 1, len(self._knob.variants)))
                others = [_ladder(self._knob, x)[at] for x, at in starts if at is not None]
                likely = _in_turns([ladder[step : step + 2], others])
                yield Wish(ladder[step], [*likely, *ladder[step::-1]])
                yield from self._follow(ladder, step, entry.own_speed)

    def _bisect(self, ladder: Sequence[Setting], step: int) -> Iterator[Wish]:
        low, high = -1, len(ladder)
        while low < step < high:
            own = _outlook(ladder[low + 1 : high], step - low - 1)
            yield Wish(ladder[step], [*own, *self._rivals(own)])
            record = self._ledger.records[ladder[step]]
            if record.fits(self._budget):
                low = step
                step = (low + high + 1) // 2 if self._gains(record) else high - 1
            elif self._is_dead_end(record):
                return
            else:
                high = step
                step = (low + high) // 2

    def _rivals(self, settings: Sequence[Setting]) -> Iterator[Setting]:
        """The same steps of the later variants, one of which each will start from."""
        for variant, entry in enumerate(self._knob.variants):
            later = (x._replace(variant=variant) for (x,) in settings if x.variant < variant)
            yield from ((position,) for position in later if position.step < len(entry.notches))

    def _follow(self, ladder: Sequence[Setting], step: int, descends: bool) -> Iterator[Wish]:
        """From where another variant ended, which is seldom far from where this one will."""
        record = self._ledger.records[ladder[step]]
        if not record.fits(self._budget):
            if descends and not self._is_dead_end(record):
                yield from self._bisect(ladder[:step], step - 1)
            return
        for higher in range(step + 1, len(ladder)):
            yield Wish(ladder[higher], ladder[higher:])
            if not self._ledger.records[ladder[higher]].fits(self._budget):
                return

    def _start(self, variant: int) -> int | None:
        """The step at which a later variant could beat the earlier ones, if there is one."""
        entry, timed = self._knob.variants[variant], [x for x in self._own() if not x.failure]
        missed = [record for record in timed if not record.fits(self._budget)]
        strength = min((_strength(x) for x in missed if self._leads(x)), default=None)
        if entry.own_speed:
            fitting = (_strength(x) for x in timed if x not in missed)
            middle = entry.notches[_middle(entry.notches)].strength
            own = (_strength(x) for x in missed if x.setting[0].variant == variant)
            strength = min([max(fitting, default=strength or middle), *own])
        elif strength is None or _is_less_accurate(variant, timed):
            return None
        distances = [abs(notch.strength - strength) for notch in entry.notches]
        return distances.index(min(distances))

    def _own(self) -> list[Record]:
        return [x for x in self._singles() if x.setting[0].knob is self._knob]

    def _singles(self) -> list[Record]:
        records = (x for x in self._ledger.records.values() if len(x.setting) == 1)
        return [x for x in records if x.setting[0].knob.group == self._knob.group]

    def _gains(self, record: Record) -> bool:
        return self._ledger.speedup(record) >= _LEAST_STEP

    def _leads(self, record: Record) -> bool:
        """Whether it is faster than all that fits the budget in its group."""
        fitting = (x.seconds for x in self._singles() if x.fits(self._budget))
        return record.seconds * _LEAST_STEP <= min([self._ledger.exact.seconds, *fitting])

    def _is_dead_end(self, record: Record) -> bool:
        """For one that does not fit: whether no weaker one can be of use."""
        if record.failure:
            return not record.failure.built
        return not record.rejection and not self._leads(record)
