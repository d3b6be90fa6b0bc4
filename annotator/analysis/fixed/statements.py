"""Statements."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial
from math import inf

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Directive, Role
from ...ir.perforation import shares_loop
from ...ir.walk import has_effects, statements_of
from .calls import RETURN, Calls
from .constants import Known
from .evaluator import Evaluator
from .functions import library_name
from .histories import WHOLE, with_possible, writes_since
from .intervals import Interval
from .loops import Loops
from .machine import Machine, State, Target, dead
from .memory import start_of
from .summaries import BREAK
from .values import Number, Value, joined, literal

_IDENTITIES = {"min": 1e30, "max": -1e30, "+": 0.0, "-": 0.0}


class Statements:
    def __init__(self, machine: Machine) -> None:
        self._machine = machine
        self.evaluator = Evaluator(machine)
        self.calls = Calls(self.evaluator, lambda body: self.run_to(RETURN, (body,)))
        self._loops = Loops(self.evaluator, self.run, self.run_to)

    def run(self, statement: s.Stmt | None) -> None:
        machine, evaluator = self._machine, self.evaluator
        if not machine.state.alive:
            return
        match statement:
            case s.Evaluate(expr=e.Expr() as expr):
                evaluator.value(expr)
            case s.Block():
                for inner in statement.statements:
                    self.run(inner)
                if statement.braced:
                    self.end_lives(statement.statements)
            case s.Declare():
                for variable, value in statement.declarators:
                    self.declare(variable, value)
            case s.If():
                arms = partial(self.run, statement.then), partial(self.run, statement.otherwise)
                evaluator.branches.choose(evaluator.tests.split(statement.test), arms)
            case s.Loop():
                self.run(statement.start)
                self._loops.run(statement)
                self.end_lives((statement.start,) if statement.start else ())
            case s.Jump():
                self._jump(statement)
            case s.Switch():
                self._switch(statement)
            case s.Directed():
                self._directed(statement)
            case s.Variants():
                start, ends = machine.state, []
                for branch in statement.branches:
                    machine.state = start.copy()
                    self.run(branch)
                    ends.append(machine.state)
                machine.state = machine.join(ends)

    def run_to(self, target: Target, statements: Sequence[s.Stmt]) -> None:
        """Runs what ends where those jumps arrive.

        What follows `if (...) return` is then its `else`, so a flip there is one between two arms.
        """
        machine, before = self._machine, self._machine.state.copy()
        was_astray, earlier = target in machine.astray, machine.pending.pop(target, None)
        machine.astray.discard(target)
        for at, statement in enumerate(statements):
            rest = statements[at + 1 :]
            while isinstance(statement, s.Labelled):
                self.evaluator.branches.rejoin(("goto", statement.label), before)
                statement = statement.body
            if (
                isinstance(statement, s.Block)
                and not rest
                and not _has_cleanups(statement)
                and machine.state.alive
            ):
                self.run_to(target, statement.statements)
                self.end_lives(statement.statements if statement.braced else ())
            elif (
                isinstance(statement, s.If)
                and machine.state.alive
                and (arms := _arms(statement, rest, target))
            ):
                first, second = (partial(self.run_to, target, arm) for arm in arms)
                self.evaluator.branches.choose(
                    self.evaluator.tests.split(statement.test), (first, second)
                )
                break
            else:
                self.run(statement)
        self.evaluator.branches.rejoin(target, before)
        machine.astray.update([target] * was_astray)
        machine.pending.update({target: earlier} if earlier else {})

    def end_lives(self, statements: tuple[s.Stmt, ...]) -> None:
        declarations = [x for x in statements if isinstance(x, s.Declare)]
        for cleanup in (x for declaration in declarations for x in declaration.cleanups):
            self.run(cleanup)
        variables = (x.variable for declaration in declarations for x in declaration.declarators)
        if objects := {self._machine.object_of(x) for x in variables if not x.key}:
            for state in (self._machine.state, *self._machine.pending.values()):
                state.drop(objects)

    def declare(self, variable: e.Variable, value: e.Expr | None) -> None:
        machine = self._machine
        if value is None or (variable.key and not machine.scene.is_constant(variable)):
            return
        shape = machine.scene.shape_of(machine.instance, variable)
        machine.declared.add(machine.object_of(variable))
        place = start_of(machine.object_of(variable))
        if isinstance(variable.type, t.ArrayType) and not isinstance(value, e.Initializer):
            self.evaluator.memory.forget(machine.object_of(variable), [], even_constant=True)
        else:
            self.evaluator.places.put(place, variable.type, shape, value)

    def _jump(self, jump: s.Jump) -> None:
        machine, instance = self._machine, self._machine.instance
        if jump.keyword == "return" and jump.value is not None and jump.value.type.name != "void":
            type_ = jump.value.type
            type_ = t.pointer_to(type_.element) if isinstance(type_, t.ArrayType) else type_
            place = self.calls.result_of(instance, type_)
            self.evaluator.places.put(place, type_, instance.result, jump.value)
        elif jump.value is not None:
            self.evaluator.value(jump.value)
        if jump.keyword != "throw":
            machine.jump(
                RETURN if jump.keyword == "return" else (jump.keyword, jump.label), machine.state
            )
        machine.state = dead()

    def _switch(self, switch: s.Switch) -> None:
        machine = self._machine
        slips = bool(self.evaluator.number(switch.value).error.size) and machine.covers_flips
        start, outer = machine.state, machine.pending.pop(BREAK, None)
        was_astray, has_default = BREAK in machine.astray, False
        machine.astray.discard(BREAK)
        machine.state = dead()
        for statement in statements_of(switch.body):
            while isinstance(statement, s.Labelled):
                has_default |= statement.label == "default"
                machine.state = machine.join([machine.state, start.copy()])
                statement = statement.body
            self.run(statement)
        machine.jump(BREAK, dead() if has_default else start.copy())
        machine.astray.update([BREAK] * slips)
        self.evaluator.branches.rejoin(BREAK, start)
        machine.astray.update([BREAK] * was_astray)
        machine.pending.update({BREAK: outer} if outer else {})

    def _directed(self, directed: s.Directed) -> None:
        machine, directive, body = self._machine, directed.directive, directed.body
        if directive.role is Role.HINT or body is None:
            self.run(body)
            return
        before, reduced = machine.state.copy(), self._reductions(directive)
        outer = self._loops.reduced
        self._loops.reduced = outer | {variable for variable, _ in reduced}
        if shares_loop(directive) and isinstance(body, s.Loop):
            self._loops.shared.add(body)
        if _runs_many_times(directive, body):
            self._loops.repeat(body)
        else:
            self.run(body)
        self._loops.reduced = outer
        if directive.role in (Role.KERNEL, Role.THREADS, Role.REGION) or directive.private:
            self._may_discard(directive, before)
        for variable, operator in reduced:
            self._combine(variable, operator, before)

    def _reductions(self, directive: Directive) -> list[tuple[e.Variable, str]]:
        """Each thread's copy starts from the operator's identity."""
        machine, evaluator, found = self._machine, self.evaluator, []
        for clause in directive.clauses_named("reduction"):
            operator = "".join(clause.modifiers[-1:])
            for item in clause.items:
                if (variable := e.root_variable(item.base)) is None:
                    continue
                found.append((variable, operator))
                whole = not isinstance(item.base.type, t.ScalarType)
                type_ = t.innermost(t.pointee(item.base.type) or item.base.type)
                start: Value = literal(0) if operator in "+-" else machine.any_number(type_)
                if t.is_floating(type_):
                    value = Interval(*[_IDENTITIES.get(operator, 1.0)] * 2)
                    start = evaluator.round.constant(Known(value, value))
                    start = evaluator.round.stored(start, evaluator.shape(item.base).site, type_)
                place = (
                    evaluator.pointer(item.base) if whole else evaluator.places.address(item.base)
                )
                evaluator.memory.write(place, type_, start, WHOLE if whole else None, certain=False)
        return found

    def _combine(self, variable: e.Variable, operator: str, before: State) -> None:
        """The least of the copies is no more than the variable was."""
        cell, state = start_of(self._machine.object_of(variable)).targets[0][0], self._machine.state
        old, new = before.values.get(cell) or self._machine.initial(cell), state.values.get(cell)
        if operator in ("min", "max") and isinstance(old, Number) and isinstance(new, Number):
            side = (
                Interval(-inf, old.span.high) if operator == "min" else Interval(old.span.low, inf)
            )
            state.values[cell] = new._replace(span=new.span.meet(side) or new.span)

    def _may_discard(self, directive: Directive, before: State) -> None:
        """What is written to a private copy, or to one that is not copied back, is lost."""
        machine, state = self._machine, self._machine.state
        kept = {
            machine.object_of(x) for item in directive.results if (x := e.root_variable(item.base))
        }
        private = {machine.object_of(x) for x in directive.private}
        for cell, value in list(state.values.items()):
            old = before.values.get(cell)
            if cell.object in private:
                del state.values[cell]
                state.values.update({cell: old} if old else {})
            elif old is not None and old is not value and cell.object not in kept:
                state.values[cell] = joined(before.narrowed(old), state.narrowed(value))
        for cell, history in state.arrays.items():
            start = before.arrays.get(cell)
            if history is not start and start is not None and not cell.object.outside:
                state.arrays[cell] = with_possible(start, list(writes_since(history, start)))


def _has_cleanups(block: s.Block) -> bool:
    return any(isinstance(x, s.Declare) and x.cleanups for x in block.statements)


def _arms(test: s.If, rest: Sequence[s.Stmt], target: Target) -> list[list[s.Stmt]]:
    """Each with what follows it, unless both would have to repeat that."""
    arms = [[x] if x else [] for x in (test.then, test.otherwise)]
    going_on = [arm for arm in arms if not (arm and _ends_in(arm[0], target))]
    if (rest and len(going_on) == 2) or any(isinstance(x, s.Labelled) for x in rest):
        return []
    for arm in going_on:
        arm += rest
    return arms


def _ends_in(statement: s.Stmt, target: Target) -> bool:
    last = statement.statements[-1:] if isinstance(statement, s.Block) else (statement,)
    return any(isinstance(x, s.Jump) and x.keyword == target[0] for x in last)


def _runs_many_times(directive: Directive, body: s.Stmt) -> bool:
    """Whether each of an unknown number of threads does all of it."""
    words = directive.name.split()
    if shares_loop(directive) or words[-1] not in ("parallel", "teams"):
        return False
    return not all(map(_is_divided, statements_of(body)))


def _is_divided(statement: s.Stmt) -> bool:
    """Whether the threads together do it once, or each for itself."""
    if not isinstance(statement, s.Directed):
        return isinstance(statement, s.Declare) and not any(
            has_effects(x.value)
            for x in statement.declarators
            if x.value and not library_name(x.value)
        )
    words = statement.directive.name.split()
    if statement.directive.role is Role.HINT and statement.body is not None:
        return _is_divided(statement.body)
    once = ("for", "distribute", "loop", "single", "master", "masked", "sections")
    return statement.body is None or words[1] in once
