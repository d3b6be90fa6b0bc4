"""Proves polynomial inequalities. Sizes such as `n * m` put these beyond Presburger arithmetic.

Symbols are eliminated newest first, each by one of its known bounds. False means "not shown".
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import lru_cache, reduce
from math import gcd

from ..ir.arithmetic import COMPARISONS
from ..ir.polynomial import ONE, ZERO, Poly, Symbol

Facts = tuple[Poly, ...]
"""Polynomials known not to be negative."""

TRUTH_OPERATORS = frozenset({*COMPARISONS, "&&", "||", "!", "nonnull"})
_EFFORT = 400


def nonnegative(claim: Poly, facts: Iterable[Poly] = ()) -> bool:
    value = claim.constant
    return value >= 0 if value is not None else _is_provable(claim.canonical(), tuple(facts))


@lru_cache(maxsize=4096)
def _is_provable(claim: Poly, facts: Facts) -> bool:
    return _Proof(facts).shows(claim)


def at_most(small: Poly, large: Poly, facts: Iterable[Poly] = ()) -> bool:
    return nonnegative(large - small, facts)


def implied_by(condition: Poly, holds: bool) -> Facts:
    """What follows from a condition being true, or false."""
    condition = condition.canonical()
    symbol = condition.symbol
    if symbol is None or symbol.operator not in TRUTH_OPERATORS:
        return () if holds or condition.literal is not None else (condition, -condition)
    own = (condition - 1,) if holds else (-condition,)
    operator, operands = symbol.operator, symbol.operands
    if operator == "!":
        return own + implied_by(operands[0], not holds)
    if operator == ("&&" if holds else "||"):
        return own + implied_by(operands[0], holds) + implied_by(operands[1], holds)
    if operator not in COMPARISONS:
        return own
    gap = operands[1] - operands[0] if operator[0] == "<" else operands[0] - operands[1]
    if operator in ("==", "!="):
        if holds == (operator == "=="):
            return (*own, gap, -gap)
        return own + tuple(side - 1 for side in (gap, -gap) if nonnegative(side))
    margin = gap - 1 if len(operator) == 1 else gap
    return (*own, margin if holds else -margin - 1)


def is_true(condition: Poly, facts: Facts) -> bool:
    if condition.constant is not None:
        return condition.constant != 0
    symbol = condition.canonical().symbol
    if symbol is not None and symbol.operator == "&&":
        return all(is_true(operand, facts) for operand in symbol.operands)
    if symbol is not None and symbol.operator in ("<", "<=", ">", ">="):
        return nonnegative(implied_by(condition, True)[-1], facts)
    return nonnegative(condition - 1, facts)


def reduced(fact: Poly) -> Poly:
    """Divided by its common factor, which tightens the constant term."""
    factor = reduce(gcd, (value for key, value in fact.terms.items() if key), 0)
    return Poly({key: value // factor for key, value in fact.terms.items()}) if factor > 1 else fact


class _Proof:
    def __init__(self, facts: Iterable[Poly]) -> None:
        self._facts = list(dict.fromkeys(reduced(fact.canonical()) for fact in facts))
        self._effort = _EFFORT

    def shows(self, claim: Poly) -> bool:
        if claim.literal is not None:
            return claim.literal >= 0
        self._effort -= 1
        if self._effort < 0:
            return False
        claim = reduced(claim)
        alike = (fact for fact in self._facts if fact.terms.keys() ^ claim.terms.keys() <= {()})
        gaps = ((claim - fact).literal for fact in alike)
        if any(gap is not None and gap >= 0 for gap in gaps):
            return True
        symbol = claim.symbols[-1]
        if symbol.operator in TRUTH_OPERATORS:
            return all(self._shows_case(claim, symbol, value) for value in (ZERO, ONE))
        if symbol.operator in ("min", "max") and self._shows_either(claim, symbol):
            return True
        linear = claim.linear_in(symbol)
        for fact in self._bounds(symbol):
            split = fact.linear_in(symbol)
            scale = split[0].literal if split else None
            if not split or not scale:
                continue
            if linear is not None:
                weight = linear[0] * (1 if scale > 0 else -1)
                if self.shows(weight) and self.shows(claim * abs(scale) - weight * fact):
                    return True
            elif abs(scale) == 1 and self._shows_powers(claim, symbol, scale, split[1]):
                return True
        return False

    def _shows_case(self, claim: Poly, symbol: Symbol, value: Poly) -> bool:
        known = self._facts
        settled = (fact.substitute({symbol: value}).literal for fact in known)
        if any(result is not None and result < 0 for result in settled):
            return True
        self._facts = known + [
            fact.canonical() for fact in implied_by(Poly.of(symbol), value is ONE)
        ]
        shown = self.shows(claim.substitute({symbol: value}))
        self._facts = known
        return shown

    def _shows_either(self, claim: Poly, symbol: Symbol) -> bool:
        known, sign = self._facts, 1 if symbol.operator == "max" else -1
        shown = True
        for chosen, other in (symbol.operands, symbol.operands[::-1]):
            values = {symbol: chosen.canonical()}
            self._facts = [f.substitute(values) for f in known] + [
                (chosen - other).canonical() * sign
            ]
            excluded = any((fact.literal or 0) < 0 for fact in self._facts)
            shown = shown and (excluded or self.shows(claim.substitute(values)))
        self._facts = known
        return shown

    def _shows_powers(self, claim: Poly, symbol: Symbol, sign: int, rest: Poly) -> bool:
        """Writes the claim in powers of `sign * symbol + rest`, which is not negative."""
        claim = claim.substitute({symbol: (Poly.of(symbol) - rest) * sign})
        while claim.terms:
            claim, coefficient = claim.split(symbol)
            if not self.shows(coefficient):
                return False
        return True

    def _bounds(self, symbol: Symbol) -> Iterator[Poly]:
        known = (*reversed(self._facts), *(fact.canonical() for fact in symbol.facts))
        for fact in dict.fromkeys(known):
            if fact.symbols[-1:] == [symbol]:
                yield fact
        yield from self._operator_bounds(symbol)

    def _operator_bounds(self, symbol: Symbol) -> Iterator[Poly]:
        if len(symbol.operands) != 2:
            return
        value, (left, right) = Poly.of(symbol), (side.canonical() for side in symbol.operands)
        if symbol.operator in ("min", "max"):
            sign = 1 if symbol.operator == "max" else -1
            yield from ((value - left) * sign, (value - right) * sign)
            if self.shows(left) and self.shows(right):
                yield value
        elif symbol.operator == "&" and self.shows(right):
            yield from (value, right - value)
        elif symbol.operator in ("/", "%") and self.shows(left) and self.shows(right):
            yield from (value, left - value)
            if symbol.operator == "%":
                yield right - 1 - value
            elif right.literal:
                yield from (left - value * right, value * right + right - 1 - left)
