"""The parts of libclang that its Python bindings lack, mishandle or make slow."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from ctypes import POINTER, Array, byref, c_char_p, c_size_t, c_uint, c_void_p, sizeof, string_at
from functools import cache
from itertools import pairwise
from typing import NamedTuple

from ..ir.source import decode
from .kinds import Kind
from .prototypes import ClangType as ClangType
from .prototypes import Cursor as Cursor
from .prototypes import (
    FieldVisitor,
    InclusionVisitor,
    IndexOptions,
    String,
    Token,
    UnsavedFile,
    Visitor,
)
from .prototypes import Location as Location
from .prototypes import clang as clang

_PREAMBLES_IN_MEMORY = 4
"""On the disk, those of a process that is killed would stay."""
_DETAILED_PREPROCESSING_RECORD = 1
_ERROR = 3


def text(string: String) -> str:
    data = clang.getCString(string) or b""
    clang.disposeString(string)
    return decode(data)


def name(cursor: Cursor) -> str:
    return text(clang.getCursorSpelling(cursor))


def _require_whole(stopped: int) -> None:
    """ctypes swallows what a callback raises, and a partial list must not pass for the whole."""
    if stopped:
        raise KeyboardInterrupt


def children(cursor: Cursor) -> list[Cursor]:
    found: list[Cursor] = []

    def visit(child: Cursor, _parent: Cursor, _data: int) -> int:
        found.append(child)
        return 1

    _require_whole(clang.visitChildren(cursor, Visitor(visit), None))
    return found


def fields(record: ClangType) -> list[Cursor]:
    found: list[Cursor] = []

    def visit(field: Cursor, _data: int) -> int:
        found.append(field)
        return 1

    clang.Type_visitFields(record, FieldVisitor(visit), None)
    return found


def descendants(cursor: Cursor) -> list[Cursor]:
    found = [cursor]
    for current in found:
        found.extend(children(current))
    return found


def arguments(cursor: Cursor) -> list[Cursor]:
    """Of a call, or the parameters of a function."""
    count = clang.Cursor_getNumArguments(cursor)
    return [clang.Cursor_getArgument(cursor, index) for index in range(count)]


def annotate_attributes(declaration: Cursor) -> list[Cursor]:
    """The name of each is its string."""
    parts = children(declaration) if clang.Cursor_hasAttrs(declaration) else ()
    return [part for part in parts if part.kind == Kind.ANNOTATION]


def overridden(method: Cursor) -> list[Cursor]:
    found, count = POINTER(Cursor)(), c_uint()
    clang.getOverriddenCursors(method, byref(found), byref(count))
    copies = [Cursor.from_buffer_copy(found[index]) for index in range(count.value)]
    if found:
        clang.disposeOverriddenCursors(found)
    return copies


def type_name(type_: ClangType) -> str:
    return text(clang.getTypeSpelling(clang.getUnqualifiedType(type_))) if type_.kind else ""


def optional(cursor: Cursor) -> Cursor | None:
    return None if clang.Cursor_isNull(cursor) else cursor


def in_system_header(cursor: Cursor) -> bool:
    return bool(clang.Location_isInSystemHeader(clang.getCursorLocation(cursor)))


def position(location: Location, *, as_written: bool = False) -> tuple[int | None, int]:
    """File handle and offset: of the outermost macro use, or of a macro argument as written."""
    file, offset = c_void_p(), c_uint()
    resolve = clang.getFileLocation if as_written else clang.getExpansionLocation
    resolve(location, byref(file), None, None, byref(offset))
    return file.value, offset.value


def ends(cursor: Cursor) -> tuple[Location, Location]:
    extent = clang.getCursorExtent(cursor)
    return clang.getRangeStart(extent), clang.getRangeEnd(extent)


def evaluate(cursor: Cursor) -> int | float | None:
    result = clang.Cursor_Evaluate(cursor)
    if not result:
        return None
    value: int | float | None = None
    kind = clang.EvalResult_getKind(result)
    if kind == 1:
        unsigned = clang.EvalResult_isUnsignedInt(result)
        value = (clang.EvalResult_getAsUnsigned if unsigned else clang.EvalResult_getAsLongLong)(
            result
        )
    elif kind == 2:
        value = clang.EvalResult_getAsDouble(result)
    clang.EvalResult_dispose(result)
    return value


@cache
def binary_operator(kind: int) -> str:
    return text(clang.getBinaryOperatorKindSpelling(kind))


@cache
def unary_operator(kind: int) -> str:
    return text(clang.getUnaryOperatorKindSpelling(kind))


@cache
def _index() -> int:
    options = IndexOptions(size=sizeof(IndexOptions), flags=_PREAMBLES_IN_MEMORY)
    return int(clang.createIndexWithOptions(byref(options)))


def unsaved_files(contents: Mapping[str, bytes]) -> Array[UnsavedFile]:
    files = (UnsavedFile(os.fsencode(file), data, len(data)) for file, data in contents.items())
    return (UnsavedFile * len(contents))(*files)


class Diagnostic(NamedTuple):
    file: int | None
    offset: int
    message: str


class Parse:
    """A translation unit. Its cursors die with `close`."""

    def __init__(
        self, path: str, arguments: Sequence[str], contents: Mapping[str, bytes], options: int = 0
    ) -> None:
        self._path = path
        languages = [after for flag, after in pairwise(arguments) if flag == "-x"]
        self.is_cxx = any(language.startswith("c++") for language in languages[-1:])
        argv = (c_char_p * len(arguments))(*map(os.fsencode, arguments))
        files = unsaved_files(contents)
        self.handle = clang.parseTranslationUnit(
            _index(), os.fsencode(path), argv, len(argv), files, len(files),
            _DETAILED_PREPROCESSING_RECORD | options,
        )  # fmt: skip

    def close(self) -> None:
        if self.handle:
            clang.disposeTranslationUnit(self.handle)
        self.handle = None

    def top_level(self) -> list[Cursor]:
        return children(clang.getTranslationUnitCursor(self.handle))

    def errors(self) -> list[Diagnostic]:
        if not self.handle:
            return [Diagnostic(None, 0, "libclang could not read it with the given compiler flags")]
        found = []
        for index in range(clang.getNumDiagnostics(self.handle)):
            diagnostic = clang.getDiagnostic(self.handle, index)
            if clang.getDiagnosticSeverity(diagnostic) >= _ERROR:
                file, offset = position(clang.getDiagnosticLocation(diagnostic))
                found.append(
                    Diagnostic(file, offset, text(clang.getDiagnosticSpelling(diagnostic)))
                )
            clang.disposeDiagnostic(diagnostic)
        return found

    def included_files(self) -> tuple[str, ...]:
        """Sorted, since a preamble changes the order in which they are met."""
        files: set[int] = set()

        def visit(file: int, _stack: int, _depth: int, _data: int) -> None:
            files.add(file)

        clang.getInclusions(self.handle, InclusionVisitor(visit), None)
        return tuple(sorted(set(map(file_name, files)) - {self._path}))

    def contents(self, file: int) -> bytes:
        size = c_size_t()
        data = clang.getFileContents(self.handle, file, byref(size))
        return string_at(data, size.value) if data else b""

    def skipped(self, file: int) -> list[tuple[int, int]]:
        ranges = clang.getSkippedRanges(self.handle, file)
        found = [
            (position(clang.getRangeStart(entry))[1], position(clang.getRangeEnd(entry))[1])
            for entry in ranges.contents.ranges[: ranges.contents.count]
        ]
        clang.disposeSourceRangeList(ranges)
        return found

    def tokens(self, start: Location, end: Location) -> list[tuple[str, Location]]:
        """The tokens where they are spelled, which may be inside a macro's definition."""
        tokens, count = POINTER(Token)(), c_uint()
        clang.tokenize(self.handle, clang.getRange(start, end), byref(tokens), byref(count))
        found = [
            (
                text(clang.getTokenSpelling(self.handle, token)),
                clang.getTokenLocation(self.handle, token),
            )
            for token in tokens[: count.value]
        ]
        clang.disposeTokens(self.handle, tokens, count)
        return found


def file_name(file: int) -> str:
    return text(clang.getFileName(file))
