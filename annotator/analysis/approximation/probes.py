"""Where a region reads its inputs, so that a run can record their ranges.

Pointers are followed by name, whatever the order. A read may count for too many inputs, which only
widens a range.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.fixed import Place, Region, place_of
from ...ir.walk import children, declared_variables, free_variables, is_lvalue, walk
from ..program import Program

_MOST_NUMBERS, _DEEPEST_PATH = 256, 6


class Number(NamedTuple):
    """One of the numbers in an object that is read."""

    place: Place
    offset: int
    type: t.Type


class Probe(NamedTuple):
    expr: e.Expr
    """An lvalue, or a call."""
    numbers: tuple[Number, ...]


def numbers_of(place: Place, type_: t.Type, offset: int = 0) -> Iterator[Number]:
    """Those in the object itself, not behind its pointers."""
    if t.is_floating(type_) or t.is_integer(type_):
        yield from [Number(place, offset, type_)] * (type_.size in (1, 2, 4, 8))
    elif isinstance(type_, t.ArrayType) and type_.size and (size := type_.element.size):
        for index in range(min(type_.size // size, _MOST_NUMBERS)):
            yield from numbers_of(place, type_.element, offset + index * size)
    elif isinstance(type_, t.RecordType) and not (type_.record.irregular or type_.record.container):
        for field in (x for x in type_.record.fields if x.bits is None):
            inner = Place(place.root, (*place.fields, field.name))
            yield from numbers_of(inner, field.type, offset + field.offset)


class Probes:
    def __init__(self, region: Region, program: Program) -> None:
        self._program = program
        self._code: dict[s.Stmt, s.Function] = {region.statement: region.function}
        for callee in self._callees(region.statement, region.function):
            self._code.update(
                (f.body, f) for f in program.closure(callee) if f.body not in self._code
            )
        outside = [x for x in free_variables(region.statement) if not x.key]
        self.at_entry = [
            Probe(e.Ref(x.type, x), numbers)
            for x in outside
            if not t.pointee(x.type) and (numbers := tuple(numbers_of(Place(x), x.type)))
        ]
        """The numbers and structs that it is given by value, which it may then overwrite."""
        self._by_value = {number.place for probe in self.at_entry for number in probe.numbers}
        self._leads_to: dict[e.Variable, set[Place]] = {x: {Place(x)} for x in outside}
        self._leads_to |= {x: {Place(x)} for x in self._filled_by_others(region)}
        while self._follow_pointers():
            pass

    def _callees(self, code: s.Stmt, function: s.Function) -> list[s.Function]:
        names = (node for node in walk(code) if isinstance(node, e.FunctionRef))
        return list(filter(None, (self._program.body_of(name, function) for name in names)))

    def _is_unseen(self, node: e.Node, function: s.Function) -> bool:
        callee = node.callee if isinstance(node, e.Call) else None
        return isinstance(callee, e.FunctionRef) and not self._program.body_of(callee, function)

    def _filled_by_others(self, region: Region) -> set[e.Variable]:
        """The region's own variables that get their values from a function with no body."""
        found: set[object] = set()
        for node in walk(region.statement):
            if isinstance(node, e.Call) and self._is_unseen(node, region.function):
                found.update(e.root_variable(x) for x in node.arguments if t.pointee(x.type))
            for target, value in _flows(node):
                if self._is_unseen(e.without_casts(value), region.function):
                    found.add(target)
        return {x for x in declared_variables(region.statement) if x in found}

    def _places(self, expr: e.Expr) -> set[Place]:
        if isinstance(expr, e.Choice):
            return self._places(expr.then) | self._places(expr.otherwise)
        place = place_of(expr)
        if place is None or isinstance(place.root, str):
            return set()
        if t.innermost(place.root.type).const and place.root.key in self._program.initialized:
            return set()
        roots = {Place(place.root)} if place.root.key else self._leads_to.get(place.root, ())
        found = (Place(x.root, x.fields + place.fields) for x in roots)
        return {x for x in found if len(x.fields) <= _DEEPEST_PATH}

    def _follow_pointers(self) -> bool:
        grown = False
        for code, function in self._code.items():
            for node in walk(code):
                flows = list(_flows(node))
                if isinstance(node, e.Call) and isinstance(node.callee, e.FunctionRef):
                    callee = self._program.body_of(node.callee, function)
                    flows += zip(callee.parameters if callee else (), node.arguments, strict=False)
                for variable, value in flows:
                    if t.holds_pointers(variable.type):
                        known = self._leads_to.setdefault(variable, set())
                        grown |= not known.issuperset(found := self._places(value))
                        known |= found
        return grown

    def reads(self) -> Iterator[tuple[s.Function, Probe]]:
        for code, function in self._code.items():
            for expr in _values(code):
                if self._is_unseen(expr, function):
                    places = (
                        set(filter(None, [place_of(expr)])) if t.is_scalar(expr.type) else set()
                    )
                else:
                    places = self._places(expr) if is_lvalue(expr) else set()
                numbers = [x for place in places for x in numbers_of(place, expr.type)]
                numbers = [x for x in numbers if x.place not in self._by_value]
                if numbers:
                    yield function, Probe(expr, tuple(sorted(numbers, key=lambda x: x.offset)))


def _flows(node: e.Node) -> Iterator[tuple[e.Variable, e.Expr]]:
    if isinstance(node, s.Declare):
        yield from ((variable, value) for variable, value in node.declarators if value)
    elif isinstance(node, e.Assign) and isinstance(node.target, e.Ref):
        yield node.target.variable, node.value


def _values(node: e.Node, is_read: bool = True) -> Iterator[e.Expr]:
    """The accesses and calls whose values are used."""
    is_access = isinstance(node, e.Ref | e.Index | e.Call) or (
        isinstance(node, e.Unary) and node.operator == "*"
    )
    is_access |= isinstance(node, e.Member) and node.field.bits is None
    if is_read and is_access and isinstance(node, e.Expr) and not t.pointee(node.type):
        yield node
    for index, child in enumerate(children(node)):
        yield from _values(child, bool(index) or _reads_first_part(node))


def _reads_first_part(node: e.Node) -> bool:
    match node:
        case e.Assign(operator="=") | e.Unary(operator="&") | e.Member(arrow=False) | s.Evaluate():
            return False
    return True
