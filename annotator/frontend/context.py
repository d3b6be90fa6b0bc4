"""What the lowering of one translation unit shares: files, macros, positions and names."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile
from pathlib import Path

from ..ir.expressions import Constant, Expr, FunctionRef, Ref, Unary, Variable
from ..ir.source import NOWHERE, Source, Span, encode
from ..ir.types import INT, PointerType, Type
from . import libclang as lc
from .classes import PUBLIC, pattern_of
from .errors import ParseError
from .files import FileView, MacroUse
from .kinds import FUNCTIONS, TEMPLATES, Kind
from .lexer import tokenize
from .libclang import Cursor, clang
from .macro_table import MacroTable
from .macros import Macro

_EXTERNAL_LINKAGE = 4
_DEEPEST = 1000
_TRANSPARENT = (Kind.LINKAGE_SPEC, Kind.UNEXPOSED_DECL)
_TAGS = {Kind.STRUCT: "struct ", Kind.UNION: "union ", Kind.ENUM: "enum "}


class Context:
    def __init__(
        self,
        parse: lc.Parse,
        main: Source,
        sources: Mapping[str, Source],
        opened: Mapping[int, int | None],
        rules: Collection[str],
    ) -> None:
        self.parse = parse
        self.rules = rules
        self._main = main
        self._sources = sources
        self._opened = opened
        self._depth = 0
        self._views: dict[int, FileView] = {}
        self._uses: dict[int, list[MacroUse]] = {}
        self._declared_in: dict[int, list[Cursor]] = {}
        self.namespaces: set[str] = set()
        self._outside_macros: list[Cursor] = []
        self._system_declarations: list[Cursor] = []
        self.declarations: list[Cursor] = []
        """At file scope and outside system headers, in order."""
        self._sort(parse.top_level())
        self.is_cxx = parse.is_cxx
        for file in list(self._uses):
            self.view(file)
        self.main = next(
            (view for view in self._views.values() if view.source is main),
            None,
        ) or FileView(main, [], [], {})
        self.macros = MacroTable(list(self._views.values()), self._outside_macro)
        self.exposed: set[str] = set()
        self.catches = False
        self.handed_over: set[str] = set()
        """The spellings of the types that code without a visible body is given."""
        self.shown_instantiations: set[int] = set()
        """Where the explicit instantiations start that the parse was made to refer to."""
        self.wanted: list[Cursor] = []
        """The definitions of the functions that lowered code refers to; it grows."""
        self.annotated_functions: dict[str, Cursor] = {}
        """By key, those that lowered code refers to and that have `annotate` attributes."""
        self._keys: dict[object, str] = {}
        self._taken_keys: set[str] = set()

    def _sort(self, cursors: list[Cursor]) -> None:
        for cursor in cursors:
            location = clang.getCursorLocation(cursor)
            file = None if clang.Location_isInSystemHeader(location) else lc.position(location)[0]
            if file is None:
                if cursor.kind == Kind.MACRO_DEFINITION:
                    self._outside_macros.append(cursor)
                elif cursor.kind < Kind.MACRO_DEFINITION:
                    self._system_declarations.append(cursor)
                continue
            uses = self._uses.setdefault(file, [])
            if cursor.kind == Kind.MACRO_USE:
                start, end = (lc.position(end, as_written=True)[1] for end in lc.ends(cursor))
                uses.append(MacroUse(start, end, lc.name(cursor)))
            elif cursor.kind in (*_TRANSPARENT, Kind.NAMESPACE):
                self.namespaces.update([qualified_name(cursor)] * (cursor.kind == Kind.NAMESPACE))
                self._sort(lc.children(cursor))
            elif cursor.kind < Kind.MACRO_DEFINITION:
                self.declarations.append(cursor)
                self._declared_in.setdefault(file, []).append(cursor)

    def view(self, file: int) -> FileView:
        if file not in self._views:
            path = Path(lc.file_name(file))
            is_main = os.path.abspath(path) == os.path.abspath(self._main.path)
            known = self._main if is_main else self._sources.get(os.path.realpath(path))
            source = known or Source(path, self.parse.contents(file))
            skipped, uses = self.parse.skipped(file), self._uses.get(file, [])
            self._views[file] = FileView(source, skipped, uses, self._opened if is_main else {})
        return self._views[file]

    @property
    def views(self) -> list[FileView]:
        return list(self._views.values())

    def declarations_in(self, view: FileView) -> list[Cursor]:
        files = (file for file, known in self._views.items() if known is view)
        return self._declared_in.get(next(files, 0), [])

    def own_view(self, file: int | None) -> FileView | None:
        """None for a system header."""
        return None if file is None else self._views.get(file)

    def view_of(self, span: Span) -> FileView:
        return next((view for view in self.views if view.source is span.source), self.main)

    def span(self, cursor: Cursor) -> Span:
        first, last = lc.ends(cursor)
        (file, start), (last_file, end) = lc.position(first), lc.position(last)
        view = self.own_view(file)
        if view is None:
            return NOWHERE
        opening = view.use_containing(start) if first.in_macro else None
        if last.in_macro and (use := view.use_containing(end)):
            end = use.end
        if last_file != file:
            end = start
        if opening:
            return Span(view.source, opening.start, max(end, opening.end), opening.name)
        return Span(view.source, start, max(start, end))

    @contextmanager
    def nesting(self, span: Span, levels: int) -> Iterator[None]:
        """Refuses deep code here, well before any later stage would run out of stack."""
        self._depth += levels
        if self._depth > _DEEPEST:
            raise ParseError(span, "the code is nested too deeply to analyse")
        yield
        self._depth -= levels

    def attributes(self, declaration: Cursor) -> set[str]:
        found = (part for part in lc.children(declaration) if part.kind == Kind.UNEXPOSED_ATTRIBUTE)
        starts = (lc.ends(attribute)[0] for attribute in found)
        return {word.strip("_") for start in starts for word, _ in self.parse.tokens(start, start)}

    def key(self, declaration: Cursor) -> str:
        """Equal across files exactly when the linker would join the two declarations."""
        usr = lc.text(clang.getCursorUSR(declaration))
        if declaration.kind in FUNCTIONS and "#" in usr and not pattern_of(declaration):
            # A USR tells `f(T *restrict)` from `f(T *)`, which are one function.
            parent = lc.text(clang.getCursorUSR(clang.getCursorSemanticParent(declaration)))
            signature = lc.type_name(clang.getCanonicalType(clang.getCursorType(declaration)))
            usr = f"{parent}@{lc.name(declaration)} {signature}"
        # The static variables of an inline function are shared too.
        local = declaration.kind == Kind.VARIABLE and self.is_cxx
        owners = [p for p in parents(declaration) if p.kind in FUNCTIONS] if local else []
        return usr if self.is_external([declaration, *owners][-1]) else f"{self._main.path}|{usr}"

    @staticmethod
    def is_external(declaration: Cursor) -> bool:
        return bool(clang.getCursorLinkage(declaration) == _EXTERNAL_LINKAGE)

    def function(self, declaration: Cursor, type_: Type, span: Span = NOWHERE) -> FunctionRef:
        definition = self.definition(declaration)
        system = definition is None and lc.in_system_header(declaration)
        key = self.want(definition) if definition else self.key(declaration)
        abstract = bool(clang.CXXMethod_isPureVirtual(declaration))
        name = qualified_name(declaration)
        if not system and lc.annotate_attributes(definition or declaration):
            self.annotated_functions[key] = definition or declaration
        return FunctionRef(type_, name, key, system, abstract=abstract, span=span)

    def definition(self, declaration: Cursor) -> Cursor | None:
        """Of a function, if it lies outside the system headers."""
        found = lc.optional(clang.getCursorDefinition(declaration))
        return (
            found if found and found.kind in FUNCTIONS and not lc.in_system_header(found) else None
        )

    def want(self, definition: Cursor) -> str:
        """Has the function lowered, and gives its key."""
        if definition.data[0] not in self._keys:
            key = self.key(definition)
            while key in self._taken_keys:  # instantiations for two lambdas have one USR
                key += "'"
            self._keys[definition.data[0]] = key
            self._taken_keys.add(key)
            self.wanted.append(definition)
        return self._keys[definition.data[0]]

    @property
    def free_operators(self) -> str:
        found = (d for d in self.declarations if self.is_cxx and lc.name(d).startswith("operator"))
        compared = (d for d in found if lc.name(d) not in ("operator<<", "operator>>"))
        return " ".join(
            lc.type_name(clang.getCanonicalType(clang.getCursorType(d))) for d in compared
        )

    def named(self, name: str) -> Cursor | None:
        """The file-scope declaration of a name; tags are looked up as `struct name`."""
        return self._own_names.get(name) or self._system_names.get(name)

    @cached_property
    def _own_names(self) -> dict[str, Cursor]:
        return _by_name(self.declarations)

    @cached_property
    def _system_names(self) -> dict[str, Cursor]:
        return _by_name(_unwrapped(self._system_declarations))

    @cached_property
    def enumerators(self) -> dict[str, Cursor]:
        return {name: at for name, at in self._own_names.items() if at.kind == Kind.ENUMERATOR}

    @cached_property
    def outside_macros(self) -> dict[str, Cursor]:
        return {lc.name(cursor): cursor for cursor in self._outside_macros}

    def _outside_macro(self, name: str) -> Macro | None:
        cursor = self.outside_macros.get(name)
        if cursor is None:
            return None
        spelled = self.parse.tokens(*lc.ends(cursor))
        text = " ".join(word for word, _ in spelled)
        if len(spelled) > 1 and spelled[1][1].raw == spelled[0][1].raw + len(encode(name)):
            text = text.replace(" ", "", 1)
        return Macro.read(tokenize(encode(text)))

    def command_line_macro_at(self, location: lc.Location) -> str | None:
        """The `-D` macro whose replacement starts with the token spelled at `location`."""
        return self._command_line_macros.get(location.raw)

    @cached_property
    def _command_line_macros(self) -> dict[int, str]:
        found = {}
        for cursor in self._outside_macros:
            if not lc.in_system_header(cursor):
                spelled = self.parse.tokens(*lc.ends(cursor))
                if len(spelled) > 1:
                    found[spelled[1][1].raw] = spelled[0][0]
        return found

    @property
    def command_line_macros(self) -> list[str]:
        return list(self._command_line_macros.values())


def enumerator(cursor: Cursor, span: Span = NOWHERE) -> Constant:
    name = enumerator_name(cursor)
    return Constant(INT, name, clang.getEnumConstantDeclValue(cursor), span=span)


def enumerator_name(cursor: Cursor) -> str:
    return _qualifier(clang.getCursorSemanticParent(cursor)) + lc.name(cursor)


def parents(cursor: Cursor) -> Iterator[Cursor]:
    while 0 < (cursor := clang.getCursorSemanticParent(cursor)).kind < Kind.TYPE_REF:
        yield cursor


def is_nameable(variable: Cursor) -> bool:
    """Whether its qualified name means it wherever that is in scope."""
    chain = list(takewhile(lambda c: c.kind not in FUNCTIONS, (variable, *parents(variable))))
    return not clang.getCursorTLSKind(variable) and not any(
        clang.getCXXAccessSpecifier(part) > PUBLIC or part.kind in TEMPLATES or pattern_of(part)
        for part in chain
    )


def qualified_name(declaration: Cursor) -> str:
    return _qualifier(declaration) + lc.name(declaration)


def use_of(variable: Variable, span: Span = NOWHERE) -> Expr:
    ref = Ref(variable.type, variable, span=span)
    if variable.reference and isinstance(variable.type, PointerType):
        return Unary(variable.type.target, "*", ref, span=span)
    return ref


def _qualifier(declaration: Cursor) -> str:
    parent = clang.getCursorSemanticParent(declaration)
    if parent.kind in _TRANSPARENT:
        return _qualifier(parent)
    if not 0 < parent.kind < 40 or parent.kind in FUNCTIONS:
        return ""
    name = lc.name(parent).partition("<")[0]
    name = name if name.isidentifier() else ""
    inline = parent.kind == Kind.NAMESPACE and name.startswith("_") and _qualifier(parent)
    return _qualifier(parent) + ("" if inline or not name else f"{name}::")


def _unwrapped(declarations: list[Cursor]) -> Iterator[Cursor]:
    """In C++, the C library declares its types inside `extern "C"`."""
    for cursor in declarations:
        yield from _unwrapped(lc.children(cursor)) if cursor.kind in _TRANSPARENT else [cursor]


def _by_name(declarations: Iterable[Cursor]) -> dict[str, Cursor]:
    found = {}
    for cursor in declarations:
        found[_TAGS.get(cursor.kind, "") + lc.name(cursor)] = cursor
        if cursor.kind == Kind.ENUM:
            found.update({lc.name(entry): entry for entry in lc.children(cursor)})
    return found
