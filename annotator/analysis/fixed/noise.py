"""Errors as affine forms: sums of unknowns in [-1, 1], each with a weight.

An unknown that reaches a result by two ways can cancel. Weights are rounded to the nearest, which
the margin on a reported bound makes up for.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from math import inf
from typing import TYPE_CHECKING

from .intervals import Interval

if TYPE_CHECKING:
    from .sites import Site

_MOST_TERMS, _KEPT_TERMS = 24, 12
_ages = count()


class Noise:
    """One unknown: the rounding at a site, or a stand-in for the errors that it was made from."""

    __slots__ = ("age", "parts", "site")

    def __init__(self, site: Site | None, parts: tuple[tuple[Error, float], ...] = ()) -> None:
        self.site, self.parts, self.age = site, parts, next(_ages)


class Error:
    """The computed value less the exact one."""

    __slots__ = ("size", "terms")

    def __init__(self, terms: dict[Noise, float]) -> None:
        if len(terms) > _MOST_TERMS:
            ranked = sorted(terms.items(), key=lambda term: -abs(term[1]))
            terms, rest = dict(ranked[:_KEPT_TERMS]), ranked[_KEPT_TERMS:]
            parts = tuple((Error({noise: weight}), abs(weight)) for noise, weight in rest)
            terms[Noise(None, parts)] = sum(weight for _, weight in parts)
        self.terms = terms
        self.size: float = sum(map(abs, terms.values()))

    def plus(self, other: Error, sign: float = 1.0) -> Error:
        if not other.size or self.size == inf:
            return self
        if other.size == inf or (not self.size and sign == 1):
            return other
        terms = dict(self.terms)
        for noise, weight in other.terms.items():
            terms[noise] = terms.get(noise, 0.0) + sign * weight
        return Error(terms)

    def lumped(self, size: float | None = None) -> Error:
        """An error of that size, with the same causes, that cancels with nothing."""
        size = self.size if size is None else size
        return Error({Noise(None, ((self, 1.0),)): size}) if size else EXACT


EXACT = Error({})


def caused_by(site: Site | None, size: float) -> Error:
    return Error({Noise(site): size}) if size else EXACT


def linear(parts: Iterable[tuple[Error, Interval]]) -> Error:
    """Each error times some slope: by the middle one, with the remainder as a new unknown."""
    terms: dict[Noise, float] = {}
    remainders = []
    for error, slope in parts:
        if not error.size or not slope.magnitude:
            continue
        if error.size == inf or not slope.is_finite:
            return error.lumped(inf)
        middle, radius = (slope.low + slope.high) / 2, (slope.high - slope.low) / 2
        for noise, weight in error.terms.items() if middle else ():
            terms[noise] = terms.get(noise, 0.0) + middle * weight
        if radius:
            remainders.append((error, radius * error.size))
    if remainders:
        terms[Noise(None, tuple(remainders))] = sum(size for _, size in remainders)
    return Error(terms) if terms else EXACT


def greater(first: Error, second: Error) -> Error:
    """For a value that has one error or the other."""
    if first is second:
        return first
    size = max(first.size, second.size)
    parts = (first, first.size), (second, second.size)
    return Error({Noise(None, parts): size}) if size else EXACT


def shares(error: Error) -> dict[Site, float]:
    """How much of the error each site is to blame for, as parts of 1."""
    found: dict[Noise, None] = {}
    pending = list(error.terms)
    while pending:
        if (noise := pending.pop()) not in found:
            found[noise] = None
            pending += (inner for part, _ in noise.parts for inner in part.terms)
    weights: dict[Noise, float] = defaultdict(float)
    blame: dict[Site, float] = defaultdict(float)

    def spread(over: Error, share: float) -> None:
        for noise, weight in over.terms.items():
            weights[noise] += share * _ratio(abs(weight), over.size)

    spread(error, 1.0)
    for noise in sorted(found, key=lambda noise: -noise.age):
        if noise.site is not None:
            blame[noise.site] += weights[noise]
        total = sum(weight for _, weight in noise.parts)
        for part, weight in noise.parts:
            spread(part, weights[noise] * _ratio(weight, total))
    return blame


def _ratio(part: float, whole: float) -> float:
    return float(part == inf) if whole == inf else part / whole if whole else 0.0
