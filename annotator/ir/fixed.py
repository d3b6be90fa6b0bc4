"""What a `fixed` hint, or TAFFO's attributes, ask of the conversion to fixed point."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from . import expressions as e
from . import statements as s
from . import types as t
from .directives import Directive, Role
from .source import Span
from .walk import compiled_children

WORDS = ("fixed", "range", "max_error", "bits", "observed", "exact")
WIDTHS = (8, 16, 32, 64)


@dataclass(frozen=True, eq=False)
class Place:
    """Numbers that share a range. Subscripts and `*` are left out, so it covers every element."""

    root: e.Variable | str
    """A string stands for the results of the function of that name."""
    fields: tuple[str, ...] = ()

    @property
    def _identity(self) -> tuple[object, ...]:
        """Each declaration of a global is a `Variable` of its own."""
        root = self.root
        return (root if isinstance(root, str) else (root.key or root, None), self.fields)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Place) and self._identity == other._identity

    def __hash__(self) -> int:
        return hash(self._identity)

    def __str__(self) -> str:
        """As a hint may spell it."""
        if isinstance(self.root, str):
            return ".".join((f"{self.root}()", *self.fields))
        text, type_ = self.root.name, self.root.type
        if self.root.reference:
            text, type_ = "" if text == e.THIS and self.fields else text, t.pointee(type_) or type_
        for name in self.fields:
            text += ("[]" if t.pointee(type_) else "") + "." * bool(text) + name
            type_ = next((f.type for f in fields_of(type_) if f.name == name), type_)
        return text


def element_of(type_: t.Type) -> t.Type:
    """What is left below all pointers, arrays and containers."""
    while True:
        if isinstance(type_, t.RecordType) and type_.record.container and type_.record.fields:
            type_ = type_.record.fields[0].type
        if (inner := t.pointee(type_)) is None:
            return type_
        type_ = inner


def fields_of(type_: t.Type) -> list[t.Field]:
    element = element_of(type_)
    return element.record.fields if isinstance(element, t.RecordType) else []


def place_of(expr: e.Expr) -> Place | None:
    """The place that an access such as `pts[i].x` or `*(p + 1)` belongs to, going by its text."""
    match expr:
        case e.Ref():
            return Place(expr.variable)
        case e.Call(callee=callee):
            called = e.without_casts(callee)
            return Place(called.name) if isinstance(called, e.FunctionRef) else None
        case e.Member():
            outer = place_of(expr.base)
            owner = t.pointee(expr.base.type) if expr.arrow else expr.base.type
            record = owner.record if isinstance(owner, t.RecordType) else None
            if outer is None or (record and record.container and record.fields[0] == expr.field):
                return outer
            return Place(outer.root, (*outer.fields, expr.field.stands_for or expr.field.name))
        case e.Index(base=inner) | e.Unary(operator="*" | "&", operand=inner):
            return place_of(inner)
        case e.Cast(operand=inner) | e.Unary(operand=inner) if t.pointee(inner.type):
            return place_of(inner)
        case e.Binary(operator="+" | "-") if t.pointee(expr.type):
            return place_of(expr.left if t.pointee(expr.left.type) else expr.right)
    return None


class Range(NamedTuple):
    """Both ends belong to it. Its place holds numbers: a range on a struct becomes one a field."""

    place: Place
    low: Fraction
    high: Fraction
    span: Span
    observed: bool = False
    """It was seen in a run, so other input may leave it."""
    error: Fraction = Fraction(0)
    """The error that the values already have."""
    final: bool = False
    """It also holds for every value that the region stores there."""


class Problem(NamedTuple):
    span: Span
    message: str
    advice: str | None = None


class Request(NamedTuple):
    span: Span
    """Of the hint's first line, or of the function that has the attributes."""
    ranges: tuple[Range, ...] = ()
    max_error: Fraction | None = None
    bits: int | None = None
    """The width of the stored values, where the user or `tune` has chosen it."""
    floating: frozenset[Place] = frozenset()
    """Those that are to stay in floating point."""
    targets: tuple[tuple[Place, str], ...] = ()
    """Those whose error the user asks to see, with the names to show."""
    problems: tuple[Problem, ...] = ()
    """What is wrong with the attributes. Only a conversion is stopped by it."""
    converts: bool = True
    """False for attributes that only inform, as on a function that is called."""
    exact: bool = False
    """The hint only keeps its ranges, as `tune` leaves it where floating point is faster."""

    def range_of(self, place: Place) -> Range | None:
        return next((known for known in self.ranges if known.place == place), None)

    def adding(self, other: Request | None) -> Request:
        """With the other's ranges for the places that have none here."""
        if other is None:
            return self
        return self._replace(
            ranges=(*self.ranges, *(x for x in other.ranges if not self.range_of(x.place))),
            floating=self.floating | other.floating,
            targets=(*self.targets, *other.targets),
            problems=(*self.problems, *other.problems),
        )


class Region(NamedTuple):
    function: s.Function
    statement: s.Stmt
    """The function's body, or what stands below the hint's lines, with any other directives."""
    request: Request
    hints: tuple[Directive, ...] = ()
    """The hint's lines; none where attributes made the region."""
    around: tuple[s.Directed, ...] = ()
    """The directed statements that hold it, outermost first, its own hints included."""
    nested: tuple[Region, ...] = ()
    """Those of the hints inside it."""

    @property
    def is_function(self) -> bool:
        return self.statement is self.function.body


def is_fixed_hint(directive: Directive) -> bool:
    return directive.role is Role.HINT and any(c.name in WORDS for c in directive.clauses)


def regions_of(function: s.Function, *, exact_too: bool = False) -> list[Region]:
    """The outermost ones. Attributes make a region only of a function that has no hint."""
    found = list(_regions_in(function.body, function, ()))
    if request := _request_among(function.hints):
        lines = tuple(filter(is_fixed_hint, function.hints))
        request = request.adding(function.attributes)
        found = [Region(function, function.body, request, lines, nested=tuple(found))]
    elif not found and function.attributes and function.attributes.converts:
        found = [Region(function, function.body, function.attributes)]
    return found if exact_too else list(_wanted(found))


def _wanted(regions: Iterable[Region]) -> Iterator[Region]:
    for region in regions:
        nested = tuple(_wanted(region.nested))
        yield from nested if region.request.exact else [region._replace(nested=nested)]


def _request_among(hints: Iterable[Directive]) -> Request | None:
    return next((hint.fixed for hint in hints if hint.fixed), None)


def _regions_in(
    node: e.Node, function: s.Function, around: tuple[s.Directed, ...]
) -> Iterator[Region]:
    if isinstance(node, s.Directed) and node.directive.fixed:
        chain: list[s.Directed] = []
        below: s.Stmt | None = node
        while isinstance(below, s.Directed):
            chain, below = [*chain, below], below.body
        lines = [link for link in chain if is_fixed_hint(link.directive)]
        leading = next((i for i, link in enumerate(chain) if link not in lines), len(chain))
        body, around = chain[leading - 1].body, (*around, *chain[:leading])
        if body is not None:
            request = node.directive.fixed.adding(function.attributes)
            nested = tuple(_regions_in(body, function, around))
            hints = tuple(link.directive for link in lines)
            yield Region(function, body, request, hints, around, nested)
    elif isinstance(node, s.Stmt):
        around = (*around, node) if isinstance(node, s.Directed) else around
        parts = compiled_children(node)
        for child in parts:
            yield from _regions_in(child, function, around)
