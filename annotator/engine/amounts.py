"""Counts of bytes as the reports give them: formulas in text, with what their names mean."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from ..analysis.copies.counting import Formula
from ..analysis.copies.savings import Saving
from ..formulas import compact, explained, legend, provisos
from ..ir.source import Span

Locate = Callable[[Span], tuple[Path, int, int]]
NO_FORMULA = "no formula, as a size varies or has no name"


@dataclass(frozen=True)
class Place:
    path: Path
    line: int


@dataclass(frozen=True)
class Amount:
    formula: str | None
    """A C expression; None if a size has no name."""
    exact: bool
    """Otherwise the formula is an upper bound."""
    estimate: int
    """With 1,000 for each value that is known only at run time. It serves for ranking."""

    def __str__(self) -> str:
        return "unknown" if self.formula is None else "at most " * (not self.exact) + self.formula


@dataclass(frozen=True)
class Term:
    """A name in a formula that is not a variable at the formula's place."""

    name: str
    meaning: str
    place: Place


@dataclass(frozen=True)
class Copies:
    """Bytes, without and with the generated data directives."""

    before: Amount
    after: Amount
    conditions: tuple[str, ...] = ()
    """The formulas are for the runs in which these hold."""
    terms: tuple[Term, ...] = ()

    @property
    def saved(self) -> int:
        return self.before.estimate - self.after.estimate

    def __str__(self) -> str:
        if self.before.formula is None and self.after.formula is None:
            return NO_FORMULA
        proviso = f", if {' and '.join(self.conditions)}" if self.conditions else ""
        return f"{self.before} bytes -> {self.after}{proviso}"


class Speller:
    def __init__(self, locate: Locate) -> None:
        self._locate = locate

    def place(self, span: Span) -> Place:
        return Place(*self._locate(span)[:2])

    def amount(self, formula: Formula | None, estimate: float = 0) -> Amount:
        if formula is None:
            return Amount(None, False, round(estimate))
        return Amount(compact(formula.expr), formula.exact, round(formula.typical))

    def copies(self, saving: Saving, home: Path) -> Copies:
        before, after = self.amount(saving.before), self.amount(saving.after)
        return Copies(before, after, tuple(provisos(saving)), self.terms(saving[:2], home))

    def terms(self, formulas: Iterable[Formula | None], home: Path) -> tuple[Term, ...]:
        """Lines of other files than `home` come with their file's name."""

        def spell(part: str | Span) -> str:
            if isinstance(part, str):
                return part
            place = self.place(part)
            return f"line {place.line}" if place.path == home else f"{place.path}:{place.line}"

        terms = []
        for meaning in legend(filter(None, formulas)):
            parts = explained(meaning)
            span = next(part for part in parts if not isinstance(part, str))
            terms.append(Term(compact(meaning.name), "".join(map(spell, parts)), self.place(span)))
        return tuple(terms)
