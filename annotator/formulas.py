"""The wording of formulas for copies, which findings and reports share."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable
from typing import TypeVar

from .analysis.copies.counting import Formula
from .analysis.copies.names import Kind, Meaning
from .analysis.copies.savings import Saving
from .edits.findings import Message
from .ir.expressions import Expr
from .ir.printer import to_c
from .ir.source import Span

_TIGHT = re.compile(r" ([*/%]) ")
_SHORT_SUM = re.compile(r"\((\w+) ([+-]) (\w+)\)")
_Result = TypeVar("_Result")


def if_possible(work: Callable[[], _Result]) -> _Result | None:
    """Counts only explain a change, so a fault in making them must not cost the file."""
    try:
        return work()
    except Exception:
        if os.environ.get("ANNOTATE_DEBUG"):
            raise
        return None


def compact(expr: Expr) -> str:
    """For reading, so without the casts that keep a product from overflowing."""
    return _SHORT_SUM.sub(r"(\1\2\3)", _TIGHT.sub(r"\1", to_c(expr).replace("(long)", "")))


def amount(formula: Formula) -> str:
    return "at most " * (not formula.exact) + compact(formula.expr)


def explained(meaning: Meaning) -> Message:
    """What follows the name in a legend."""
    visit = meaning.visit
    if meaning.kind is Kind.PASSES and visit.parent is not None:
        text: Message = ("counts the passes of the loop at ", visit.parent.statement.span)
    elif meaning.value is None:
        text = ("counts the runs of ", visit.statement.span)
    elif meaning.kind is Kind.LARGEST:
        text = (f"is the most that {compact(meaning.value)} is at ", visit.statement.span)
    elif meaning.value is meaning.name:
        text = ("is as at ", visit.statement.span)
    else:
        text = (f"is {compact(meaning.value)} at ", visit.statement.span)
    call = None if meaning.pooled else _call_that_tells_apart(meaning)
    return (*text, ", called from ", call) if call else text


def _call_that_tells_apart(meaning: Meaning) -> Span | None:
    """A function that is called from several places has counts for each."""
    for frame in meaning.visit.frame.chain():
        if frame.caller is None or frame.call is None:
            break
        others = [f for f in frame.caller.callees.values() if f.function is frame.function]
        if len(others) > 1 or any(f.function is frame.function for f in frame.caller.chain()):
            return frame.call.span
    return None


def legend(formulas: Iterable[Formula]) -> list[Meaning]:
    """The names that are not the program's own at the formulas' place."""
    meanings = (meaning for formula in formulas for meaning in formula.meanings)
    return list(dict.fromkeys(meaning for meaning in meanings if meaning.kind is not Kind.VALUE))


def provisos(saving: Saving) -> list[str]:
    tests = (*saving.conditions, *saving.before.needs, *saving.after.needs)
    return [*dict.fromkeys(map(compact, tests)), *["the arrays do not overlap"] * saving.if_apart]


def saving_message(saving: Saving) -> Message:
    text: Message = (f"{amount(saving.before)} bytes -> {amount(saving.after)}",)
    if conditions := provisos(saving):
        text += (f", if {' and '.join(conditions)}",)
    for meaning in legend((saving.before, saving.after)):
        text += (f"; {compact(meaning.name)} ", *explained(meaning))
    return text
