"""Reads and writes through pointers, and copies of structs."""

from __future__ import annotations

from functools import partial, reduce

from ...ir import expressions as e
from ...ir import types as t
from ...ir.polynomial import ZERO, Poly
from ...ir.source import NOWHERE
from .histories import WHOLE, History, Reading, Write, slipped, writes_since, written
from .layouts import Path, leaves
from .machine import Machine, Mode, place_at
from .roundings import Roundings
from .shapes import Shape
from .values import Cell, Number, Object, Pointer, Unknown, Value, joined, literal, renewed

EPOCH = Cell(Object("", t.VOID, NOWHERE))
"""It gets a new value whenever memory from outside may change."""
_MOST_ELEMENTS, _DEEPEST_CACHE = 64, 200


def start_of(object_: Object) -> Pointer:
    return Pointer(((Cell(object_, (), isinstance(object_.type, t.ArrayType)), ZERO),))


def inside(pointer: Pointer, path: Path, count: Poly | None = None, at: Poly = ZERO) -> Pointer:
    """A part of what it points to. `count` is the number of such parts, if they are in an array."""
    targets = tuple(
        (
            Cell(cell.object, cell.path + path, cell.indexed or count is not None),
            index if count is None else index * count + at,
        )
        for cell, index in pointer.targets
    )
    return Pointer(targets, pointer.slips)


class Memory:
    def __init__(self, machine: Machine, roundings: Roundings) -> None:
        self._machine, self._round = machine, roundings
        self._unsafe: dict[object, Value] = {}

    def read(self, pointer: Pointer, type_: t.Type) -> Value | None:
        """None where nothing has been written."""
        values = [self._read(cell, index, type_, pointer.slips) for cell, index in pointer.targets]
        found = [value for value in values if value is not None]
        if len(values) == 1 or not found:
            return values[0]
        value = renewed(reduce(joined, found))
        return slipped(value) if pointer.slips else value

    def _read(self, cell: Cell, index: Poly, type_: t.Type, slips: bool) -> Value | None:
        machine, state = self._machine, self._machine.state
        machine.types[cell] = type_
        if cell.object.anywhere or type_.volatile:
            stated = None if machine.mode is Mode.SAFETY else machine.stated(cell)
            return machine.unknown(type_, stated)
        if machine.mode is Mode.SAFETY and not cell.object.trusted and t.pointee(type_) is None:
            epoch = state.values[EPOCH]
            key = cell, index, epoch.token if isinstance(epoch, Number) else None
            if key not in self._unsafe:
                self._unsafe[key] = machine.any_number(type_)
            return state.narrowed(self._unsafe[key])
        if not cell.indexed:
            value = state.values.get(cell) or machine.initial(cell)
        else:
            history = state.arrays.get(cell)
            reading = Reading(cell, index, machine.assumed, partial(machine.initial, cell))
            value, same = reading.of(history)
            machine.work += history.depth if history else 0
            if value is not None and not same:
                value = slipped(renewed(value)) if slips else renewed(value)
                if history is None or history.depth < _DEEPEST_CACHE:
                    state.arrays[cell] = History(Write(index, value, is_read=True), history)
        if value is None:
            return None
        value = state.narrowed(value)
        if isinstance(value, Number) and value.maybe_nan and cell.object.outside:
            place = place_at(cell)
            machine.events += [place] if place and not machine.stated(cell) else []
        return value

    def write(
        self,
        pointer: Pointer,
        type_: t.Type,
        value: Value,
        length: Poly | None = None,
        *,
        certain: bool = True,
    ) -> None:
        machine, state = self._machine, self._machine.state
        certain &= len(pointer.targets) == 1
        for cell, index in pointer.targets:
            machine.types[cell] = type_
            if cell.object.anywhere:
                self.forget_escaped([value])
            if machine.mode is Mode.SAFETY and not cell.object.trusted:
                self.new_epoch()
                if isinstance(value, Number):
                    continue
            if cell.indexed:
                write = Write(index, value, certain, length, pointer.slips)
                state.arrays[cell] = written(state.arrays.get(cell), write)
            else:
                old = None if certain else state.values.get(cell) or machine.initial(cell)
                new = joined(state.narrowed(old), value) if old else value
                state.values[cell] = slipped(new) if pointer.slips else new
            if machine.scene.overlaps and isinstance(value, Number):
                self._write_aliases(
                    cell, Write(index, value, False, length, pointer.slips, is_foreign=True), type_
                )
        if isinstance(value, Pointer) and any(cell.object.outside for cell, _ in pointer.targets):
            for cell, _ in value.targets:
                cell.object.escaped = True

    def _write_aliases(self, cell: Cell, write: Write, type_: t.Type) -> None:
        """It may also be read through the other pointers to that array."""
        machine, place = self._machine, cell.object.place
        if not (
            place and isinstance(place.root, e.Variable) and cell.indexed and cell.object.outside
        ):
            return
        instance, machine.instance = machine.instance, machine.scene.root
        for variable, is_aligned in machine.scene.overlaps.get(place.root, {}).items():
            start: Value | None = start_of(machine.object_of(variable))
            if isinstance(start, Pointer) and isinstance(variable.type, t.PointerType):
                machine.types[start.targets[0][0]] = variable.type
                start = machine.initial(start.targets[0][0])
            for own, _ in start.targets if isinstance(start, Pointer) else ():
                other, arrays = Cell(own.object, cell.path, True), machine.state.arrays
                machine.types.setdefault(other, type_)
                at = write.at if is_aligned else Poly.of(Unknown())
                arrays[other] = History(write._replace(at=at), arrays.get(other))
        machine.instance = instance

    def is_inexact(self, pointer: Pointer) -> bool:
        """Whether the two runs may differ in what it points into."""
        state, objects = self._machine.state, {cell.object for cell, _ in pointer.targets}
        histories = (x for cell, x in state.arrays.items() if cell.object in objects)
        writes = [x for history in histories for x in writes_since(history, None)]
        values = [x for cell, x in state.values.items() if cell.object in objects]
        values += (x.value for x in writes)
        return any(x.slips for x in writes) or any(
            x.slips if isinstance(x, Pointer) else x.error.size for x in values
        )

    def new_epoch(self) -> None:
        self._machine.state.values[EPOCH] = self._machine.any_number(t.DOUBLE)

    @staticmethod
    def size_of(type_: t.Type) -> int:
        """How many numbers and pointers it holds."""
        return sum(count or 0 for _, _, count, _ in leaves(type_))

    @staticmethod
    def is_indexed(type_: t.Type, path: Path) -> bool:
        """Whether an array lies on the way to that part."""
        for name in path:
            if not isinstance(type_, t.RecordType):
                break
            type_ = next(x.type for x in type_.record.fields if x.name == name)
        return isinstance(type_, t.ArrayType)

    def allocated(self, pointer: Pointer, type_: t.Type, shape: Shape) -> None:
        """Once a new block has a type. That of `calloc` is zero."""
        if any(cell.object.starts_zero for cell, _ in pointer.targets):
            self.clear(pointer, t.ArrayType(type_, None), shape, WHOLE, certain=False)

    def clear(
        self,
        pointer: Pointer,
        type_: t.Type,
        shape: Shape,
        length: Poly | None = None,
        *,
        certain: bool = True,
    ) -> None:
        """Sets all of an object to zero."""
        for path, leaf, count, indexed in leaves(type_):
            place = inside(pointer, path, Poly.of(count or 1) if indexed else None)
            value: Value = Pointer(()) if t.pointee(leaf) else literal(0)
            if t.is_floating(leaf):
                value = self._round.stored(self._round.zero(), shape.at(*path).site, leaf)
            whole = all(cell.object.type is type_ and not cell.path for cell, _ in pointer.targets)
            run = length or (WHOLE if whole else Poly.of(count or 1))
            self.write(place, leaf, value, run if indexed else None, certain=certain)

    def copy(
        self, target: Pointer, source: Pointer, type_: t.Type, shapes: tuple[Shape, Shape]
    ) -> None:
        moves = []
        for path, leaf, count, indexed in leaves(type_):
            each = count is not None and count <= _MOST_ELEMENTS
            size = Poly.of(count or 1) if indexed else None
            for at in map(Poly.of, range(count or 1)) if each else [Poly.of(Unknown())]:
                value = self.read(inside(source, path, size, at), leaf)
                if isinstance(value, Number) and t.is_floating(leaf):
                    new, old = (shape.at(*path).site for shape in shapes)
                    value = self._round.stored(self._round.loaded(value, old), new, leaf)
                if value is not None:
                    place = inside(target, path, size, at if each else ZERO)
                    moves.append((place, leaf, value, None if each else size))
        for move in moves:
            self.write(*move)

    def forget(
        self,
        object_: Object,
        given: list[Value],
        done: set[Object] | None = None,
        *,
        even_constant: bool = False,
    ) -> None:
        """Unknown code may have written it, and whatever it leads to."""
        machine, state = self._machine, self._machine.state
        done = set() if done is None else done
        root = object_.place.root if object_.place and not object_.is_array else None
        constant = (
            machine.scene.is_constant(root)
            if isinstance(root, e.Variable)
            else t.innermost(object_.type).const
        )
        if object_ in done or object_.anywhere or (constant and not even_constant):
            return
        done.add(object_)
        self.new_epoch()
        inexact = any(x.slips if isinstance(x, Pointer) else x.error.size for x in given)
        for path, leaf, _, indexed in leaves(object_.type):
            cell = Cell(object_, path, indexed or object_.is_array)
            if t.pointee(leaf):
                place = Pointer(((cell, Poly.of(Unknown())),))
                old = self.read(place, leaf)
                for target, _ in old.targets if isinstance(old, Pointer) else ():
                    self.forget(target.object, given, done)
            machine.types[cell] = leaf
            safety = machine.mode is Mode.SAFETY
            value = machine.unknown(leaf, None if safety else machine.stated(cell))
            value = machine.input(cell) if object_.outside and t.pointee(leaf) else value
            old = None if cell.indexed else state.values.get(cell)
            value = joined(state.narrowed(old), value) if old else value
            value = slipped(value) if inexact else value
            if cell.indexed:
                write = Write(ZERO, value, False, WHOLE, inexact, is_foreign=True)
                state.arrays[cell] = History(write, state.arrays.get(cell))
            else:
                state.values[cell] = value

    def forget_escaped(self, given: list[Value]) -> None:
        scene = self._machine.scene
        own = (
            x for instance in self._machine.instance.callers() for x in instance.objects.values()
        )
        done: set[Object] = set()
        for object_ in [*scene.objects.values(), *(x for x in own if x.escaped or not x.trusted)]:
            self.forget(object_, given, done)
