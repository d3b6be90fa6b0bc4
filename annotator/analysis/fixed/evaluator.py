"""Expressions."""

from __future__ import annotations

from collections.abc import Callable

from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import COMPARISONS, fold
from ...ir.polynomial import Poly
from ...ir.walk import is_step
from .branches import Branches
from .conditions import Conditions
from .constants import Known
from .integers import Integers
from .intervals import Interval
from .linking import is_plain_cast, shape_of
from .machine import Machine, Mode
from .memory import Memory
from .places import Places
from .reals import Reals
from .roundings import Roundings
from .shapes import Shape
from .sites import Kind, Site
from .values import Number, Pointer, Value, integer, literal


class Evaluator:
    def __init__(self, machine: Machine) -> None:
        self.machine, self._scene = machine, machine.scene
        self.round = Roundings(machine)
        self.reals = Reals(machine, self.round)
        self.integers = Integers(machine)
        self.memory = Memory(machine, self.round)
        self.branches = Branches(machine)
        self.call: Callable[[e.Call], Value]
        self.unmodelled: Callable[[e.Expr], Value]
        self.places, self.tests = Places(self), Conditions(self)

    def shape(self, expr: e.Expr) -> Shape:
        return shape_of(self._scene, self.machine.instance, expr)

    def site(self, expr: e.Expr, kind: Kind = Kind.OPERATION) -> Site:
        return self.machine.instance.operation(expr, kind)

    def number(self, expr: e.Expr, want: int | None = None) -> Number:
        value = self.value(expr, want)
        return value if isinstance(value, Number) else self.machine.any_number(expr.type)

    def pointer(self, expr: e.Expr) -> Pointer:
        value = self.value(expr)
        if isinstance(value, Number):
            value = (
                Pointer(())
                if value.token == Poly.of(0)
                else self.machine.unknown(t.pointer_to(t.VOID))
            )
        assert isinstance(value, Pointer)
        return value

    def value(self, expr: e.Expr, want: int | None = None) -> Value:
        """A struct or an array is given by its address. `want` is its destination's fraction."""
        machine = self.machine
        machine.work += 1
        if (known := self._scene.constants.of(expr)) is not None:
            return self.constant(known, expr.type)
        if (simpler := self._scene.expanded(machine.instance, expr)) is not None:
            return self.value(simpler, want)
        match expr:
            case e.Ref() | e.Index() | e.Member() | e.Unary(operator="*"):
                return self.places.read(expr)
            case e.Cast():
                return self._cast(expr, want)
            case e.Binary(operator=","):
                self.value(expr.left)
                return self.value(expr.right)
            case e.Binary() if expr.operator not in (*COMPARISONS, "&&", "||"):
                return self._binary(expr, want)
            case e.Binary() | e.Unary(operator="!"):
                return self._truth(expr)
            case e.Assign():
                return self._assign(expr)
            case e.Unary():
                return self._unary(expr)
            case e.Choice():
                return self._choice(expr)
            case e.Call():
                return self.call(expr)
            case e.Initializer():
                return self.places.listed(expr)
            case e.SizeOf() if expr.of.size:
                return literal(expr.of.size)
            case e.Literal() | e.FunctionRef() | e.SizeOf():
                return Pointer(()) if t.pointee(expr.type) else machine.unknown(expr.type)
        return self.unmodelled(expr)

    def constant(self, known: Known, type_: t.Type) -> Number:
        if t.is_floating(type_):
            return self.round.constant(known)
        return integer(known.exact)

    def _cast(self, expr: e.Cast, want: int | None) -> Value:
        source, target = expr.operand.type, expr.type
        if isinstance(target, t.ScalarType) and target.kind is t.Arithmetic.BOOL:
            return self._truth(expr.operand)
        if t.is_floating(target) and t.is_floating(source):
            real = self.number(expr.operand, want)
            if real.format is not None or (target.size or 0) >= (source.size or 0):
                return real
            real = real._replace(token=self.machine.token("narrowed", real.token))
            return self.round.in_floating_point(real, target, None)._replace(entry=real.entry)
        if t.is_floating(target) and t.is_integer(source):
            return self.reals.from_integer(
                self.site(expr, Kind.INTEGER), target, self.number(expr.operand)
            )
        if t.is_integer(target) and t.is_floating(source):
            whole = self.reals.step(self.site(expr), target, "trunc", self.number(expr.operand))
            return self.within_original(expr, whole)
        if t.is_integer(target) and t.is_integer(source):
            return self.integers.in_type(self.number(expr.operand), target)
        value = self.value(expr.operand)
        if t.is_floating(target):
            return self.machine.any_number(target)._replace(entry=self.site(expr).entry)
        if isinstance(value, Pointer) and (element := t.pointee(target)) is not None:
            return self._retyped(expr, value, element)
        if t.pointee(target) and fold(e.without_casts(expr)) == 0:
            return Pointer(())
        if isinstance(value, Pointer) and isinstance(target, t.RecordType):
            return value
        for cell, _ in value.targets if isinstance(value, Pointer) and t.is_integer(target) else ():
            cell.object.escaped = True
        return self.machine.unknown(target)

    def within_original(self, expr: e.Expr, value: Number) -> Number:
        """An integer made from a real number never leaves the range that it had before."""
        machine, instance = self.machine, self.machine.instance
        if machine.mode is Mode.ORIGINAL:
            machine.see(instance.comparison(expr), value)
        limits = instance.wholes.get(expr)
        if limits is None or limits.covers(Interval(*value.span[:2])):
            return value
        instance.held.add(expr)
        return integer(value.span.held_to(limits), value.error.lumped())

    def _retyped(self, expr: e.Cast, pointer: Pointer, element: t.Type) -> Value:
        if is_plain_cast(expr) or element is t.VOID or element.name == "void":
            return pointer
        for cell, _ in pointer.targets:
            if cell.object.type is t.VOID and not cell.object.anywhere:
                cell.object.type = element
        if all(cell.object.type is element and not cell.path for cell, _ in pointer.targets):
            self.memory.allocated(pointer, element, self.shape(expr))
            return pointer
        for cell, _ in pointer.targets:  # what is written as another type is no input
            cell.object.escaped, cell.object.place = True, None
        return self.machine.unknown(expr.type)

    def _binary(self, expr: e.Binary, want: int | None) -> Value:
        if t.is_floating(expr.type):
            a, b = self.number(expr.left), self.number(expr.right)
            return self.arithmetic(self.site(expr), expr.type, expr.operator, a, b, want)
        left, right = self.value(expr.left), self.value(expr.right)
        return self._combined(expr.operator, left, right, expr.type)

    def arithmetic(
        self,
        site: Site,
        type_: t.Type,
        operator: str,
        a: Number,
        b: Number,
        want: int | None = None,
    ) -> Number:
        if operator in "+-":
            return self.reals.add(site, type_, a, b, 1 if operator == "+" else -1, want)
        return (self.reals.multiply if operator == "*" else self.reals.divide)(
            site, type_, a, b, want
        )

    def _combined(self, operator: str, left: Value, right: Value, type_: t.Type) -> Value:
        whole = [x for x in (left, right) if isinstance(x, Number) and isinstance(x.token, Poly)]
        pointers = [x for x in (left, right) if isinstance(x, Pointer)]
        if len(whole) == 2 and t.is_integer(type_):
            return self.integers.binary(operator, whole[0], whole[1], type_)
        if whole and pointers and (element := t.pointee(type_)):
            return self.places.moved(pointers[0], element, whole[0], -1 if operator == "-" else 1)
        return self.machine.unknown(type_)

    def _unary(self, expr: e.Unary) -> Value:
        if expr.operator == "&":
            self.places.addressed.add(expr.operand)
            return self.places.address(expr.operand)
        if is_step(expr):
            old, new = self._update(expr, expr.operand, expr.operator[0], None)
            return old if expr.postfix else new
        value = self.value(expr.operand)
        if expr.operator == "+":
            return value
        if t.is_floating(expr.type) and expr.operator == "-" and isinstance(value, Number):
            return self.reals.signed(self.site(expr), expr.type, "-", value)
        if expr.operator in ("-", "~"):
            return self._combined("-", literal(-(expr.operator == "~")), value, expr.type)
        return self.machine.unknown(expr.type)

    def _assign(self, expr: e.Assign) -> Value:
        if expr.operator != "=":
            return self._update(expr, expr.target, expr.operator[:-1], expr.value)[1]
        type_, shape = expr.target.type, self.shape(expr.target)
        value = self.places.evaluated_for(type_, shape, expr.value)
        value = self.places.store(self._target(expr.target), type_, shape, value, expr.value)
        return (
            self.round.loaded(value, shape.site)
            if t.is_floating(type_) and isinstance(value, Number)
            else value
        )

    def _target(self, expr: e.Expr) -> Pointer:
        place = self.places.address(expr)
        if t.is_integer(expr.type):
            self._scene.stored.update(cell for cell, _ in place.targets)
        return place

    def _update(
        self, whole: e.Expr, target: e.Expr, operator: str, by: e.Expr | None
    ) -> tuple[Value, Value]:
        """With real numbers in it, this is one that stays floating point."""
        type_, shape = target.type, self.shape(target)
        amount = self.value(by) if by else literal(1)
        place = self._target(target)
        old = self.places.load(place, type_, shape)
        reals = [x for x in (type_, by.type if by else type_) if t.is_floating(x)]
        if reals and isinstance(old, Number) and isinstance(amount, Number):
            site = self.site(whole)
            site.floating = site.floating or ""
            a, b = (
                self.reals.from_integer(site, reals[0], x) if isinstance(x.token, Poly) else x
                for x in (old, amount)
            )
            new: Value = self.arithmetic(site, reals[0], operator, a, b)
            if t.is_integer(type_) and isinstance(new, Number):
                new = self.reals.step(site, type_, "trunc", new)
        else:
            new = self._combined(operator, old, amount, type_)
        return old, self.places.store(place, type_, shape, new, whole)

    def _choice(self, expr: e.Choice) -> Value:
        place, type_ = self.places.temporary(expr, expr.type), expr.type
        held = type_ if t.is_scalar(type_) else t.pointer_to(type_)
        site = self.site(expr, Kind.STORED) if t.is_floating(type_) else None

        def arm(part: e.Expr) -> Callable[[], None]:
            def run() -> None:
                value = self.pointer(part) if t.pointee(held) else self.value(part)
                value = (
                    self.round.stored(value, site, type_)
                    if site and isinstance(value, Number)
                    else value
                )
                self.machine.state.values[cell] = value

            return run

        cell = place.targets[0][0]._replace(indexed=False)
        self.branches.choose(self.tests.split(expr.test), (arm(expr.then), arm(expr.otherwise)))
        value = self.machine.state.values.pop(cell, None) or self.machine.unknown(held)
        return self.round.loaded(value, site) if site and isinstance(value, Number) else value

    def _truth(self, expr: e.Expr) -> Value:
        cell = self.places.temporary((expr,), t.INT).targets[0][0]

        def arm(value: int) -> Callable[[], None]:
            return lambda: self.machine.state.values.update({cell: literal(value)})

        self.branches.choose(self.tests.split(expr), (arm(1), arm(0)))
        return self.machine.state.values.pop(cell, None) or literal(0)
