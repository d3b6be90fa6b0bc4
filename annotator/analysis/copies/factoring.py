"""Writes a polynomial over names as a person would: `2*(n-1)*m*8`, not `16*n*m - 16*m`."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from math import gcd

from ...ir import expressions as e
from ...ir import types as t
from ...ir.polynomial import Monomial, Poly, Symbol
from ...ir.walk import walk
from ..paths import number


def factored(value: Poly, counts: Sequence[Poly] = (), lengths: Sequence[Poly] = ()) -> e.Expr:
    """`counts` and `lengths` are its likely factors. The counts stand first, in their order."""
    if value.literal is not None:
        return number(value.literal)
    order = list(dict.fromkeys(symbol for part in (*counts, value) for symbol in part.symbols))
    scale, rest = _content(value), _primitive(value)
    factors = []
    shifted = [Poly.of(symbol) + gap for symbol in value.symbols for gap in (0, 1, -1, 2, -2)]
    sums = (_primitive(hint) for hint in (*counts, *lengths) if len(hint.terms) > 1)
    for hint in dict.fromkeys([*shifted, *sums]):
        while hint.literal is None and (quotient := rest.exact_quotient(hint)) is not None:
            factors.append(hint)
            rest = quotient
    if rest.literal is None:
        factors.append(rest)
    else:
        scale *= rest.literal
    hinted = {_primitive(hint): -index for index, hint in enumerate(reversed(counts), 1)}
    factors.sort(key=lambda x: (min(map(order.index, x.symbols)), hinted.get(x, 0)))
    return product([number(scale)] * (scale != 1) + [_sum(factor, order) for factor in factors])


def product(factors: Sequence[e.Expr]) -> e.Expr:
    return reduce(lambda a, b: e.Binary(t.INT, "*", a, b), factors)


def total(terms: Sequence[e.Expr]) -> e.Expr:
    return reduce(lambda a, b: e.Binary(t.INT, "+", a, b), terms)


def complexity(expr: e.Expr) -> int:
    return sum(1 for _ in walk(expr))


def _content(value: Poly) -> int:
    return reduce(gcd, value.terms.values(), 0) or 1


def _primitive(value: Poly) -> Poly:
    content = _content(value)
    return Poly({monomial: factor // content for monomial, factor in value.terms.items()})


def _sum(value: Poly, order: list[Symbol]) -> e.Expr:
    def rank(term: tuple[Monomial, int]) -> tuple[bool, int, list[int]]:
        monomial, factor = term
        return factor < 0, -len(monomial), sorted(map(order.index, monomial))

    result: e.Expr | None = None
    for monomial, factor in sorted(value.terms.items(), key=rank):
        names = [symbol.spelling for symbol in sorted(monomial, key=order.index) if symbol.spelling]
        scale = factor if result is None else abs(factor)
        term = product([number(scale)] * (scale != 1 or not names) + names)
        result = e.Binary(t.INT, "+" if factor > 0 else "-", result, term) if result else term
    return result or number(0)
