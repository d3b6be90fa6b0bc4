"""What one iteration of a parallel loop leaves behind: the places it writes, and its sums."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive, Role
from ...ir.perforation import shares_loop
from ...ir.printer import to_c
from ...ir.walk import children, directives, statements_of, walk
from ..program import Program
from .callees import block_written, for_caller
from .forms import Counted, assigned, counted, entry_test, escapes
from .iterations import Iteration, changed_by, depends, iteration_of
from .obstacle import Obstacle, shown
from .perforations import ParallelLoop, collapse_of
from .places import Frame, Inner, Output, Unknown, identified, under
from .progressions import from_zero, is_lazy, plus, runs_once, stride_of
from .resolving import Resolver, Values, forget
from .stores import Stores, unmodelled
from .sums import Sums

_MOST_CALLS = 200
"""That are followed from one iteration."""
_CASES = ("case", "default")


class Effects(NamedTuple):
    outputs: list[Output]
    sums: list[e.Expr]
    """The updates that add to something which all iterations share."""
    places: Mapping[e.Expr, str] = {}
    """For each target that is an output: the text of its place."""


def effects(program: Program, loop: ParallelLoop) -> Effects:
    """Raises an `Obstacle` unless every output is identified."""
    return Scan(program, iteration_of(loop)).effects()


class Scan:
    def __init__(self, program: Program, iteration: Iteration) -> None:
        self._program = program
        self._iteration = iteration
        self._counter = iteration.counter
        self._stores = Stores(program)
        self._resolver = Resolver(program, iteration)
        self._sums = Sums(iteration)
        self._places: dict[e.Expr, str] = {}
        self._callers = [iteration.function]
        self._calls = 0

    def effects(self) -> Effects:
        if self._counter in self._iteration.varying:
            raise Obstacle(f"its body changes `{self._counter.name}`")
        found = identified(self._body(self._iteration.body, {}), self._counter)
        return Effects(found, self._sums.updates, self._places)

    def _body(self, body: s.Stmt, values: Values) -> list[Output]:
        for node in unmodelled(body):
            raise Obstacle("it has code that is not modelled, on ", node.span)
        for kernel in (x for x in directives(body) if x.role is Role.KERNEL):
            advice = "perforate that kernel's loop"
            raise Obstacle(
                "its outputs are on the device, in the kernel on ", kernel.span, advice=advice
            )
        return self._sequence([body], values)

    def _sequence(self, statements: Sequence[s.Stmt], values: Values) -> list[Output]:
        """Updates `values` to what holds afterwards."""
        found: list[Output] = []
        for index, statement in enumerate(statements):
            rest = statements[index + 1 :]
            if isinstance(statement, s.Block):
                return found + self._sequence([*statement.statements, *rest], values)
            if isinstance(statement, s.Labelled) and statement.label in _CASES:
                return found + self._sequence([statement.body, *rest], values)
            if isinstance(statement, s.Jump) and statement.keyword != "goto":
                return found + self._written(statement, values)
            if isinstance(statement, s.If) and _ends_in_jump(statement.then):
                otherwise = s.Block((*filter(None, [statement.otherwise]), *rest))
                return found + self._choice(replace(statement, otherwise=otherwise), values)
            found += self._statement(statement, values)
            if jump := next(escapes(statement), None):
                later = self._sequence(rest, {} if jump.keyword == "goto" else values)
                return found + under(Unknown(jump), later)
        return found

    def _statement(self, statement: s.Stmt, values: Values) -> list[Output]:
        match statement:
            case s.If():
                return self._choice(statement, values)
            case s.Loop() if runs_once(statement):
                found = self._sequence([statement.body], dict(values))
                forget(statement, values)
                return found
            case s.Loop():
                return self._loop(statement, None, values)
            case s.Switch():
                return self._switch(statement, values)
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
                    found += self._definition(variable, value, values)
                return found
            case s.Evaluate(expr=e.Binary(operator=",") as both):
                return self._sequence([s.Evaluate(both.left), s.Evaluate(both.right)], values)
            case s.Evaluate(expr=e.Assign(target=e.Ref() as name) as assign) if (
                self._resolver.is_own(name, values) or name in self._sums.shared
            ):
                if assign.operator == "=":
                    return self._definition(name.variable, assign.value, values)
                forget(assign.value, values)
                found = self._written(assign.value, values)
                self._resolver.update(name, assign.operator[:-1], assign.value, values)
                return found
            case s.Evaluate():
                return self._written(statement, values)
        forget(statement, values)
        parts = (x for x in children(statement) if isinstance(x, s.Stmt))
        found = [output for part in parts for output in self._sequence([part], dict(values))]
        return under(Unknown(statement), found)

    def _definition(
        self, variable: e.Variable, value: e.Expr | None, values: Values
    ) -> list[Output]:
        known = value and self._resolver.value_for(variable, value, values)
        found = self._written(value, values) if value else []
        values.pop(variable, None)
        if known is not None:
            values[variable] = known
        return found

    def _resolved(self, expr: e.Expr, origin: e.Expr, values: Values) -> e.Expr:
        found = self._resolver.resolved(expr, values)
        if found is None:
            cause = f"where {shown(origin.span)} lies is known only by running the iteration, on "
            raise Obstacle(cause, origin.span)
        return found

    def _written(self, node: e.Node, values: Values) -> list[Output]:
        doubts = {part: choice for choice in walk(node) if is_lazy(choice) for part in walk(choice)}
        during = self._resolver.during(node, values)
        built = (x.target for x in walk(node) if isinstance(x, e.Construct))
        self._resolver.add_scratch(built, during)
        found: list[tuple[e.Node, Output]] = []
        for target in assigned(node):
            if target not in self._sums.shared and not self._resolver.is_own(target, during):
                place = self._resolved(target, target, during)
                self._places[target] = to_c(place)
                found.append((target, Output(place, (), target)))
        for call in (x for x in walk(node) if isinstance(x, e.Call)):
            found += [(call, output) for output in self._call(call, during)]
        return [
            output._replace(frames=(Unknown(doubts[part]), *output.frames))
            if part in doubts
            else output
            for part, output in found
        ]

    def _call(self, call: e.Call, values: Values) -> list[Output]:
        caller, callee = self._callers[-1], call.callee
        is_direct = isinstance(callee, e.FunctionRef) and not callee.virtual
        body = self._program.body_of(callee, caller) if isinstance(callee, e.FunctionRef) else None
        try:
            self._check_writes_own(call, values)
            return []
        except Obstacle:
            if block := block_written(call):
                (form,) = block.loops
                limit = self._resolved(form.limit, block.origin, values)
                place = self._resolved(block.place, block.origin, values)
                self._places[call] = to_c(place)
                return [Output(place, (Inner(form._replace(limit=limit), None),), block.origin)]
            self._calls += 1
            if body is None or not is_direct or body in self._callers or self._calls > _MOST_CALLS:
                raise
            if any({"atomic", "critical"} & {*x.name.split()} for x in directives(body.body)):
                raise
        self._callers.append(body)
        found = self._body(body.body, self._resolver.enter(body, call, values))
        self._callers.pop()
        return [for_caller(self._program, self._callers[0], body, call, x) for x in found]

    def _check_writes_own(self, call: e.Call, values: Values) -> None:
        for argument in self._stores.written_arguments(call, self._callers[-1]):
            if not self._resolver.points_to_own(argument, values):
                raise Obstacle(
                    f"`{to_c(call.callee)}` writes through {shown(argument.span)}, on ",
                    call.span,
                    advice="return the value, and store it in the loop",
                )

    def _choice(self, choice: s.If, values: Values) -> list[Output]:
        found = self._written(choice.test, values)
        test = None if changed_by(choice.test) else self._resolver.resolved(choice.test, values)
        sides = [
            self._sequence([x] if x else [], dict(values)) for x in (choice.then, choice.otherwise)
        ]
        forget(choice, values)
        frames: list[Frame] = [Unknown(choice.test)] * 2
        if test is not None and not self._resolver.reads_memory(test):
            frames = [test, e.Unary(t.INT, "!", test)]
        return found + _of_alternatives(frames, sides)

    def _switch(self, switch: s.Switch, values: Values) -> list[Output]:
        found, rows = self._written(switch.value, values), statements_of(switch.body)
        forget(switch, values)
        starts = [index for index, row in enumerate(rows) if isinstance(row, s.Labelled)]
        sides = [self._sequence(rows[index:], dict(values)) for index in starts]
        if not any("default" in _labels(row) for row in rows):
            sides.append([])
        return found + _of_alternatives([Unknown(switch)] * len(sides), sides)

    def _loop(self, loop: s.Loop, directive: Directive | None, values: Values) -> list[Output]:
        before = dict(values)
        form = self._form(loop, values)
        if form is None:
            heads = (x for x in (loop.start, loop.test, loop.step) if x is not None)
            found = [output for head in heads for output in self._written(head, dict(values))]
            found += self._sequence([loop.body], dict(values))
            return under(Unknown(loop), found)
        value: e.Expr = e.Ref(form.counter.type, form.counter)
        if shifted := from_zero(form, self._counter):
            value, form = plus(form.first, value), shifted
        inside = {**values, form.counter: value}
        for variable in changed_by(loop.body) & before.keys():
            self._resolver.advance(variable, stride_of(variable, loop.body), form, before, inside)
        entry = entry_test(form)
        once: Frame = Unknown(loop) if self._resolver.reads_memory(entry) else entry
        return [
            x._replace(
                frames=(Inner(form, directive) if _moves(x, form.counter) else once, *x.frames)
            )
            for x in self._sequence([loop.body], inside)
        ]

    def _form(self, loop: s.Loop, values: Values) -> Counted | None:
        """With its bounds resolved, if it runs to its end. Forgets what the loop changes."""
        form = counted(loop)
        first = form and self._resolver.resolved(form.first, values)
        forget(loop, values)
        if not form or form.counter in changed_by(loop.body) or any(escapes(loop.body, ("break",))):
            return None
        limit, step = (self._resolver.resolved(part, values) for part in (form.limit, form.step))
        if isinstance(first, e.Expr) and limit and step:
            return form._replace(first=first, limit=limit, step=step)
        return None


def _of_alternatives(frames: Sequence[Frame], sides: Sequence[list[Output]]) -> list[Output]:
    """What every side writes needs no test."""
    common = set.intersection(*({output.key() for output in side} for side in sides))
    found = [output for output in sides[0] if output.key() in common]
    for frame, side in zip(frames, sides, strict=True):
        found += under(frame, [output for output in side if output.key() not in common])
    return found


def _labels(statement: s.Stmt) -> list[str]:
    return [statement.label, *_labels(statement.body)] if isinstance(statement, s.Labelled) else []


def _moves(output: Output, counter: e.Variable) -> bool:
    return any(depends(expr, counter) for expr in output.expressions)


def _ends_in_jump(statement: s.Stmt) -> bool:
    if isinstance(statement, s.Block) and statement.statements:
        return _ends_in_jump(statement.statements[-1])
    return isinstance(statement, s.Jump) and statement.keyword != "goto"
