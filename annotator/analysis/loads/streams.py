"""The loads of a characteristic loop that may be predicted, and why the others may not."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha256
from typing import NamedTuple, TypeVar

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.printer import to_c
from ...ir.walk import (
    children,
    declared_variables,
    has_effects,
    is_step,
    mentioned_variables,
    walk,
)
from ..loops.forms import escapes
from ..loops.obstacle import Obstacle
from .arrays import Arrays, called
from .influence import Influence
from .windows import MOST_LANES, Window, along, fixed_trips, lanes_round, moves

BYTE = t.ScalarType(t.Arithmetic.UNSIGNED, name="unsigned char", size=1)
_BITWISE = ("&", "|", "^", ">>", "<<", "~")
_T = TypeVar("_T", bound=t.Type)
_Operation = e.Binary | e.Unary | e.Assign


class Channel(NamedTuple):
    """One number of a loaded value."""

    path: tuple[t.Field | int, ...]
    type: t.ScalarType
    shift: int | None = None
    """For a byte of a packed pixel."""

    @property
    def suffix(self) -> str:
        steps = (f"[{x}]" if isinstance(x, int) else f".{x.name}" for x in self.path)
        return "".join(steps) + ("" if self.shift is None else f".byte{self.shift // 8}")


@dataclass(frozen=True, eq=False)
class Stream:
    """The values that one load has in turn. Each stream has its own history."""

    loads: tuple[e.Expr, ...]
    """Several, where one statement repeats it."""
    type: t.Type
    """Of the load, by a name that the loop's function can use."""
    array: str
    member: str
    """Such as `.red`, where it loads that of an element."""
    lanes: tuple[s.Loop, ...]
    """The short loops round it. Each of their iterations has a history of its own."""
    lengths: tuple[int, ...]
    """Of those loops."""
    channels: tuple[Channel, ...]
    """None at all for bits that are no quantity, which can only be repeated."""
    is_conditional: bool
    statement: s.Stmt | None
    """The one that it can be moved to just before."""

    @property
    def load(self) -> e.Expr:
        return self.loads[0]

    def table(self, channel: Channel) -> str:
        return self.array + self.member + channel.suffix


@dataclass(frozen=True, eq=False)
class Series:
    window: Window
    streams: tuple[Stream, ...]

    @property
    def arrays(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(stream.array for stream in self.streams))

    @cached_property
    def tables(self) -> list[str]:
        return list(dict.fromkeys(x.table(channel) for x in self.streams for channel in x.channels))

    @cached_property
    def key(self) -> str:
        """Changes with the loop's code, its macros and types, and not with its layout or place."""
        arrays, loop = self.window.arrays, self.window.loop
        called = (x for _, body in arrays.callees(loop) for x in arrays.program.closure(body))
        code = [loop, *dict.fromkeys(function.body for function in called)]
        nodes = (node for part in code for node in walk(part))
        # The instances of a template for several sizes are one text, and are trained as one.
        shared = (x for x in nodes if not (isinstance(x, e.Constant) and x.template))
        values = [node.value for node in shared if isinstance(node, e.Constant | e.Literal)]
        kinds = [(x.type.kind.value, x.type.size) for y in self.streams for x in y.channels]
        text = "".join("".join(map(to_c, code)).split())
        return sha256(repr((text, values, kinds, self.tables)).encode()).hexdigest()[:16]


def study(window: Window, influence: Influence) -> Iterator[tuple[e.Expr, Stream | Obstacle]]:
    """Each load of an array, with its stream or with what forbids one."""
    parents = {child: node for node in walk(window.loop) for child in children(node)}
    loads = list(dict.fromkeys(window.arrays.loads(window.loop.body)))
    strides, seen = list(map(along, window.loops)), set[e.Expr]()
    for load in loads:
        if not any(moves(load, each) for each in strides):
            if any(isinstance(node, e.Index) for node in walk(load)):
                yield load, Obstacle("its address does not step with the loop")
        elif load not in seen:
            try:
                stream = _stream(load, loads, window, parents)
                seen.update(stream.loads)
                yield load, hazard(stream.loads, window.arrays, influence) or stream
            except Obstacle as obstacle:
                yield load, obstacle


def hazard(loads: Sequence[e.Expr], arrays: Arrays, influence: Influence) -> Obstacle | None:
    """What forbids predicting these loads of one array, in any loop."""
    if (name := arrays.name(loads[0])) in arrays.written:
        return Obstacle(f"`{name}` is also written, on ", arrays.written[name].span)
    uses = filter(None, map(influence.decisive_use, loads))
    return next((Obstacle(f"it feeds {use.role}, on ", use.span) for use in uses), None)


def _stream(
    load: e.Expr, loads: Sequence[e.Expr], window: Window, parents: dict[e.Node, e.Node]
) -> Stream:
    arrays, row = window.arrays, window.loops[-1]
    name = arrays.name(load)
    if load not in walk(row.body):
        raise Obstacle("it lies outside the window's inner loop, which is on ", row.span)
    lanes = lanes_round(load, row, arrays)
    if lanes is None:
        raise Obstacle(f"it lies in a further loop, not known to end after {MOST_LANES} iterations")
    channels = tuple(x._replace(type=_in_sight(x.type, arrays)) for x in _channels(load.type, ()))
    if isinstance(load.type, t.ScalarType) and (bits := _bitwise_uses(load, window)):
        is_packed = load.type.size == 4 and all(map(_takes_bytes, bits))
        channels = tuple(Channel((), BYTE, shift) for shift in (0, 8, 16, 24)) * is_packed
    way = list(_way(load, window.loop, parents))
    statement = _statement_to_precede(load, way)
    repeats = (x for x in loads if statement and x is not load and to_c(x) == to_c(load))
    same = (x for x in repeats if statement is not None and x in walk(statement))
    skips = any(any(escapes(loop.body, ("continue",))) for loop in (*window.loops, *lanes))
    is_conditional = skips or any(_may_skip(parent, child) for child, parent in way)
    member = f".{load.field.name}" if isinstance(load, e.Member) else ""
    lengths = tuple(fixed_trips(lane, arrays) or 0 for lane in lanes)
    facts = name, member, tuple(lanes), lengths, channels, is_conditional, statement
    return Stream((load, *same), _in_sight(load.type, arrays), *facts)


def _in_sight(type_: _T, arrays: Arrays) -> _T:
    """In C++ its name may be one of another scope, such as a container's `value_type`."""
    function = arrays.function
    is_written = re.search(rf"(?<![\w:]){re.escape(type_.name)}(?!\w)", function.span.text)
    if is_written or not arrays.program.unit_of[function].is_cxx:
        return type_
    if isinstance(type_, t.RecordType):
        return replace(type_, name=type_.record.key.replace("(anonymous namespace)::", ""))
    builtin = type_.builtin if isinstance(type_, t.ScalarType) else ""
    return replace(type_, name=builtin or type_.name)


def _channels(type_: t.Type, path: tuple[t.Field | int, ...]) -> Iterator[Channel]:
    if type_.volatile:
        raise Obstacle("it is volatile")
    if isinstance(type_, t.ScalarType):
        if type_.kind is t.Arithmetic.BOOL or type_.enumerated:
            raise Obstacle("it holds a flag" if path else "it is a flag")
        if (type_.size or 0) > 8 or (t.is_floating(type_) and (type_.size or 0) < 4):
            raise Obstacle(f"there is no predictor for `{type_.name}`")
        yield Channel(path, type_)
    elif isinstance(type_, t.ArrayType) and type_.length and (fold(type_.length) or 99) <= 16:
        for index in range(fold(type_.length) or 0):
            yield from _channels(type_.element, (*path, index))
    elif isinstance(type_, t.RecordType) and _is_numbers(type_.record):
        if type_.record.constructors and not any(type_.record.constructors):
            raise Obstacle(f"`{type_.name}` has no default constructor, which its history needs")
        if not path and "(unnamed" in type_.name:
            raise Obstacle("its struct has no name, which its history needs")
        for member in type_.record.fields:
            yield from _channels(member.type, (*path, member))
    else:
        raise Obstacle("it is neither a number nor a plain struct of numbers")


def _is_numbers(record: t.Record) -> bool:
    is_open = not any(x.bits or x.private_to or x.getter or x.type.const for x in record.fields)
    is_plain = record.plain and not (record.irregular or record.hidden or record.container)
    return is_open and is_plain and bool(record.fields)


def _operations_on(
    values: Sequence[e.Expr], code: s.Stmt, arrays: Arrays, way: tuple[s.Function, ...]
) -> Iterator[_Operation]:
    """On the values themselves, or on the variables and parameters that they are put in."""
    parents = {child: node for node in walk(code) for child in children(node)}

    def bare(node: e.Node) -> e.Node:
        return bare(parents[node]) if isinstance(parents[node], e.Cast | e.Binding) else node

    def reads(variables: set[e.Variable], within: s.Stmt) -> list[e.Expr]:
        names = (x for x in walk(within) if isinstance(x, e.Ref) and x.variable in variables)
        stars = (x for x in walk(within) if isinstance(x, e.Unary) and x.operator == "*")
        found = [*names]
        return [*found, *(x for x in stars if x.operand in found)]

    copies: set[e.Variable] = set()
    for value in map(bare, values):
        user = parents[value]
        if isinstance(user, s.Declare):
            copies.update(variable for variable, given in user.declarators if given is value)
        elif isinstance(user, e.Assign) and user.operator == "=" and isinstance(user.target, e.Ref):
            copies.add(user.target.variable)
    for value in map(bare, (*values, *reads(copies, code))):
        user = parents[value]
        if isinstance(user, _Operation):
            shifted = parents[bare(user)] if user.operator == ">>" else None
            yield from (user, shifted) if isinstance(shifted, _Operation) else (user,)
        elif isinstance(user, e.Call) and (body := called(arrays.program, user, way[-1])):
            pairs = zip(body.parameters, user.arguments, strict=False)
            inner = reads({variable for variable, given in pairs if given is value}, body.body)
            if body not in way:
                yield from _operations_on(inner, body.body, arrays, (*way, body))


def _bitwise_uses(load: e.Expr, window: Window) -> list[_Operation]:
    """A plain shift only scales it."""
    operations = _operations_on([load], window.loop, window.arrays, (window.arrays.function,))
    found = [x for x in operations if x.operator.removesuffix("=") in _BITWISE]
    is_cut = (
        any(x.operator[0] in "&|^~" for x in found) or sum(x.operator == ">>" for x in found) > 1
    )
    return [x for x in found if not isinstance(x, e.Binding)] if is_cut else []


def _takes_bytes(use: _Operation) -> bool:
    numbers = (fold(use.right), fold(use.left)) if isinstance(use, e.Binary) else ()
    number = next((x for x in numbers if x is not None), None)
    if number is None or use.operator not in ("&", ">>"):
        return False
    if use.operator == ">>":
        return number % 8 == 0
    return all(number >> shift & 255 in (0, 255) for shift in (0, 8, 16, 24))


def _way(
    node: e.Node, top: s.Loop, parents: dict[e.Node, e.Node]
) -> Iterator[tuple[e.Node, e.Node]]:
    while node is not top:
        yield node, parents[node]
        node = parents[node]


def _may_skip(parent: e.Node, child: e.Node) -> bool:
    is_lazy = isinstance(parent, e.Binary) and parent.operator in ("&&", "||")
    chooses = is_lazy or isinstance(parent, e.Choice | s.If | s.Switch | s.Try)
    return chooses and child is not children(parent)[0]


def _statement_to_precede(load: e.Expr, way: Sequence[tuple[e.Node, e.Node]]) -> s.Stmt | None:
    at = next(rank for rank, (child, _) in enumerate(way) if isinstance(child, s.Stmt))
    statement, holder = way[at]
    is_member = isinstance(holder, s.Block | s.If) or getattr(holder, "body", None) is statement
    if not isinstance(statement, s.Evaluate | s.Declare) or isinstance(holder, s.Directed):
        return None
    inner = (node for part in children(statement) for node in list(walk(part))[1:])
    changes = any(isinstance(node, e.Assign | e.BlockExpr) or is_step(node) for node in inner)
    is_late = not set(declared_variables(statement)).isdisjoint(mentioned_variables(load))
    is_lazy = any(_may_skip(parent, child) for child, parent in way[:at])
    is_free = is_member and not isinstance(holder, s.Labelled)
    return statement if is_free and not (changes or is_late or is_lazy) else None


def steps_on(load: e.Expr) -> bool:
    """Whether finding its address changes something, as `*p++` does."""
    return has_effects(load) and any(isinstance(x, e.Assign) or is_step(x) for x in walk(load))
