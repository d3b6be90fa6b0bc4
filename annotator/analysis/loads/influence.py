"""Whether a loaded value can come to decide an address, a loop's end or a divisor.

Values are followed through the whole program whatever the order of its statements: through
variables, memory, calls and the tests that guard an assignment. Pointers that meet share what
they point to. A function is read once for each chain of two calls that leads to it, so that one
`clamp` may serve both pixels and coordinates.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Role
from ...ir.perforation import shares_loop
from ...ir.source import Span
from ...ir.walk import children, is_step, picks_argument, walk
from ..approximation.strides import holding_variable
from ..loops.forms import counted, escapes
from ..program import Program
from .arrays import bound_value, called

_TARGET = "*"
_CALLS_TOLD_APART = 2


class Use(NamedTuple):
    role: str
    """Such as "an address"."""
    span: Span


@dataclass(eq=False)
class _Cell:
    """A value, or a place. All the elements of an array are one."""

    parts: dict[str, _Cell] = field(default_factory=dict)
    merged: _Cell | None = None

    def find(self) -> _Cell:
        cell = self
        while cell.merged is not None:
            cell.merged = cell.merged.merged or cell.merged
            cell = cell.merged
        return cell

    def part(self, name: str) -> _Cell:
        return self.find().parts.setdefault(name, _Cell())

    def merge(self, other: _Cell) -> None:
        pending = [(self, other)]
        while pending:
            kept, gone = (cell.find() for cell in pending.pop())
            if kept is not gone:
                gone.merged = kept
                pending += [(kept.parts.setdefault(k, x), x) for k, x in gone.parts.items()]


@dataclass(eq=False)
class _Frame:
    function: s.Function
    calls: tuple[e.Call, ...]
    in_kernel: bool
    variables: dict[e.Variable, _Cell] = field(default_factory=dict)
    result: _Cell = field(default_factory=_Cell)
    tests: list[_Cell] = field(default_factory=lambda: [_Cell()])
    """Those round the current statement. The first stands for those round the calls."""
    depths: dict[e.Variable, int] = field(default_factory=dict)
    """The tests round a declaration do not decide the variable's value."""
    exits_count: bool = False
    """Whether leaving the current loop early amounts to its bound."""


class Influence:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._globals: dict[str, _Cell] = {}
        self._frames: dict[tuple[s.Function, tuple[e.Call, ...], bool], _Frame] = {}
        self._flows: list[tuple[_Cell, _Cell]] = []
        self._uses: list[tuple[_Cell, Use]] = []
        self._values: dict[e.Expr, list[_Cell]] = {}
        called = {callee for function in program.unit_of for callee in program.callees(function)}
        self._read: set[s.Function] = set()
        for function in sorted(program.unit_of, key=called.__contains__):
            if function not in self._read:
                self._frame(function, (), in_kernel=False)
        self._next: dict[_Cell, list[_Cell]] = {}
        for source, target in self._flows:
            self._next.setdefault(source.find(), []).append(target.find())
        self._use_of = {cell.find(): use for cell, use in reversed(self._uses)}

    def decisive_use(self, load: e.Expr) -> Use | None:
        """The nearest."""
        pending = deque(cell.find() for cell in self._values.get(load, ()))
        seen = set(pending)
        while pending:
            cell = pending.popleft()
            if cell in self._use_of:
                return self._use_of[cell]
            members = (x.find() for name, x in cell.parts.items() if name != _TARGET)
            new = [x for x in (*self._next.get(cell, ()), *members) if x not in seen]
            seen.update(new)
            pending += new
        return None

    def _frame(self, function: s.Function, calls: tuple[e.Call, ...], in_kernel: bool) -> _Frame:
        key = function, calls[-_CALLS_TOLD_APART:], in_kernel
        if key not in self._frames:
            frame = self._frames[key] = _Frame(*key)
            frame.depths = dict.fromkeys(function.parameters, 1)
            self._read.add(function)
            self._run(function.body, frame)
        return self._frames[key]

    def _variable(self, variable: e.Variable, frame: _Frame) -> _Cell:
        if variable.key:
            return self._globals.setdefault(variable.key, _Cell())
        return frame.variables.setdefault(variable, _Cell())

    def _copy(self, type_: t.Type, source: _Cell, target: _Cell) -> None:
        type_ = t.innermost(type_)
        self._flows.append((source, target))
        if isinstance(type_, t.PointerType):
            source.part(_TARGET).merge(target.part(_TARGET))
        elif isinstance(type_, t.RecordType):
            for member in type_.record.fields:
                self._copy(member.type, *(_member(x, type_, member) for x in (source, target)))

    def _mixed(self, sources: Iterable[_Cell]) -> _Cell:
        result = _Cell()
        self._flows += [(source, result) for source in sources]
        return result

    def _use(self, expr: e.Expr, role: str, frame: _Frame, where: Span) -> _Cell:
        value = self._value(expr, frame)
        self._uses.append((value, Use(role, where)))
        return value

    def _decide_by_tests(self, role: str, frame: _Frame, where: Span) -> None:
        self._uses += [(test, Use(role, where)) for test in frame.tests[1:]]

    def _run(self, statement: s.Stmt, frame: _Frame) -> None:
        match statement:
            case s.Block():
                depth = len(frame.tests)
                for inner in statement.statements:
                    self._run(inner, frame)
                del frame.tests[depth:]
            case s.Declare():
                for variable, value in statement.declarators:
                    frame.depths[variable] = len(frame.tests)
                    self._declare(variable, value, frame, statement.span)
            case s.If():
                self._branch(statement, statement.test, frame)
            case s.Switch():
                self._branch(statement, statement.value, frame)
            case s.Loop():
                self._loop(statement, frame)
            case s.Jump(keyword="goto") if _goes_back(statement, frame.function):
                self._decide_by_tests("a loop's bound", frame, statement.span)
            case s.Jump(value=e.Expr() as value):
                self._copy(value.type, self._value(value, frame), frame.result)
            case s.Directed(body=s.Stmt() as body):
                outside = frame.in_kernel
                directive = statement.directive
                frame.in_kernel |= directive.role is Role.KERNEL or shares_loop(directive)
                self._run(body, frame)
                frame.in_kernel = outside
            case _:
                self._visit(children(statement), frame)

    def _visit(self, nodes: Iterable[e.Node], frame: _Frame) -> list[_Cell]:
        values = []
        for node in nodes:
            if isinstance(node, e.Expr):
                values.append(self._value(node, frame))
            elif isinstance(node, s.Stmt):
                self._run(node, frame)
        return values

    def _declare(
        self, variable: e.Variable, value: e.Expr | None, frame: _Frame, where: Span
    ) -> None:
        if isinstance(variable.type, t.ArrayType) and variable.type.length:
            self._use(variable.type.length, "the length of an array", frame, where)
        if value is not None:
            self._copy(variable.type, self._value(value, frame), self._variable(variable, frame))

    def _branch(self, statement: s.If | s.Switch, test: e.Expr, frame: _Frame) -> None:
        """If it may jump, its test goes on to guard the rest of the block."""
        value, depth = self._value(test, frame), len(frame.tests)
        frame.tests.append(value)
        self._visit((x for x in children(statement) if x is not test), frame)
        jumps = {jump.keyword for jump in escapes(statement)}
        if "return" in jumps:
            self._flows.append((value, frame.result))
        if frame.exits_count and jumps - {"continue"}:
            self._uses.append((value, Use("a loop's bound", statement.span)))
        goes_on = jumps if frame.in_kernel else jumps - {"return"}
        del frame.tests[depth + bool(goes_on - {"throw"}) :]

    def _loop(self, loop: s.Loop, frame: _Frame) -> None:
        """A counted loop of the host that may stop early is taken for a check of the results."""
        form, outer, depth = counted(loop), frame.exits_count, len(frame.tests)
        if form is not None:
            frame.depths[form.counter] = depth
        frame.exits_count = frame.in_kernel or form is None
        self._visit(filter(None, (loop.start, loop.step)), frame)
        if loop.test is not None:
            self._use(loop.test, "a loop's bound", frame, loop.span)
        self._run(loop.body, frame)
        del frame.tests[depth:]
        frame.exits_count = outer

    def _place(self, expr: e.Expr, frame: _Frame) -> _Cell:
        match expr:
            case e.Ref():
                return self._variable(expr.variable, frame)
            case e.Index():
                pointer, index = expr.base, expr.index
                self._use(index, "an address", frame, expr.span)
                return self._use(pointer, "an address", frame, expr.span).part(_TARGET)
            case e.Member(arrow=True):
                whole = self._use(expr.base, "an address", frame, expr.span).part(_TARGET)
                return _member(whole, t.pointee(expr.base.type), expr.field)
            case e.Member():
                return _member(self._place(expr.base, frame), expr.base.type, expr.field)
            case e.Unary(operator="*"):
                return self._use(expr.operand, "an address", frame, expr.span).part(_TARGET)
        return self._value(expr, frame)

    def _value(self, expr: e.Expr, frame: _Frame) -> _Cell:
        is_star = isinstance(expr, e.Unary) and expr.operator == "*"
        if not (is_star or isinstance(expr, e.Ref | e.Index | e.Member | e.Call)):
            return self._computed(expr, frame)
        own = _Cell()
        source = self._call(expr, frame) if isinstance(expr, e.Call) else self._place(expr, frame)
        if isinstance(expr.type, t.ArrayType):
            # A parameter that is written as an array has that type too, and holds a pointer.
            is_pointer = isinstance(expr, e.Ref) and expr.variable.storage is e.Storage.PARAMETER
            return source if is_pointer else _Cell({_TARGET: source})
        self._copy(expr.type, source, own)
        self._values.setdefault(expr, []).append(own)
        return own

    def _computed(self, expr: e.Expr, frame: _Frame) -> _Cell:
        match expr:
            case e.Binding() if bound_value(expr) is expr.operand:
                return _Cell({_TARGET: self._value(expr.operand, frame)})
            case e.Unary(operator="&"):
                return _Cell({_TARGET: self._place(expr.operand, frame)})
            case e.Unary() if is_step(expr):
                return self._target(expr.operand, frame)
            case e.Assign():
                target = self._target(expr.target, frame)
                self._copy(expr.value.type, self._operand(expr, expr.value, frame), target)
                return target
            case e.Choice():
                return self._guarded(expr.test, (expr.then, expr.otherwise), frame)
            case e.Binary(operator="&&" | "||"):
                return self._guarded(expr.left, (expr.right,), frame)
            case e.Construct():
                self._value(expr.body, frame)
                return self._variable(expr.target, frame).part(_TARGET)
            case e.Opaque():
                return self._mixed(self._variable(x, frame) for x in expr.reach.variables)
            case e.BlockExpr(block=s.Block(statements=(*rest, s.Evaluate(expr=e.Expr() as last)))):
                return self._visit((*rest, last), frame)[-1]
            case e.Initializer() if isinstance(expr.type, t.RecordType):
                return self._initialized(expr, expr.type, frame)
        result = _Cell()
        for child in children(expr):
            if isinstance(child, e.Expr):
                self._copy(_decayed(child), self._operand(expr, child, frame), result)
        return result

    def _operand(self, expr: e.Expr, operand: e.Expr, frame: _Frame) -> _Cell:
        divides = isinstance(expr, e.Binary | e.Assign) and expr.operator[0] in "/%"
        if divides and operand is children(expr)[1] and t.is_integer(operand.type):
            return self._use(operand, "an integer divisor", frame, expr.span)
        return self._value(operand, frame)

    def _guarded(self, test: e.Expr, values: Iterable[e.Expr], frame: _Frame) -> _Cell:
        frame.tests.append(self._value(test, frame))
        result = self._mixed(frame.tests[-1:])
        for value in values:
            self._copy(_decayed(value), self._value(value, frame), result)
        frame.tests.pop()
        return result

    def _initialized(self, braces: e.Initializer, type_: t.RecordType, frame: _Frame) -> _Cell:
        result, members = _Cell(), type_.record.fields
        is_plain = not any(braces.designators) and len(braces.values) <= len(members)
        for rank, (value, said) in enumerate(zip(braces.values, braces.designators, strict=True)):
            member = members[rank] if is_plain else type_.record.find(said[1:])
            target = _member(result, type_, member) if member else result
            self._copy(_decayed(value), self._value(value, frame), target)
        return result

    def _target(self, place: e.Expr, frame: _Frame) -> _Cell:
        cell, variable = self._place(place, frame), holding_variable(place)
        depth = frame.depths.get(variable, 0) if variable and not variable.key else 0
        self._flows += [(test, cell) for test in frame.tests[depth:]]
        return cell

    def _call(self, call: e.Call, frame: _Frame) -> _Cell:
        values = self._visit(call.arguments, frame)
        if body := called(self._program, call, frame.function):
            return self._enter(body, call, values, frame)
        self._note_lengths(call, values)
        result = self._library_call(call, values, frame)
        for body in self._possible_callees(call, frame.function):
            self._copy(call.type, self._enter(body, call, values, frame), result)
        return result

    def _enter(self, body: s.Function, call: e.Call, values: list[_Cell], frame: _Frame) -> _Cell:
        if self._program.summary(body).recursive and frame.function in self._program.closure(body):
            self._decide_by_tests("the depth of a recursion", frame, call.span)
        inner = self._frame(body, (*frame.calls, call), frame.in_kernel)
        self._flows += [(test, inner.tests[0]) for test in frame.tests]
        for parameter, argument, value in zip(
            body.parameters, call.arguments, values, strict=False
        ):
            self._copy(_decayed(argument), value, self._variable(parameter, inner))
        return inner.result

    def _possible_callees(self, call: e.Call, caller: s.Function) -> Iterator[s.Function]:
        """Of a virtual method, or a pointer to a function."""
        program, callee = self._program, call.callee
        if isinstance(callee, e.FunctionRef) and callee.virtual:
            methods = program.implementations(callee) or [callee]
            return filter(None, (program.body_of(method, caller) for method in methods))
        others = () if isinstance(callee, e.FunctionRef) else program.unit_of
        alike = (x for x in others if len(x.parameters) == len(call.arguments))
        return filter(program.is_address_taken, alike)

    def _note_lengths(self, call: e.Call, values: list[_Cell]) -> None:
        """As that of `memcpy`."""
        callee = call.callee
        if isinstance(callee, e.FunctionRef):
            signature = self._program.library.find(callee.name, callee.system)
            effects = (*signature.arguments, signature.result) if signature else ()
            ranks = {rank for effect in effects for rank in effect.length}
            use = Use("the length of an array", call.span)
            self._uses += [(value, use) for rank, value in enumerate(values) if rank in ranks]

    def _library_call(self, call: e.Call, values: list[_Cell], frame: _Frame) -> _Cell:
        """All that it is given may reach its result, and what it is given to write."""
        pairs = list(zip(call.arguments, values, strict=True))
        arrays = [(x, cell) for x, value in pairs for cell in _elements(x, value)]
        given = self._mixed([*values, *(cell for _, cell in arrays)])
        if picks_argument(call):
            return _Cell({_TARGET: given})
        if frame.in_kernel and isinstance(call.callee, e.FunctionRef) and call.callee.calls_back:
            self._uses.append((given, Use("a call that cannot be followed", call.span)))
        for argument, cell in arrays:
            if not (t.pointee(argument.type) or argument.type).const:
                for other, source in arrays:
                    self._copy(t.pointee(e.without_casts(other).type) or t.VOID, source, cell)
                self._flows.append((given, cell))
        if t.pointee(call.type) is None:
            return given
        result = self._mixed(values)
        for _, cell in arrays[:1]:
            result.part(_TARGET).merge(cell)
        return result


def _goes_back(jump: s.Jump, function: s.Function) -> bool:
    labels = (x for x in walk(function.body) if isinstance(x, s.Labelled))
    return any(x.label == jump.label and x.span.start <= jump.span.start for x in labels)


def _decayed(expr: e.Expr) -> t.Type:
    is_array = isinstance(expr.type, t.ArrayType) and not isinstance(expr, e.Initializer)
    return t.pointer_to(t.VOID) if is_array else expr.type


def _member(whole: _Cell, owner: t.Type | None, member: t.Field) -> _Cell:
    """A union's members are one place, and so are the pointers of a container."""
    record = owner.record if isinstance(owner, t.RecordType) else None
    if record is not None and record.irregular:
        return whole
    is_data = record is not None and record.container and isinstance(member.type, t.PointerType)
    return whole.part("data" if is_data else member.name)


def _elements(argument: e.Expr, value: _Cell) -> Iterator[_Cell]:
    """What a library function may reach through it; nothing for a file or a stream."""
    target = t.pointee(e.without_casts(argument).type)
    record = target.record if isinstance(target, t.RecordType) else None
    if record is not None and record.container:
        yield value.part(_TARGET).part("data").part(_TARGET)
    elif target is not None and not (record and (record.hidden or "FILE" in record.key)):
        yield value.part(_TARGET)
