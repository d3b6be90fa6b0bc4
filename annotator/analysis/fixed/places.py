"""Lvalues: their addresses, and what reading, writing and initializing them does."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.fixed import Range
from ...ir.polynomial import ONE, Poly
from ...ir.walk import is_lvalue
from .histories import WHOLE, slipped
from .intervals import Interval
from .layouts import Irregular, length_of, placed
from .machine import whole_numbers
from .memory import inside, start_of
from .shapes import Shape
from .values import Number, Object, Pointer, Unknown, Value, integer, joined

if TYPE_CHECKING:
    from .evaluator import Evaluator

_LONGEST_TABLE = 300


class Places:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator, self._machine = evaluator, evaluator.machine
        self._scene = evaluator.machine.scene
        self._columns: dict[tuple[Poly, int], Poly] = {}
        self.addressed: set[e.Expr] = set()
        """The operands of `&`, which may be just past the end of a row."""
        self._either: dict[e.Expr, e.Expr] = {}
        self._clamps: dict[object, Number] = {}

    def temporary(self, key: object, type_: t.Type) -> Pointer:
        objects = self._machine.instance.objects
        if key not in objects:
            objects[key] = Object("", type_, self._machine.instance.function.span)
        return start_of(objects[key])

    def address(self, expr: e.Expr) -> Pointer:
        match expr:
            case e.Ref():
                return start_of(self._machine.object_of(expr.variable))
            case e.Index():
                base, index = self._evaluator.pointer(expr.base), self._evaluator.number(expr.index)
                return self.moved(base, expr.type, self._within_row(expr, index))
            case e.Member() if _is_out_of_sight(expr):
                self._evaluator.pointer(expr.base)
                return self._machine.somewhere()._replace(slips=True)
            case e.Member():
                count = (
                    self._count(expr.field.type)
                    if isinstance(expr.field.type, t.ArrayType)
                    else None
                )
                return inside(self._evaluator.pointer(expr.base), (expr.field.name,), count)
            case e.Unary(operator="*"):
                return self._evaluator.pointer(expr.operand)
            case _ if not t.is_scalar(expr.type):
                return self._evaluator.pointer(expr)
            case _ if is_lvalue(expr) and not isinstance(expr, e.Choice):
                self._evaluator.value(expr)
                return self.address(
                    next(x for x in vars(expr).values() if isinstance(x, e.Expr) and is_lvalue(x))
                )
        if isinstance(expr, e.Choice) and is_lvalue(expr):
            if expr not in self._either:
                arms = [e.Unary(t.pointer_to(x.type), "&", x) for x in (expr.then, expr.otherwise)]
                self._either[expr] = e.Choice(arms[0].type, expr.test, arms[0], arms[1])
            return self._evaluator.pointer(self._either[expr])
        place = self.temporary(expr, expr.type)
        self.put(place, expr.type, self._evaluator.shape(expr), expr)
        return place

    def _within_row(self, expr: e.Index, index: Number) -> Number:
        """In C a subscript of `a[i]` stays within that row, whatever its loop may allow."""
        row = expr.base.type
        if not (isinstance(expr.base, e.Index) and isinstance(row, t.ArrayType) and row.length):
            return index
        length = fold(row.length)
        if length is None or index.span.high < length or expr in self.addressed:
            return index
        if (index.poly, length) not in self._columns:
            column = Unknown(Interval(0.0, length - 1.0))
            column.facts += (Poly.of(column) - index.poly, index.poly - Poly.of(column))
            self._columns[index.poly, length] = Poly.of(column)
        return index._replace(token=self._columns[index.poly, length])

    def _count(self, type_: t.Type) -> Poly:
        if (known := length_of(type_)) is not None:
            return Poly.of(known)
        assert isinstance(type_, t.ArrayType)
        length = self._evaluator.number(type_.length).poly if type_.length else Poly.of(Unknown())
        return length * self._count(type_.element)

    def moved(self, pointer: Pointer, element: t.Type, by: Number, sign: int = 1) -> Pointer:
        count = self._count(element) if isinstance(element, t.ArrayType) else ONE
        step = by.poly if count is ONE and sign > 0 else by.poly * count * sign
        targets = tuple(
            (cell, index + step if index.terms else step) for cell, index in pointer.targets
        )
        return Pointer(targets, pointer.slips or bool(by.error.size))

    def read(self, expr: e.Expr, *, compared: bool = False) -> Value:
        place = self.address(expr)
        if not t.is_scalar(expr.type):
            return place
        if isinstance(expr, e.Member) and expr.field.bits and self._scene.writes_bits:
            return slipped(self._machine.any_number(expr.type))
        value = self.load(place, expr.type, self._evaluator.shape(expr), compared=compared)
        cells = [cell for cell, _ in place.targets]
        if t.is_integer(expr.type) and isinstance(value, Number) and len(cells) == 1:
            stated, root = self._machine.stated(cells[0]), cells[0].object.place
            guarded = root is not None and root.root in self._scene.guarded
            if stated and not guarded and cells[0] not in self._scene.stored:
                return self.clamped(expr, value, stated)
        return value

    def load(self, place: Pointer, type_: t.Type, shape: Shape, *, compared: bool = False) -> Value:
        """What has never been written cannot be read in a correct program."""
        value = (
            self._evaluator.memory.read(place, type_)
            if place.targets
            else self._machine.unknown(type_)
        )
        if t.is_floating(type_):
            if not isinstance(value, Number) or isinstance(value.token, Poly):
                value = (
                    self._evaluator.round.stored(self._evaluator.round.zero(), shape.site, type_)
                    if value is None
                    else self._machine.any_number(type_)
                )
            return self._evaluator.round.loaded(value, shape.site, compared=compared)
        fits = (
            isinstance(value, Number) and isinstance(value.token, Poly)
            if t.is_integer(type_)
            else isinstance(value, Pointer)
        )
        return value if value is not None and fits else self._machine.unknown(type_)

    def clamped(self, expr: e.Expr, value: Number, stated: Range) -> Number:
        if self._machine.instance.frozen is not None:
            return value
        self._machine.instance.clamped[expr] = stated
        limits = whole_numbers(stated, expr.type)
        if limits.covers(Interval(*value.span[:2])):
            return value
        key = value.token, limits
        found = self._clamps.get(key) or self._clamps.setdefault(key, integer(limits))
        return self._machine.state.number(found._replace(error=value.error.lumped()).capped())

    def put(self, place: Pointer, type_: t.Type, shape: Shape, expr: e.Expr) -> Value:
        """Gives what the place then holds."""
        if isinstance(expr, e.Initializer) and not expr.literal:
            self._fill(place, type_, shape, expr)
            return place
        value = self.evaluated_for(type_, shape, expr)
        return self.store(place, type_, shape, value, expr)

    def evaluated_for(self, type_: t.Type, shape: Shape, expr: e.Expr) -> Value:
        if not t.is_floating(type_):
            return (
                self._evaluator.value(expr)
                if t.is_integer(type_)
                else self._evaluator.pointer(expr)
            )
        slot = shape.site
        format_ = slot.format_for(slot.range, slot.enough) if slot.range else None
        # While a slot is as fine as what it is given, it must not hold that back.
        tight = format_ and (slot.enough is None or format_.fraction < slot.enough)
        return self._evaluator.number(expr, format_.fraction if format_ and tight else None)

    def store(
        self, place: Pointer, type_: t.Type, shape: Shape, value: Value, expr: e.Expr
    ) -> Value:
        if isinstance(type_, t.RecordType) and isinstance(value, Pointer):
            self._evaluator.memory.copy(place, value, type_, (shape, self._evaluator.shape(expr)))
            return place
        if t.is_floating(type_) and isinstance(value, Number):
            value = self._evaluator.round.stored(value, shape.site, type_)
        elif isinstance(value, Pointer) and len(place.targets) == 1:
            for cell, _ in value.targets:
                if cell.object.is_array and cell.object.place is None and not cell.object.anywhere:
                    cell.object.place = place.targets[0][0].object.place
        self._evaluator.memory.write(place, type_, value)
        return value

    def _fill(self, place: Pointer, type_: t.Type, shape: Shape, listed: e.Initializer) -> None:
        try:
            parts = placed(type_, listed)
        except Irregular:
            self._evaluator.unmodelled(listed)
            for cell, _ in place.targets:
                self._evaluator.memory.forget(cell.object, [], even_constant=True)
            return
        if sum(1 for _ in parts) != self._evaluator.memory.size_of(type_):
            self._evaluator.memory.clear(place, type_, shape)
        runs: dict[tuple[str, ...], tuple[Pointer, t.Type, Value]] = {}
        for part, expr in parts:
            indexed = self._evaluator.memory.is_indexed(type_, part.path)
            at = inside(
                place, part.path, Poly.of(part.total) if indexed else None, Poly.of(part.position)
            )
            own = shape.at(*part.path)
            if part.total <= _LONGEST_TABLE or not t.is_scalar(part.type):
                self.put(at, part.type, own, expr)
                continue
            value = self.evaluated_for(part.type, own, expr)
            if t.is_floating(part.type) and isinstance(value, Number):
                value = self._evaluator.round.stored(value, own.site, part.type)
            runs[part.path] = (
                at,
                part.type,
                joined(runs[part.path][2], value) if part.path in runs else value,
            )
        for at, leaf, value in runs.values():
            self._evaluator.memory.write(at, leaf, value, WHOLE, certain=False)

    def listed(self, expr: e.Initializer) -> Value:
        place = self.temporary(expr, expr.type)
        self._fill(place, expr.type, self._evaluator.shape(expr), expr)
        return (
            self.load(place, expr.type, self._evaluator.shape(expr))
            if t.is_scalar(expr.type)
            else place
        )


def _is_out_of_sight(member: e.Member) -> bool:
    """Others share its place, or its class does not list it, as a `std::pair` does not."""
    whole = e.without_casts(member.base)
    owners = (t.pointee(x.type) or x.type for x in (member.base, whole))
    records = (owner.record for owner in owners if isinstance(owner, t.RecordType))
    return any(x.irregular or (x.hidden and not x.find(member.field.name)) for x in records)
