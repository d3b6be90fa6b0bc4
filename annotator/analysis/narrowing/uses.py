"""What converted kernels do with the floating-point arrays that they are given."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import fold
from ...ir.directives import Bounds, Directive, Item, Role
from ...ir.printer import to_c
from ...ir.source import Source, Span
from ...ir.walk import children, declared_variables, walk
from ..program import Program
from .codes import Raw

_ROUTINE = re.compile(r"(\w+?)(32|64|)_(from|to|clamp|check)(?:_float|_double)?")


class Site(NamedTuple):
    """An array as one directive names it, or a pointer variable of device code."""

    source: Source
    start: int
    name: str


def site_at(span: Span, name: str) -> Site:
    return Site(span.source, span.start, name)


class Conversion(NamedTuple):
    """A load that becomes an integer at once, or a store of one."""

    node: e.Call | e.Assign
    place: e.Expr
    raw: Raw
    value: e.Expr | None
    """The integer that is stored."""
    clamp: str
    """The name of the routine."""
    check: e.Call | None = None
    """The call by which a checked build reports a load that is outside its range."""


@dataclass
class Uses:
    """Of one site."""

    root: e.Expr
    conversions: list[Conversion] = field(default_factory=list)
    mentions: list[e.Expr] = field(default_factory=list)
    """The occurrences of `root` in those, and in the pointers that are made from it."""
    feeds: list[Site] = field(default_factory=list)
    declaration: s.Declare | e.Variable | None = None
    """For a pointer of device code: its statement, or the parameter."""
    pointers: list[e.Expr] = field(default_factory=list)
    """The arguments that hand it to a function."""
    stray: tuple[str, Span] | None = None
    """A use that needs it in floating point."""


def floating_element(type_: t.Type) -> t.Type | None:
    """For an array of floating-point numbers, of any rank, or a pointer into one."""
    row = t.pointee(type_)
    element = row and t.innermost(row)
    fits = element and t.is_floating(element) and element.size in (4, 8) and not element.volatile
    return element if fits and "omplex" not in (element.name if element else "") else None


def is_root(expr: e.Expr) -> bool:
    """A variable, or a chain of members, that holds such an array or pointer."""
    if floating_element(expr.type) is None:
        return False
    while isinstance(expr, e.Member) or e.referent(expr):
        expr = expr.base if isinstance(expr, e.Member) else e.referent(expr) or expr
    return isinstance(expr, e.Ref)


def rooted(item: Item) -> Item | None:
    """The item as a section of its whole array: `a[i][0:m]` is `a[i:1][0:m]`."""
    base, bounds = item
    while isinstance(base, e.Index) and not is_root(base):
        bounds = Bounds(base.index, e.Literal(t.INT, 1, "1")), *bounds
        base = base.base
    return Item(base, bounds) if is_root(base) else None


class DeviceCode:
    """Follows each array through local pointers, and into the functions that it is handed to."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.uses: dict[Site, Uses] = {}
        self.kernels: dict[Site, s.Directed] = {}
        self._own: dict[e.Variable, Site] = {}
        self._entered: set[s.Function] = set()
        self._handed: Counter[tuple[s.Function, int]] = Counter()
        for function in program.unit_of:
            for node in walk(function.body):
                if isinstance(node, s.Directed) and node.directive.role is Role.KERNEL:
                    self._read(node.body or s.Block(()), function, node)
        self._refuse_shared_functions()

    def _read(self, body: s.Stmt, function: s.Function, kernel: s.Directed | None) -> None:
        variables = (*declared_variables(body), *(() if kernel else function.parameters))
        self._own.update((x, site_at(x.span, x.name)) for x in variables)
        _Reader(self, function, kernel).visit(body)

    def uses_of(self, root: e.Expr, kernel: s.Directed | None) -> tuple[Site, Uses]:
        variable = e.root_variable(root)
        if own := variable and self._own.get(variable):
            site = own._replace(name=to_c(root))
        else:
            site = site_at(kernel.directive.span if kernel else root.span, to_c(root))
        uses = self.uses.setdefault(site, Uses(root))
        if kernel and not own:
            self.kernels[site] = kernel
        elif not (own and isinstance(root, e.Ref) and isinstance(root.type, t.PointerType)):
            uses.stray = "is not a plain pointer of the kernel", root.span
        return site, uses

    def parameter(self, call: e.Call, index: int, caller: s.Function) -> Site | None:
        callee = self._body(call, caller)
        if callee is None or index >= len(callee.parameters):
            return None
        variable = callee.parameters[index]
        if variable.reference or floating_element(variable.type) is None:
            return None
        if callee not in self._entered:
            self._entered.add(callee)
            self._read(callee.body, callee, None)
        self._handed[callee, index] += 1
        site, uses = self.uses_of(e.Ref(variable.type, variable, span=variable.span), None)
        uses.declaration = variable
        return site

    def _body(self, call: e.Call, caller: s.Function) -> s.Function | None:
        named = isinstance(call.callee, e.FunctionRef) and not call.callee.virtual
        return self._program.body_of(call.callee, caller) if named else None  # type: ignore[arg-type]

    def routine(self, expr: e.Expr, kind: str, caller: s.Function) -> str | None:
        """The prefix and width, such as `fx32`, if it calls that routine of the runtime."""
        body = self._body(expr, caller) if isinstance(expr, e.Call) else None
        found = _ROUTINE.fullmatch(body.name) if body else None
        if body is None or found is None or found[3] != kind:
            return None
        is_ours = f"#define {found[1].upper()}_INLINE".encode() in body.span.source.data
        return found[1] + found[2] if is_ours else None

    def _refuse_shared_functions(self) -> None:
        """A parameter changes its type only if every call, and no other text, is known."""
        program = self._program
        for (callee, index), count in self._handed.items():
            variable, name = callee.parameters[index], re.escape(callee.name).encode()
            written = len(re.findall(rb"\b%b\b" % name, _code_of(callee.span.source)))
            is_private = (
                not callee.external and callee.span.source is program.unit_of[callee].source
            )
            if not is_private or written != count + 1 or variable.span.macro:
                cause = f"is handed to `{callee.name}`, whose other callers need floating point"
                self.uses[self._own[variable]].stray = cause, variable.span


def _code_of(source: Source) -> bytes:
    return re.sub(rb'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\\n])*"', b" ", source.data, flags=re.S)


class _Reader:
    def __init__(self, code: DeviceCode, function: s.Function, kernel: s.Directed | None) -> None:
        self._code = code
        self._function = function
        self._kernel = kernel

    def visit(self, node: e.Node) -> None:
        match node:
            case s.Evaluate(expr=e.Assign(operator="=") as store) if self._store(store):
                return
            case e.Call() if self._load(node):
                return
            case e.Call():
                for index, argument in enumerate(node.arguments):
                    self._argument(node, index, argument)
                return
            case s.Declare(declarators=(declarator,)) if self._pointer(node, declarator):
                return
            case e.Expr() if is_root(node):
                self._stray(node, node.span)
                return
            case e.Opaque(reach=e.Reach(variables=named)):
                self._strays(named, node.span)
            case s.Directed():
                self._strays(_used_by(node.directive), node.directive.span)
        for child in children(node):
            self.visit(child)

    def _stray(self, root: e.Expr, span: Span) -> None:
        uses = self._code.uses_of(root, self._kernel)[1]
        uses.stray = uses.stray or ("is used in floating point", span)

    def _strays(self, variables: tuple[e.Variable, ...], span: Span) -> None:
        for root in filter(is_root, (e.Ref(x.type, x, span=span) for x in variables)):
            self._stray(root, span)

    def _follow(self, path: e.Expr, whole: Span) -> Uses | None:
        """Notes the root of an element or a pointer, and visits its subscripts."""
        others: list[e.Expr] = []
        while not is_root(path):
            match path:
                case e.Index(base=inner, index=other):
                    others.append(other)
                case e.Binary(operator="+" | "-") if t.pointee(path.type):
                    inner, other = sorted(
                        (path.left, path.right), key=lambda x: t.is_integer(x.type)
                    )
                    others.append(other)
                case e.Unary(operator="*" | "&", operand=inner):
                    pass
                case e.Cast(implicit=True, operand=inner) if floating_element(path.type):
                    pass
                case _:
                    return None
            path = inner
        if whole.macro:
            return None
        for other in others:
            self.visit(other)
        uses = self._code.uses_of(path, self._kernel)[1]
        uses.mentions.append(path)
        return uses

    def _raw(self, fraction: e.Expr, *ends: e.Expr) -> Raw | None:
        numbers = [fold(e.without_casts(x)) for x in (fraction, *ends)]
        known = [number for number in numbers if number is not None]
        return Raw(*known) if len(known) == 3 else None

    def _load(self, call: e.Call) -> bool:
        family = self._code.routine(call, "from", self._function)
        if family is None or len(call.arguments) != 4:
            return False
        place, raw, check = _unwidened(call.arguments[0]), self._raw(*call.arguments[1:]), None
        if isinstance(place, e.Call) and self._code.routine(place, "check", self._function):
            check = place
            place = _unwidened(check.arguments[0])
        uses = self._follow(place, call.span) if raw else None
        if raw is None or uses is None:
            return False
        uses.conversions.append(Conversion(call, place, raw, None, f"{family}_clamp", check))
        return True

    def _store(self, store: e.Assign) -> bool:
        call = _unwidened(store.value)
        family = self._code.routine(call, "to", self._function)
        if family is None or not isinstance(call, e.Call) or len(call.arguments) != 2:
            return False
        value, fraction = call.arguments
        inner = value.operand if isinstance(value, e.Cast) and value.implicit else value
        is_clamped = self._code.routine(inner, "clamp", self._function)
        ends = inner.arguments[1:] if is_clamped and isinstance(inner, e.Call) else (inner, inner)
        raw = self._raw(fraction, *ends)
        uses = self._follow(store.target, store.span) if raw else None
        if raw is None or uses is None:
            return False
        self.visit(inner)
        uses.conversions.append(Conversion(store, store.target, raw, inner, f"{family}_clamp"))
        return True

    def _argument(self, call: e.Call, index: int, argument: e.Expr) -> None:
        is_array = floating_element(argument.type) is not None and not call.span.macro
        uses = self._follow(argument, argument.span) if is_array else None
        if uses is None:
            self.visit(argument)
        elif site := self._code.parameter(call, index, self._function):
            uses.feeds.append(site)
            uses.pointers.append(argument)
        else:
            uses.stray = uses.stray or (f"is handed to `{to_c(call.callee)}`", call.span)

    def _pointer(self, statement: s.Declare, declarator: s.Declarator) -> bool:
        variable, value = declarator
        own = e.Ref(variable.type, variable, span=variable.span)
        plain = statement.exact and not (
            variable.key or variable.reference or statement.other_names
        )
        is_pointer = plain and isinstance(variable.type, t.PointerType) and is_root(own)
        source = self._follow(value, statement.span) if value and is_pointer else None
        if source is None:
            if is_root(own):
                self._stray(own, statement.span)
            return False
        site, uses = self._code.uses_of(own, self._kernel)
        uses.declaration = statement
        source.feeds.append(site)
        return True


def _used_by(directive: Directive) -> tuple[e.Variable, ...]:
    """Less the pointers that it only shares, which their shadows are by default."""
    sharing = (x for x in directive.clauses if x.name in ("shared", "firstprivate"))
    listed = {e.root_variable(item.base) for clause in sharing for item in clause.items}
    is_strict = any("none" in clause.words for clause in directive.clauses_named("default"))
    harmless = {x for x in listed if x and isinstance(x.type, t.PointerType) and not is_strict}
    return tuple(variable for variable in directive.mentions if variable not in harmless)


def _unwidened(expr: e.Expr) -> e.Expr:
    """Less the conversions from `float` to `double`, which change no value."""
    while isinstance(expr, e.Cast) and t.is_floating(expr.operand.type):
        if not t.is_floating(expr.type) or (expr.type.size or 0) < (expr.operand.type.size or 0):
            break
        expr = expr.operand
    return expr
