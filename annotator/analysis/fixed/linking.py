"""Finds the shapes of a region, from the way that its pointers and structs are passed about."""

from __future__ import annotations

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.fixed import element_of
from ...ir.walk import children, is_lvalue, mentioned_variables, walk
from .functions import library_name, mathematical
from .instances import Instance, Scene
from .layouts import Irregular, is_convertible, placed
from .shapes import Shape


def cleared_by(call: e.Expr) -> e.Expr | None:
    """The array or struct that a `memset` sets to zero in whole."""
    if library_name(call) != "memset" or not isinstance(call, e.Call) or len(call.arguments) != 3:
        return None
    start, byte, size = map(e.without_casts, call.arguments)
    start = start.operand if isinstance(start, e.Unary) and start.operator == "&" else start
    named = size.operand if isinstance(size, e.SizeOf) else None
    if not (isinstance(start, e.Ref) and isinstance(named, e.Ref) and fold(byte) == 0):
        return None
    return start if start.variable is named.variable and not t.is_scalar(start.type) else None


def is_plain_cast(cast: e.Cast) -> bool:
    """Between pointers, one that leaves the numbers and their order as they are."""
    old, new = (t.pointee(x.type) for x in (cast.operand, cast))
    if old is None or new is None:
        return False
    old, new = t.innermost(old), t.innermost(new)
    if isinstance(old, t.RecordType) and isinstance(new, t.RecordType):
        return old.record.key == new.record.key
    if isinstance(old, t.ScalarType) and isinstance(new, t.ScalarType):
        return (old.kind, old.size) == (new.kind, new.size)
    return isinstance(old, t.PointerType) and isinstance(new, t.PointerType)


def shape_of(scene: Scene, instance: Instance, expr: e.Expr) -> Shape:
    """For an lvalue, a pointer, a struct or a call."""
    if expr not in instance.shapes:
        instance.shapes[expr] = _find_shape(scene, instance, expr)
    return instance.shapes[expr].find()


def _find_shape(scene: Scene, instance: Instance, expr: e.Expr) -> Shape:
    def of(part: e.Expr) -> Shape:
        return shape_of(scene, instance, part)

    name, function = " ".join(expr.span.text.split())[:40], instance.result.function
    match expr:
        case e.Ref():
            return scene.shape_of(instance, expr.variable)
        case e.Member():
            return of(expr.base).at(expr.field.name)
        case e.Index(base=inner) | e.Assign(target=inner) | e.Binary(operator=",", right=inner):
            return of(inner)
        case e.Unary(operator="*" | "&" | "++" | "--"):
            return of(expr.operand)
        case e.Binary(operator="+" | "-") if t.pointee(expr.type):
            return of(expr.left if t.pointee(expr.left.type) else expr.right)
        case e.Choice():
            return of(expr.then).unite(of(expr.otherwise))
        case e.Call() if expr in instance.callees:
            return instance.callees[expr].result
        case e.Cast(implicit=True) | e.Literal() if fold(e.without_casts(expr)) == 0:
            return Shape(name, expr.span, function)
        case e.Initializer() if is_convertible(expr.type) and instance.frozen is None:
            return Shape(name, expr.span, function)
        case e.Cast() if is_plain_cast(expr):
            of(expr.operand).keep_floating("is reached through a cast")
            return of(expr.operand)
    return Shape(name, expr.span, function, "")


def link(scene: Scene) -> None:
    linker = _Linker(scene)
    linker.instance(scene.root)
    linker.finish()


class _Linker:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._copies: list[tuple[Shape, Shape]] = []
        self._moves: list[tuple[Shape, Shape]] = []

    def finish(self) -> None:
        scene = self._scene
        for instance in scene.root.family():
            for place in scene.request.floating:
                if isinstance(place.root, e.Variable) and place.root in instance.variables:
                    scene.shape_of(instance, place.root).at(*place.fields).keep_floating()
        for target, source in self._copies:
            if target.find().pin is None and source.find().pin is None:
                target.unite(source)
        moves = [(a.find(), b.find()) for pair in self._moves for a, b in (pair, pair[::-1])]
        moves = [(a, b) for a, b in moves if a.pin is None and b.pin is None]
        while reached := [b for a, b in moves if a.is_computed_with and not b.is_computed_with]:
            for shape in reached:
                shape.is_computed_with = True

    def instance(self, instance: Instance) -> None:
        scene, nodes = self._scene, list(walk(instance.body))
        for call in (x for x in nodes if isinstance(x, e.Call)):
            if (callee := scene.instance_for(instance, call)) is not None:
                instance.callees[call] = callee
        moved: set[e.Expr] = set()
        for node in nodes:
            self._node(instance, node, moved)
        for node in (x for x in nodes if isinstance(x, e.Expr) and t.is_floating(x.type)):
            if node not in moved and _is_stored(instance, node):
                shape_of(scene, instance, node).is_computed_with = True
        for callee in instance.callees.values():
            self.instance(callee)
        for variable, listed in list(scene.tables.items()):
            self._listed(instance, scene.shape_of(instance, variable), variable.type, listed, moved)

    def _flow(self, instance: Instance, target: Shape, value: e.Expr, moved: set[e.Expr]) -> None:
        """`moved` gets the numbers that are only copied."""
        if isinstance(value, e.Initializer) and not value.literal:
            shape = (
                target.unite(shape_of(self._scene, instance, value))
                if not t.is_scalar(value.type)
                else target
            )
            self._listed(instance, shape, value.type, value, moved)
        elif t.pointee(value.type):
            shape_of(self._scene, instance, value).unite(target)
        elif isinstance(value.type, t.RecordType):
            self._copies.append((target, shape_of(self._scene, instance, value)))
        elif t.is_floating(value.type) and _is_stored(instance, value):
            moved.add(value)
            self._moves.append((target, shape_of(self._scene, instance, value)))
        else:
            target.find().is_computed_with = True

    def _listed(
        self,
        instance: Instance,
        shape: Shape,
        type_: t.Type,
        listed: e.Initializer,
        moved: set[e.Expr],
    ) -> None:
        try:
            for part, value in placed(type_, listed):
                self._flow(instance, shape.at(*part.path), value, moved)
        except Irregular:
            shape.keep_floating("has an initializer that is not understood")
            self._keep(instance, listed, "is named in an initializer that is not understood")

    def _keep(self, instance: Instance, node: e.Node, reason: str) -> None:
        for variable in mentioned_variables(node):
            self._scene.shape_of(instance, variable).keep_floating(reason)

    def _node(self, instance: Instance, node: e.Node, moved: set[e.Expr]) -> None:
        def of(expr: e.Expr) -> Shape:
            return shape_of(self._scene, instance, expr)

        match node:
            case s.Declare():
                self._declaration(instance, node, moved)
            case s.Loop(start=s.Declare() as start):
                self._header(instance, node, start)
            case s.Jump(keyword="return", value=e.Expr() as value):
                self._flow(instance, instance.result, value, moved)
            case s.Jump(value=e.Expr()) | e.BlockExpr() | e.Construct() | e.Opaque():
                self._unmodelled(instance, node)
            case s.Directed():
                self._directed(instance, node)
            case e.Assign(operator="="):
                moved.add(node.target)
                self._flow(instance, of(node.target), node.value, moved)
            case e.Assign() | e.Unary(operator="++" | "--") if t.is_floating(node.type):
                if self._scene.expanded(instance, node) is None:
                    of(node).keep_floating("is updated in a way that has no integer form")
            case e.Binary() if t.pointee(node.left.type) and t.pointee(node.right.type):
                of(node.left).unite(of(node.right))
            case e.Initializer(literal=True):
                self._listed(instance, of(node), node.type, node, moved)
            case e.Cast() if t.pointee(node.operand.type) and node not in moved:
                if not isinstance(node.type, t.ScalarType) or not node.implicit:
                    of(node.operand).keep_floating("is reached through a cast")
            case e.Call():
                self._call(instance, node, moved)
        if not (
            isinstance(node, s.Evaluate) or (isinstance(node, e.Binary) and node.operator == ",")
        ):
            for child in children(node):
                self._steps_used(instance, child)

    def _steps_used(self, instance: Instance, value: e.Node) -> None:
        """The old value of `x++` has no integer form. A loop's step is never read."""
        if isinstance(value, e.Unary) and value.postfix and t.is_floating(value.type):
            loops = (x for x in walk(instance.body) if isinstance(x, s.Loop))
            if not any(loop.step is value for loop in loops):
                instance.whole.add(value)
                instance.expansions.pop(value, None)

    def _unmodelled(self, instance: Instance, node: e.Node) -> None:
        what = node.reach.description if isinstance(node, e.Opaque) else "code that is not modelled"
        self._keep(instance, node, f"is used by {what}")
        for call in (x for x in walk(node) if isinstance(x, e.Call)):
            instance.callees.pop(call, None)

    def _declaration(self, instance: Instance, node: s.Declare, moved: set[e.Expr]) -> None:
        for variable, value in node.declarators:
            shape = self._scene.shape_of(instance, variable)
            if node.other_names or node.cleanups:
                shape.keep_floating("is declared together with a type")
            if isinstance(variable.type, t.ArrayType) and variable.type.length is not None:
                self._keep_reals(instance, variable.type.length)
            if isinstance(value, e.Initializer) and not value.literal:
                self._listed(instance, shape, variable.type, value, moved)
            elif value is not None:
                self._flow(instance, shape, value, moved)

    def _keep_reals(self, instance: Instance, node: e.Node) -> None:
        for variable in mentioned_variables(node):
            if t.is_floating(element_of(variable.type)):
                self._scene.shape_of(instance, variable).keep_floating("gives an array its length")

    def _header(self, instance: Instance, loop: s.Loop, start: s.Declare) -> None:
        """One declaration has one type, and a range-based loop none that can be changed."""
        first, *others = (self._scene.shape_of(instance, x.variable) for x in start.declarators)
        for other in others:
            first.unite(other)
        if not start.declarators[0].variable.name and isinstance(loop.body, s.Block):
            self._keep(instance, loop.body.statements[0], "is used by a range-based loop")
            for variable, _ in getattr(loop.body.statements[0], "declarators", ()):
                self._scene.shape_of(instance, variable).keep_floating()

    def _directed(self, instance: Instance, node: s.Directed) -> None:
        directive = node.directive
        if "atomic" in directive.name.split() and node.body is not None:
            for inner in walk(node.body):
                if isinstance(inner, e.Assign) or (
                    isinstance(inner, e.Unary) and inner.operator in ("++", "--")
                ):
                    instance.whole.add(inner)
                    target = inner.target if isinstance(inner, e.Assign) else inner.operand
                    shape_of(self._scene, instance, target).keep_floating("is updated atomically")
                    if (
                        isinstance(inner, e.Assign)
                        and inner.operator == "="
                        and isinstance(inner.value, e.Binary)
                    ):
                        instance.whole.add(inner.value)
                        instance.operation(inner.value).pinned = ""
        for clause in directive.clauses:
            operator = "".join(clause.modifiers[-1:])
            plain = clause.name not in ("reduction", "in_reduction") or operator in (
                "+",
                "-",
                "min",
                "max",
            )
            for item in clause.items:
                for part in (x for bounds in item.bounds for x in bounds if x):
                    self._keep_reals(instance, part)
                if not plain or not is_lvalue(item.base):
                    self._keep(instance, item.base, f"is in a `{clause.name}` clause")
        if directive.obstacle:
            for variable in directive.mentions:
                self._scene.shape_of(instance, variable).keep_floating(
                    "is in a clause that is not understood"
                )

    def _call(self, instance: Instance, call: e.Call, moved: set[e.Expr]) -> None:
        scene = self._scene
        if (callee := instance.callees.get(call)) is not None:
            for parameter, value in zip(callee.function.parameters, call.arguments, strict=True):
                self._flow(instance, scene.shape_of(callee, parameter), value, moved)
        elif cleared_by(call):
            moved.update(
                x for argument in call.arguments for x in walk(argument) if isinstance(x, e.Cast)
            )
        elif mathematical(call) not in ("min", "max", "clamp"):
            name = e.without_casts(call.callee).span.text or getattr(
                call.callee, "name", "a function"
            )
            for value in call.arguments:
                if not isinstance(value.type, t.ScalarType):
                    shape_of(scene, instance, value).keep_floating(f"is passed to `{name}`")


def _is_stored(instance: Instance, expr: e.Expr) -> bool:
    if isinstance(expr, e.Unary):
        return expr.operator == "*" and not mathematical(expr.operand)
    return isinstance(expr, e.Ref | e.Index | e.Member) or expr in instance.callees
