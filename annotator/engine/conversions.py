"""What `annotate report` and the editor show of the code that is converted to fixed point."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from ..analysis.program import Program
from ..ir.fixed import Problem, Region, regions_of
from ..ir.source import Span
from .amounts import Locate, Place
from .results import Diagnostic

if TYPE_CHECKING:
    from ..analysis.fixed.results import Study


@dataclass(frozen=True)
class FixedValue:
    name: str
    place: Place
    role: str
    """`input`, `output`, `both`, or empty."""
    low: float | None
    high: float | None
    """None for an end that is not known."""
    observed: bool
    """Its range was seen in a run, and is no guarantee."""
    format: str | None
    """Such as `Q2.14`; None where it stays floating point, or is an integer."""
    bits: int | None
    bound: float | None
    """On its absolute error; None where there is none."""
    stable_bound: float | None
    """The same, for the runs in which rounding flips no test."""
    function: str
    """The called function that it belongs to; empty for the region's own."""
    target: str | None = None
    """The name that a TAFFO attribute gives it."""


@dataclass(frozen=True)
class Remark:
    place: Place
    message: str
    help: str | None = None


@dataclass(frozen=True)
class Conversion:
    place: Place
    last_line: int
    function: str
    kind: str
    """`function`, `kernel`, `loop` or `block`."""
    values: tuple[FixedValue, ...]
    bound: float | None
    stable_bound: float | None
    max_error: float | None
    gain: float | None
    """Estimated instructions before over after, on a processor with no FPU."""
    declined: Remark | None
    fallbacks: tuple[Remark, ...]
    """What stays in floating point."""
    warnings: tuple[Remark, ...]
    flips: tuple[Place, ...]
    """The tests that rounding can flip."""
    storage: tuple[str, ...] = ()
    """How its arrays cross to the device."""

    @property
    def observed(self) -> list[str]:
        return list(dict.fromkeys(value.name for value in self.values if value.observed))


def regions_in(program: Program) -> list[Region]:
    """One for each place in the text."""
    every = (region for function in program.unit_of for region in regions_of(function))
    return list({region.statement.span[:3]: region for region in every}.values())


def conversions(
    regions: Iterable[Region], program: Program, locate: Locate, notes: Sequence[Diagnostic] = ()
) -> Iterator[Conversion]:
    """`notes` are those on narrow storage, each at its kernel."""
    from ..analysis.fixed.study import study

    return (_Describer(study(region, program), locate).whole(notes) for region in regions)


class _Describer:
    def __init__(self, result: Study, locate: Locate) -> None:
        self._study = result
        self._locate = locate

    def _place(self, span: Span) -> Place:
        span = span if span.end else self._study.region.request.span
        return Place(*self._locate(span)[:2])

    def _remarks(self, problems: Iterable[Problem]) -> tuple[Remark, ...]:
        return tuple(
            dict.fromkeys(Remark(self._place(x.span), x.message, x.advice) for x in problems)
        )

    def whole(self, notes: Sequence[Diagnostic]) -> Conversion:
        from ..analysis.approximation.candidates import subject_of

        result, region = self._study, self._study.region
        head = region.function.span if region.is_function else region.statement.span
        starts = (
            head,
            *(x.span for x in region.hints),
            *(x.span for x in region.around[-1:] if region.hints),
        )
        first = self._place(min(starts, key=lambda span: span.start))
        last = self._place(head._replace(start=head.end - 1)).line
        refusals = self._remarks((*region.request.problems, *filter(None, [result.declined])))
        near = range(first.line - 1, last + 1)
        return Conversion(
            first,
            last,
            region.function.name,
            "function" if region.is_function else subject_of(region).removeprefix("this "),
            _in_order(list(self._values())),
            _finite(result.bound),
            _finite(result.stable_bound),
            float(region.request.max_error) if region.request.max_error else None,
            None if refusals else _finite(result.gain),
            next(iter(refusals), None),
            self._remarks(result.fallbacks),
            (*refusals[1:], *self._remarks(result.warnings)),
            tuple(dict.fromkeys(map(self._place, result.flips))),
            tuple(x.message for x in notes if x.path == first.path and x.line in near),
        )

    def _values(self) -> Iterator[FixedValue]:
        request = self._study.region.request
        observed = {str(stated.place) for stated in request.ranges if stated.observed}
        targets = {str(place): name for place, name in request.targets}
        for value in self._study.values:
            yield FixedValue(
                value.name,
                self._place(value.span),
                ("", "input", "output", "both")[value.is_input + 2 * value.is_output],
                _finite(value.low),
                _finite(value.high),
                value.is_input and value.name in observed,
                str(value.format) if value.format else None,
                value.format.bits if value.format else None,
                _finite(value.bound),
                _finite(value.stable_bound),
                value.function,
                None if value.function else targets.get(value.name),
            )


def _in_order(values: Sequence[FixedValue]) -> tuple[FixedValue, ...]:
    """Inputs, then the rest, then outputs. Rows that would read the same are given once."""
    outputs = {(x.name, x.format) for x in values if x.role == "output"}
    kept = (x for x in values if x.role or x.function or (x.name, x.format) not in outputs)
    rows: dict[object, FixedValue] = {}
    for value in kept:
        # A function that is called twice has each of its values twice.
        key = (value.name, value.function, value.format) if value.function else value
        key = replace(key, place=values[0].place) if isinstance(key, FixedValue) else key
        rows[key] = _joined(rows.get(key, value), value)
    order = ("input", "both", "", "output")
    return tuple(sorted(rows.values(), key=lambda x: order.index(x.role)))


def _joined(first: FixedValue, second: FixedValue) -> FixedValue:
    def outer(pick: Callable[[float, float], float], name: str) -> float | None:
        a, b = getattr(first, name), getattr(second, name)
        return None if a is None or b is None else pick(a, b)

    return replace(
        first,
        low=outer(min, "low"),
        high=outer(max, "high"),
        bound=outer(max, "bound"),
        stable_bound=outer(max, "stable_bound"),
    )


def _finite(number: float | None) -> float | None:
    """JSON has no infinity."""
    return float(number) if number is not None and math.isfinite(number) else None
