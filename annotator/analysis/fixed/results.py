"""What the study of one region gives to those who present it."""

from __future__ import annotations

from typing import NamedTuple

from ...ir.fixed import Place, Problem, Region
from ...ir.source import Span
from .formats import Format


class Value(NamedTuple):
    """A variable, a field, an array's elements, or what a function returns."""

    name: str
    span: Span
    low: float
    high: float
    format: Format | None
    """None where it stays floating point, or is an integer."""
    bound: float | None
    """On its absolute error. None where there is no bound."""
    stable_bound: float | None
    """The same, for the runs in which rounding flips no test."""
    is_input: bool = False
    is_output: bool = False
    function: str = ""
    """The called function that it belongs to; empty for the region's own."""


class Study(NamedTuple):
    region: Region
    values: tuple[Value, ...] = ()
    bound: float | None = None
    """The greatest among the outputs."""
    stable_bound: float | None = None
    fallbacks: tuple[Problem, ...] = ()
    """What stays in floating point, and why."""
    warnings: tuple[Problem, ...] = ()
    """Divisors that may be 0, and arguments that may leave a function's domain."""
    flips: tuple[Span, ...] = ()
    """The tests that rounding can flip."""
    lacking: tuple[Place, ...] = ()
    """The inputs that need a range and have none."""
    declined: Problem | None = None
    gain: float = 1.0
    """Estimated instructions before over after, on a 32-bit processor with no FPU."""
