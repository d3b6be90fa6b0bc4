"""libclang expressions to IR expressions."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from ..ir import expressions as e
from ..ir import types as t
from ..ir.source import NOWHERE, Span
from ..ir.statements import Block, Scope
from ..ir.walk import children, has_effects, is_lvalue
from . import libclang as lc
from .building import address_of, any_value
from .clause_expressions import ExpressionParser, Names
from .context import Context, enumerator, is_nameable, qualified_name, use_of
from .directive_names import names_at
from .errors import Unreadable
from .kinds import EXPRESSIONS, FUNCTIONS, REFERENCES, Kind
from .libclang import Cursor, clang
from .lower_calls import CallLowering
from .lower_lambdas import LambdaLowering
from .lower_members import MemberLowering
from .lower_objects import ObjectLowering
from .lower_opaque import lower_opaque
from .lower_types import TypeLowering
from .macro_table import Position
from .surroundings import Surroundings

_CASTS = (
    Kind.C_CAST,
    Kind.STATIC_CAST,
    Kind.REINTERPRET_CAST,
    Kind.CONST_CAST,
    Kind.FUNCTIONAL_CAST,
)
_MAY_BE_CONSTANT = (Kind.INTEGER, Kind.PARENTHESES, Kind.UNARY, Kind.BINARY)
_POSTFIX = (1, 2)
_LITERALS = (Kind.INTEGER, Kind.BOOL, Kind.CHARACTER, Kind.C_CAST)


class ExpressionLowering:
    def __init__(self, context: Context, lower_block: Callable[[Cursor], Block]) -> None:
        self.context = context
        self.types = TypeLowering(self.lower, context)
        self.scope = Scope("", None, None)
        self._lower_block = lower_block
        self.surroundings = Surroundings()
        self.objects = ObjectLowering(self)
        self.members = MemberLowering(self)
        self.lambdas = LambdaLowering(self)
        self._calls = CallLowering(self)
        self._object: e.Expr | None = None
        self._variables: dict[object, e.Variable] = {}
        self.declarations: dict[e.Variable, Cursor] = {}
        self.annotated: dict[object, Cursor] = {}
        """The declarations with `annotate` attributes, by a global's key or else by variable."""

    def variable(self, cursor: Cursor) -> e.Variable:
        identity = cursor.data[0]
        if identity not in self._variables:
            made = self._variables[identity] = self._declare(cursor)
            self.declarations[made] = cursor
            if lc.annotate_attributes(cursor):
                self.annotated[made.key or made] = cursor
        found = self._variables[identity]
        return self.surroundings.rebound.get(found, found)

    @contextmanager
    def as_method_of(self, owner: e.Expr) -> Iterator[None]:
        """For a member's default value, which a constructor of any object may evaluate."""
        outer, self._object = self._object, owner
        yield
        self._object = outer

    def this(self, span: Span) -> e.Expr | None:
        """The object, rather than the pointer to it."""
        variable = self.surroundings.this
        return self._object or (use_of(variable, span) if variable else None)

    def _declare(self, cursor: Cursor) -> e.Variable:
        type_ = self.types.declared(cursor, unless=self.initial_value(cursor))
        declared, key, storage = None, "", e.Storage.AUTOMATIC
        span = self.context.span(cursor)
        if cursor.kind == Kind.PARAMETER:
            storage = e.Storage.PARAMETER
            if isinstance(type_, t.ArrayType):
                restrict = "restrict" in lc.text(clang.getTypeSpelling(clang.getCursorType(cursor)))
                declared, type_ = type_, t.PointerType(type_.element, restrict, size=8)
        elif clang.Cursor_hasVarDeclGlobalStorage(cursor):
            key = self.context.key(cursor)
            storage = e.Storage.EXTERNAL if self.context.is_external(cursor) else e.Storage.STATIC
        reference = clang.getCanonicalType(clang.getCursorType(cursor)).kind in REFERENCES
        name = qualified_name(cursor) if key else lc.name(cursor)
        value = self._fixed_value(cursor, type_, span) if key else None
        nameable = not key or is_nameable(cursor)
        return e.Variable(name, type_, storage, span, key, reference, declared, value, nameable)

    def _fixed_value(self, cursor: Cursor, type_: t.Type, span: Span) -> e.Expr | None:
        initial = self.initial_value(cursor) if type_.const and t.is_integer(type_) else None
        if initial is None or span is NOWHERE or type_.volatile or lc.evaluate(initial) is None:
            return None
        groups = self.context.view_of(span).enclosing_groups(span.start)
        value = self.lower(initial) if all(group.settled for group in groups) else None
        return None if value is None or has_effects(value) else value

    @staticmethod
    def initial_value(cursor: Cursor) -> Cursor | None:
        return lc.optional(clang.Cursor_getVarDeclInitializer(cursor))

    def names(self, at: Position) -> Names:
        return names_at(self, at)

    def opaque(self, cursor: Cursor, type_: t.Type, span: Span) -> e.Opaque:
        return lower_opaque(self, cursor, type_, span)

    def full(self, cursor: Cursor, kept: bool = False) -> e.Expr:
        """An expression at whose end its temporaries die, all but a result that is `kept`."""
        expr = self.lower(cursor)
        if self.context.is_cxx and self._has_dying_object(expr, kept):
            return self.opaque(cursor, expr.type, expr.span)
        return expr

    def _has_dying_object(self, node: e.Node, kept: bool) -> bool:
        made = isinstance(node, e.Construct | e.Call | e.Initializer)
        if (
            made
            and not kept
            and isinstance(node, e.Expr)
            and self.objects.runs_destructor(node.type)
        ):
            return True
        passes_on = kept and isinstance(node, e.Choice | e.Initializer)
        return any(
            self._has_dying_object(
                child, passes_on or (isinstance(node, e.Assign) and not t.is_scalar(node.type))
            )
            for child in children(node)
        )

    def lower(self, cursor: Cursor) -> e.Expr:
        span = self.context.span(cursor)
        with self.context.nesting(span, 1):
            return self._lower(cursor, span)

    def _lower(self, cursor: Cursor, span: Span) -> e.Expr:
        kind = cursor.kind
        if span.macro and kind in _MAY_BE_CONSTANT and (constant := self._constant(cursor, span)):
            return constant
        type_ = self.types.of(cursor)
        parts = [child for child in lc.children(cursor) if child.kind in EXPRESSIONS]
        match kind:
            case Kind.UNEXPOSED_EXPR if len(parts) == 1 and self._is_implicit(cursor, parts[0]):
                return self.members.converted(self.lower(parts[0]), type_, span)
            case Kind.PARENTHESES if parts:
                return self.lower(parts[0])
            case Kind.NAME:
                return self._name(cursor, parts, type_, span)
            case Kind.THIS if (this := self.this(span)) is not None:
                return e.referent(this) or address_of(this)
            case Kind.LAMBDA if (closure := self.lambdas.lower(cursor, type_, span)) is not None:
                return closure
            case Kind.INTEGER | Kind.FLOATING | Kind.CHARACTER | Kind.BOOL:
                return self._literal(cursor, type_, span)
            case Kind.NULLPTR | Kind.GNU_NULL:
                return e.Literal(t.INT, 0, "0", span=span)
            case Kind.STRING:
                return e.Literal(type_, None, lc.name(cursor), span=span)
            case Kind.UNARY:
                return self._unary(cursor, parts[0], type_, span)
            case Kind.BINARY | Kind.COMPOUND_ASSIGN if len(parts) == 2:
                return self._binary(cursor, parts, type_, span)
            case Kind.CHOICE if len(parts) == 3:
                test, then, otherwise = map(self.lower, parts)
                return e.Choice(type_, test, then, otherwise, span=span)
            case Kind.SUBSCRIPT:
                base, index = sorted(map(self.lower, parts), key=lambda x: t.is_integer(x.type))
                if (element := t.pointee(base.type)) is not None:
                    return e.Index(element, base, index, span=span)
            case Kind.MEMBER if member := self.members.member(cursor, span):
                return member
            case Kind.CALL | Kind.NEW | Kind.DELETE:
                if (call := self._calls.lower(cursor, parts, type_, span)) is not None:
                    return call
            case Kind.SIZEOF:
                return self._size_of(cursor, parts, type_, span)
            case Kind.INIT_LIST:
                return self.members.from_list(cursor, self._initializer(parts, type_, span))
            case Kind.COMPOUND_LITERAL if isinstance(inner := self.lower(parts[-1]), e.Initializer):
                return replace(inner, literal=True, span=span)
            case Kind.BLOCK_EXPR:
                return e.BlockExpr(type_, self._lower_block(lc.children(cursor)[0]), span=span)
            case _ if kind in _CASTS and parts:
                return self._cast(cursor, parts[-1], span)
        value = lc.evaluate(cursor) if not parts else None
        if value is not None:
            return e.Literal(type_, value, repr(value), span=span)
        return self.opaque(cursor, type_, span)

    def _cast(self, cursor: Cursor, operand: Cursor, span: Span) -> e.Expr:
        type_, inner = self.types.declared(cursor, unless=operand), self.lower(operand)
        if isinstance(type_, t.RecordType) and isinstance(inner.type, t.RecordType):
            return self.members.converted(inner, type_, span)
        if self.context.is_cxx and is_lvalue(inner) and self._casts_to_reference(operand, span):
            pointer = e.Cast(t.pointer_to(type_), address_of(inner), span=span)
            return e.Unary(type_, "*", pointer, span=span)
        if cursor.kind == Kind.STATIC_CAST and self.members.moves_address(inner.type, type_):
            return e.Cast(type_, inner, implicit=True, span=span)
        return e.Cast(type_, inner, span=span)

    def _casts_to_reference(self, operand: Cursor, span: Span) -> bool:
        """libclang hides the `&`. The operand of any other cast has an implicit conversion."""
        start = self.context.span(operand).start
        words = [token.text for token in self.context.view_of(span).code_between(span.start, start)]
        written = any(word in ("&", "&&") for word in words[-3:])
        return written or (operand.kind != Kind.UNEXPOSED_EXPR and "void" not in words)

    @staticmethod
    def _is_implicit(cursor: Cursor, operand: Cursor) -> bool:
        """Tells conversions from `va_arg` and the like, which libclang shows the same way."""
        return (
            bool(lc.ends(cursor)[0].raw == lc.ends(operand)[0].raw) or operand.kind == Kind.STRING
        )

    def _constant(self, cursor: Cursor, span: Span) -> e.Constant | None:
        """The integer macro that produced exactly this expression."""
        context, start = self.context, lc.ends(cursor)[0]
        view = context.view_of(span)
        at = Position(view, span.start)
        written = view.uses_at.get(lc.position(start, as_written=True)[1])
        candidates = [written.name] if written else []
        for _, location in context.parse.tokens(start, start)[:1]:
            file, offset = lc.position(location)
            if (home := context.own_view(file)) is not None:
                candidates.append(context.macros.defined_with_first_token(home, offset) or "")
            elif file is None:
                candidates.append(context.command_line_macro_at(location) or "")
        for name in candidates:
            constant = context.macros.constant(name, at)
            if constant is None:
                continue
            if constant.bare:
                fits = written is not None and (span.start, span.end) == written[:2]
            else:
                fits = cursor.kind in (Kind.INTEGER, Kind.PARENTHESES)
            if fits and lc.evaluate(cursor) == constant.value and self._opens(constant, cursor, at):
                return replace(constant, type=self.types.of(cursor), span=span)
        return None

    def _opens(self, constant: e.Constant, cursor: Cursor, at: Position) -> bool:
        """Whether the cursor is of the shape that the macro's whole replacement has."""
        macro = self.context.macros.lookup(constant.name, at)
        single = macro is not None and len(self.context.macros.expand(macro.body, at)) == 1
        return single == bool(cursor.kind == Kind.INTEGER)

    def _name(self, cursor: Cursor, parts: list[Cursor], type_: t.Type, span: Span) -> e.Expr:
        declaration = clang.getCursorReferenced(cursor)
        substituted = len(parts) == 1 and parts[0].kind in _LITERALS and not lc.name(cursor)
        if substituted or declaration.kind == Kind.VALUE_PARAMETER:
            return self._template_argument(cursor, type_, span)
        if len(parts) == 1 and not lc.name(cursor):  # a function or address as a template argument
            return self.lower(parts[0])
        if declaration.kind in (Kind.VARIABLE, Kind.PARAMETER):
            return use_of(self.variable(declaration), span)
        if declaration.kind == Kind.ENUMERATOR:
            return enumerator(declaration, span)
        if declaration.kind in FUNCTIONS:
            function = self.context.function(declaration, type_, span)
            self.context.exposed.add(function.key)
            return function
        # Such as a structured binding, whose object escaped at its declaration.
        return e.Opaque(type_, e.Reach(f"`{lc.name(cursor)}`", unbounded=True), span=span)

    def _template_argument(self, cursor: Cursor, type_: t.Type, span: Span) -> e.Expr:
        start, value = lc.ends(cursor)[0], lc.evaluate(cursor)
        words = [word for word, _ in self.context.parse.tokens(start, start)]
        constant = self.surroundings.constants.get(words[0] if words else "")
        if constant is not None and value in (None, constant.value):
            return replace(constant, type=type_, span=span)
        return any_value(type_, span) if value is None else e.Literal(type_, value, repr(value))

    def _literal(self, cursor: Cursor, type_: t.Type, span: Span) -> e.Literal:
        value, text = lc.evaluate(cursor), span.text
        if span.macro or span is NOWHERE:
            start = lc.ends(cursor)[0]
            spelled = [word for word, _ in self.context.parse.tokens(start, start)]
            text = spelled[0] if spelled else repr(value)
        return e.Literal(type_, value or 0, text, span=span)

    def _unary(self, cursor: Cursor, part: Cursor, type_: t.Type, span: Span) -> e.Expr:
        kind = clang.getCursorUnaryOperatorKind(cursor)
        operator, operand = lc.unary_operator(kind), self.lower(part)
        if operator == "__extension__":
            return operand
        if operator == "*":
            type_ = t.pointee(operand.type) or type_
        elif operator == "&":
            type_ = t.pointer_to(operand.type)
        elif operator in ("++", "--"):
            type_ = operand.type
        return e.Unary(type_, operator, operand, kind in _POSTFIX, span=span)

    def _binary(self, cursor: Cursor, parts: list[Cursor], type_: t.Type, span: Span) -> e.Expr:
        operator = lc.binary_operator(clang.getCursorBinaryOperatorKind(cursor))
        if operator in (".*", "->*", "<=>", ""):
            return self.opaque(cursor, type_, span)
        left, right = map(self.lower, parts)
        if operator == "=" or cursor.kind == Kind.COMPOUND_ASSIGN:
            return e.Assign(left.type, operator, left, right, span=span)
        if isinstance(type_, t.PointerType) and operator in ("+", "-"):
            type_ = t.pointer_to(t.pointee(left.type) or t.pointee(right.type) or type_.target)
        return e.Binary(type_, operator, left, right, span=span)

    def _size_of(self, cursor: Cursor, parts: list[Cursor], type_: t.Type, span: Span) -> e.Expr:
        value = lc.evaluate(cursor)
        start = lc.ends(cursor)[0]
        if [word for word, _ in self.context.parse.tokens(start, start)][:1] == ["sizeof"]:
            if len(parts) == 1 and lc.ends(parts[0])[1].raw == lc.ends(cursor)[1].raw:
                operand = self.lower(parts[0])
                if operand.type.size == value:
                    return e.SizeOf(type_, operand.type, operand, span=span)
            of = None if span.macro else self._spelled_type(span)
            if of is not None and (of.size == value or isinstance(of, t.ArrayType)):
                return e.SizeOf(type_, of, span=span)
        if not isinstance(value, int):
            return self.opaque(cursor, type_, span)
        return e.Literal(type_, value, f"{value}ul", span=span)

    def _spelled_type(self, span: Span) -> t.Type | None:
        view = self.context.view_of(span)
        at = Position(view, span.start)
        tokens = view.code_between(span.start, span.end)[2:-1]
        try:
            expanded = self.context.macros.expand_keeping_constants(tokens, at)
            return ExpressionParser(expanded, self.names(at)).whole_type()
        except Unreadable:
            return None

    def _initializer(self, parts: Sequence[Cursor], type_: t.Type, span: Span) -> e.Initializer:
        values, designators = [], []
        for part in parts:
            path: list[Cursor] = []
            if part.kind == Kind.UNEXPOSED_EXPR and self.types.of(part).name == "void":
                *path, part = lc.children(part)
            values.append(self.lower(part))
            designators.append(
                "".join(
                    f".{lc.name(step)}"
                    if step.kind == Kind.MEMBER_REF
                    else f"[{lc.evaluate(step)}]"
                    for step in path
                )
            )
        return e.Initializer(type_, tuple(values), tuple(designators), span=span)
