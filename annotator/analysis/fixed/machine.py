"""The state of one pass over a region, and what the pass has seen."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from enum import Enum
from functools import reduce
from math import inf
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import types as t
from ...ir.fixed import Place, Problem, Range
from ...ir.polynomial import ZERO, Poly
from ...ir.source import NOWHERE, Span
from ..prover import Facts
from .constants import in_type
from .histories import History, merged
from .instances import Scene
from .intervals import EVERYTHING, Interval, enclosing
from .noise import EXACT, Error, Noise, caused_by
from .relations import Relations
from .sites import Site
from .values import Cell, Number, Object, Pointer, Unknown, Value, integer, joined, type_span

Target = tuple[str, str]
"""A jump's keyword and label."""
ORDERED = "ordered"
"""With a token, the fact that it is no NaN."""
_DEEPEST = 3


class Mode(Enum):
    BOUND = "bound"
    STABLE = "stable"
    """It supposes that rounding flips no test."""
    ORIGINAL = "original"
    """It follows the program as it is, in floating point."""
    SAFETY = "safety"
    """It supposes nothing of the inputs, and follows only what is held in integers."""


@dataclass(eq=False)
class State:
    values: dict[Cell, Value] = field(default_factory=dict)
    arrays: dict[Cell, History | None] = field(default_factory=dict)
    facts: dict[Hashable, Interval] = field(default_factory=dict)
    """What the tests on the way here say of each token."""
    alive: bool = True

    def copy(self) -> State:
        return State(dict(self.values), dict(self.arrays), dict(self.facts), self.alive)

    def drop(self, objects: set[Object]) -> None:
        """For variables whose lives end."""
        for cell in [cell for cell in self.values if cell.object in objects]:
            del self.values[cell]
        for cell in [cell for cell in self.arrays if cell.object in objects]:
            del self.arrays[cell]

    def positives(self) -> Facts:
        """The unknowns that tests have shown to be above 0, each less 1."""
        known = ((x, span) for x, span in self.facts.items() if isinstance(x, Poly) and x.symbol)
        return tuple(x - 1 for x, span in known if span.low >= 1)

    def narrowed(self, value: Value) -> Value:
        return value if isinstance(value, Pointer) else self.number(value)

    def number(self, value: Number) -> Number:
        known = self.facts.get(value.token)
        if known is None:
            return value
        span = value.span.meet(known) or value.span
        maybe_nan = value.maybe_nan and (ORDERED, value.token) not in self.facts
        usual = min(value.usual, span.magnitude)
        return value._replace(span=span, maybe_nan=maybe_nan, usual=usual).capped()


def dead() -> State:
    return State(alive=False)


class Sight(NamedTuple):
    site: Site
    span: Interval
    usual: float = 0.0
    fraction: int | None = None
    error: Error = EXACT
    least_usual: float = inf
    """Of several sights."""


class Flip(NamedTuple):
    span: Span
    facts: dict[Hashable, Interval]
    """What holds in both runs if they part here."""


Event = Sight | Flip | Problem | Place
"""A place stands for a read of an input that has no range."""


class Machine:
    def __init__(self, scene: Scene, mode: Mode) -> None:
        self.scene, self.mode = scene, mode
        self.instance = scene.root
        self.state = State()
        self.events: list[Event] = []
        """Cut back after each trial."""
        self.pending: dict[Target, State] = {}
        self.astray: set[Target] = set()
        """The targets that one run may jump to while the other does not."""
        self.assumed: Facts = ()
        self.declared: set[Object] = set()
        """The constants from outside whose initializers have been run."""
        self.work = 0
        self.covers_flips = mode is Mode.BOUND
        self.types: dict[Cell, t.Type] = {}
        self.relations = Relations()
        self._tokens: dict[Hashable, object] = {}
        self._noises: dict[Hashable, Noise] = {}
        self._initial: dict[Cell, Value | None] = {}
        self.anywhere = Object("memory", t.VOID, NOWHERE, None, True, True, False, True)

    @property
    def is_hurried(self) -> bool:
        """The pass has had its share of time, and takes the quick answers from here on."""
        return self.work > self.scene.patience

    def token(self, *parts: Hashable) -> object:
        found = self._tokens.get(parts)
        return self._tokens.setdefault(parts, object()) if found is None else found

    def rounding(self, site: Site | None, token: Hashable, size: float) -> Error:
        """Rounding the same value in the same way gives the same error."""
        if self.mode is Mode.SAFETY:
            return EXACT
        noise = self._noises.get((token, size))
        if noise is None:
            noise = self._noises[token, size] = Noise(site)
        return Error({noise: size})

    def see(self, site: Site, value: Number, fraction: int | None = None) -> None:
        self.events.append(Sight(site, value.span, value.usual, fraction, value.error))

    def lower_error(self, site: Site, mark: int, error: Error) -> None:
        """For what has been seen there since that event, once a better bound is known."""
        for at, event in enumerate(self.events[mark:], mark):
            if isinstance(event, Sight) and event.site is site and event.error.size > error.size:
                self.events[at] = event._replace(error=error)

    def jump(self, target: Target, state: State) -> None:
        if state.alive:
            earlier = self.pending.get(target)
            self.pending[target] = self.join([earlier, state]) if earlier else state

    def object_of(self, variable: e.Variable) -> Object:
        scene = self.scene
        known = scene.objects if variable.key else self.instance.objects
        found = known.get(variable.key or variable)
        if found is None:
            outside = bool(variable.key) or (
                self.instance is scene.root and variable in scene.outer
            )
            own = t.is_scalar(variable.type) and variable not in scene.surroundings.addressed
            fixed = scene.initializer(variable) is not None or variable in scene.guarded
            found = known[variable.key or variable] = Object(
                variable.name,
                variable.type,
                variable.span,
                Place(variable),
                outside,
                trusted=not variable.type.volatile
                and (not outside or fixed or (own and not variable.key)),
            )
        return found

    def stated(self, cell: Cell) -> Range | None:
        return self.scene.range_of(place_at(cell))

    def initial(self, cell: Cell) -> Value | None:
        """What it holds before the region writes it."""
        if not cell.object.outside or cell.object in self.declared:
            return None
        if cell.indexed:
            return self.input(cell)
        if cell not in self._initial:
            self._initial[cell] = self.input(cell)
        return self._initial[cell]

    def input(self, cell: Cell) -> Value:
        type_ = self.types[cell]
        if (target := t.pointee(type_)) is not None:
            index = Poly.of(Unknown()) if cell.indexed else ZERO
            return Pointer(((Cell(self._pointee(cell, target), (), True), index),))
        return self.any_number(type_, self.stated(cell))

    def any_number(self, type_: t.Type, stated: Range | None = None) -> Number:
        if t.is_integer(type_):
            return integer(whole_numbers(stated, type_) if stated else type_span(type_))
        if stated is None or self.mode is Mode.SAFETY:
            return Number(EVERYTHING, EXACT, object(), maybe_nan=True)
        span = in_type(enclosing(stated.low, stated.high), type_).widened(float(stated.error))
        return Number(span, caused_by(None, float(stated.error)), object(), usual=span.magnitude)

    def unknown(self, type_: t.Type, stated: Range | None = None) -> Value:
        if t.is_scalar(type_) and t.pointee(type_) is None:
            return self.any_number(type_, stated)
        return self.somewhere()

    def somewhere(self) -> Pointer:
        return Pointer(((Cell(self.anywhere, (), True), Poly.of(Unknown())),))

    def _pointee(self, cell: Cell, type_: t.Type) -> Object:
        holder = cell.object
        if holder.anywhere or holder.name.count("*") >= _DEEPEST:
            return self.anywhere
        if cell.path not in holder.children:
            name = ".".join((f"*{holder.name}", *cell.path))
            holder.children[cell.path] = Object(
                name, type_, holder.span, place_at(cell), True, True, False
            )
        return holder.children[cell.path]

    def join(self, states: Iterable[State]) -> State:
        living = [state for state in states if state.alive]
        return reduce(self._join, living) if living else dead()

    def _join(self, first: State, second: State) -> State:
        values = dict(first.values)
        for cell in first.values.keys() | second.values.keys():
            a, b = first.values.get(cell), second.values.get(cell)
            if a is not b:
                a, b = a or self.initial(cell), b or self.initial(cell)
                both = [x.narrowed(value) for x, value in ((first, a), (second, b)) if value]
                values[cell] = reduce(joined, both)
        arrays, sides = dict(first.arrays), (first, second)
        for cell in first.arrays.keys() | second.arrays.keys():
            own, other = first.arrays.get(cell), second.arrays.get(cell)
            if own is not other:
                arrays[cell] = merged(cell, (own, other), lambda side, x: sides[side].narrowed(x))
        facts = {
            token: span if span is known else span.hull(known)
            for token, span in first.facts.items()
            if (known := second.facts.get(token))
        }
        return State(values, arrays, facts)


def whole_numbers(stated: Range, type_: t.Type) -> Interval:
    low, high = -(-stated.low // 1), stated.high // 1
    return enclosing(low, max(low, high)).meet(type_span(type_)) or type_span(type_)


def place_at(cell: Cell) -> Place | None:
    """As a hint would name it."""
    place, type_ = cell.object.place, cell.object.type
    if place is None or not cell.path:
        return place
    names = []
    for name in cell.path:
        owner = t.innermost(type_)
        member = owner.record.find(name) if isinstance(owner, t.RecordType) else None
        if member is None or not isinstance(owner, t.RecordType):
            return None
        if not (owner.record.container and owner.record.fields[0] == member):
            names.append(member.stands_for or name)
        type_ = member.type
    return Place(place.root, (*place.fields, *names))
