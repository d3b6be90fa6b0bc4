"""What the rules that rebuild loop nests share."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence

from annotator.analysis.loops.nest import Nest
from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.reductions import Reduction
from annotator.analysis.loops.variables import Promise
from annotator.analysis.program import Program
from annotator.edits.findings import Finding, Severity
from annotator.edits.lines import WIDTH, wrapped
from annotator.edits.nests import NestWriter
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir import types as t
from annotator.ir.directives import Directive
from annotator.ir.printer import PRECEDENCE, Printer, to_c
from annotator.ir.source import Span
from annotator.ir.walk import mentioned_variables

_OPERATORS = ("+", "*", "min", "max", "&", "|", "^", "&&", "||")
_PREPROCESSOR = re.compile(r"^[ \t]*#[ \t]*(?!pragma|[ \t])", re.M)


def declined(span: Span, subject: str, obstacle: Obstacle) -> Finding:
    return Finding(Severity.NOTE, span, (f"{subject}: ", *obstacle.cause), obstacle.advice)


def collapse_depth(directive: Directive) -> int:
    for clause in directive.clauses_named("collapse"):
        value = e.without_casts(clause.items[0].base) if clause.items else None
        if not isinstance(value, e.Literal) or not isinstance(value.value, int):
            raise Obstacle("its `collapse` is not a plain number")
        return max(value.value, 1)
    return 1


def promise_of(directive: Directive, depth: int) -> Promise:
    """What a loop directive says, for `depth` loops."""
    reductions = []
    for clause in directive.clauses_named("reduction"):
        operator = "".join(clause.modifiers).replace("-", "+")
        for item in clause.items or [None]:
            plain = (
                item and isinstance(item.base, e.Ref) and isinstance(item.base.type, t.ScalarType)
            )
            if not item or not plain or operator not in _OPERATORS:
                raise Obstacle("it has a reduction other than a built-in one on a number")
            reductions.append(Reduction(item.base, operator))
    copied = frozenset(directive.firstprivate)
    return Promise(depth, frozenset(directive.private), tuple(reductions), copied)


def has_preprocessor_lines(span: Span) -> bool:
    return _PREPROCESSOR.search(span.text) is not None


def used_names(program: Program, function: s.Function) -> set[str]:
    """All that a new variable in the function could hide, or be hidden by."""
    code = re.sub(r"/\*.*?\*/|//[^\n]*", " ", function.span.text, flags=re.S)
    words = set(re.findall(r"\w+", code)) | program.unit_of[function].constants.keys()
    macros = re.findall(rb"#\s*define\s+(.*(?:\\\r?\n.*)*)", function.span.source.data)
    words |= {word.decode() for text in macros for word in re.findall(rb"\w+", text)}
    return words | {variable.name for variable in mentioned_variables(function.body)}


def writer_for(statement: s.Stmt, nest: Nest) -> NestWriter:
    return NestWriter(statement, (atom.statement for atom in nest.atoms))


def condition_rows(tests: Sequence[e.Expr], margin: str) -> list[str]:
    """`if (...) {`, wrapped between the tests."""
    context = PRECEDENCE["&&"] + 1 if len(tests) > 1 else 0
    text = f"if ({' && '.join(Printer().expr(test, context) for test in tests)}) {{"
    clauses = re.split(r"(?<=&&) ", text)
    long = WIDTH - len(margin) - len("    ")
    first, *others = (
        word
        for clause in clauses
        for word in (re.split(r"(?<=\|\|) ", clause) if len(clause) > long else [clause])
    )
    return wrapped(margin + first, others, margin)


def fallback_rows(writer: NestWriter, statement: s.Stmt, rule: str) -> Iterator[str]:
    """The `else` branch, which holds the author's own loop."""
    margin, inner = writer.margin, writer.margin + writer.level
    writer.names = {}
    yield f"{margin}}} else {{"
    yield f"{inner}#pragma annotate ignore({rule})"
    if isinstance(statement, s.Directed) and statement.body is not None:
        yield from writer.copy(statement.directive.span, inner)
        statement = statement.body
    yield from writer.copy(statement.span, inner)
    yield f"{margin}}}"


def reordering(reductions: Iterable[Reduction]) -> Iterator[str]:
    for reduction in (r for r in reductions if r.reorders):
        kind = "sum" if reduction.operator == "+" else "product"
        subject = f"the floating-point {kind} `{to_c(reduction.target)}`"
        yield f"{subject} will be reordered, so its last digits may change"
