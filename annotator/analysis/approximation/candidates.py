"""The functions, loops and kernels that could be converted to fixed point."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive, Role
from ...ir.fixed import Region, Request, is_fixed_hint, regions_of
from ...ir.walk import compiled_children, directives, free_variables, walk
from ..plan.anchors import ignores
from ..program import Program

RULE = "fixed-point"
_ARITHMETIC = frozenset(["+", "-", "*", "/", "+=", "-=", "*=", "/="])
_FOR_ITS_EFFECT = re.compile(
    r"rand|time|clock|sleep|print|scan|^f?(put|get|read|write|open)|<<|^omp_get_w"
)


class Candidate(NamedTuple):
    region: Region
    parts: tuple[Candidate, ...] = ()
    """What may be converted in its place: its loops, and the functions that it calls."""

    def family(self) -> Iterator[Candidate]:
        yield self
        for part in self.parts:
            yield from part.family()


def stacked(statement: s.Stmt) -> tuple[list[s.Directed], s.Stmt]:
    """The directives on a statement, and the statement itself."""
    chain = []
    while isinstance(statement, s.Directed) and statement.body:
        chain.append(statement)
        statement = statement.body
    return chain, statement


def _directives_of(region: Region) -> list[Directive]:
    return [link.directive for link in (*region.around, *stacked(region.statement)[0])]


def is_kernel(region: Region) -> bool:
    return any(directive.role is Role.KERNEL for directive in _directives_of(region))


def subject_of(region: Region) -> str:
    if region.is_function:
        return f"`{region.function.name}`"
    is_loop = any(isinstance(node, s.Loop) for node in walk(region.statement))
    return f"this {'kernel' if is_kernel(region) else 'loop' if is_loop else 'block'}"


class Candidates:
    """In a program with kernels, only those: what its host computes is seldom the work."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self._nodes = cache(self._with_callees)
        self._of_function = cache(self._function)
        every = [region for f in program.unit_of for region in regions_of(f, exact_too=True)]
        self.hinted = list({x.statement.span[:3]: x for x in every if self.is_open(x)}.values())
        self._taken = {x.statement for x in every} | {
            callee.body
            for region in every
            for callee in self._callees(region.statement, region.function)
        }

    def is_open(self, region: Region) -> bool:
        """Whether the author leaves it to the tool."""
        function, program = region.function, self._program
        hints = [
            x
            for unit in program.units
            for x in unit.file_hints
            if x.span.source is function.span.source
        ]
        hints += [*function.hints, *_directives_of(region)]
        return program.is_editable(function) and not any(ignores(hint, RULE) for hint in hints)

    def unhinted(self) -> list[Candidate]:
        functions = [f for f in self._program.unit_of if len(self._program.twins(f)) == 1]
        if any(x.role is Role.KERNEL for f in functions for x in directives(f.body)):
            return [x for f in functions for x in self._inside(f.body, f, (), kernels=True)]
        found = [x for function in functions for x in self._of_function(function)]
        within = {
            callee
            for candidate in found
            for callee in self._callees(candidate.region.statement, candidate.region.function)
        }
        return [x for x in found if x.region.function not in within]

    def _function(self, function: s.Function) -> list[Candidate]:
        if function.body in self._taken or function.unmodelled or function.is_lambda:
            return []
        if self._program.summary(function).recursive:
            return []
        loops = list(self._inside(function.body, function, (), kernels=False))
        if function.name == "main":
            return loops
        return self._candidate(function.body, function, (), loops) or loops

    def _inside(
        self, node: s.Stmt, function: s.Function, around: tuple[s.Directed, ...], *, kernels: bool
    ) -> Iterator[Candidate]:
        """The outermost ones."""
        if node in self._taken:
            return
        chain, below = stacked(node)
        roles = {link.directive.role for link in chain}
        fits = Role.KERNEL in roles if kernels else isinstance(below, s.Loop)
        fits &= Role.REGION not in roles
        if fits and node.exact and (found := self._candidate(node, function, around, [])):
            yield from found
            return
        if fits and chain:  # no hint may come between a directive and its loop
            node, around = below, (*around, *chain)
        elif isinstance(node, s.Directed):
            around = (*around, node)
        for child in (x for x in compiled_children(node) if isinstance(x, s.Stmt)):
            yield from self._inside(child, function, around, kernels=kernels)

    def _candidate(
        self,
        statement: s.Stmt,
        function: s.Function,
        around: tuple[s.Directed, ...],
        loops: list[Candidate],
    ) -> list[Candidate]:
        request = Request(statement.span).adding(function.attributes)
        region = Region(function, statement, request, around=around)
        nodes = self._nodes(statement, function)
        hinted = any(map(is_fixed_hint, directives(statement)))
        if hinted or not self.is_open(region) or not any(map(_computes, nodes)):
            return []
        if any(map(_has_effect, nodes)) or any(
            map(_draws, (function, *self._callees(statement, function)))
        ):
            return []
        if _only_fills(statement):
            return []
        called = () if is_kernel(region) else self._called(statement, function)
        return [Candidate(region, (*loops, *(x for f in called for x in self._of_function(f))))]

    def _called(self, statement: s.Stmt, function: s.Function) -> list[s.Function]:
        names = (node for node in walk(statement) if isinstance(node, e.FunctionRef))
        bodies = (self._program.body_of(name, function) for name in names)
        return list(dict.fromkeys(filter(None, bodies)))

    def _callees(self, statement: s.Stmt, function: s.Function) -> list[s.Function]:
        return [
            f for first in self._called(statement, function) for f in self._program.closure(first)
        ]

    def _with_callees(self, statement: s.Stmt, function: s.Function) -> list[e.Node]:
        bodies = dict.fromkeys(callee.body for callee in self._callees(statement, function))
        return [node for part in (statement, *bodies) for node in walk(part)]


def _has_effect(node: e.Node) -> bool:
    """Code that reads, prints, times or draws numbers only surrounds the work."""
    is_library = isinstance(node, e.FunctionRef) and node.system
    name = node.name if isinstance(node, e.FunctionRef) and is_library else ""
    return isinstance(node, e.Opaque) or _FOR_ITS_EFFECT.search(name) is not None


def _draws(function: s.Function) -> bool:
    """Whether it scrambles an unsigned number that outlives it, as a random generator does."""
    updates = (x for x in walk(function.body) if isinstance(x, e.Assign) and t.is_unsigned(x.type))
    for update in updates:
        root = e.root_variable(update.target)
        lasts = root and (
            root.key or (t.pointee(root.type) and not isinstance(update.target, e.Index))
        )
        operators = {x.operator[0] for x in walk(update) if isinstance(x, e.Binary | e.Assign)}
        if lasts and (update.type.size or 0) >= 4 and not operators.isdisjoint("*^"):
            return True
    return False


def _only_fills(statement: s.Stmt) -> bool:
    """Whether it makes up floating-point arrays from counters alone, as input for the work."""
    stored = {x.target for x in walk(statement) if isinstance(x, e.Assign) and x.operator == "="}
    elements = [x for x in walk(statement) if isinstance(x, e.Index) and not t.pointee(x.type)]
    given = any(t.is_floating(variable.type) for variable in free_variables(statement))
    calls = any(isinstance(x, e.FunctionRef) and not x.system for x in walk(statement))
    fills = stored.issuperset(elements) and any(t.is_floating(x.type) for x in elements)
    return fills and not (given or calls)


def _computes(node: e.Node) -> bool:
    if isinstance(node, e.Call):
        return t.is_floating(node.type) and bool(node.arguments)
    return (
        isinstance(node, e.Binary | e.Assign)
        and node.operator in _ARITHMETIC
        and t.is_floating(node.type)
    )
