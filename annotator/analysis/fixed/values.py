"""What the analysis knows of one value.

It follows two runs at once, the exact one and the converted one. A *span* holds the value in any
run that gets to the place. An *error* is their difference, where both get there by the same way.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir import types as t
from ...ir.fixed import Place
from ...ir.polynomial import Poly, Symbol
from ...ir.source import Span
from .drifts import NO_DRIFTS, UNMOVED, Drift, Drifts
from .formats import Format
from .intervals import EVERYTHING, Interval, enclosing
from .noise import EXACT, Error, greater
from .sites import Site


class Lineage(NamedTuple):
    """How a value was made. It rests on the tests that held there, so it goes with the value."""

    token: Hashable = None
    operands: tuple[tuple[Number, Callable[[Interval], Interval]], ...] = ()
    """Each with what a span of the result says of it, so that a test narrows them too."""
    signs: tuple[tuple[Hashable, bool], ...] = ()
    """For a product: the factors whose sign it has, or has the opposite of."""
    floor_of: Hashable = None


_NO_LINEAGE = Lineage()


class Number(NamedTuple):
    span: Interval
    error: Error
    token: Hashable
    """Equal tokens mean equal values within a run. An integer's is its polynomial."""
    format: Format | None = None
    usual: float = 0.0
    """A guess at its magnitude in practice. Only the choice of a width rests on it."""
    drifts: Drifts = NO_DRIFTS
    maybe_nan: bool = False
    entry: Site | None = None
    """For a floating-point value: where it would be converted."""
    exact: Interval | None = None
    """For a constant: its true value."""
    origin: Hashable = None
    """The token of what it was rounded from."""
    made: Lineage = _NO_LINEAGE

    @property
    def lineage(self) -> Lineage:
        return self.made if self.made.token is self.token else _NO_LINEAGE

    @property
    def poly(self) -> Poly:
        assert isinstance(self.token, Poly)
        return self.token

    @property
    def is_bounded(self) -> bool:
        return self.span.is_finite and not self.maybe_nan

    def capped(self) -> Number:
        """Two values in one span differ by no more than its width."""
        if self.error.size and not self.maybe_nan and self.error.size > (width := self.span.width):
            return self._replace(error=self.error.lumped(width))
        return self


@dataclass(eq=False)
class Object:
    """A variable, or memory that the region is given."""

    name: str
    type: t.Type
    span: Span
    place: Place | None = None
    outside: bool = False
    """It is there before the region and after it."""
    is_array: bool = False
    trusted: bool = True
    """No other name can reach it."""
    anywhere: bool = False
    """It stands for whatever a pointer of unknown origin points to."""
    escaped: bool = False
    starts_zero: bool = False
    children: dict[tuple[str, ...], Object] = field(default_factory=dict)


class Cell(NamedTuple):
    """One field of an object, in all its elements."""

    object: Object
    path: tuple[str, ...] = ()
    indexed: bool = False


class Pointer(NamedTuple):
    targets: tuple[tuple[Cell, Poly], ...]
    """Each with its position, in elements of the cell."""
    slips: bool = False
    """The two runs may point to different places."""


Value = Number | Pointer


class Unknown(Symbol):
    """An integer of which only the span is known."""

    __slots__ = ("span",)

    def __init__(self, span: Interval = EVERYTHING) -> None:
        super().__init__(0)
        self.span = span
        own = Poly.of(self)
        ends = ((span.low, 1), (span.high, -1))
        self.facts = tuple((own - int(end)) * sign for end, sign in ends if abs(end) < 2**30)


def integer(span: Interval, error: Error = EXACT) -> Number:
    if span.low == span.high:
        return Number(span, EXACT, Poly.of(int(span.low)))
    return Number(span, error, Poly.of(Unknown(span))).capped()


def literal(value: int) -> Number:
    return Number(enclosing(value), EXACT, Poly.of(value))


def type_span(type_: t.Type) -> Interval:
    if not isinstance(type_, t.ScalarType) or not t.is_integer(type_):
        return EVERYTHING
    return enclosing(*((0, 1) if type_.kind is t.Arithmetic.BOOL else t.limits(type_)))


def renewed(value: Value) -> Value:
    """Another value of which the same is known."""
    if isinstance(value, Pointer):
        return value
    token = integer(value.span).token if isinstance(value.token, Poly) else object()
    drifts = {head: drift.renewed() for head, drift in value.drifts.items()}
    error = value.error.lumped()
    return Number(value.span, error, token, value.format, value.usual, drifts, value.maybe_nan)


def joined(first: Value, second: Value) -> Value:
    if first is second:
        return first
    if isinstance(first, Pointer) and isinstance(second, Pointer):
        targets = dict(first.targets)
        for cell, index in second.targets:
            targets[cell] = index if targets.get(cell, index) == index else Poly.of(Unknown())
        return Pointer(tuple(targets.items()), first.slips or second.slips)
    if isinstance(first, Pointer) or isinstance(second, Pointer):
        return first if isinstance(first, Pointer) else second
    span = first.span.hull(second.span)
    if first.token == second.token:
        token = first.token
    else:
        token = integer(span).token if isinstance(first.token, Poly) else object()
    formats = [x for x in (first.format, second.format) if x]
    drifts = {
        head: own.hull(other)
        for head, own in first.drifts.items()
        if (other := second.drifts.get(head))
    }
    return Number(
        span,
        greater(first.error, second.error),
        token,
        max(formats, key=lambda x: x.fraction, default=None),
        max(first.usual, second.usual),
        drifts,
        first.maybe_nan or second.maybe_nan,
    )


def blurred(value: Value, error: Error, near: Value | None = None) -> Value:
    """For where the runs may have gone different ways. `near` holds both values if they have."""
    if isinstance(value, Pointer):
        return value._replace(slips=True)
    drifts = {}
    for head, own in value.drifts.items():
        close = near.drifts.get(head) if isinstance(near, Number) else None
        if own.only_adds and own.weights == UNMOVED.weights:
            jump = error.lumped((close if close and close.only_adds else own).rest.width)
            drifts[head] = own._replace(error=greater(own.error, jump))
        else:
            apart = {object(): weight for weight in own.weights.values()}  # it cancels no more
            drifts[head] = Drift(apart, own.rest, greater(own.error, error))
    return value._replace(error=greater(value.error, error), drifts=drifts, origin=None).capped()
