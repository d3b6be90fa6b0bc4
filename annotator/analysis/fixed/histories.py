"""What an array holds, as the writes to it, newest first."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import reduce
from math import inf
from typing import NamedTuple

from ...ir.polynomial import Poly, Symbol
from ..prover import Facts
from .overlap import apart, within
from .values import Cell, Number, Value, blurred, joined

_MOST_WRITES = 48
ANY_COUNT = Poly.of(Symbol(0))


class Write(NamedTuple):
    at: Poly
    value: Value
    certain: bool = True
    """Otherwise it may have been made, for any values of the symbols that have since ended."""
    length: Poly | None = None
    """For a run of elements, each with some such value."""
    slips: bool = False
    """The two runs may differ in where, or whether, they made it."""
    is_read: bool = False
    """It only names the value that a read found there."""
    is_foreign: bool = False
    """Unknown code made it, so it is no result of the region."""


@dataclass(eq=False)
class Round:
    """The head of a loop, where reads meet what earlier iterations wrote."""

    counter: Symbol
    carried: dict[Cell, Value] = field(default_factory=dict)
    lags: dict[Cell, dict[Poly, int]] = field(default_factory=dict)
    """For a subscript, with `ANY_COUNT` for the counter: how many iterations ago its element was
    surely written, or 0 if it surely was not."""
    reads: dict[Cell, list[tuple[Poly, Value | None]]] = field(default_factory=dict)
    """Each with what it found from before the loop."""


Layer = Write | Round | dict[int, Value]


class History:
    __slots__ = ("below", "depth", "layer")

    def __init__(self, layer: Layer, below: History | None) -> None:
        self.layer, self.below = layer, below
        self.depth: int = below.depth + 1 if below else 1


def written(history: History | None, write: Write) -> History:
    known = write.at.literal
    if known is None or not write.certain or write.length or write.slips or write.is_read:
        return History(write, history)
    if history and isinstance(history.layer, dict):
        return History({**history.layer, known: write.value}, history.below)
    return History({known: write.value}, history)


class Reading(NamedTuple):
    cell: Cell
    at: Poly
    facts: Facts
    initial: Callable[[], Value | None]
    until: History | None = None

    def of(self, history: History | None) -> tuple[Value | None, bool]:
        """The value, and whether it is the very one that a write or a read had."""
        found: list[Value] = []
        slips, known = False, self.at.literal
        while history is not None and history is not self.until:
            layer, history = history.layer, history.below
            if isinstance(layer, Round):
                found += self._across(layer, history)
                break
            if isinstance(layer, dict):
                if known is None:
                    found += self._among(layer)
                elif known in layer:
                    return _united([*found, layer[known]], slips), not found
            elif layer.certain and layer.length is None and layer.at == self.at:
                return _united([*found, layer.value], slips), not found
            elif layer.length is not None or not (
                layer.is_read or apart(layer.at, self.at, self.facts, quickly=not layer.certain)
            ):
                found.append(layer.value)
                slips |= layer.slips
                if layer.certain and layer.length is not None and self._is_in(layer):
                    break
        else:
            found += filter(None, [self.initial()])
        return _united(found, slips), False

    def _among(self, table: dict[int, Value]) -> list[Value]:
        if len(table) > 16:
            return list({id(value): value for value in table.values()}.values())
        return [x for at, x in table.items() if not apart(Poly.of(at), self.at, self.facts)]

    def _is_in(self, run: Write) -> bool:
        assert run.length is not None
        return run.length is WHOLE or within(self.at, run.at, run.length, self.facts)

    def _across(self, head: Round, below: History | None) -> list[Value]:
        lags = head.lags.get(self.cell)
        lag = lags.get(self.at.substitute({head.counter: ANY_COUNT})) if lags else None
        firsts = [self.at.substitute({head.counter: Poly.of(x)}) for x in range(lag or 0)]
        found = (self._replace(at=at).of(below)[0] for at in firsts or [self.at])
        before = _united([x for x in found if x], False)
        head.reads.setdefault(self.cell, []).append((self.at, None if lag == 0 else before))
        value = before if lag == 0 else head.carried.get(self.cell, before)
        return [value] if value else []


WHOLE = Poly.of(1 << 62)
"""The length of a run over all of an array."""


def _united(values: list[Value], slips: bool) -> Value | None:
    if not values:
        return None
    value = reduce(joined, values)
    return slipped(value) if slips else value


def slipped(value: Value) -> Value:
    """For one of many elements, where the runs may not take the same."""
    if isinstance(value, Number):
        return blurred(value, value.error.lumped(inf))
    return value._replace(slips=True)


def common_part(first: History | None, second: History | None) -> History | None:
    while first is not second:
        if first is not None and (second is None or first.depth >= second.depth):
            first = first.below
        elif second is not None:
            second = second.below
    return first


def writes_since(history: History | None, start: History | None) -> Iterator[Write]:
    """Newest first. `start` is an earlier state of the same history."""
    base = common_part(history, start)
    old = start.layer if start and start is not base and isinstance(start.layer, dict) else {}
    while history is not None and history is not base:
        layer, history = history.layer, history.below
        if isinstance(layer, dict):
            yield from (Write(Poly.of(at), x) for at, x in layer.items() if old.get(at) is not x)
        elif isinstance(layer, Write) and not layer.is_read:
            yield layer


def last_value(cell: Cell, history: History | None, start: History | None, index: Poly) -> Value:
    """Of an element that has certainly been written since `start`."""
    value = Reading(cell, index, (), lambda: None, common_part(history, start)).of(history)[0]
    assert value is not None
    return value


def with_possible(history: History | None, writes: list[Write]) -> History | None:
    """With writes that may or may not have been made. Many become one, to anywhere."""
    distinct = {(x.at, id(x.value), x.length, x.slips): x for x in writes}
    writes = list(distinct.values())
    if len(writes) > _MOST_WRITES:
        value = reduce(joined, (x.value for x in writes))
        writes = [Write(writes[0].at, value, length=WHOLE, slips=any(x.slips for x in writes))]
    for write in writes:
        history = History(write._replace(certain=False), history)
    return history


def merged(
    cell: Cell, sides: tuple[History | None, History | None], settle: Callable[[int, Value], Value]
) -> History | None:
    """Where two paths meet. `settle` narrows a value by what its side knows."""
    base = common_part(*sides)
    writes = [list(writes_since(side, base)) for side in sides]
    sure = [{x.at: x for x in own if x.certain and x.length is None} for own in writes]
    both = [index for index in sure[0] if index in sure[1]]
    runs = {(x.at, x.length) for x in writes[1] if x.certain and x.length is not None}
    others = [
        x._replace(value=settle(side, x.value))
        for side, own in enumerate(writes)
        for x in own
        if not (x.certain and x.length is None and x.at in sure[1 - side] and not x.slips)
    ]
    history = base
    for run in (x for x in writes[0] if x.certain and (x.at, x.length) in runs):
        history = History(run, history)
    history = with_possible(history, others)
    for index in both:
        first, second = (last_value(cell, side, base, index) for side in sides)
        value = first if first is second else joined(settle(0, first), settle(1, second))
        history = written(history, Write(index, value))
    return history
