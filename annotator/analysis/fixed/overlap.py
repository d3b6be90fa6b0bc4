"""Whether two subscripts can be equal."""

from __future__ import annotations

from collections.abc import Iterable
from functools import reduce
from math import gcd

from ...ir.polynomial import Poly, Symbol
from ..prover import Facts, nonnegative
from .values import Unknown


def apart(first: Poly, second: Poly, facts: Facts, *, quickly: bool = False) -> bool:
    """False means "not shown"."""
    gap = first - second
    if (known := gap.literal) is not None:
        return known != 0
    if gap.terms.get((), 0) % reduce(gcd, (x for key, x in gap.terms.items() if key)):
        return True
    if quickly or _is_nonzero(gap, facts):
        return not quickly
    for stride in {gap.split(symbol)[0] for symbol in gap.symbols}:
        stride = stride if max(stride.terms.values()) > 0 else -stride
        if stride.literal != 1 and _leaves_remainder(gap, stride, facts):
            return True
    return False


def _is_nonzero(gap: Poly, facts: Facts) -> bool:
    return nonnegative(gap - 1, facts) or nonnegative(-gap - 1, facts)


def _leaves_remainder(gap: Poly, stride: Poly, facts: Facts) -> bool:
    rest = gap.divide(stride)[1]
    return any(
        nonnegative(side - 1, facts) and nonnegative(stride - side - 1, facts)
        for side in (rest, -rest)
    )


def within(index: Poly, start: Poly, length: Poly, facts: Facts) -> bool:
    return nonnegative(index - start, facts) and nonnegative(start + length - 1 - index, facts)


def in_earlier_round(indices: Iterable[Poly], counter: Symbol) -> list[Poly]:
    """The same subscripts for a lower count, with their own copy of all that depends on it."""
    earlier = Unknown()
    earlier.facts = (Poly.of(earlier), Poly.of(counter) - 1 - Poly.of(earlier))
    copies: dict[Symbol, Poly] = {counter: Poly.of(earlier)}

    def copied(poly: Poly) -> Poly:
        for symbol in poly.symbols:
            if symbol.identity > counter.identity and symbol not in copies:
                for fact in symbol.facts:
                    copied(fact.substitute({symbol: Poly.of(1)}))
                copy = Unknown()
                copies[symbol] = Poly.of(copy)
                copy.facts = tuple(fact.substitute(copies) for fact in symbol.facts)
        return poly.substitute(copies)

    return list(map(copied, indices))


def is_older(poly: Poly, than: Symbol) -> bool:
    return all(symbol.identity < than.identity for key in poly.terms for symbol in key)
