"""Adds copies up to formulas in the author's names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import types as t
from ...ir.polynomial import TYPICAL_SIZE, ZERO, Poly
from ...ir.walk import has_effects
from ..execution.executor import Execution
from ..memory import allocation
from ..paths import number
from ..prover import Facts
from ..trace import Visit
from .factoring import complexity, factored, product, total
from .model import Copy, Setting
from .names import Meaning, Names
from .rates import Rate, Rates
from .series import Ratio


class Formula(NamedTuple):
    expr: e.Expr
    exact: bool
    """Otherwise it is an upper bound."""
    meanings: tuple[Meaning, ...]
    needs: tuple[e.Expr, ...]
    """It is right if these hold; otherwise a loop's count in it would be negative."""
    typical: float
    """Its value, if each name that is known only at run time is `TYPICAL_SIZE`."""


class _Term(NamedTuple):
    rate: Rate
    size: Poly
    unit: Poly | None
    exact: bool


class Counting:
    """For one run of the statements from `start` on, with the names that are in scope at `home`."""

    def __init__(
        self,
        execution: Execution,
        home: Visit,
        start: int,
        given: Facts = (),
        *,
        name_conditions: bool = True,
    ) -> None:
        self.home = home
        self.names = Names(execution, home)
        self._rates = Rates(self.names, start, given, name_conditions=name_conditions)
        self._terms: dict[Copy, _Term | None] = {}

    def times(self, setting: Setting, certain: bool = True) -> Formula:
        rate = self._rates.of(setting)
        return self._formula([_Term(rate, Poly.of(1), None, rate.exact and certain)])

    def size(self, copy: Copy) -> Formula | None:
        """Of one copy; a bound where the size varies."""
        term = self._term(copy, summable=False)
        return term and self._formula([term._replace(rate=Rate())])

    def bytes(self, copies: Iterable[Copy]) -> Formula | None:
        """None if the size of one of them has no name, and no bound that has."""
        terms: dict[object, _Term] = {}
        for copy in (copy for copy in copies if not copy.instead):
            if (term := self._summable(copy)) is None:
                return None
            # One run of a statement is in one context, so alike copies of the others add nothing.
            alike = term.rate.base, copy.item, copy.to_device, term.size
            terms.setdefault(alike if term.rate.pooled else copy, term)
        return self._formula(list(terms.values()))

    def typical(self, copies: Iterable[Copy]) -> float:
        """An estimate of the bytes, also where there is no formula."""
        result = 0.0
        for copy in (copy for copy in copies if not copy.instead):
            if term := self._summable(copy):
                result += _typical(term.rate.total(term.size))
            else:
                size = copy.size.typical() if copy.size else 8 * TYPICAL_SIZE
                result += abs(size) * self.times(copy.setting).typical
        return result

    def _summable(self, copy: Copy) -> _Term | None:
        if copy not in self._terms:
            self._terms[copy] = self._term(copy, summable=True)
        return self._terms[copy]

    def _term(self, copy: Copy, summable: bool) -> _Term | None:
        rate, visit, names = self._rates.of(copy.setting), copy.setting.visit, self.names
        element = copy.item.base.type
        for _ in copy.item.bounds:
            element = t.pointee(element) or element
        unit = names.size_of(t.innermost(element), visit)
        exact = not summable or (rate.exact and copy.certain)
        # In a pass that is not made, a size that depends on the counter could be negative.
        counters = rate.counters if summable and exact else ()
        if copy.size is None:
            return None
        if (size := names.of(copy.size, visit, rate.since, counters)) is not None:
            return _Term(rate, size, unit, exact)
        bounds = (names.of(bound, visit, rate.since) for bound in _bounds(copy))
        bound = next(filter(None, bounds), None) or self._largest(copy)
        return _Term(rate, bound, unit, False) if bound else None

    def _largest(self, copy: Copy) -> Poly | None:
        """For one of the author's sections whose length changes from one copy to the next."""
        bounds, element = copy.item.bounds, t.pointee(copy.item.base.type)
        length = bounds[0].length if len(bounds) == 1 and not copy.planned else None
        if length is None or element is None or has_effects(length):
            return None
        size = self.names.size_of(element, copy.setting.visit)
        return size and size * self.names.largest(length, copy.setting.visit)

    def _formula(self, terms: Sequence[_Term]) -> Formula:
        terms = [term for term in terms if term.rate.total(term.size).top.terms]
        groups: dict[Ratio, list[_Term]] = {}
        for term in terms:
            groups.setdefault(term.rate.total(Poly.of(1)), []).append(term)
        value = _sum(terms)
        ordered = sorted(groups.items(), key=lambda group: -_typical(group[0]))
        forms = [_spelled([term for _, group in ordered for term in group])]
        forms += [total([_spelled(group) for _, group in ordered])] if len(groups) > 1 else []
        needs = list(dict.fromkeys(need for term in terms for need in term.rate.needs))
        parts = (value.top, *(_sum(group).top for group in groups.values()), *needs)
        return Formula(
            min(forms, key=complexity),
            all(term.exact for term in terms),
            tuple(dict.fromkeys(m for part in parts for m in self.names.meanings(part))),
            tuple(map(_not_negative, needs)),
            _typical(value),
        )


def _bounds(copy: Copy) -> list[Poly]:
    """Sizes that it cannot exceed: of what the plan maps, or of the allocation."""
    residents = copy.residency.residents if copy.residency else ()
    widths = [r.extent.width for r in residents if r.base.targets & copy.base.targets]
    whole = allocation(copy.base, copy.setting.visit.time)
    same = bool(widths) and all(width.same(widths[0]) for width in widths)
    return widths[:same] + ([whole.width] if whole else [])


def _sum(terms: Iterable[_Term]) -> Ratio:
    return reduce(Ratio.plus, (term.rate.total(term.size) for term in terms), Ratio(ZERO))


def _typical(value: Ratio) -> float:
    return max(value.top.typical() / value.bottom, 0.0)


def _spelled(terms: Sequence[_Term]) -> e.Expr:
    """Counts, then lengths, then the size of an element if all have the same."""
    top, bottom = _sum(terms)
    hints = [x for term in terms for x in term.rate.factors], [term.size for term in terms]
    units = {term.unit for term in terms}
    unit = units.pop() if len(units) == 1 and top.literal is None else None
    whole = unit is not None and all(term.size.exact_quotient(unit) is not None for term in terms)
    if unit is None or unit.literal == 1 or not whole:
        return _over(factored(top, *hints), bottom)
    top, bottom = _sum(x._replace(size=x.size.exact_quotient(unit) or ZERO) for x in terms)
    elements = _over(factored(top, *hints), bottom)
    return factored(unit) if top.literal == 1 else product([elements, factored(unit)])


def _over(expr: e.Expr, divisor: int) -> e.Expr:
    return e.Binary(t.INT, "/", expr, number(divisor)) if divisor > 1 else expr


def _not_negative(value: Poly) -> e.Expr:
    plus, minus = (
        Poly({key: sign * factor for key, factor in value.terms.items() if sign * factor > 0})
        for sign in (1, -1)
    )
    return e.Binary(t.INT, ">=", factored(plus), factored(minus))
