"""Function definitions: plain ones, methods, instantiations of templates, and lambdas."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.directives import Role
from ..ir.source import Span
from . import libclang as lc
from . import pragmas
from .building import assign, reference_to
from .classes import pattern_of
from .context import Context, parents, qualified_name, use_of
from .control_flow import why_unmodelled
from .files import FileView
from .hints import covers_file
from .instantiations import explicit_instantiations
from .kinds import CLASSES, EXPRESSIONS, METHODS, REFERENCES, Kind
from .libclang import Cursor, clang
from .lower_statements import StatementLowering
from .macro_table import Position
from .surroundings import Surroundings

_TYPE_ARGUMENT, _INTEGER_ARGUMENT = 1, 4
_PARAMETERS = (Kind.TYPE_PARAMETER, Kind.VALUE_PARAMETER, Kind.TEMPLATE_PARAMETER)


def body_of(function: Cursor) -> Cursor | None:
    """None too for a function-try-block, which is not modelled."""
    return next((part for part in lc.children(function) if part.kind == Kind.COMPOUND), None)


class FunctionLowering:
    def __init__(self, context: Context, statements: StatementLowering) -> None:
        self._context = context
        self._statements = statements
        self._expressions = statements.expressions
        self.redefined: set[str] = set()
        """The names that an inactive `#if` branch gives a body."""

    def lower(
        self, cursor: Cursor, key: str, scope: s.Scope, owner: t.Type | None = None
    ) -> s.Function | None:
        """`owner` is the instantiated class, where the cursor is its template's text."""
        context, expressions, body = self._context, self._expressions, body_of(cursor)
        parent = clang.getCursorSemanticParent(cursor)
        if owner is None and cursor.kind in METHODS:
            owner = expressions.types.of(parent)
        record = owner.record if isinstance(owner, t.RecordType) else None
        closure = expressions.lambdas.closures.get(record) if record else None
        if body is None or (record and record.key.startswith("(lambda") and closure is None):
            return None
        span, inner = context.span(cursor), context.span(body)
        if not inner.macro and not inner.text.startswith(("{", "<%")):
            return None  # the compiler wrote it, as it does an inherited constructor
        if not span.overlaps(inner) or span.source is not inner.source:
            span = inner
        receiver = None
        if owner is not None and not clang.CXXMethod_isStatic(cursor):
            const = bool(clang.CXXMethod_isConst(cursor))
            receiver = reference_to(replace(owner, const=const), "" if closure else e.THIS, span)
        around = closure.surroundings if closure else self._around(cursor, scope, owner, receiver)
        expressions.surroundings = around = self._with_templates(around, cursor, record)
        expressions.scope = around.scope
        parameters = [expressions.variable(parameter) for parameter in lc.arguments(cursor)]
        for parameter in parameters:
            expressions.scope = expressions.scope.declare(parameter)
        view, start = context.view_of(span), inner._replace(end=inner.start)
        lines = [] if closure else list(self._hint_lines(view, span))
        hints, entry_scope = list(map(self._statements.directive, lines)), expressions.scope
        prologue = None
        if receiver is not None:
            this = use_of(receiver, start)
            prologue = closure.prologue(this, start) if closure else self._implied(cursor, this)
        result = clang.getResultType(clang.getCursorType(cursor))
        block = self._statements.body(body, clang.getCanonicalType(result).kind in REFERENCES)
        if prologue is not None:
            block = replace(block, statements=(prologue, *block.statements))
        name = "a lambda" if closure else qualified_name(cursor)
        hints = self._statements.with_fixed(hints, lines, block, entry_scope)
        attributes = None
        if expressions.annotated or context.annotated_functions or clang.Cursor_hasAttrs(cursor):
            from .fixed_attributes import attributes_of

            attributes = attributes_of(cursor, name, parameters, block, expressions)
        return s.Function(
            name,
            key,
            (*filter(None, [receiver]), *parameters),
            block,
            span,
            external=context.is_external(cursor) and not closure,
            hints=tuple(hints),
            replaceable=lc.name(cursor) in self.redefined,
            unmodelled=why_unmodelled(block, view),
            owner=around.owner,
            templates=frozenset(constant.template for constant in around.constants.values()),
            template_arguments=(*around.constants.values(), *around.types.values()),
            uneditable=self._why_uneditable(cursor, around),
            is_lambda=closure is not None,
            implicit=cursor.kind == Kind.DESTRUCTOR,
            attributes=attributes,
        )

    def _around(
        self, cursor: Cursor, scope: s.Scope, owner: t.Type | None, this: e.Variable | None
    ) -> Surroundings:
        """The variables of its namespaces and classes also have their short names."""
        if not self._context.is_cxx:
            return Surroundings(scope)
        variables = [entry.variable for entry in scope.entries() if entry.variable]
        prefixes = [qualified_name(parent) + "::" for parent in parents(cursor)]
        shared = {v.name.rpartition("::")[2] for v in variables if "::" in v.name}
        for (
            variable
        ) in variables:  # a nearer namespace, or a `using`, may give its name another meaning
            first = variable.name.partition("::")[0]
            if variable.name in shared or any(
                p + first in self._context.namespaces for p in prefixes
            ):
                scope = s.Scope(variable.name, variable, scope, certain=False)
        for prefix in reversed(prefixes):
            for variable in variables:
                if variable.name.rpartition("::")[0] + "::" == prefix:
                    scope = s.Scope(variable.name.removeprefix(prefix), variable, scope)
        if not isinstance(owner, t.RecordType):
            return Surroundings(scope)
        records = self._expressions.types.records
        facts = records.facts.get(owner.record)
        for member in facts.members if facts else ():
            if member.kind == Kind.VARIABLE and facts and not facts.instantiated:
                scope = s.Scope(lc.name(member), self._expressions.variable(member), scope)
            elif member.kind < Kind.TYPE_REF:
                scope = s.Scope(lc.name(member), None, scope)
        for field in owner.record.fields:
            scope = s.Scope(field.name, None, scope)
        return Surroundings(scope.declare(this) if this else scope, this, owner.record.key)

    def _with_templates(
        self, around: Surroundings, cursor: Cursor, record: t.Record | None
    ) -> Surroundings:
        constants, types, instantiated = dict(around.constants), dict(around.types), False
        facts = self._expressions.types.records.facts.get(record) if record else None
        start = facts.declaration if facts else cursor
        for entity in reversed([cursor, *([start] if facts else []), *parents(start)]):
            pattern = pattern_of(entity)
            instantiated |= pattern is not None
            named = [p for p in lc.children(pattern) if p.kind in _PARAMETERS] if pattern else []
            # The parameters of a partial specialization are not the arguments of the class.
            partial = pattern is not None and pattern.kind == Kind.PARTIAL_SPECIALIZATION
            if partial or len(named) != clang.Cursor_getNumTemplateArguments(entity):
                continue
            for index, name in enumerate(map(lc.name, named)):
                kind = clang.Cursor_getTemplateArgumentKind(entity, index)
                if kind == _TYPE_ARGUMENT:
                    argument = clang.Cursor_getTemplateArgumentType(entity, index)
                    types[name] = replace(self._expressions.types.lower(argument), name=name)
                elif kind == _INTEGER_ARGUMENT:
                    value = clang.Cursor_getTemplateArgumentValue(entity, index)
                    declared = self._expressions.types.of(named[index])
                    if isinstance(declared, t.ScalarType) and declared.kind is t.Arithmetic.BOOL:
                        value = int(bool(value))  # libclang extends its one bit as a sign
                    meaning, key = self._argument(value), self._context.key(entity)
                    constants[name] = e.Constant(t.INT, name, value, meaning, template=key)
        instantiated |= around.instantiated
        return around._replace(constants=constants, types=types, instantiated=instantiated)

    def _argument(self, value: int) -> e.Expr | None:
        """libclang gives only the number, but other flags may change one that a macro supplied."""
        macros = [macro for macro in self._macros_in_angles if macro.value == value]
        if len(macros) > 1:
            return None
        return macros[0] if macros else e.Literal(t.INT, value, str(value))

    @cached_property
    def _macros_in_angles(self) -> list[e.Constant]:
        found = {}
        for view in self._context.views:
            for use in view.uses:
                before, after = view.token_before(use.start), view.token_from(use.end)
                around = (before.text, after.text) if before and after else ("", "")
                if around in (("<", ">"), ("<", ","), (",", ">"), ("<", ">>"), (",", ">>")):
                    found[use.name] = self._context.macros.constant(
                        use.name, Position(view, use.start)
                    )
        return list(filter(None, found.values()))

    def _implied(self, cursor: Cursor, this: e.Expr) -> s.Stmt | None:
        """What a constructor or destructor does to the members, outside its braces."""
        objects, span, scope = self._expressions.objects, this.span, self._expressions.scope
        if cursor.kind == Kind.DESTRUCTOR and (ending := objects.destroy_members(this, span)):
            cleanup = s.Evaluate(ending, span=span, scope=scope)
            return s.Declare((), cleanups=(cleanup,), span=span, scope=scope)
        if cursor.kind != Kind.CONSTRUCTOR:
            return None
        given: dict[str, e.Expr] = {}
        name = ""
        for part in lc.children(cursor):
            if part.kind == Kind.MEMBER_REF:
                name = lc.name(part)
            elif part.kind in EXPRESSIONS:
                value = self._expressions.full(part, kept=True)
                assert isinstance(this.type, t.RecordType)
                if isinstance(value.type, t.RecordType) and not name:
                    if value.type.record is this.type.record:  # it delegates
                        return s.Evaluate(assign(this, value, span), span=span, scope=scope)
                elif not name:  # a template argument
                    continue
                given[name if name not in given else f"{name}{len(given)}"], name = value, ""
        return s.Evaluate(objects.members(this, given, span), span=span, scope=scope)

    def _hint_lines(self, view: FileView, span: Span) -> Iterator[pragmas.Pragma]:
        """Those since the end of the declaration before it."""
        token = view.token_before(span.start)
        while token and token.text not in (";", "{", "}", ":"):
            token = view.token_before(token.start)
        start = token.end if token else 0
        head = next((t.start for t in view.code_between(*span[1:3]) if t.text == "("), span.start)
        for pragma in pragmas.between(view, self._context.macros, start, head)[0]:
            if pragmas.classify(pragma.tokens)[0] is Role.HINT and not covers_file(pragma, view):
                yield pragma

    def _why_uneditable(self, cursor: Cursor, around: Surroundings) -> str | None:
        names = (
            lc.name(entity)
            for entity in (cursor, *parents(cursor))
            if entity.kind in (*CLASSES, *METHODS, Kind.FUNCTION)
        )
        if around.instantiated and not self._instantiated_by_name.isdisjoint(names):
            return "it has an explicit instantiation, which libclang does not show"
        return None

    @cached_property
    def _instantiated_by_name(self) -> set[str]:
        """The words of each `template void f<float>(...);` whose result is out of sight."""
        context = self._context
        return {
            token.text
            for view in context.views
            for tokens, _ in explicit_instantiations(view)
            if tokens
            and not (view is context.main and tokens[0].start in context.shown_instantiations)
            for token in tokens
        }
