"""Statements and functions, as CUDA C++ for one thread."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...analysis.loops.forms import assigned
from ...analysis.loops.obstacle import Obstacle
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Role
from ...ir.walk import mentioned_variables, statements_of, walk
from .atomics import Atomics
from .expressions import ExpressionPrinter

_INDENT = "  "
_AS_ONE_THREAD_WORDS = """
    teams distribute parallel for simd loop sections section single master masked barrier flush
    scope tile unroll cache task taskloop taskgroup taskwait
"""
_AS_ONE_THREAD = frozenset(_AS_ONE_THREAD_WORDS.split())


def indented(rows: Iterable[str]) -> list[str]:
    return [_INDENT + row for row in rows]


def braced(rows: Iterable[str], head: str = "") -> list[str]:
    return [head + "{", *indented(rows), "}"]


class DevicePrinter(ExpressionPrinter):
    """Directives inside the code run as a team of one thread would run them."""

    shared: frozenset[e.Variable] = frozenset()
    """The variables that stand for device memory, and not for a thread's own."""
    summed: frozenset[e.Variable] = frozenset()
    """The arrays of a reduction, whose updates are atomic."""
    variant = ""
    """Tells apart the translations of a function whose code depends on who calls it."""
    _result: t.Type = t.VOID

    def for_callee(self, callee: s.Function) -> DevicePrinter:
        return DevicePrinter(self.module, callee)

    def function_name(self, callee: s.Function, result: t.Type) -> str:
        return self.module.function(self.for_callee(callee), result)

    def statement_expression(self, block: s.Block) -> str:
        rows = (row.strip() for row in self.rows(block) if not row.lstrip().startswith("#"))
        return f"({' '.join(rows)})"

    def definition(self, name: str, result: t.Type) -> str:
        self._result = result
        parameters = ", ".join(map(self.declare, self.function.parameters))
        head = self.declaration(result, f"{name}({parameters})")
        return "\n".join([f"static __device__ {head} {{", *self.body(self.function.body), "}"])

    def lines(self, statements: Iterable[s.Stmt]) -> str:
        return "\n".join(row for statement in statements for row in self.rows(statement))

    def body(self, statement: s.Stmt) -> list[str]:
        return indented(row for inner in statements_of(statement) for row in self.rows(inner))

    def rows(self, statement: s.Stmt) -> list[str]:
        match statement:
            case s.Block():
                inner = [row for member in statement.statements for row in self.rows(member)]
                return ["{", *indented(inner), "}"] if statement.braced else inner
            case s.Evaluate(expr=e.Expr() as expr):
                is_summed = any(e.root_variable(x) in self.summed for x in assigned(expr))
                return Atomics(self).update(statement) if is_summed else [f"{self.expr(expr)};"]
            case s.Evaluate():
                return []
            case s.Declare():
                return list(self._declarations(statement))
            case s.If() if not self.summed.isdisjoint(mentioned_variables(statement.test)):
                return Atomics(self).update(statement)
            case s.If():
                rows = [f"if ({self.expr(statement.test)}) {{", *self.body(statement.then)]
                rest = ["} else {", *self.body(statement.otherwise)] if statement.otherwise else []
                return [*rows, *rest, "}"]
            case s.Loop():
                return self.loop(statement, self.body(statement.body))
            case s.Switch():
                return self._switch(statement)
            case s.Labelled(label="case" | "default") if len(statement.values) < 2:
                label = " ".join([statement.label, *map(self.expr, statement.values)])
                return [f"{label}:;", *self.rows(statement.body)]
            case s.Jump(keyword="break" | "continue" | "return"):
                value = f" {self.initial(statement.value, self._result)}" if statement.value else ""
                return [f"{statement.keyword}{value};"]
            case s.Directed():
                return self._directed(statement)
            case s.Variants():
                return self.rows(statement.branches[statement.active])
        what = (
            "exceptions"
            if isinstance(statement, s.Try) or "throw" in statement.span.text
            else "a label"
        )
        raise Obstacle(f"it uses {what}, on ", statement.span)

    def _switch(self, switch: s.Switch) -> list[str]:
        members = statements_of(switch.body)
        if any(isinstance(x, s.Declare) and any(v for _, v in x.declarators) for x in members):
            raise Obstacle("a `case` may jump past a declaration, on ", switch.span)
        return [f"switch ({self.expr(switch.value)}) {{", *self.body(switch.body), "}"]

    def _declarations(self, declaration: s.Declare) -> Iterator[str]:
        for variable, value in declaration.declarators:
            if variable.key:
                if self.module.table(variable, self.function) is None:
                    raise Obstacle(f"it has the static `{variable.name}`, on ", declaration.span)
                continue
            is_closure = isinstance(variable.type, t.RecordType) and variable.type.size is None
            if declaration.cleanups or not (t.is_plain(variable.type) or is_closure):
                raise Obstacle(f"`{variable.name}` runs code of its own, on ", declaration.span)
            if value is None:
                yield f"{self.declare(variable)};"
            elif not variable.reference:
                yield f"{self.declare(variable)} = {self.initial(value, variable.type)};"
            elif "annotate::temporary" in (text := self.pointee(value)[0]) or "annotate::m" in text:
                raise Obstacle(f"`{variable.name}` refers to a temporary, on ", declaration.span)
            else:
                yield f"{self.declare(variable)} = {text};"

    def loop(self, loop: s.Loop, body: list[str]) -> list[str]:
        test, step = (self.expr(part) if part else "" for part in (loop.test, loop.step))
        if loop.keyword == "do":
            return ["do {", *body, f"}} while ({test});"]
        if loop.keyword == "while":
            return [f"while ({test}) {{", *body, "}"]
        *before, start = (self.rows(loop.start) if loop.start else []) or [";"]
        rows = [f"for ({start} {test}; {step}) {{", *body, "}"]
        return ["{", *indented([*before, *rows]), "}"] if before else rows

    def _directed(self, statement: s.Directed) -> list[str]:
        directive, body = statement.directive, statement.body
        body = self.module.predictions.body_of(directive) or body
        family, *words = directive.name.split()
        if words[:1] == ["atomic"] and body is not None:
            only_moves = any(clause.name in ("read", "write") for clause in directive.clauses)
            return Atomics(self).move(directive, body) if only_moves else Atomics(self).update(body)
        if family in ("omp", "acc") and not _AS_ONE_THREAD.issuperset(
            words[:1] if body is None else words
        ):
            raise Obstacle(f"it holds `#pragma {directive.name}`, on ", directive.span)
        if directive.clauses_named("filter"):
            raise Obstacle("it has the clause `filter`, on ", directive.span)
        rows = self.rows(body) if body else []
        if family == "unroll" and isinstance(body, s.Loop) and rows[0].startswith("for"):
            return ["#pragma unroll", *rows] if len(words) == 0 else rows
        copies = (
            [*directive.private, *directive.firstprivate] if directive.role is not Role.HINT else []
        )
        copies = [
            v for v in copies if v not in map(e.root_variable, (x.base for x in directive.results))
        ]
        named = {n.variable for n in walk(statement) if isinstance(n, e.Ref)} if copies else set()
        copies = [v for v in copies if v in named]
        if not copies:
            return rows
        if any(
            v.reference or (v in directive.firstprivate and not t.is_scalar(v.type)) for v in copies
        ):
            raise Obstacle(
                "it has a `firstprivate` array or a private reference, on ", directive.span
            )
        saved = [
            f"const auto {self.name(v)}_outer_ = {self.name(v)};"
            for v in directive.firstprivate
            if v in copies
        ]
        own = [
            self.declare(v) + f" = {self.name(v)}_outer_" * (v in directive.firstprivate) + ";"
            for v in copies
        ]
        return [
            "{",
            *indented([*saved, "{", *indented([*own, *rows]), "}"] if saved else [*own, *rows]),
            "}",
        ]
