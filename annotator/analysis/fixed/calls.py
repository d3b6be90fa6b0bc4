"""Calls: of the program's own functions, of mathematical ones, and of unknown code."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from functools import reduce
from itertools import pairwise

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.fixed import Place
from ...ir.polynomial import ZERO, Poly
from ...ir.source import NOWHERE
from ...ir.walk import has_effects, mentioned_variables, walk
from ..library import Signature
from ..program import is_standard
from .branches import knowing
from .evaluator import Evaluator
from .functions import CURVES, STEPS, library_name, mathematical
from .histories import WHOLE, History, Write, slipped
from .instances import Instance
from .intervals import Interval
from .linking import cleared_by
from .machine import Flip, State, dead
from .memory import start_of
from .noise import EXACT, greater
from .propagation import absolute, unexplained
from .surroundings import assigned_in
from .values import Cell, Number, Object, Pointer, Unknown, Value, integer, literal, renewed

RETURN = ("return", "")
ARGUMENTS = Cell(
    Object("the arguments of other functions", t.VOID, NOWHERE, outside=True), (), True
)
"""What unknown code is given is a result of the region."""
_MOST_FLIPS, _MOST_WORK, _HALVINGS = 4, 600, 10
Facts = dict[Hashable, Interval]


class Calls:
    def __init__(self, evaluator: Evaluator, run: Callable[[s.Stmt], None]) -> None:
        self._evaluator, self._machine, self._run = evaluator, evaluator.machine, run
        self._memory, self._scene = evaluator.memory, evaluator.machine.scene
        evaluator.call, evaluator.unmodelled = self.call, self.unmodelled

    def call(self, call: e.Call) -> Value:
        if (callee := self._machine.instance.callees.get(call)) is not None:
            value = self._own(call, callee)
        elif (known := self._mathematical(call)) is not None:
            return known
        else:
            value = self._unknown(call)
        stated = self._scene.range_of(Place(getattr(e.without_casts(call.callee), "name", "")))
        if stated and t.is_integer(call.type) and isinstance(value, Number):
            return self._evaluator.places.clamped(call, value, stated)
        return value

    def result_of(self, instance: Instance, type_: t.Type) -> Pointer:
        if RETURN not in instance.objects:
            instance.objects[RETURN] = Object(instance.result.name, type_, instance.function.span)
        return start_of(instance.objects[RETURN])

    def _own(self, call: e.Call, callee: Instance) -> Value:
        machine, evaluator, caller = self._machine, self._evaluator, self._machine.instance
        pairs = list(zip(callee.function.parameters, call.arguments, strict=True))
        shapes = [self._scene.shape_of(callee, parameter) for parameter, _ in pairs]
        values = [
            evaluator.places.evaluated_for(x.type, own, y)
            for (x, y), own in zip(pairs, shapes, strict=True)
        ]
        for (parameter, argument), shape, value in zip(pairs, shapes, values, strict=True):
            machine.instance = callee
            place = start_of(machine.object_of(parameter))
            machine.instance = caller
            evaluator.places.store(place, parameter.type, shape, value, argument)
        machine.instance = callee
        start, mark, work = machine.state.copy(), len(machine.events), machine.work
        result = self._body(call, callee)
        affordable = (
            machine.covers_flips and machine.work - work < _MOST_WORK and not machine.is_hurried
        )
        if affordable and isinstance(result, Number) and not result.maybe_nan:
            flipped = any(isinstance(x, Flip) for x in machine.events[mark:])
            pieces = _pieces(start, callee, result) if machine.work - work < _MOST_WORK // 4 else []
            if flipped or pieces:
                result = self._refined(call, callee, start, result, pieces)
                machine.lower_error(callee.result.site, mark, result.error)
        machine.state.drop(
            {x for key, x in callee.objects.items() if key != RETURN and not x.is_array}
        )
        machine.instance = caller
        return result

    def _body(self, call: e.Call, callee: Instance) -> Value:
        machine = self._machine
        outer, machine.pending = (machine.pending, machine.astray), {}
        machine.astray = set()
        place = self.result_of(callee, call.type)
        machine.state.drop({callee.objects[RETURN]})
        self._run(callee.body)
        machine.pending, machine.astray = outer
        if not t.is_scalar(call.type) or call.type.name == "void":
            return place
        value = self._evaluator.places.load(place, call.type, callee.result)
        machine.state.drop({callee.objects[RETURN]})
        return value

    def _refined(
        self, call: e.Call, callee: Instance, start: State, result: Number, pieces: list[Facts]
    ) -> Number:
        """A function may hardly change across a test that splits it, as by its argument's sign."""
        machine = self._machine
        end, mark, machine.covers_flips = machine.state, len(machine.events), False

        def given(facts: Facts) -> Number:
            machine.state = knowing(start, facts)
            found = self._body(call, callee)
            return found if isinstance(found, Number) else result

        error = given({}).error
        flips = [x for x in machine.events[mark:] if isinstance(x, Flip)]
        if len(flips) <= _MOST_FLIPS:
            if pieces:
                error = min(
                    error, reduce(greater, (given(x).error for x in pieces)), key=lambda x: x.size
                )
            for flip in flips:
                near = given(flip.facts) if flip.facts else result
                error = greater(error, result.error.lumped(near.span.width))
            result = result._replace(error=error) if error.size < result.error.size else result
        del machine.events[mark:]
        machine.state, machine.covers_flips = end, True
        return result

    def _mathematical(self, call: e.Call) -> Number | None:
        evaluator, name, given = self._evaluator, mathematical(call), call.arguments
        reals, type_ = evaluator.reals, call.type
        if not name or not given or not isinstance(type_, t.ScalarType):
            return None
        if all(t.is_integer(x.type) for x in (call, *given)) and name in ("abs", "min", "max"):
            return _of_integers(name, list(map(evaluator.number, given)))
        if not all(t.is_floating(x.type) for x in given):
            return None
        site = evaluator.site(call)
        if len(given) == 2 and name in ("min", "max"):
            (a, b), held = evaluator.tests.comparands(*given)
            strict = not library_name(call).startswith("f")
            return reals.extreme(evaluator.tests.comparison(call), type_, name, a, b, held, strict)
        if len(given) == 2 and name == "atan2":
            y, x = map(evaluator.number, given)
            return reals.angle(site, evaluator.tests.comparison(call), type_, y, x)
        if len(given) != 1:
            return None
        if name in CURVES:
            return reals.curve(site, type_, name, evaluator.number(given[0]))
        if name in STEPS:
            value = reals.step(site, type_, name, evaluator.number(given[0]))
            return evaluator.within_original(call, value) if t.is_integer(type_) else value
        return (
            reals.signed(site, type_, name, evaluator.number(given[0])) if name == "abs" else None
        )

    def _unknown(self, call: e.Call) -> Value:
        _machine, evaluator = self._machine, self._evaluator
        if (cleared := cleared_by(call)) is not None:
            place = evaluator.places.address(cleared)
            self._memory.clear(place, cleared.type, evaluator.shape(cleared))
            return place
        callee = e.without_casts(call.callee)
        named = callee if isinstance(callee, e.FunctionRef) else None
        signature = self._scene.program.library.find(named.name, named.system) if named else None
        if named is None:
            evaluator.value(call.callee)
        values = [self._argument(x) for x in call.arguments]
        is_pure = (
            signature is not None
            and t.is_floating(call.type)
            and not any(isinstance(x, Pointer) for x in values)
        )
        if not is_pure:
            self._note(values)
        filled = signature is not None and self._fills(call, signature, values)
        values = [
            x._replace(slips=True) if isinstance(x, Pointer) and self._memory.is_inexact(x) else x
            for x in values
        ]
        if signature is None:
            for cell, _ in (
                target for x in values if isinstance(x, Pointer) for target in x.targets
            ):
                cell.object.escaped = True
            self._forget(
                [x for x, own in zip(values, call.arguments, strict=True) if _may_write(own.type)],
                values,
            )
            if not (named and is_standard(named)):
                self._memory.forget_escaped(values)
        elif not filled:
            effects = (signature.effect_on(index).action for index in range(len(values)))
            self._forget(
                [
                    x
                    for x, action in zip(values, effects, strict=True)
                    if action not in ("-", "read", "free")
                ],
                values,
            )
        return self._returned(call, named, signature, values)

    def _argument(self, expr: e.Expr) -> Value:
        value = self._evaluator.value(expr)
        if t.is_floating(expr.type) and isinstance(value, Number):
            return self._evaluator.round.floating(value, expr.type)
        return value

    def _note(self, values: list[Value]) -> None:
        state = self._machine.state
        for value in [x for x in values if isinstance(x, Number) and x.error.size] or [literal(0)]:
            write = Write(ZERO, value, False, WHOLE)
            state.arrays[ARGUMENTS] = History(write, state.arrays.get(ARGUMENTS))

    def _forget(self, places: list[Value], given: list[Value]) -> None:
        for cell, _ in (target for x in places if isinstance(x, Pointer) for target in x.targets):
            self._memory.forget(cell.object, given)

    def _fills(self, call: e.Call, signature: Signature, values: list[Value]) -> bool:
        """`memset` to zero and `memcpy`, on arrays of numbers."""
        action = signature.effect_on(0).action
        if action not in ("fill", "copy") or len(values) != 3:
            return False
        (target, source, size), ends = values, list(map(e.without_casts, call.arguments[:2]))
        first, second = (t.innermost(t.pointee(x.type) or t.VOID) for x in ends)
        plain = t.is_floating(first) or t.is_integer(first)
        if not (plain and isinstance(target, Pointer) and isinstance(size, Number) and first.size):
            return False
        length = size.poly.exact_quotient(Poly.of(first.size))
        if length is None or size.error.size or not all(cell.indexed for cell, _ in target.targets):
            return False
        shape = self._evaluator.shape(ends[0])
        if isinstance(source, Number) and source.poly.literal == 0:
            self._memory.clear(target, t.ArrayType(first, None), shape, length)
            return True
        if not isinstance(source, Pointer) or (first.size, t.is_floating(first)) != (
            second.size,
            t.is_floating(second),
        ):
            return False
        some = Pointer(
            tuple((cell, Poly.of(Unknown())) for cell, _ in source.targets), source.slips
        )
        value = renewed(self._evaluator.places.load(some, first, self._evaluator.shape(ends[1])))
        self._memory.write(target, first, value, length)
        return True

    def _returned(
        self,
        call: e.Call,
        named: e.FunctionRef | None,
        signature: Signature | None,
        values: list[Value],
    ) -> Value:
        machine, action = self._machine, signature.result.action if signature else ""
        if action == "never":
            machine.state = dead()
        if action == "same" or action.isdigit():
            return values[0] if action == "same" else machine.unknown(call.type)
        element = t.pointee(call.type)
        if element is not None or isinstance(call.type, t.RecordType):
            return self._new_object(call, element, named, action, values)
        stated = self._scene.range_of(Place(named.name)) if named else None
        value = machine.unknown(call.type, None if t.is_integer(call.type) else stated)
        if isinstance(value, Number):
            if named and named.name == "rand" and signature:
                value = integer(Interval(0.0, 2.0**31 - 1))._replace(usual=2.0**30)
            if not stated and (span := _known_span(library_name(call), values)):
                value = value._replace(span=span, usual=span.magnitude)
            if t.is_floating(call.type):
                site = self._evaluator.site(call)
                site.floating, site.stated = site.floating or "has no integer form", stated
                site.entry.stated = stated
                value = value._replace(entry=site.entry)
                machine.events += (
                    [Place(named.name)]
                    if named and not value.span.is_finite and not stated and not mathematical(call)
                    else []
                )
            value = unexplained(value, [x for x in values if isinstance(x, Number)])
        return slipped(value) if any(isinstance(x, Pointer) and x.slips for x in values) else value

    def _new_object(
        self,
        call: e.Call,
        element: t.Type | None,
        named: e.FunctionRef | None,
        action: str,
        values: list[Value],
    ) -> Pointer:
        objects, fresh = (
            self._machine.instance.objects,
            action in ("new", "zeroed") and library_name(call) != "realloc",
        )
        if call not in objects:
            type_ = call.type if element is None else t.VOID if element.name == "void" else element
            place = Place(named.name) if named and element is None else None
            name = f"{named.name if named else 'call'}()"
            objects[call] = Object(
                name,
                type_,
                call.span,
                place,
                not fresh,
                True,
                fresh,
                starts_zero=action == "zeroed",
            )
        slips = any(isinstance(x, Number) and x.error.size for x in values)
        return Pointer(((Cell(objects[call], (), True), Poly.of(Unknown())),), slips)

    def unmodelled(self, expr: e.Expr) -> Value:
        machine, evaluator = self._machine, self._evaluator
        changed, given, places = assigned_in(expr), [], []
        for variable in mentioned_variables(expr):
            name = e.Ref(variable.type, variable)
            if not (isinstance(variable.type, t.ScalarType) and variable in changed):
                given.append(evaluator.value(name))
            if variable in changed:
                places.append(evaluator.places.address(name))
            if not isinstance(variable.type, t.ScalarType) and _writes_memory(expr):
                places.append(evaluator.pointer(name))
        self._forget(list(places), given)
        for cell, _ in (target for place in places for target in place.targets):
            cell.object.escaped = True
        for node in walk(expr):
            unseen = isinstance(node, e.Opaque) and (node.reach.unbounded or node.reach.callees)
            if unseen or (isinstance(node, e.Call) and not library_name(node)):
                self._memory.forget_escaped(given)
        value = machine.unknown(expr.type)
        if isinstance(value, Number) and t.is_floating(expr.type):
            value = value._replace(entry=evaluator.site(expr).entry)
        return (
            unexplained(value, [x for x in given if isinstance(x, Number)])
            if isinstance(value, Number)
            else value
        )


def _known_span(name: str, values: list[Value]) -> Interval | None:
    spans = [x.span for x in values if isinstance(x, Number)]
    if name.removesuffix("f") not in ("fmod", "copysign") or len(spans) != 2:
        return None
    if name.startswith("copysign"):
        return Interval(-spans[0].magnitude, spans[0].magnitude)
    most = min(x.magnitude for x in spans)
    return Interval(-most if spans[0].low < 0 else 0.0, most)


def _pieces(start: State, callee: Instance, result: Number) -> list[Facts]:
    """Parts of a lone argument's range, where all of it at once seems to magnify its error."""
    own = {callee.objects.get(x) for x in callee.function.parameters}
    given = [x for cell, x in start.values.items() if cell.object in own and isinstance(x, Number)]
    given = [x for x in given if x.format]
    if len(given) != 1 or not given[0].is_bounded or result.error.size <= 8 * given[0].error.size:
        return []
    (value,) = given
    sizes = [value.span.magnitude / 2**k for k in range(_HALVINGS)]
    edges = sorted({0.0, *sizes, *(-x for x in sizes)})
    spans = (Interval(*x).widened(2 * value.error.size).meet(value.span) for x in pairwise(edges))
    return [{value.token: span} for span in spans if span]


def _writes_memory(expr: e.Expr) -> bool:
    """An `assert` does not."""
    return any(
        has_effects(node)
        and not isinstance(node, e.BlockExpr)
        and not library_name(node).startswith("__assert")
        for node in walk(expr)
        if isinstance(node, e.Assign | e.Opaque | e.Call)
        or (isinstance(node, e.Unary) and node.operator in ("++", "--"))
    )


def _may_write(type_: t.Type) -> bool:
    target = t.pointee(type_)
    return target is None or not t.innermost(target).const or t.holds_pointers(target)


def _of_integers(name: str, given: list[Number]) -> Number:
    if name == "abs":
        result = absolute(given[0])
        return integer(result.span, result.error)
    pick, error = min if name == "min" else max, EXACT
    for value in given:
        error = greater(error, value.error)
    return integer(
        Interval(pick(x.span.low for x in given), pick(x.span.high for x in given)), error
    )
