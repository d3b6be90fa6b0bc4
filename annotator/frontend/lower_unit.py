"""A translation unit: its variables, the functions that may run, and its file-scope directives."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Collection, Iterator
from operator import itemgetter

from ..ir import expressions as e
from ..ir import statements as s
from ..ir import types as t
from ..ir.directives import MARKER, MOVES_DATA, Directive, Role
from ..ir.source import Source, Span
from ..ir.walk import directives
from . import libclang as lc
from . import pragmas
from .classes import PUBLIC, ClassFacts, is_written
from .context import Context, enumerator_name, qualified_name
from .files import FileView
from .hints import covers_file
from .kinds import CLASSES, FUNCTIONS, METHODS, TEMPLATES, Kind
from .lexer import closing
from .libclang import Cursor, clang
from .lower_functions import FunctionLowering, body_of
from .lower_statements import StatementLowering
from .residents import device_residents
from .surroundings import Surroundings

_CALLED_BY_TEMPLATES = ("operator", "swap", "begin", "end")
_HOLDS_MEMBERS = (*CLASSES, Kind.CLASS_TEMPLATE, Kind.PARTIAL_SPECIALIZATION, Kind.FRIEND)


def _members(cursors: list[Cursor], holders: tuple[int, ...]) -> Iterator[Cursor]:
    for cursor in cursors:
        yield cursor
        if cursor.kind in holders:
            yield from _members(lc.children(cursor), holders)


def bodies_in(context: Context, view: FileView) -> list[Span]:
    """Of its functions, methods and templates."""
    members = _members(context.declarations_in(view), _HOLDS_MEMBERS if context.is_cxx else ())
    functions = (m for m in members if m.kind in (*FUNCTIONS, Kind.FUNCTION_TEMPLATE))
    spans = (context.span(body) for body in map(body_of, functions) if body)
    return [span for span in spans if span.source is view.source]


def _declares_mapper(view: FileView) -> bool:
    openings = ([token.text for token in line.tokens[:3]] for line in view.lines)
    return ["omp", "declare", "mapper"] in openings


class UnitLowering:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._statements = StatementLowering(context)
        self._expressions = self._statements.expressions
        self._functions = FunctionLowering(context, self._statements)
        self._lowered: list[s.Function] = []
        self._definitions: list[s.Declarator] = []
        self._scope = s.EMPTY_SCOPE
        self._scopes: dict[Source, list[tuple[int, s.Scope]]] = {}
        """The globals that are visible at each declaration, by its start."""
        self._templates: list[Cursor] = []
        self._overriders: dict[str, list[e.FunctionRef | None]] = {}
        self._called: dict[t.Record, list[str]] = {}
        """For each lambda, the keys of its lowered bodies."""
        self._has_hooks = False

    def lower(self) -> s.Unit:
        context = self._context
        for view in context.views:
            self._scan_inactive(view)
        for cursor in context.declarations:
            self._declaration(cursor)
        self._lower_wanted()
        outside = [pragma for view in context.views for pragma in self._outside_functions(view)]
        words = [[token.text for token in pragma.tokens] for pragma in outside]
        constants = dict.fromkeys(context.command_line_macros, 0)
        for cursor in context.enumerators.values():
            span = context.span(cursor)
            constants[enumerator_name(cursor)] = span.end * (span.source is context.main.source)
        lines = (Span(v.source, line.start, line.end) for v in context.views for line in v.lines)
        return s.Unit(
            context.main.source,
            tuple(self._lowered),
            tuple(self._definitions),
            constants | context.macros.stable_names(context.main),
            frozenset(context.exposed),
            frozenset(self._device_resident(outside)),
            tuple(self._unseen({Role.KERNEL})),
            unseen_transfers=tuple(self._unseen(MOVES_DATA - {Role.KERNEL})),
            generated=tuple(span for span in lines if span.text.rstrip().endswith(MARKER)),
            includes=context.parse.included_files(),
            has_hooks=self._has_hooks or self._statements.declarations.has_static_objects,
            has_mappers=any(map(_declares_mapper, context.views)),
            shared_memory=any(
                "requires" in line and "unified_shared_memory" in line for line in words
            ),
            catches=context.catches,
            is_cxx=context.is_cxx,
            overriders={key: tuple(found) for key, found in self._overriders.items()},
            file_hints=tuple(self._file_hints()),
        )

    def _file_hints(self) -> Iterator[Directive]:
        for view in (view for view in self._context.views if b"annotate" in view.source.data):
            found, _ = pragmas.between(view, self._context.macros, 0, len(view.source.data))
            yield from (self._statements.directive(x) for x in found if covers_file(x, view))

    def _declaration(self, outermost: Cursor) -> None:
        context = self._context
        members = list(_members([outermost], (*CLASSES, Kind.FRIEND) if context.is_cxx else ()))
        for cursor in (member for member in members if member.kind == Kind.VARIABLE):
            self._variable(cursor)
        source, start = context.span(outermost)[:2]
        self._scopes.setdefault(source, []).append((start, self._scope))
        for cursor in members:
            if cursor.kind in TEMPLATES:
                self._templates.append(cursor)
            elif cursor.kind in FUNCTIONS:
                self._function(cursor)

    def _variable(self, cursor: Cursor) -> None:
        self._expressions.scope = self._scope
        declarator = self._statements.declarations.declarator(cursor)
        variable, value = declarator
        in_class = clang.getCursorSemanticParent(cursor).kind in CLASSES
        if not in_class or clang.getCXXAccessSpecifier(cursor) == PUBLIC:
            self._scope = self._scope.declare(variable)
        if value or not (in_class or clang.Cursor_hasVarDeclExternalStorage(cursor)):
            self._definitions.append(declarator)
            self._has_hooks |= self._statements.declarations.expose_lifetime(declarator)

    def _function(self, cursor: Cursor) -> None:
        """An inline function of a header is lowered only if something calls it, or it offloads."""
        context = self._context
        self._note_override(cursor)
        if not clang.isCursorDefinition(cursor) or not is_written(cursor):
            return
        if context.is_cxx and _is_in(cursor, TEMPLATES):
            self._templates.append(cursor)  # a method of a template, defined outside it
            return
        span = context.span(cursor)
        hook = bool({"constructor", "destructor"} & context.attributes(cursor))
        linked = context.is_external(cursor) and not clang.Cursor_isFunctionInlined(cursor)
        offloads = any(
            ln.keyword == "pragma" for ln in context.view_of(span).lines_between(*span[1:3])
        )
        implicit = cursor.kind in (Kind.CONSTRUCTOR, Kind.DESTRUCTOR) or clang.CXXMethod_isVirtual(
            cursor
        )
        implicit = implicit or lc.name(cursor).startswith(_CALLED_BY_TEMPLATES)
        if span.source is context.main.source or linked or offloads or hook or implicit:
            key = context.want(cursor)
            self._has_hooks |= hook
            context.exposed.update([key] * hook)

    def _note_override(self, method: Cursor) -> None:
        context = self._context
        for base in lc.overridden(method) if method.kind in METHODS else ():
            overrider = context.function(method, t.Type())
            self._overriders.setdefault(context.function(base, t.Type()).key, []).append(overrider)
            if lc.in_system_header(base) or not context.is_external(method):
                context.exposed.add(overrider.key)

    def _note_overrides(self, facts: ClassFacts) -> None:
        """For the classes that only lowering meets: local ones, and instantiations."""
        for method in facts.methods if facts.bases or facts.is_polymorphic else ():
            if facts.instantiated:
                self._overriders.setdefault(lc.name(method), []).append(None)
            else:
                self._note_override(method)

    def _lower_wanted(self) -> None:
        context, done, classes, special = self._context, 0, 0, set()
        destructors = self._expressions.objects.template_destructors
        exposed: set[object] = set()
        while True:
            if done < len(context.wanted):
                cursor, done = context.wanted[done], done + 1
                self._lower(cursor, context.want(cursor))
            elif met := list(self._expressions.types.records.facts.values())[classes:]:
                classes += len(met)
                for facts in met:
                    self._note_overrides(facts)
            elif key := next((key for key in destructors if key not in special), None):
                special.add(key)
                self._lower(destructors[key][0], key, destructors[key][1])
            elif pending := [c for c in self._run_by_unseen_code() if c.data[0] not in exposed]:
                for cursor in pending:
                    exposed.add(cursor.data[0])
                    self._expose(cursor)
            else:
                break
        self._lowered.sort(key=lambda f: (f.span.source is context.main.source, f.span.start))
        handed = " ".join(context.handed_over)
        for function in self._lowered if handed else ():
            short = function.name.rpartition("::")[2]
            if (function.owner and function.owner in handed and _runs_unnamed(function)) or (
                not function.owner and short.startswith(("operator", "swap"))
            ):
                context.exposed.add(function.key)

    def _lower(self, cursor: Cursor, key: str, owner: t.Type | None = None) -> None:
        source, start = self._context.span(cursor)[:2]
        scopes = self._scopes.get(source, [])
        index = bisect_right(scopes, start, key=itemgetter(0))
        scope = scopes[index - 1][1] if index else s.EMPTY_SCOPE
        function = self._functions.lower(cursor, key, scope, owner)
        self._expressions.surroundings = Surroundings()
        if function is None:
            self._expose(cursor)
            return
        self._lowered.append(function)
        closure = t.pointee(function.parameters[0].type) if function.is_lambda else None
        if isinstance(closure, t.RecordType):
            self._called.setdefault(closure.record, []).append(key)

    def _run_by_unseen_code(self) -> Iterator[Cursor]:
        """The lambdas and templates that the library may call in ways that have no cursor."""
        handed = " ".join(self._context.handed_over)
        for record, closure in self._expressions.lambdas.closures.items():
            if record.key in handed or record not in self._called:
                self._context.exposed.update(self._called.get(record, ()))
                yield closure.cursor
        for cursor in self._templates:
            owner = lc.name(clang.getCursorSemanticParent(cursor)) if cursor.kind in METHODS else ""
            name = owner or lc.name(cursor)
            virtual = any(
                clang.CXXMethod_isVirtual(part) for part in (cursor, *lc.children(cursor))
            )
            derived = any(part.kind == Kind.BASE for part in lc.children(cursor))
            if (
                virtual
                or (derived and self._overriders)
                or f"{name}<" in handed
                or (handed and name.startswith("operator"))
            ):
                yield cursor

    def _expose(self, cursor: Cursor) -> None:
        reach = self._expressions.opaque(cursor, t.VOID, self._context.span(cursor)).reach
        self._context.exposed.update(variable.key for variable in reach.variables)

    def _unseen(self, roles: Collection[Role]) -> Iterator[Span]:
        seen = {d.span[:2] for function in self._lowered for d in directives(function.body)}
        for view in self._context.views:
            found, buried = pragmas.between(view, self._context.macros, 0, len(view.source.data))
            yield from (x for x in buried if pragmas.buries(view, self._context.macros, x, roles))
            for pragma in found:
                if pragmas.classify(pragma.tokens)[0] in roles and pragma.span[:2] not in seen:
                    yield pragma.span

    def _scan_inactive(self, view: FileView) -> None:
        """Notes the names that inactive code outside functions uses or defines."""
        doubtful = not all(group.settled for group in view.groups)
        bodies = bodies_in(self._context, view) if doubtful else []
        for group in view.groups:
            if group.settled or any(body.start < group.start < body.end for body in bodies):
                continue
            for branch in group.inactive:
                tokens = view.code_between(*branch)
                texts = [*(token.text for token in tokens), ""]
                for index, token in enumerate(tokens):
                    if token.kind == "name":
                        self._context.exposed.add(token.text)
                        end = closing(tokens, index + 1) if texts[index + 1] == "(" else None
                        if end is not None and texts[end + 1] == "{":
                            self._functions.redefined.add(token.text)

    def _outside_functions(self, view: FileView) -> list[pragmas.Pragma]:
        spans = sorted({f.body.span[1:3] for f in self._lowered if f.span.source is view.source})
        found, start = [], 0
        for first, last in (*spans, (len(view.source.data), 0)):
            found += pragmas.between(view, self._context.macros, start, first)[0] * (start <= first)
            start = max(start, last)
        return found

    def _device_resident(self, outside: list[pragmas.Pragma]) -> Iterator[str]:
        context = self._context
        members = _members(context.declarations, _HOLDS_MEMBERS) if outside else ()
        named = [(name(c), context.span(c)) for c in members for name in (lc.name, qualified_name)]
        return device_residents(outside, named)


def _is_in(cursor: Cursor, kinds: tuple[int, ...]) -> bool:
    parent = clang.getCursorSemanticParent(cursor)
    return parent.kind in kinds or (parent.kind in CLASSES and _is_in(parent, kinds))


def _runs_unnamed(method: s.Function) -> bool:
    """Whether it is a constructor, destructor or operator, which library templates call."""
    *_, owner, name = ("", *method.name.split("::"))
    return name.startswith(("~", *_CALLED_BY_TEMPLATES)) or name.partition("<")[0] == owner
