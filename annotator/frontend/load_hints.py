"""Checks `approx_loads` and the words that go with it."""

from __future__ import annotations

from ..ir.directives import Directive
from ..ir.load_hints import PREDICTORS, WORDS
from ..ir.perforation import rate_of
from .errors import ParseError
from .perforation import place_of
from .pragmas import Pragma

_NUMBERS = {
    "fraction": ("fraction", "`fraction(0.4)` predicts the last two of five loads"),
    "retrain": ("threshold", "`retrain(0.02)` acts when the predicted loads are 2% off"),
}


def check_load_hint(hint: Directive, pragma: Pragma) -> None:
    given = [clause for clause in hint.clauses if clause.name in WORDS]
    names = [clause.name for clause in given]
    for name, words in ((clause.name, clause.words) for clause in given):
        span = place_of(name, pragma)
        if names.count(name) > 1:
            raise ParseError(span, f"`{name}` is given twice")
        if "approx_loads" not in names:
            raise ParseError(span, f"`{name}` needs `approx_loads(ARRAY)` on the same line")
        if name == "predictor" and len(words) != 1:
            raise ParseError(span, f"`predictor` takes one of: {', '.join(PREDICTORS)}")
        if name in _NUMBERS:
            noun, advice = _NUMBERS[name]
            try:
                rate_of(",".join(words), noun)
            except ValueError as error:
                raise ParseError(span, str(error), advice) from None
        if name == "retrain" and not any(clause.words == ("texture",) for clause in given):
            raise ParseError(span, "`retrain` needs `predictor(texture)`, which alone has a table")
