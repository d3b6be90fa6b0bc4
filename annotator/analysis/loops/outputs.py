"""What one iteration of a parallel loop leaves behind: the places it writes, and its sums.

A place is *identified* if its address, and whether it is written at all, follow from the loop's
counter by arithmetic. The place of an iteration that did not run is then known too.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive
from ...ir.perforation import shares_loop
from ...ir.printer import to_c
from ...ir.substitution import substituted
from ...ir.walk import children, mentioned_variables, walk
from ..program import Program
from .forms import Counted, assigned, counted, entry_test, escapes
from .iterations import Iteration, changed_by, depends, iteration_of, loads
from .obstacle import Obstacle, shown
from .perforations import ParallelLoop, collapse_of
from .stores import Stores, is_within, points_within
from .sums import Sums


class Inner(NamedTuple):
    """A loop inside the iteration, over which a place moves."""

    form: Counted
    directive: Directive | None


class Unknown(NamedTuple):
    """A condition that only running the iteration would decide."""

    cause: e.Node


Frame = Inner | e.Expr | Unknown


class Output(NamedTuple):
    place: e.Expr
    """In terms of the counters, and of what the loop leaves alone."""
    frames: tuple[Frame, ...]
    """The loops and tests round it, outermost first."""
    origin: e.Expr

    def key(self) -> tuple[object, ...]:
        def named(frame: Frame) -> object:
            if isinstance(frame, Inner):
                form = frame.form
                return (
                    form.counter.name,
                    form.operator,
                    *map(to_c, (form.first, form.limit, form.step)),
                )
            return to_c(frame) if isinstance(frame, e.Expr) else id(frame.cause)

        return to_c(self.place), *map(named, self.frames)


class Effects(NamedTuple):
    outputs: list[Output]
    sums: list[e.Expr]
    """The updates that add to something which all iterations share."""
    places: Mapping[e.Expr, str] = {}
    """For each target that is an output: the text of its place."""


def effects(program: Program, loop: ParallelLoop) -> Effects:
    """Raises an `Obstacle` unless every output is identified."""
    return Scan(program, iteration_of(loop)).effects()


Values = dict[e.Variable, e.Expr]


class Scan:
    def __init__(self, program: Program, iteration: Iteration) -> None:
        self._iteration = iteration
        self._counter = iteration.counter
        self._stores = Stores(program)
        self._own, self._varying = iteration.own, iteration.varying
        self._sums = Sums(iteration)
        self._places: dict[e.Expr, str] = {}

    def effects(self) -> Effects:
        if self._counter in self._varying:
            raise Obstacle(f"its body changes `{self._counter.name}`")
        for node in walk(self._iteration.body):
            self._check_hidden_writes(node)
        found = _without_repeats(self._sequence([self._iteration.body], {}))
        for output in found:
            self._check(output)
        return Effects(found, self._sums.updates, self._places)

    def _check_hidden_writes(self, node: e.Node) -> None:
        if isinstance(node, e.Opaque):
            raise Obstacle("it has code that is not modelled, on ", node.span)
        if isinstance(node, e.Call):
            for argument in self._stores.written_arguments(node, self._iteration.function):
                if not points_within(argument, self._own):
                    raise Obstacle(
                        f"`{to_c(node.callee)}` writes through {shown(argument.span)}, on ",
                        node.span,
                        advice="return the value, and store it in the loop",
                    )

    def _resolved(self, expr: e.Expr, values: Values) -> e.Expr | None:
        """None if it rests on something that the iteration computes in other ways."""

        def known(node: e.Node) -> e.Node | None:
            if isinstance(node, e.Unary) and node.operator == "*":
                pointer = substituted(node.operand, known)
                if isinstance(pointer, e.Unary) and pointer.operator == "&":
                    return pointer.operand
            return values.get(node.variable) if isinstance(node, e.Ref) else None

        if any(assigned(expr)) or any(isinstance(n, e.BlockExpr | e.Construct) for n in walk(expr)):
            return None
        return (
            None
            if self._varying.intersection(mentioned_variables(expr)) - values.keys()
            else substituted(expr, known)
        )

    def _sequence(self, statements: Sequence[s.Stmt], values: Values) -> list[Output]:
        """Updates `values` to what holds afterwards."""
        found: list[Output] = []
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            if isinstance(statement, s.Block):
                return found + self._sequence([*statement.statements, *rest], values)
            if isinstance(statement, s.Jump):
                return found
            if isinstance(statement, s.If) and _ends_in_jump(statement.then):
                otherwise = s.Block((*filter(None, [statement.otherwise]), *rest))
                return found + self._choice(replace(statement, otherwise=otherwise), values)
            found += self._statement(statement, values)
            if jump := next(escapes(statement), None):
                return found + _under(Unknown(jump), self._sequence(rest, values))
        return found

    def _statement(self, statement: s.Stmt, values: Values) -> list[Output]:
        match statement:
            case s.If():
                return self._choice(statement, values)
            case s.Loop():
                return self._loop(statement, None, values)
            case s.Directed(body=s.Loop() as loop):
                is_alone = (
                    shares_loop(statement.directive) and collapse_of(statement.directive) == 1
                )
                return self._loop(loop, statement.directive if is_alone else None, values)
            case s.Directed():
                return self._sequence([statement.body] if statement.body else [], values)
            case s.Variants():
                return self._sequence([statement.branches[statement.active]], values)
            case s.Declare():
                found = []
                for variable, value in statement.declarators:
                    found += self._written(value, values) if value else []
                    self._define(variable, value, values)
                return found
            case s.Evaluate(expr=e.Assign(operator="=", target=e.Ref() as name) as assign):
                found = self._written(assign.value, values)
                self._define(name.variable, assign.value, values)
                return found
            case s.Evaluate():
                return self._written(statement, values)
        _forget(statement, values)
        inner = (
            self._sequence([x], dict(values)) for x in children(statement) if isinstance(x, s.Stmt)
        )
        written = [output for part in inner for output in part]
        return _under(Unknown(statement), written + self._written_in_any_case(statement, values))

    def _written_in_any_case(self, statement: s.Stmt, values: Values) -> list[Output]:
        """For a `switch`, whose labels are reached past its jumps."""
        targets = (x for x in assigned(statement) if self._is_output(x))
        return [self._output(target, values) for target in targets]

    def _define(self, variable: e.Variable, value: e.Expr | None, values: Values) -> None:
        resolved = value and t.is_scalar(variable.type) and self._resolved(value, values)
        values.pop(variable, None)
        if isinstance(resolved, e.Expr) and not isinstance(resolved, e.Initializer):
            converts = isinstance(resolved, e.Cast) and isinstance(resolved.type, t.ScalarType)
            if converts and isinstance(resolved, e.Cast):
                resolved = replace(resolved, implicit=False)
            values[variable] = resolved

    def _is_output(self, target: e.Expr) -> bool:
        return target not in self._sums.shared and not is_within(target, self._own)

    def _output(self, target: e.Expr, values: Values) -> Output:
        place = self._resolved(target, values)
        if place is None:
            cause = f"where {shown(target.span)} lies is known only by running the iteration, on "
            raise Obstacle(cause, target.span)
        self._places[target] = to_c(place)
        return Output(place, (), target)

    def _written(self, node: e.Node, values: Values) -> list[Output]:
        lazy = (n for n in walk(node) if isinstance(n, e.Choice | e.BlockExpr) or _is_lazy(n))
        doubts = {target: choice for choice in lazy for target in assigned(choice)}
        _forget(node, values)
        found = (self._output(x, values) for x in assigned(node) if self._is_output(x))
        return [
            x._replace(frames=(Unknown(doubts[x.origin]),)) if x.origin in doubts else x
            for x in found
        ]

    def _choice(self, choice: s.If, values: Values) -> list[Output]:
        test, found = self._resolved(choice.test, values), self._written(choice.test, values)
        sides = [
            self._sequence([x] if x else [], dict(values)) for x in (choice.then, choice.otherwise)
        ]
        _forget(choice, values)
        keys = [{output.key() for output in side} for side in sides]
        found += [output for output in sides[0] if output.key() in keys[1]]
        is_known = test is not None and not _reads_memory(test, self._counter)
        frames: list[Frame] = [Unknown(choice.test)] * 2
        if test is not None and is_known:
            frames = [test, e.Unary(t.INT, "!", test)]
        for frame, side, other in zip(frames, sides, reversed(keys), strict=True):
            found += _under(frame, [output for output in side if output.key() not in other])
        return found

    def _loop(self, loop: s.Loop, directive: Directive | None, values: Values) -> list[Output]:
        form = self._form(loop, values)
        if form is None:
            heads = (x for x in (loop.start, loop.test, loop.step) if x is not None)
            found = [output for head in heads for output in self._written(head, dict(values))]
            found += self._sequence([loop.body], dict(values))
            return _under(Unknown(loop), found)
        inside = {**values, form.counter: e.Ref(form.counter.type, form.counter)}
        entry = entry_test(form)
        once: Frame = Unknown(loop) if _reads_memory(entry, self._counter) else entry
        return [
            x._replace(
                frames=(Inner(form, directive) if _moves(x, form.counter) else once, *x.frames)
            )
            for x in self._sequence([loop.body], inside)
        ]

    def _form(self, loop: s.Loop, values: Values) -> Counted | None:
        """With its bounds resolved, if it runs to its end. Forgets what the loop changes."""
        form = counted(loop)
        first = form and self._resolved(form.first, values)
        _forget(loop, values)
        if not form or form.counter in changed_by(loop.body) or any(escapes(loop.body, ("break",))):
            return None
        limit, step = (self._resolved(part, values) for part in (form.limit, form.step))
        if isinstance(first, e.Expr) and limit and step:
            return form._replace(first=first, limit=limit, step=step)
        return None

    def _check(self, output: Output) -> None:
        counter, name, span = self._counter, shown(output.origin.span), output.origin.span
        if not depends(output.place, counter):
            raise Obstacle(f"all its iterations write {name}, on ", span)
        if any(loads(output.place, counter)):
            raise Obstacle(f"where {name} lies is read from memory, on ", span)
        inner = [frame.form for frame in output.frames if isinstance(frame, Inner)]
        for frame in output.frames:
            if isinstance(frame, Unknown):
                raise Obstacle(
                    f"only running an iteration tells whether it writes {name}, on ",
                    span,
                    advice="write it in every case",
                )
            mixed = isinstance(frame, e.Expr) and depends(frame, counter)
            if mixed and isinstance(frame, e.Expr):
                mixed = any(depends(frame, form.counter) for form in inner)
            if mixed or any(counter in form.inputs for form in inner):
                raise Obstacle(f"each iteration writes another range of {name}, on ", span)


def _is_lazy(node: e.Node) -> bool:
    return isinstance(node, e.Binary) and node.operator in ("&&", "||")


def _forget(node: e.Node, values: Values) -> None:
    for variable in changed_by(node):
        values.pop(variable, None)


def _reads_memory(test: e.Expr, counter: e.Variable) -> bool:
    return any(loads(e.Unary(t.INT, "!", test), counter))


def _moves(output: Output, counter: e.Variable) -> bool:
    inner = (frame.form for frame in output.frames if isinstance(frame, Inner))
    tests = (frame for frame in output.frames if isinstance(frame, e.Expr))
    return any(depends(x, counter) for x in (output.place, *tests)) or any(
        counter in form.inputs for form in inner
    )


def _under(frame: Frame, outputs: Sequence[Output]) -> list[Output]:
    return [output._replace(frames=(frame, *output.frames)) for output in outputs]


def _ends_in_jump(statement: s.Stmt) -> bool:
    if isinstance(statement, s.Block) and statement.statements:
        return _ends_in_jump(statement.statements[-1])
    return isinstance(statement, s.Jump)


def _without_repeats(outputs: Sequence[Output]) -> list[Output]:
    """A write under some conditions adds nothing to one of the same place under fewer."""
    found = {output.key(): output for output in outputs}

    def loops(output: Output) -> list[object]:
        pairs = zip(output.key()[1:], output.frames, strict=True)
        return [key for key, frame in pairs if isinstance(frame, Inner)]

    def covers(key: tuple[object, ...], other: tuple[object, ...]) -> bool:
        return key[0] == other[0] and {*key} < {*other} and loops(found[key]) == loops(found[other])

    return [output for key, output in found.items() if not any(covers(x, key) for x in found)]
