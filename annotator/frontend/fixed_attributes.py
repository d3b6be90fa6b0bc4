"""Gathers what TAFFO's attributes say about a function into one request."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.fixed import Place, Problem, Range, Request, element_of, fields_of
from ..ir.source import NOWHERE, Span
from ..ir.walk import declared_variables, mentioned_variables, walk
from ..spelling import counted
from . import libclang as lc
from .errors import Unreadable
from .fixed_ranges import fault_of, numbers_in
from .libclang import Cursor, clang
from .taffo import Scalar, Struct, is_taffo, parse_annotation

if TYPE_CHECKING:
    from .lower_expressions import ExpressionLowering


def attributes_of(
    function: Cursor,
    name: str,
    parameters: Sequence[e.Variable],
    body: s.Block,
    lowering: ExpressionLowering,
) -> Request | None:
    """Never fails, since a file with such attributes is valid whatever they say."""
    gathered = _Gathered(lowering)
    gathered.read_result(function, name, converts=True)
    for variable in dict.fromkeys(
        (*parameters, *declared_variables(body), *mentioned_variables(body))
    ):
        if cursor := lowering.annotated.get(variable.key or variable):
            gathered.read(cursor, Place(variable), variable.type, converts=True)
    callees = {node.key: node.name for node in walk(body) if isinstance(node, e.FunctionRef)}
    for key, callee in callees.items():
        if callee != name and (cursor := lowering.context.annotated_functions.get(key)):
            gathered.read_result(cursor, callee, converts=False)
    return gathered.request(lowering.context.span(function))


class _Gathered:
    def __init__(self, lowering: ExpressionLowering) -> None:
        self._lowering = lowering
        self._has_any = False
        self._converts = False
        self._ranges: dict[Place, Range] = {}
        self._floating: set[Place] = set()
        self._targets: list[tuple[Place, str]] = []
        self._problems: list[Problem] = []

    def request(self, function: Span) -> Request | None:
        if not self._has_any:
            return None
        return Request(
            function,
            tuple(self._ranges.values()),
            floating=frozenset(self._floating),
            targets=tuple(self._targets),
            problems=tuple(self._problems),
            converts=self._converts,
        )

    def read_result(self, function: Cursor, name: str, *, converts: bool) -> None:
        if lc.annotate_attributes(function):
            result = clang.getResultType(clang.getCursorType(function))
            self.read(function, Place(name), self._lowering.types.lower(result), converts=converts)

    def read(self, declaration: Cursor, place: Place, type_: t.Type, *, converts: bool) -> None:
        context = self._lowering.context
        for attribute in lc.annotate_attributes(declaration):
            text, span = lc.name(attribute), context.span(attribute)
            if not is_taffo(text):
                continue
            span = context.span(declaration) if span is NOWHERE else span
            self._has_any = True
            try:
                pattern, target = parse_annotation(text)
                self._match(pattern, place, type_, span)
            except Unreadable as error:
                message = f"the attribute of `{place}` is not understood: {error}"
                advice = 'write it as in `annotate("scalar(range(-1, 1))")`'
                self._problems.append(Problem(span, message, advice))
                self._converts |= converts
                continue
            self._targets += [(place, target)] if target else []
            self._converts |= converts and (target is not None or _enables(pattern))

    def _match(
        self, pattern: Scalar | Struct | None, place: Place, type_: t.Type, span: Span
    ) -> None:
        if isinstance(pattern, Struct):
            fields = fields_of(type_)
            if not isinstance(element_of(type_), t.RecordType):
                raise Unreadable(f"`{place}` is not a struct")
            if len(fields) != len(pattern.members):
                has, listed = counted(len(fields), "field"), len(pattern.members)
                raise Unreadable(f"`{place}` has {has}, but `struct[...]` lists {listed}")
            for field, member in zip(fields, pattern.members, strict=True):
                self._match(
                    member, Place(place.root, (*place.fields, field.name)), field.type, span
                )
            return
        root = place.root
        # An accumulator is often given the one value that it starts from.
        is_input = isinstance(root, str) or root.storage is e.Storage.PARAMETER
        for inner, number in numbers_in(place, type_):
            if (pattern is None or pattern.disabled) and t.is_floating(number):
                self._floating.add(inner)
            if pattern is not None and pattern.ends is not None:
                stated = Range(inner, *pattern.ends, span, error=pattern.error, final=pattern.final)
                if fault := fault_of(stated, number, may_be_point=not is_input):
                    self._problems.append(fault)
                else:
                    self._ranges[inner] = stated


def _enables(pattern: Scalar | Struct | None) -> bool:
    if isinstance(pattern, Struct):
        return any(map(_enables, pattern.members))
    return pattern is not None and not pattern.disabled
