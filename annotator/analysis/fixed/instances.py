"""A region's code, with a copy of each function for each place that calls it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Role
from ...ir.fixed import Place, Range, Region, Request
from ...ir.walk import (
    children,
    declared_variables,
    directives,
    free_variables,
    is_step,
    mentioned_variables,
    statements_of,
    walk,
)
from ..program import Program
from .aliases import overlaps
from .constants import Constants
from .expansions import expansion, own_nodes
from .functions import mathematical
from .intervals import Interval
from .layouts import holds_reals, is_convertible, length_of
from .shapes import Shape
from .sites import Kind, Site
from .surroundings import Surroundings, assigned_in, is_only_read
from .values import Cell, Object

_MOST_INSTANCES, _PATIENCE = 300, 30_000


@dataclass(eq=False)
class Instance:
    function: s.Function
    body: s.Stmt
    result: Shape
    caller: Instance | None = None
    call: e.Call | None = None
    frozen: str | None = None
    """Why it cannot be copied, if so. It is followed all the same, in floating point."""
    variables: dict[object, Shape] = field(default_factory=dict)
    shapes: dict[e.Expr, Shape] = field(default_factory=dict)
    callees: dict[e.Expr, Instance] = field(default_factory=dict)
    operations: dict[e.Expr, Site] = field(default_factory=dict)
    comparisons: dict[e.Expr, Site] = field(default_factory=dict)
    expansions: dict[e.Expr, e.Expr | None] = field(default_factory=dict)
    objects: dict[object, Object] = field(default_factory=dict)
    whole: set[e.Expr] = field(default_factory=set)
    """The operations that stay as they are written, such as the update of an `atomic`."""
    wholes: dict[e.Expr, Interval] = field(default_factory=dict)
    """The integers that each cast of a real number gives in floating point."""
    held: set[e.Expr] = field(default_factory=set)
    """The casts that rounding could take beyond those, and so a subscript beyond its array."""
    parts: dict[e.Expr, list[e.Expr]] = field(default_factory=dict)
    clamped: dict[e.Expr, Range] = field(default_factory=dict)
    """The reads of integers that are held to a stated range."""

    def operation(self, expr: e.Expr, kind: Kind = Kind.OPERATION) -> Site:
        site = self.operations.get(expr)
        if site is None:
            text = " ".join(expr.span.text.split())
            name = text if len(text) <= 40 else f"{text[:37]}..."
            wide = (expr.type.size or 0) > 8
            pin = "" if self.frozen is not None else "is wider than a `double`" if wide else None
            site = self.operations[expr] = Site(kind, name, expr.span, pin)
            site.function = self.function.name if self.caller else ""
        return site

    def comparison(self, expr: e.Expr) -> Site:
        """Where the sides of a test, or the arguments of `atan2`, get one format."""
        if expr not in self.comparisons:
            own = self.operation(expr)
            kind = Kind.OPERATION if mathematical(expr) == "atan2" else Kind.COMPARISON
            self.comparisons[expr] = Site(kind, own.name, own.span, own.pinned)
        return self.comparisons[expr]

    def family(self) -> Iterator[Instance]:
        """Callees first."""
        for callee in self.callees.values():
            yield from callee.family()
        yield self

    def callers(self) -> Iterator[Instance]:
        instance: Instance | None = self
        while instance is not None:
            yield instance
            instance = instance.caller


class Scene:
    """All that is known of a region before any value is."""

    def __init__(self, region: Region, program: Program) -> None:
        self.region, self.program = region, program
        function = region.function
        self.unit = program.unit_of[function]
        self.request = self._gathered(region)
        self._unwritten: dict[str, bool] = {}
        self.constants = Constants(lambda x: self.initializer(x) if x.key else None)
        self.surroundings = Surroundings(region)
        result = Shape(f"{function.name}()", function.span, pin="")
        self.root = Instance(function, region.statement, result)
        self.globals: dict[object, Shape] = {}
        self.objects: dict[object, Object] = {}
        self.tables: dict[e.Variable, e.Initializer] = {}
        """The constant arrays at file scope that get an integer copy."""
        self.outer = [x for x in free_variables(region.statement) if not x.key]
        self.assigned = assigned_in(region.statement)
        self.guarded: dict[e.Variable, Range] = {}
        """The integers whose ranges are tested before the region runs."""
        self.stored: set[Cell] = set()
        """The integers that assignments change, so that no stated range need hold."""
        for stated in self.request.ranges:
            root = stated.place.root
            if isinstance(root, e.Variable) and t.is_integer(root.type) and not root.type.volatile:
                same = (x for x in free_variables(region.statement) if Place(x) == stated.place)
                for variable in (x for x in same if x.key or self.is_shadowed(x)):
                    self.guarded[variable] = stated
        self.overlaps = overlaps(region, program)
        self.count, self.saturating = 1, 0
        self.patience = _PATIENCE
        """How many operations a pass may evaluate before it hurries."""
        self.writes_bits = False
        """A bit-field wraps, so nothing is known of one once any is written."""
        self.note_constants(function)
        nearby = (*directives(region.statement), *(x.directive for x in region.around))
        self.has_kernels = any(x.role is Role.KERNEL for x in nearby)

    def _gathered(self, region: Region) -> Request:
        request = region.request
        for inner in region.nested:
            request = request.adding(self._gathered(inner))
        return request

    def note_constants(self, function: s.Function) -> None:
        self.writes_bits |= any(map(_stores_bits, walk(function.body)))
        changed = assigned_in(function.body)
        for node in walk(function.body):
            for variable, value in node.declarators if isinstance(node, s.Declare) else ():
                if value is not None and variable not in changed:
                    self.constants.locals[variable] = value

    def is_shadowed(self, variable: e.Variable) -> bool:
        """Whether it is a plain number from outside, which the region may hold in a copy."""
        return (
            variable in self.outer
            and isinstance(variable.type, t.ScalarType)
            and not variable.type.volatile
            and variable not in self.surroundings.addressed
        )

    def shape_of(self, instance: Instance, variable: e.Variable) -> Shape:
        known = self.globals if variable.key else instance.variables
        identity = variable.key or variable
        if identity not in known:
            function = instance.function.name if instance.caller and not variable.key else ""
            pin = self._pin(instance, variable)
            known[identity] = Shape(variable.name, variable.span, function, pin)
        return known[identity].find()

    def _pin(self, instance: Instance, variable: e.Variable) -> str | None:
        if instance.frozen is not None or not variable.name:
            return ""
        if variable.key:
            return None if self._becomes_table(instance, variable) else ""
        if instance is self.root and variable in self.outer:
            if not self.is_shadowed(variable):
                return ""
            if variable in self.surroundings.mapped:
                return "may be on the device already"
            if (
                variable in self.assigned
                and not self.region.is_function
                and _is_left_early(instance.body)
            ):
                return "is needed after a jump out of the region"
            if variable in self.assigned and self._is_shared(variable):
                return "may be shared with other threads"
        if not is_convertible(variable.type):
            return "has a type with no integer form" if holds_reals(variable.type) else ""
        return None

    def _is_shared(self, variable: e.Variable) -> bool:
        """Whether a copy would be one thread's, where the variable is the team's."""
        threads = (x for x in self.region.around if x.directive.role in (Role.KERNEL, Role.THREADS))
        first = self.region.statement
        own = first.directive if isinstance(first, s.Directed) else None
        if (
            own
            and own.role is Role.CONSTRUCT
            and variable in own.mentions
            and own.name != "omp simd"
        ):
            return True
        return any(variable not in (*x.directive.private, *declared_variables(x)) for x in threads)

    def is_constant(self, variable: e.Variable) -> bool:
        """By its type, or as a static one with a first value that nothing in the file changes."""
        if t.innermost(variable.type).const or variable.storage is not e.Storage.STATIC:
            return t.innermost(variable.type).const
        if variable.key not in self._unwritten:
            unit, plain = self.unit, isinstance(t.innermost(variable.type), t.ScalarType)
            values = [x for x in unit.definitions if x.value]
            named = any(
                x.key == variable.key
                for own in values
                if own.value
                for x in mentioned_variables(own.value)
            )
            given = any(x.variable.key == variable.key for x in values) and not self.range_of(
                Place(variable)
            )
            hidden = (
                not unit.exposed.isdisjoint((variable.key, variable.name))
                or variable.span.source is not unit.source
            )
            self._unwritten[variable.key] = (
                plain
                and given
                and not (named or hidden)
                and all(is_only_read(variable, x, self.program) for x in unit.functions)
            )
        return self._unwritten[variable.key]

    def initializer(self, variable: e.Variable) -> e.Expr | None:
        """Of a constant with static storage, or of a constant outside the region."""
        if t.innermost(variable.type).volatile or not self.is_constant(variable):
            return None
        same = (x.value for x in self.unit.definitions if x.variable.key == variable.key)
        return next(filter(None, same), None) or self.constants.locals.get(variable)

    def _becomes_table(self, instance: Instance, variable: e.Variable) -> bool:
        value, start = self.initializer(variable), self.region.function.span
        if not isinstance(value, e.Initializer) or not t.is_floating(t.innermost(variable.type)):
            return False
        if variable in declared_variables(instance.body):
            return True
        at_file_scope = variable not in self.constants.locals and "::" not in variable.name
        before = variable.span.source is not start.source or variable.span.start < start.start
        if at_file_scope and before and length_of(variable.type) and not self.is_in_class:
            self.tables[variable] = value
        return variable in self.tables

    @property
    def is_in_class(self) -> bool:
        """Nothing can then be put just before the function."""
        function = self.region.function
        head = function.span.text.partition("(")[0]
        inline = bool(function.owner) and "::" not in head.split()[-1]
        return inline or function.is_lambda or bool(function.template_arguments)

    def range_of(self, place: Place | None) -> Range | None:
        return self.request.range_of(place) if place else None

    def expanded(self, instance: Instance, expr: e.Expr) -> e.Expr | None:
        """Its simpler spelling, unless a part of that has to stay floating point."""
        if expr not in instance.expansions:
            plain = expr in instance.whole or self.constants.of(expr)
            found = instance.expansions[expr] = None if plain else expansion(expr, self.constants)
            instance.parts[expr] = own_nodes(found, expr) if found else []
        found = instance.expansions[expr]
        if found is None or isinstance(found, e.Assign) or isinstance(expr, e.Unary):
            return found
        sites = filter(None, map(instance.operations.get, instance.parts[expr]))
        return None if instance.frozen is not None or any(x.floating for x in sites) else found

    def instance_for(self, caller: Instance, call: e.Call) -> Instance | None:
        callee = e.without_casts(call.callee)
        if not isinstance(callee, e.FunctionRef) or callee.virtual:
            return None
        function = self.program.body_of(callee, caller.function)
        if function is None or function.replaceable or obstacle_in(function, function.body):
            return None
        again = any(x.function is function for x in caller.callers())
        if again or self.count > _MOST_INSTANCES or len(function.parameters) != len(call.arguments):
            return None
        self.count += 1
        self.note_constants(function)
        self.request = self.request.adding(function.attributes)
        frozen = self._why_frozen(function, call) if caller.frozen is None else ""
        pin = None if frozen is None and is_convertible(call.type) else ""
        result = Shape(f"{function.name}()", call.span, function.name, pin)
        return Instance(function, function.body, result, caller, call, frozen)

    def _why_frozen(self, function: s.Function, call: e.Call) -> str | None:
        if self.program.unit_of[function] is not self.unit:
            return "it is defined in another file"
        if function.owner or function.is_lambda or function.template_arguments:
            return "it is a method, a lambda or a template"
        if self.is_in_class:
            return "its copy cannot be put before a method or a template"
        if (
            function.name.rpartition("::")[0] != self.region.function.name.rpartition("::")[0]
            and "::" in function.name
        ):
            return "it is in another namespace"
        if function.body.span.macro or (self.unit.is_cxx and t.pointee(call.type)):
            return "a macro defines it" if function.body.span.macro else "it returns an address"
        if has_state(function.body):
            return "it has a static variable"
        return None


def _stores_bits(node: e.Node) -> bool:
    if isinstance(node, e.Initializer) and isinstance(
        inner := t.innermost(node.type), t.RecordType
    ):
        return any(x.bits for x in inner.record.fields)
    target = children(node)[0] if isinstance(node, e.Assign) or is_step(node) else None
    return isinstance(target, e.Member) and bool(target.field.bits)


def has_state(body: s.Stmt) -> bool:
    """Whether a copy of it would have variables that the original does not see."""
    statics = (x for x in declared_variables(body) if x.storage is e.Storage.STATIC)
    return any(not t.innermost(x.type).const for x in statics)


def obstacle_in(function: s.Function, body: s.Stmt) -> str | None:
    """Why its control flow cannot be followed, if it cannot."""
    nodes = list(walk(body))
    cases = {x for node in nodes if isinstance(node, s.Switch) for x in _cases_of(node)}
    ends = {
        x.label: x
        for x in statements_of(body)
        if isinstance(x, s.Labelled) and body is function.body
    }
    for node in nodes:
        if isinstance(node, s.Labelled) and node not in cases and node not in ends.values():
            return "it has a label inside a block"
        if isinstance(node, s.Jump) and node.keyword == "goto" and node.label not in ends:
            return "it has a `goto` that leaves it, or enters a block"
        if isinstance(node, s.Try):
            return "it has a `try`"
        hidden = isinstance(node, e.BlockExpr) and any(isinstance(x, s.Jump) for x in walk(node))
        if hidden or (isinstance(node, e.Opaque) and node.reach.jumps):
            return "code that is not modelled may jump out of it"
    return function.unmodelled


def _cases_of(switch: s.Switch) -> Iterator[s.Stmt]:
    for statement in statements_of(switch.body):
        while isinstance(statement, s.Labelled) and statement.label in ("case", "default"):
            yield statement
            statement = statement.body


def _is_left_early(
    node: e.Node, keywords: tuple[str, ...] = ("break", "continue", "throw")
) -> bool:
    if isinstance(node, s.Jump):
        return node.keyword in keywords
    caught = (
        ("break", "continue")
        if isinstance(node, s.Loop)
        else ("break",) * isinstance(node, s.Switch)
    )
    return any(
        _is_left_early(x, tuple(k for k in keywords if k not in caught)) for x in children(node)
    )
