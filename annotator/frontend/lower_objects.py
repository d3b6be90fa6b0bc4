"""The life of a C++ object: construction, copying and destruction, written or implied."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

from ..ir import expressions as e
from ..ir import types as t
from ..ir.source import Span
from ..ir.walk import has_effects
from . import libclang as lc
from . import lower_containers as containers
from .building import (
    ZERO,
    address_of,
    any_value,
    assign,
    in_order,
    is_temporary,
    runtime_call,
    unseen,
)
from .classes import ClassFacts, default_value, is_copy_or_move
from .kinds import Kind
from .libclang import Cursor, clang
from .lower_records import is_closure, is_library

if TYPE_CHECKING:
    from .lower_expressions import ExpressionLowering


class ObjectLowering:
    def __init__(self, expressions: ExpressionLowering) -> None:
        self._expressions = expressions
        self._context = expressions.context
        self._records = expressions.types.records
        self.template_destructors: dict[str, tuple[Cursor, t.RecordType]] = {}
        """By key. libclang has no cursor for an instantiated one, so the template's text serves."""
        self._following: set[t.Record] = set()

    def _facts(self, type_: t.Type) -> ClassFacts | None:
        return self._records.facts.get(type_.record) if isinstance(type_, t.RecordType) else None

    def parts(self, owner: e.Expr) -> list[tuple[e.Expr, Cursor | None]] | None:
        """The base class and then the members, with their declarations, if all are known."""
        type_, facts = owner.type, self._facts(owner.type)
        if not isinstance(type_, t.RecordType) or (facts is None and not is_closure(type_.record)):
            return None
        record = type_.record
        base = self._records.base_of.get(record)
        if record.irregular or (facts and facts.bases and base is None):
            return None
        cursors = {lc.name(field): field for field in lc.fields(facts.type)} if facts else {}
        found: list[tuple[e.Expr, Cursor | None]] = []
        if base is not None:
            found.append((e.Unary(base, "*", address_of(owner), span=owner.span), None))
        for field in record.fields[len(base.record.fields) if base else 0 :]:
            member = e.Member(field.type, owner, field, False, span=owner.span)
            found.append((member, cursors.get(field.name)))
        return found

    def _unseen(self, what: str, span: Span, *objects: e.Expr) -> e.Expr:
        self._context.handed_over.update(self._spellings(objects[0].type))
        return unseen(what, span, *map(address_of, objects))

    def _spellings(self, type_: t.Type) -> list[str]:
        inner = t.innermost(type_)
        if not isinstance(inner, t.RecordType):
            return []
        parts = (key for field in inner.record.fields for key in self._spellings(field.type))
        return [inner.record.key, *parts]

    def initialize(self, target: e.Expr, value: e.Expr, span: Span) -> e.Expr:
        """A member or base, from a value of its own type."""
        if isinstance(target, e.Member) and target.field.reference:
            return assign(target, address_of(value), span)
        if t.is_plain(target.type) or is_temporary(value):
            return assign(target, value, span)
        return self.transfer(target, value, span, moves=False, fresh=True)

    def members(self, owner: e.Expr, given: Mapping[str, e.Expr], span: Span) -> e.Expr:
        """What a constructor does before its body. `given` has the base under an empty name."""
        parts = self.parts(owner)
        if parts is None:
            values = [address_of(value) for value in given.values()]
            return in_order([*values, self._unseen("a constructor", span, owner, *values)], span)
        steps = []
        for part, cursor in parts:
            value = given.get(part.field.name if isinstance(part, e.Member) else "")
            if value is None and cursor is not None and (written := default_value(cursor)):
                with self._expressions.as_method_of(owner):
                    value = self._expressions.full(written, kept=True)
            steps.append(self.initialize(part, value, span) if value else self.default(part, span))
        return in_order(steps, span)

    def default(self, target: e.Expr, span: Span) -> e.Expr | None:
        """The default constructor, where libclang shows no call of it."""
        type_, facts = target.type, self._facts(target.type)
        inner = t.innermost(type_)
        if t.is_plain(type_):
            known = self._facts(inner)
            filled = known is not None and (bool(known.special) or known.default_values)
            nested = isinstance(inner, t.RecordType) and not t.holds_pointers(inner)
            has_values = filled or (nested and self._has_defaults(inner))
            return assign(target, any_value(type_, span), span) if has_values else None
        if (created := containers.create(target, [], span)) is not None:
            return created
        if isinstance(inner, t.RecordType) and is_library(inner.record):
            if not self._records.has_code(inner):
                return assign(target, any_value(type_, span), span)
        elif facts is not None:
            written = [method for method in facts.special if method.kind == Kind.CONSTRUCTOR]
            chosen = [m for m in written if clang.CXXConstructor_isDefaultConstructor(m)]
            if not chosen:
                return self.members(target, {}, span)
            if not facts.instantiated and not lc.arguments(chosen[0]):
                return self._call(self._context.function(chosen[0], t.Type()), target, span)
        return self._unseen("a constructor", span, target)

    def _has_defaults(self, type_: t.Type) -> bool:
        inner, facts = t.innermost(type_), self._facts(t.innermost(type_))
        if not isinstance(inner, t.RecordType):
            return False
        own = facts is None or bool(facts.special) or facts.default_values
        own = own and inner.record.container != "array"
        return own or any(self._has_defaults(field.type) for field in inner.record.fields)

    def transfer(
        self, target: e.Expr, source: e.Expr, span: Span, *, moves: bool, fresh: bool
    ) -> e.Expr:
        """The copy or move that the compiler supplies, as construction or as assignment."""
        if t.is_plain(target.type):
            return assign(target, source, span)
        if found := containers.transfer(target, source, span, moves=moves, fresh=fresh):
            return found
        inner, facts = t.innermost(target.type), self._facts(target.type)
        assert isinstance(inner, t.RecordType)
        if is_library(inner.record) and not self._records.has_code(inner):
            given = e.Binding(t.pointer_to(replace(source.type, const=not moves)), "&", source)
            callee = e.FunctionRef(t.Type(), "std::copy_object", "", system=True)
            return e.Call(t.VOID, callee, (address_of(target), given), span=span)
        written = facts is not None and any(map(is_copy_or_move, facts.special))
        targets, sources = self.parts(target), self.parts(replace(source, type=target.type))
        if written or not targets or not sources or has_effects(target) or has_effects(source):
            return in_order([source, self._unseen("a copy", span, target, source)], span)
        steps = (
            self.transfer(to, part, span, moves=moves, fresh=fresh)
            for (to, _), (part, _) in zip(targets, sources, strict=True)
        )
        return in_order(steps, span)

    def runs_destructor(self, type_: t.Type) -> bool:
        """Whether destroying it runs the program's own code."""
        inner = t.innermost(type_)
        if not isinstance(inner, t.RecordType) or inner.record.plain:
            return False
        record, facts = inner.record, self._facts(inner)
        if record in self._following:  # it holds a container of its own kind
            return False
        if is_library(record) and not record.container:
            return self._records.has_code(inner)
        if facts and (facts.destructor or (facts.bases and record not in self._records.base_of)):
            return True
        parts = [field.type for field in record.fields]
        parts = [t.pointee(part) or part for part in parts] if record.container else parts
        parts += [self._records.base_of[record]] if record in self._records.base_of else []
        self._following.add(record)
        found = any(map(self.runs_destructor, parts))
        self._following.remove(record)
        return found or (bool(record.container) and any(map(self._is_polymorphic, parts)))

    def _is_polymorphic(self, type_: t.Type) -> bool:
        facts = self._facts(type_)
        return facts is not None and facts.is_polymorphic

    def destroy(self, target: e.Expr, span: Span) -> e.Expr | None:
        type_, facts = target.type, self._facts(target.type)
        if t.is_plain(type_):
            return None
        if facts is not None and facts.destructor is not None:
            return self._call(self._destructor(facts, type_), target, span)
        if facts is not None or (isinstance(type_, t.RecordType) and is_closure(type_.record)):
            return self.destroy_members(target, span)
        if self.runs_destructor(type_):
            return self._unseen("a destructor", span, target)
        return containers.destroy(target, span)

    def destroy_members(self, owner: e.Expr, span: Span) -> e.Expr | None:
        parts = self.parts(owner)
        if parts is None:
            return self._unseen("a destructor", span, owner)
        steps = [step for part, _ in reversed(parts) if (step := self.destroy(part, span))]
        return in_order(steps, span) if steps else None

    def delete(self, pointer: e.Expr, span: Span, is_array: bool) -> e.Expr:
        release = runtime_call("free", t.VOID, span, pointer)
        target = e.Index(t.pointee(pointer.type) or t.VOID, pointer, ZERO, span=span)
        if t.is_plain(target.type):
            return release
        if (
            is_array
            or has_effects(pointer)
            or self._records.allocates_itself(target.type)
            or self._is_polymorphic(target.type)
        ):
            return in_order([pointer, self._unseen("a destructor", span, target)], span)
        return in_order([self.destroy(target, span), release], span)

    def _destructor(self, facts: ClassFacts, type_: t.Type) -> e.FunctionRef:
        assert facts.destructor is not None and isinstance(type_, t.RecordType)
        if not facts.instantiated:
            return self._context.function(facts.destructor, t.Type())
        key = f"{self._context.key(facts.declaration)}@destructor"
        if definition := lc.optional(clang.getCursorDefinition(facts.destructor)):
            self.template_destructors[key] = definition, replace(type_, const=False)
        return e.FunctionRef(t.Type(), lc.name(facts.destructor).partition("<")[0], key)

    @staticmethod
    def _call(method: e.FunctionRef, target: e.Expr, span: Span) -> e.Expr:
        return e.Call(t.VOID, method, (address_of(target),), span=span)
