"""Generic traversal of the IR."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import fields

from .directives import Directive
from .expressions import (
    Assign,
    Binary,
    Binding,
    BlockExpr,
    Call,
    Choice,
    Constant,
    Construct,
    Expr,
    FunctionRef,
    Index,
    Member,
    Node,
    Opaque,
    Ref,
    SizeOf,
    Unary,
    Variable,
)
from .statements import (
    Block,
    Declarator,
    Declare,
    Directed,
    Labelled,
    Scope,
    Stmt,
    Variants,
)
from .types import ArrayType, RecordType, Type, pointee

_EXTREMES = {"std::min": "min", "std::max": "max"}
_CHILDREN = "children"
_SLOTS: dict[type[Node], tuple[str, ...]] = {}


def _slots(kind: type[Node]) -> tuple[str, ...]:
    if kind in (Constant, SizeOf, Opaque):  # nothing below these is evaluated
        return ()
    return tuple(slot.name for slot in fields(kind) if not slot.kw_only and slot.name != "type")


def children(node: Node) -> tuple[Node, ...]:
    """Kept on the node, as loops and calls are looked at many times."""
    known: tuple[Node, ...] | None = node.__dict__.get(_CHILDREN)
    if known is None:
        known = node.__dict__[_CHILDREN] = tuple(_find_children(node))
    return known


def _find_children(node: Node) -> Iterator[Node]:
    kind = type(node)
    if kind not in _SLOTS:
        _SLOTS[kind] = _slots(kind)
    for slot in _SLOTS[kind]:
        value = getattr(node, slot)
        if isinstance(value, Node):
            yield value
        elif type(value) is tuple:
            for entry in value:
                child = entry.value if isinstance(entry, Declarator) else entry
                if isinstance(child, Node):
                    yield child


def compiled_children(node: Node) -> tuple[Node, ...]:
    """Without the `#if` branches that the given flags leave out."""
    return (node.branches[node.active],) if isinstance(node, Variants) else children(node)


def walk(node: Node) -> Iterator[Node]:
    """The node and all below it, in source order."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        pending += children(current)[::-1]


def is_step(node: Node) -> bool:
    return isinstance(node, Unary) and node.operator in ("++", "--")


def exposes(unary: Unary) -> bool:
    """Whether it takes an address through which its operand may be written."""
    target = pointee(unary.type)
    return unary.operator == "&" and not (isinstance(unary, Binding) and target and target.const)


def has_effects(node: Node) -> bool:
    return any(map(_is_effect, walk(node)))


def _is_effect(node: Node) -> bool:
    return isinstance(node, Assign | Call | Opaque | BlockExpr) or is_step(node)


def is_pure(node: Node) -> bool:
    """It has no effects, though it may call `std::min` or `std::max`."""
    return all(extreme_called(inner) or not _is_effect(inner) for inner in walk(node))


def extreme_called(node: Node) -> str | None:
    callee = node.callee if isinstance(node, Call) and len(node.arguments) == 2 else None
    return _EXTREMES.get(callee.name) if isinstance(callee, FunctionRef) else None


def picks_argument(node: Node) -> bool:
    """Whether it is a call of `std::min`, `std::max` or `std::clamp`, which gives one of them."""
    callee = node.callee if isinstance(node, Call) and len(node.arguments) == 3 else None
    is_clamp = isinstance(callee, FunctionRef) and callee.name == "std::clamp"
    return is_clamp or extreme_called(node) is not None


def directives(node: Node) -> Iterator[Directive]:
    return (found.directive for found in walk(node) if isinstance(found, Directed))


def mentioned_variables(node: Node) -> list[Variable]:
    """In order of first use, counting clauses and unmodelled code."""
    found: dict[Variable, None] = {}
    for current in walk(node):
        if isinstance(current, Ref):
            found[current.variable] = None
        elif isinstance(current, Opaque):
            found.update(dict.fromkeys(current.reach.variables))
        elif isinstance(current, Directed):
            found.update(dict.fromkeys(current.directive.mentions))
    return list(found)


def declared_variables(node: Node) -> list[Variable]:
    declarations = (found for found in walk(node) if isinstance(found, Declare))
    return [entry.variable for found in declarations for entry in found.declarators]


def free_variables(node: Node) -> list[Variable]:
    inner = set(declared_variables(node))
    inner.update(found.target for found in walk(node) if isinstance(found, Construct))
    return [variable for variable in mentioned_variables(node) if variable not in inner]


def scope_after(statement: Stmt, scope: Scope | None = None) -> Scope:
    """`scope`, by default the statement's own, with the names that the statement leaves behind."""
    scope = statement.scope if scope is None else scope
    if isinstance(statement, Declare):
        for name in statement.other_names:
            scope = Scope(name, None, scope)
        for declarator in statement.declarators:
            scope = scope.declare(declarator.variable)
    elif isinstance(statement, Directed | Labelled) and statement.body is not None:
        scope = scope_after(statement.body, scope)
    elif isinstance(statement, Block) and not statement.braced:
        for inner in statement.statements:
            scope = scope_after(inner, scope)
    elif isinstance(statement, Variants):
        for entry in names_left_by(statement.branches[statement.active]):
            scope = Scope(entry.name, entry.variable, scope, certain=False)
    return scope


def names_left_by(statement: Stmt) -> list[Scope]:
    """The declarations that outlive the statement, in source order."""
    return list(scope_after(statement, Scope("", None, None)).entries())[-2::-1]


def depends_on_macro(type_: Type) -> bool:
    """Whether other compiler flags could give the type another size."""
    if isinstance(type_, ArrayType):
        nodes = walk(type_.length) if type_.length else ()
        return any(isinstance(n, Constant) for n in nodes) or depends_on_macro(type_.element)
    members = type_.record.fields if isinstance(type_, RecordType) else ()
    return any(depends_on_macro(member.type) for member in members)


def is_lvalue(expr: Expr) -> bool:
    match expr:
        case Choice():
            return is_lvalue(expr.then) and is_lvalue(expr.otherwise)
        case Binary(operator=","):
            return is_lvalue(expr.right)
        case Assign():
            return not has_effects(expr.target)
        case Unary(operator="++" | "--", postfix=False):
            return not has_effects(expr.operand)
    return isinstance(expr, Ref | Index | Member) or (
        isinstance(expr, Unary) and expr.operator == "*"
    )


def statements_of(body: Stmt) -> tuple[Stmt, ...]:
    return body.statements if isinstance(body, Block) and body.braced else (body,)
