"""Expressions."""

from __future__ import annotations

from collections.abc import Callable
from math import inf

from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import COMPARISONS, fold
from ...ir.fixed import Range
from ...ir.polynomial import ONE, Poly
from ...ir.walk import is_lvalue, is_step
from .branches import Branches, Split
from .constants import Known
from .histories import WHOLE
from .integers import Integers
from .intervals import EVERYTHING, Interval
from .layouts import Irregular, length_of, placed
from .linking import is_plain_cast, shape_of
from .machine import Machine, Sight, whole_numbers
from .memory import Memory, inside, start_of
from .reals import Reals
from .roundings import Roundings, fraction_of
from .shapes import Shape
from .sites import Kind, Site
from .values import Number, Object, Pointer, Unknown, Value, integer, joined, literal

_LONGEST_TABLE = 300


def without_real_casts(expr: e.Expr) -> e.Expr:
    while (
        isinstance(expr, e.Cast) and t.is_floating(expr.type) and t.is_floating(expr.operand.type)
    ):
        expr = expr.operand
    return expr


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
        self._clamps: dict[object, Number] = {}

    def shape(self, expr: e.Expr) -> Shape:
        return shape_of(self._scene, self.machine.instance, expr)

    def site(self, expr: e.Expr, kind: Kind = Kind.OPERATION) -> Site:
        return self.machine.instance.operation(expr, kind)

    def temporary(self, key: object, type_: t.Type) -> Pointer:
        objects = self.machine.instance.objects
        if key not in objects:
            objects[key] = Object("", type_, self.machine.instance.function.span)
        return start_of(objects[key])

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
                return self._load(expr)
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
                return self._listed(expr)
            case e.SizeOf() if expr.of.size:
                return literal(expr.of.size)
            case e.Literal() | e.FunctionRef() | e.SizeOf():
                return Pointer(()) if t.pointee(expr.type) else machine.unknown(expr.type)
        return self.unmodelled(expr)

    def constant(self, known: Known, type_: t.Type) -> Number:
        if t.is_floating(type_):
            return self.round.constant(known)
        return integer(known.exact)

    def address(self, expr: e.Expr) -> Pointer:
        match expr:
            case e.Ref():
                return start_of(self.machine.object_of(expr.variable))
            case e.Index():
                return self._moved(self.pointer(expr.base), expr.type, self.number(expr.index))
            case e.Member():
                count = (
                    self._count(expr.field.type)
                    if isinstance(expr.field.type, t.ArrayType)
                    else None
                )
                return inside(self.pointer(expr.base), (expr.field.name,), count)
            case e.Unary(operator="*"):
                return self.pointer(expr.operand)
            case _ if not t.is_scalar(expr.type):
                return self.pointer(expr)
            case _ if is_lvalue(expr) and not isinstance(expr, e.Choice):
                self.value(expr)
                return self.address(
                    next(x for x in vars(expr).values() if isinstance(x, e.Expr) and is_lvalue(x))
                )
        if is_lvalue(expr):
            self.unmodelled(expr)
            return self.pointer(e.Cast(t.pointer_to(t.VOID), e.Literal(t.INT, 1, "1")))
        place = self.temporary(expr, expr.type)
        self.put(place, expr.type, self.shape(expr), expr)
        return place

    def _count(self, type_: t.Type) -> Poly:
        if (known := length_of(type_)) is not None:
            return Poly.of(known)
        assert isinstance(type_, t.ArrayType)
        length = self.number(type_.length).poly if type_.length else Poly.of(Unknown())
        return length * self._count(type_.element)

    def _moved(self, pointer: Pointer, element: t.Type, by: Number, sign: int = 1) -> Pointer:
        count = self._count(element) if isinstance(element, t.ArrayType) else ONE
        step = by.poly if count is ONE and sign > 0 else by.poly * count * sign
        targets = tuple(
            (cell, index + step if index.terms else step) for cell, index in pointer.targets
        )
        return Pointer(targets, pointer.slips or bool(by.error.size))

    def _load(self, expr: e.Expr, *, compared: bool = False) -> Value:
        place = self.address(expr)
        if not t.is_scalar(expr.type):
            return place
        value = self.load(place, expr.type, self.shape(expr), compared=compared)
        cells = [cell for cell, _ in place.targets]
        if t.is_integer(expr.type) and isinstance(value, Number) and len(cells) == 1:
            stated, root = self.machine.stated(cells[0]), cells[0].object.place
            guarded = root is not None and root.root in self._scene.guarded
            if stated and not guarded and cells[0] not in self._scene.stored:
                return self.clamped(expr, value, stated)
        return value

    def load(self, place: Pointer, type_: t.Type, shape: Shape, *, compared: bool = False) -> Value:
        """What has never been written cannot be read in a correct program."""
        value = self.memory.read(place, type_) if place.targets else self.machine.unknown(type_)
        if t.is_floating(type_):
            if not isinstance(value, Number) or isinstance(value.token, Poly):
                value = (
                    self.round.stored(self.round.zero(), shape.site, type_)
                    if value is None
                    else self.machine.any_number(type_)
                )
            return self.round.loaded(value, shape.site, compared=compared)
        fits = (
            isinstance(value, Number) and isinstance(value.token, Poly)
            if t.is_integer(type_)
            else isinstance(value, Pointer)
        )
        return value if value is not None and fits else self.machine.unknown(type_)

    def clamped(self, expr: e.Expr, value: Number, stated: Range) -> Number:
        if self.machine.instance.frozen is not None:
            return value
        self.machine.instance.clamped[expr] = stated
        limits = whole_numbers(stated, expr.type)
        if limits.covers(Interval(*value.span[:2])):
            return value
        key = value.token, limits
        found = self._clamps.get(key) or self._clamps.setdefault(key, integer(limits))
        return self.machine.state.number(found._replace(error=value.error.lumped()).capped())

    def put(self, place: Pointer, type_: t.Type, shape: Shape, expr: e.Expr) -> Value:
        """Gives what the place then holds."""
        if isinstance(expr, e.Initializer) and not expr.literal:
            self._fill(place, type_, shape, expr)
            return place
        value = self.evaluated_for(type_, shape, expr)
        return self.store(place, type_, shape, value, expr)

    def evaluated_for(self, type_: t.Type, shape: Shape, expr: e.Expr) -> Value:
        if not t.is_floating(type_):
            return self.value(expr) if t.is_integer(type_) else self.pointer(expr)
        slot = shape.site
        format_ = slot.format_for(slot.range, slot.enough) if slot.range else None
        # While a slot is as fine as what it is given, it must not hold that back.
        tight = format_ and (slot.enough is None or format_.fraction < slot.enough)
        return self.number(expr, format_.fraction if format_ and tight else None)

    def store(
        self, place: Pointer, type_: t.Type, shape: Shape, value: Value, expr: e.Expr
    ) -> Value:
        if isinstance(type_, t.RecordType) and isinstance(value, Pointer):
            self.memory.copy(place, value, type_, (shape, self.shape(expr)))
            return place
        if t.is_floating(type_) and isinstance(value, Number):
            value = self.round.stored(value, shape.site, type_)
        elif isinstance(value, Pointer) and len(place.targets) == 1:
            for cell, _ in value.targets:
                if cell.object.is_array and cell.object.place is None and not cell.object.anywhere:
                    cell.object.place = place.targets[0][0].object.place
        self.memory.write(place, type_, value)
        return value

    def _fill(self, place: Pointer, type_: t.Type, shape: Shape, listed: e.Initializer) -> None:
        try:
            parts = placed(type_, listed)
        except Irregular:
            self.unmodelled(listed)
            for cell, _ in place.targets:
                self.memory.forget(cell.object, [], even_constant=True)
            return
        if sum(1 for _ in parts) != self.memory.size_of(type_):
            self.memory.clear(place, type_, shape)
        runs: dict[tuple[str, ...], tuple[Pointer, t.Type, Value]] = {}
        for part, expr in parts:
            indexed = self.memory.is_indexed(type_, part.path)
            at = inside(
                place, part.path, Poly.of(part.total) if indexed else None, Poly.of(part.position)
            )
            own = shape.at(*part.path)
            if part.total <= _LONGEST_TABLE or not t.is_scalar(part.type):
                self.put(at, part.type, own, expr)
                continue
            value = self.evaluated_for(part.type, own, expr)
            if t.is_floating(part.type) and isinstance(value, Number):
                value = self.round.stored(value, own.site, part.type)
            runs[part.path] = (
                at,
                part.type,
                joined(runs[part.path][2], value) if part.path in runs else value,
            )
        for at, leaf, value in runs.values():
            self.memory.write(at, leaf, value, WHOLE, certain=False)

    def _listed(self, expr: e.Initializer) -> Value:
        place = self.temporary(expr, expr.type)
        self._fill(place, expr.type, self.shape(expr), expr)
        return self.load(place, expr.type, self.shape(expr)) if t.is_scalar(expr.type) else place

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
            return self.reals.step(self.site(expr), target, "trunc", self.number(expr.operand))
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

    def _retyped(self, expr: e.Cast, pointer: Pointer, element: t.Type) -> Value:
        if is_plain_cast(expr) or element is t.VOID or element.name == "void":
            return pointer
        for cell, _ in pointer.targets:
            if cell.object.type is t.VOID and not cell.object.anywhere:
                cell.object.type = element
        if all(cell.object.type is element and not cell.path for cell, _ in pointer.targets):
            self.memory.allocated(pointer, element, self.shape(expr))
            return pointer
        for cell, _ in pointer.targets:
            cell.object.escaped = True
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
            return self._moved(pointers[0], element, whole[0], -1 if operator == "-" else 1)
        return self.machine.unknown(type_)

    def _unary(self, expr: e.Unary) -> Value:
        if expr.operator == "&":
            return self.address(expr.operand)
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
        value = self.evaluated_for(type_, shape, expr.value)
        value = self.store(self._target(expr.target), type_, shape, value, expr.value)
        return (
            self.round.loaded(value, shape.site)
            if t.is_floating(type_) and isinstance(value, Number)
            else value
        )

    def _target(self, expr: e.Expr) -> Pointer:
        place = self.address(expr)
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
        old = self.load(place, type_, shape)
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
        return old, self.store(place, type_, shape, new, whole)

    def _choice(self, expr: e.Choice) -> Value:
        place, type_ = self.temporary(expr, expr.type), expr.type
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
        self.branches.choose(self.split(expr.test), (arm(expr.then), arm(expr.otherwise)))
        value = self.machine.state.values.pop(cell, None) or self.machine.unknown(held)
        return self.round.loaded(value, site) if site and isinstance(value, Number) else value

    def _truth(self, expr: e.Expr) -> Value:
        cell = self.temporary((expr,), t.INT).targets[0][0]

        def arm(value: int) -> Callable[[], None]:
            return lambda: self.machine.state.values.update({cell: literal(value)})

        self.branches.choose(self.split(expr), (arm(1), arm(0)))
        return self.machine.state.values.pop(cell, None) or literal(0)

    def split(self, expr: e.Expr) -> Split:
        match expr:
            case e.Unary(operator="!"):
                return self.split(expr.operand).negated()
            case e.Cast(type=t.ScalarType(kind=t.Arithmetic.BOOL)):
                return self.split(expr.operand)
            case e.Binary(operator="&&"):
                return self._both(self.split(expr.left), lambda: self.split(expr.right))
            case e.Binary(operator="||"):
                return self._both(
                    self.split(expr.left).negated(), lambda: self.split(expr.right).negated()
                ).negated()
            case e.Binary() if expr.operator in COMPARISONS:
                return self._compared(expr, expr.operator, expr.left, expr.right)
        return self._compared(expr, "!=", expr, None)

    def _both(self, first: Split, rest: Callable[[], Split]) -> Split:
        if not first.true.alive:
            return first._replace(is_simple=False)
        self.machine.state = first.true
        second = rest()
        false = self.machine.join([first.false, second.false])
        return Split(
            second.true, false, first.doubts + second.doubts, first.margins + second.margins
        )

    def _compared(self, whole: e.Expr, operator: str, left: e.Expr, right: e.Expr | None) -> Split:
        if t.is_floating(left.type):
            a, b = self._real_sides(whole, left, right)
        else:
            first, second = self.value(left), self.value(right) if right else literal(0)
            a, b = _as_integers(first, second)
        return self.branches.compared(operator, a, b, whole.span)

    def _real_sides(self, whole: e.Expr, left: e.Expr, right: e.Expr | None) -> list[Number]:
        site = self.comparison(whole)
        if right is None or self._scene.constants.of(left) or self._scene.constants.of(right):
            given = [self.number(left), self.number(right) if right else self.round.zero()]
            if site.floating is None and all(x.exact or self.round.can_fix(x) for x in given):
                given = list(map(self.round.fixed, given))
                site.format = given[0].format or given[1].format
                return [
                    x._replace(span=x.exact, error=x.error.lumped(x.exact.width))
                    if x.exact and site.format
                    else x
                    for x in given
                ]
            self.machine.events += [Sight(site, EVERYTHING)]
        else:
            given, held = self.comparands(left, right)
            if aligned := self.reals.common(site, given[0], given[1], held):
                return aligned
        return [self.round.floating(x, left.type) for x in given]

    def comparison(self, whole: e.Expr) -> Site:
        return self.machine.instance.comparison(whole)

    def comparands(self, left: e.Expr, right: e.Expr) -> tuple[list[Number], list[Interval]]:
        """With the range of the integer, for one that may be a sentinel."""
        values, slots = [], []
        for expr in (left, right):
            inner = without_real_casts(expr)
            plain = isinstance(inner, e.Ref | e.Index | e.Member) and not self._scene.constants.of(
                inner
            )
            slot = self.shape(inner).site if plain else None
            slot = slot if slot and slot.sentinel < inf and slot.floating is None else None
            value = self._load(inner, compared=True) if slot else self.number(expr)
            assert isinstance(value, Number)
            values.append(value)
            slots.append(slot)
        held = [EVERYTHING, EVERYTHING]
        for side, slot in enumerate(slots):
            own, other = values[side], values[1 - side]
            if slot and own.format and own.span.magnitude >= slot.sentinel:
                most = own.format.step * 2 ** (own.format.bits - 1)
                held[side] = Interval(-most, most)
                if self.round.can_fix(other):
                    other = self.round.fixed(other)
                    self.machine.see(slot, other, fraction_of(other))
                else:
                    self.machine.see(slot, own)
        return values, held


def _as_integers(first: Value, second: Value) -> tuple[Number, Number]:
    """Pointers into one array compare as their positions do."""
    if isinstance(first, Number) and isinstance(second, Number):
        return first, second
    pointers = [x for x in (first, second) if isinstance(x, Pointer)]
    cells = {cell for x in pointers for cell, _ in x.targets}
    known = len(pointers) == 2 and len(cells) == 1 and all(x.targets for x in pointers)
    a, b = integer(EVERYTHING), integer(EVERYTHING)
    if known:
        a, b = (
            x._replace(token=own.targets[0][1]) for x, own in zip((a, b), pointers, strict=True)
        )
    if any(x.slips for x in pointers):
        a = a._replace(error=a.error.lumped(inf))
    return a, b
