"""One pass over a region, and the passes that it takes for the formats to settle."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import types as t
from ...ir.fixed import Place, Problem
from ...ir.source import Span
from ...ir.walk import children, declared_variables, mentioned_variables, walk
from .calls import ARGUMENTS, RETURN
from .constants import Known
from .histories import writes_since
from .instances import Instance, Scene
from .intervals import Interval, enclosing
from .loops import Intractable
from .machine import Flip, Machine, Mode, Sight, State, place_at
from .memory import EPOCH, start_of
from .noise import Error
from .shapes import Shape
from .sites import Site
from .statements import Statements
from .values import Cell, Number, Value, joined

MARGIN = 1 + 2.0**-20
"""Makes up for the rounding of the errors' own arithmetic."""
_MOST_ROUNDS = 30


class Output(NamedTuple):
    name: str
    span: Span
    value: Number
    is_real: bool

    @property
    def bound(self) -> float:
        size = self.value.error.size * MARGIN
        return size if self.is_real or size == inf else float(int(size))


class Pass(NamedTuple):
    sights: dict[Site, Sight]
    outputs: list[Output]
    flips: list[Span]
    warnings: list[Problem]
    lacking: list[Place]
    work: int

    @property
    def error(self) -> Error | None:
        """Of the output that has the greatest."""
        return max((x.value.error for x in self.outputs), key=lambda x: x.size, default=None)

    @property
    def bound(self) -> float:
        return max((x.bound for x in self.outputs), default=0.0)


def stored_sites(scene: Scene) -> list[Site]:
    shapes = [*scene.globals.values()]
    for instance in reversed(list(scene.root.family())):
        shapes += [*instance.variables.values(), instance.result, *instance.shapes.values()]
    return list(
        {site: None for shape in dict.fromkeys(map(Shape.find, shapes)) for site in shape.sites()}
    )


def all_sites(scene: Scene) -> list[Site]:
    made = (
        x
        for own in scene.root.family()
        for x in (*own.operations.values(), *own.comparisons.values())
    )
    return [part for site in (*stored_sites(scene), *made) for part in site.with_entry()]


def state_ranges(scene: Scene) -> None:
    """Tells the sites of the ranges that the hint states for them."""
    for instance in scene.root.family():
        own = {
            *declared_variables(instance.body),
            *(instance.function.parameters if instance.caller else ()),
        }
        updated = _updated(instance)
        for variable in dict.fromkeys(
            [*mentioned_variables(instance.body), *instance.function.parameters]
        ):
            for stated in (
                x for x in scene.request.ranges if x.place == Place(variable, x.place.fields)
            ):
                site = (
                    scene.shape_of(instance, variable)
                    .at(*_path(variable.type, stated.place.fields))
                    .site
                )
                hinted = (
                    any(stated.span.overlaps(x.span) for x in scene.region.hints)
                    and not stated.observed
                )
                is_own = (variable in own and t.pointee(variable.type) is None) or (
                    variable in own and isinstance(variable.type, t.ArrayType)
                )
                site.stated = site.entry.stated = stated._replace(
                    final=stated.final or (is_own and hinted)
                )
                is_fed = variable in own and variable not in updated
                if site.stated.final or is_fed:
                    site.limit = enclosing(stated.low, stated.high)
        if instance.caller and (stated_result := scene.range_of(Place(instance.function.name))):
            site = instance.result.site
            site.stated = site.entry.stated = stated_result
            site.limit = enclosing(stated_result.low, stated_result.high)


def _updated(instance: Instance) -> set[e.Variable | None]:
    """Those made from their own values. A range that is not final only says where they start."""
    stores = (x for x in walk(instance.body) if isinstance(x, e.Assign))
    return {
        e.root_variable(x.target)
        for x in stores
        if x.operator != "=" or e.root_variable(x.target) in mentioned_variables(x.value)
    }


def _path(type_: t.Type, names: tuple[str, ...]) -> Iterator[str]:
    """With the fields in which containers hold their elements."""
    pending = list(names)
    while True:
        if (inner := t.pointee(type_)) is not None:
            type_ = inner
            continue
        fields = type_.record.fields if isinstance(type_, t.RecordType) else []
        holds = isinstance(type_, t.RecordType) and type_.record.container and fields
        wanted = (
            fields[:1] if holds else [x for x in fields if [x.stands_for or x.name] == pending[:1]]
        )
        if not wanted:
            return
        pending, type_ = pending[not holds :], wanted[0].type
        yield wanted[0].name


def first_value(scene: Scene, variable: e.Variable) -> Known | None:
    """The constant that an outer variable holds when the region starts."""
    if not scene.is_shadowed(variable) or scene.range_of(Place(variable)):
        return None
    value = scene.surroundings.first_value(variable)
    known = value and scene.constants.of(value, through_locals=True)
    return Known(known.computed, known.computed) if known else None


def is_result(scene: Scene, variable: e.Variable) -> bool:
    """Whether what the region leaves in an outer variable may be read."""
    if scene.region.is_function or variable not in scene.assigned:
        return False
    return scene.surroundings.is_read_later(variable)


def _enter(scene: Scene, machine: Machine, statements: Statements) -> None:
    evaluator = statements.evaluator
    evaluator.memory.new_epoch()
    for instance in scene.root.family():
        declared = declared_variables(instance.body)
        for variable in (x for x in mentioned_variables(instance.body) if x not in declared):
            listed = scene.initializer(variable) if variable.key or instance is scene.root else None
            if isinstance(listed, e.Initializer) and all(
                isinstance(x, e.Initializer) or (isinstance(x, e.Expr) and scene.constants.of(x))
                for x in _values(listed)
            ):
                statements.declare(variable, listed)
    for variable in filter(scene.is_shadowed, scene.outer):
        place, shape = start_of(machine.object_of(variable)), scene.shape_of(scene.root, variable)
        stated, known = scene.range_of(Place(variable)), first_value(scene, variable)
        name = e.Ref(variable.type, variable)
        if known is not None:
            evaluator.places.store(
                place, variable.type, shape, evaluator.constant(known, variable.type), name
            )
        elif stated and t.is_floating(variable.type):
            value = machine.any_number(variable.type, stated)._replace(entry=shape.site.entry)
            evaluator.places.store(place, variable.type, shape, value, name)


def _values(listed: e.Initializer) -> Iterator[e.Expr]:
    for value in listed.values:
        yield from _values(value) if isinstance(value, e.Initializer) else [value]


def _outputs(
    scene: Scene, machine: Machine, statements: Statements, start: State
) -> Iterator[Output]:
    state, evaluator, root = machine.state, statements.evaluator, scene.root
    for variable in (x for x in scene.outer if scene.is_shadowed(x) and is_result(scene, x)):
        held = evaluator.number(e.Ref(variable.type, variable))
        held = evaluator.round.floating(held, variable.type, scene.shape_of(root, variable).site)
        yield Output(variable.name, variable.span, held, t.is_floating(variable.type))
    own = {
        machine.object_of(x)
        for x in scene.outer
        if scene.is_shadowed(x) or scene.region.is_function
    }
    for cell in dict.fromkeys((*state.values, *state.arrays)):
        object_ = cell.object
        escapes = object_.outside or (object_.is_array and object_.escaped)
        if cell is EPOCH or object_ in own or not (escapes or object_ is root.objects.get(RETURN)):
            continue
        if isinstance(value := _written(cell, state, start), Number):
            name = str(place_at(cell) or ".".join((object_.name, *cell.path)))
            is_real = cell is ARGUMENTS or t.is_floating(machine.types.get(cell, t.INT))
            if value.error.size or (is_real and cell is not ARGUMENTS):
                yield Output(name, object_.span, value, is_real)


def _written(cell: Cell, state: State, start: State) -> Value | None:
    if not cell.indexed:
        value = state.values[cell]
        return None if value is start.values.get(cell) else state.narrowed(value)
    found: Value | None = None
    for write in writes_since(state.arrays[cell], start.arrays.get(cell)):
        value = write.value
        if isinstance(value, Number) and not write.is_foreign:
            value = value._replace(error=value.error.lumped(inf)) if write.slips else value
            found = joined(found, value) if found else value
    return found


def run_pass(scene: Scene, mode: Mode) -> Pass:
    machine = Machine(scene, mode)
    statements = Statements(machine)
    _enter(scene, machine, statements)
    start = machine.state.copy()
    statements.run_to(RETURN, (scene.region.statement,))
    for target in list(machine.pending):
        statements.evaluator.branches.rejoin(target, start)
    outputs = list(_outputs(scene, machine, statements, start)) if machine.state.alive else []
    sights: dict[Site, Sight] = {}
    for event in machine.events:
        if isinstance(event, Sight):
            old = sights.get(event.site)
            sights[event.site] = event if old is None else _both(old, event)
    events = machine.events
    return Pass(
        sights,
        outputs,
        list(dict.fromkeys(x.span for x in events if isinstance(x, Flip))),
        list({x.span: x for x in events if isinstance(x, Problem)}.values()),
        list(dict.fromkeys(x for x in events if isinstance(x, Place))),
        machine.work,
    )


def _both(old: Sight, new: Sight) -> Sight:
    fractions = [x for x in (old.fraction, new.fraction) if x is not None]
    error = old.error if old.error.size >= new.error.size else new.error
    return Sight(
        old.site,
        old.span.hull(new.span),
        max(old.usual, new.usual),
        max(fractions, default=None),
        error,
        min(old.least_usual, old.usual or inf, new.usual or inf),
    )


def find_wholes(scene: Scene) -> None:
    """Runs the region in floating point, if it makes integers of real numbers."""
    nodes = (x for instance in scene.root.family() for x in walk(instance.body))
    made = (x for x in nodes if isinstance(x, e.Cast | e.Call) and t.is_integer(x.type))
    if any(isinstance(y, e.Expr) and t.is_floating(y.type) for x in made for y in children(x)):
        sights = run_pass(scene, Mode.ORIGINAL).sights
        for instance in scene.root.family():
            for expr, site in instance.comparisons.items():
                is_made = isinstance(expr, e.Cast | e.Call) and t.is_integer(expr.type)
                if is_made and site in sights and sights[site].span.magnitude < 2**31 - 1:
                    instance.wholes[expr] = Interval(*sights[site].span[:2])


def _usual(sight: Sight) -> float:
    """Where a value grows, as through the stages of a transform, its early sizes matter too."""
    return min(sight.usual, max(sight.least_usual, sight.usual / 256))


def settle(scene: Scene) -> Pass:
    """Chooses formats until a pass, and one with any input at all, find that they hold."""
    for site in all_sites(scene):
        site.reset()
    for _ in range(_MOST_ROUNDS):
        stored = len(scene.stored)
        for site in all_sites(scene):
            site.format = None
        for instance in scene.root.family():
            instance.clamped.clear()
            instance.held.clear()
        found = run_pass(scene, Mode.BOUND)
        if _learn(scene, found) | (stored != len(scene.stored)):
            continue
        if not _learn(scene, run_pass(scene, Mode.SAFETY), safety=True):
            return found
    raise Intractable


def _learn(scene: Scene, found: Pass, *, safety: bool = False) -> bool:
    sites = all_sites(scene)
    changed = False
    for site, sight in found.sights.items():
        changed |= site.learn(
            sight.span, _usual(sight) if sight.error.size and not safety else 0.0, sight.fraction
        )
    for site in (x for x in sites if x.sentinel < inf and x.range is None):
        site.takes_sentinels, site.sentinel, changed = False, inf, True
    saturating = sum(site.saturates for site in sites)
    changed |= safety and saturating != scene.saturating
    scene.saturating = saturating
    return changed
