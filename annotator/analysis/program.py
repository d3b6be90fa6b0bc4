"""The files of one run, linked: which body a call reaches, and who may call each function."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from copy import copy
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from ..ir import expressions as e
from ..ir.directives import MOVES_DATA, Dialect, Role
from ..ir.source import Source
from ..ir.statements import Directed, Function, Jump, Unit
from ..ir.walk import mentioned_variables, walk
from ..suffixes import HEADERS
from .library import Library


@dataclass(eq=False)
class Summary:
    """What a function and everything that it calls may do."""

    size: int = 0
    """IR nodes, with every call expanded."""
    offloads: bool = False
    calls_unseen: bool = False
    only_accesses: bool = True
    throws: bool = False
    recursive: bool = False
    globals: dict[str, e.Variable] = field(default_factory=dict)


class Wishes(NamedTuple):
    """What the user asks of the rules."""

    dialect: Dialect | None = None
    force_offload: bool = False
    rate: Fraction | None = None
    fixup: str | None = None
    as_clause: bool = False
    fraction: Fraction | None = None
    predictor: str | None = None


class Program:
    def __init__(
        self,
        units: Sequence[Unit],
        library: Library,
        headers: Collection[Source] = (),
        read_only: Collection[Source] = (),
    ) -> None:
        """Of the included files only `headers` may be edited, and no unit in `read_only`."""
        self.headers = frozenset(headers)
        self.editable = self.headers.union(unit.source for unit in units).difference(read_only)
        self.units = units
        self.library = library
        self.unit_of = {function: unit for unit in units for function in unit.functions}
        self._definitions: dict[str, list[Function]] = {}
        for function in self.unit_of:
            self._definitions.setdefault(function.key, []).append(function)
        self._mains = {self.unit_of[f] for f in self.unit_of if f.name == "main"}
        self._exposed = frozenset().union(*(unit.exposed for unit in units))
        self.has_hooks = any(unit.has_hooks for unit in units)
        self.catches = any(unit.catches or (unit.is_cxx and not self._mains) for unit in units)
        """Whether some caller, seen or not, may go on after an exception or a `longjmp`."""
        self._copies: dict[tuple[Source, int], list[Function]] = {}
        for function in self.unit_of:
            self._copies.setdefault(function.body.span[:2], []).append(function)
        self._overriders: dict[str, dict[str, e.FunctionRef | None]] = {}
        for key, found in (entry for unit in units for entry in unit.overriders.items()):
            self._overriders.setdefault(key, {}).update({f.key if f else "": f for f in found})
        self.watched: frozenset[Function] = frozenset()
        """Those whose loops are studied. Traces then follow them, and record scalars too."""
        self._summaries: dict[Function, Summary] = {}
        self._local: dict[Function, tuple[Summary, list[Function]]] = {}

    def watching(self, functions: Collection[Function]) -> Program:
        other = copy(self)
        other.watched, other._summaries = frozenset(functions), {}
        return other

    def body_of(self, callee: e.FunctionRef, caller: Function) -> Function | None:
        """The one definition that the linker would pick, if the run shows which."""
        if self.library.is_stated(callee.name):
            return None
        home = self.unit_of[caller]
        known = self._definitions.get(callee.key, [])
        own = [function for function in known if self.unit_of[function] is home]
        # A file with its own `main` is part of another program.
        linked = [f for f in known if not {home, self.unit_of[f]} <= self._mains]
        beside = [f for f in linked if f.span.source.path.parent == home.source.path.parent]
        return next((found[0] for found in (own, linked, beside) if len(found) == 1), None)

    def defines(self, name: str) -> list[Function]:
        return [function for function in self.unit_of if function.name == name]

    def is_editable(self, function: Function) -> bool:
        return function.span.source in self.editable and function.uneditable is None

    def twins(self, function: Function) -> list[Function]:
        """All that share its text: a template's instantiations, or a header's copies."""
        return self._copies[function.body.span[:2]]

    def implementations(self, method: e.FunctionRef) -> list[e.FunctionRef] | None:
        """What a virtual call may reach among the classes of the run, if all are in sight."""
        if method.name.rpartition("::")[2] in self._overriders:
            return None
        found = [method]
        for known in found:
            found += filter(None, self._overriders.get(known.key, {}).values())
        return list({f.key: f for f in found if not f.abstract}.values()) or None

    def _own_effects(self, function: Function) -> tuple[Summary, list[Function]]:
        if function not in self._local:
            summary, callees = Summary(calls_unseen=function.replaceable), []
            summary.globals = {v.key: v for v in mentioned_variables(function.body) if v.key}
            for node in walk(function.body):
                summary.size += 1
                if isinstance(node, Directed):
                    summary.offloads |= node.directive.role in MOVES_DATA
                elif isinstance(node, e.Opaque):
                    summary.calls_unseen |= node.reach.unbounded
                    summary.throws |= node.reach.throws
                elif isinstance(node, e.Call):
                    direct = isinstance(node.callee, e.FunctionRef) and not node.callee.virtual
                    summary.calls_unseen |= not direct
                elif isinstance(node, Jump):
                    summary.throws |= node.keyword == "throw"
                named = (
                    self.implementations(c) or [c] if c.virtual else [c] for c in _callees(node)
                )
                for callee in chain.from_iterable(named):
                    body = self.body_of(callee, function)
                    signature = None if body else self.library.find(callee.name, callee.system)
                    callees += [body] if body else []
                    summary.calls_unseen |= not (body or signature or is_standard(callee))
                    summary.calls_unseen |= callee.calls_back
                    summary.only_accesses &= bool(body or (signature and signature.only_accesses))
            self._local[function] = summary, callees
        return self._local[function]

    def callees(self, function: Function) -> list[Function]:
        return self._own_effects(function)[1]

    def closure(self, function: Function) -> list[Function]:
        """The function and all that it may call."""
        found = {function: None}
        pending = [function]
        while pending:
            for callee in self.callees(pending.pop()):
                if callee not in found:
                    found[callee] = None
                    pending.append(callee)
        return list(found)

    def summary(self, function: Function) -> Summary:
        if function not in self._summaries:
            summary = self._summaries[function] = Summary()
            for member in self.closure(function):
                own, callees = self._own_effects(member)
                summary.offloads |= own.offloads or member in self.watched
                summary.throws |= own.throws
                summary.calls_unseen |= own.calls_unseen
                summary.only_accesses &= own.only_accesses
                summary.recursive |= function in callees
                summary.globals.update(own.globals)
            own, callees = self._own_effects(function)
            summary.size = own.size + sum(self.summary(callee).size for callee in callees)
        return self._summaries[function]

    def is_address_taken(self, function: Function) -> bool:
        return function.key in self._exposed or function.name.rpartition("::")[2] in self._exposed

    def has_unseen_callers(self, function: Function) -> bool:
        if function.name == "main":
            return False
        if self.is_address_taken(function) or self.summary(function).recursive:
            return True
        source = function.span.source
        if source is not self.unit_of[function].source or source.path.suffix in HEADERS:
            return True
        return function.external and not self._is_sealed(self.unit_of[function])

    def _is_sealed(self, unit: Unit) -> bool:
        """Whether the file holds a `main` that never reaches unseen code, which could call back."""
        mains = [function for function in unit.functions if function.name == "main"]
        return bool(mains) and not self.summary(mains[0]).calls_unseen

    @cached_property
    def exposed_statics(self) -> frozenset[str]:
        """Keys and names of the variables that unseen code can reach without an argument."""
        entries = (
            f for f in self.unit_of if f.name != "main" and (f.external or self.is_address_taken(f))
        )
        initializers = (d.value for unit in self.units for d in unit.definitions if d.value)
        stored = (
            v.key for value in initializers for v in mentioned_variables(value) if not v.type.const
        )
        return self._exposed.union(stored, *(self.summary(entry).globals for entry in entries))

    def runs_code_at_exit(self, main: Function) -> bool:
        unit = self.unit_of[main]
        return (
            self.has_hooks
            or self.summary(main).calls_unseen
            or any(map(self.is_address_taken, unit.functions))
        )

    @cached_property
    def registers_exit_handler(self) -> bool:
        nodes = (node for function in self.unit_of for node in walk(function.body))
        names = {callee.name for node in nodes for callee in _callees(node)}
        return self.has_hooks or not names.isdisjoint({"atexit", "on_exit", "at_quick_exit"})

    @cached_property
    def initialized(self) -> frozenset[str]:
        """Keys of the variables whose definitions give them a value."""
        return frozenset(d.variable.key for unit in self.units for d in unit.definitions if d.value)

    @cached_property
    def entered_by_author(self) -> frozenset[str]:
        """The globals and members that some `enter data` leaves on the device."""
        return frozenset(
            name
            for function in self.unit_of
            for node in walk(function.body)
            if isinstance(node, Directed) and node.directive.role is Role.ENTER
            for mapping in node.directive.mappings
            if (name := lasting_name(mapping.item.base))
        )

    def offloading_functions(self) -> list[Function]:
        """Those that reach a data directive or kernel, callers first."""
        order: dict[Function, None] = {}
        entered: set[Function] = set()

        def visit(function: Function) -> None:
            if function not in entered:
                entered.add(function)
                for callee in self.callees(function):
                    visit(callee)
                order[function] = None

        for function in reversed(self.unit_of):
            visit(function)
        return [function for function in reversed(order) if self.summary(function).offloads]


def lasting_name(expr: e.Expr) -> str:
    """A name for the expression that means the same in other functions, if there is one."""
    if isinstance(expr, e.Member):
        return f".{expr.field.name}"
    return expr.variable.key if isinstance(expr, e.Ref) else ""


def is_standard(callee: e.FunctionRef) -> bool:
    """The C++ standard library touches only what it is given."""
    library = callee.system and callee.name.startswith(("std::", "__gnu_cxx::"))
    return library and not callee.calls_back


def _callees(node: e.Node) -> Iterator[e.FunctionRef]:
    if isinstance(node, e.Call) and isinstance(node.callee, e.FunctionRef):
        yield node.callee
    elif isinstance(node, e.Opaque):
        yield from node.reach.callees
