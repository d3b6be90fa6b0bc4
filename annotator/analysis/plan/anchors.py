"""Where in the source a directive may be put."""

from __future__ import annotations

from collections.abc import Iterator

from ...ir import statements as s
from ...ir.directives import Directive, Role
from ..program import Program
from ..trace import Visit


def ignores(directive: Directive, rule: str) -> bool:
    clauses = directive.clauses_named("ignore") if directive.role is Role.HINT else []
    return any(not clause.words or rule in clause.words for clause in clauses)


def is_ignored(visit: Visit, rule: str) -> bool:
    """Whether an `ignore` hint covers it, in its own function or at a call that leads to it."""
    for outer in visit.ancestors():
        statement = outer.statement
        hints = outer.frame.function.hints if statement is outer.frame.function.body else ()
        if any(ignores(directive, rule) for directive in (*hints, *_stacked(statement))):
            return True
    return False


def _stacked(statement: s.Stmt | None) -> Iterator[Directive]:
    """The directives on one statement: a hint may stand between a kernel's and its loop."""
    while isinstance(statement, s.Directed):
        yield statement.directive
        statement = statement.body


def holder(visit: Visit) -> s.Stmt | None:
    """The statement that it is directly part of; None for a function's body."""
    parent = visit.parent
    return parent.statement if parent is not None and parent.frame is visit.frame else None


def is_anchor(visit: Visit, program: Program, rule: str = "data-reuse") -> bool:
    """Whether lines can go before and after the statement, adding braces if need be."""
    outer, statement = holder(visit), visit.statement
    if isinstance(outer, s.Block):
        fits = outer.exact
    elif isinstance(outer, s.Directed):
        fits = outer.directive.role is Role.REGION
    else:
        fits = isinstance(outer, s.If | s.Loop | s.Labelled) and not isinstance(
            statement, s.Declare
        )
    return (
        fits
        and statement.exact
        and not visit.on_device
        and program.is_editable(visit.frame.function)
        and not is_ignored(visit, rule)
    )
