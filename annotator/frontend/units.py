"""Parses a file into a `Unit`."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from pathlib import Path

from ..ir import statements as s
from ..ir.directives import MARKER
from ..ir.source import Source, Span, encode
from . import libclang as lc
from .context import Context
from .directives import dialect_flags
from .errors import ParseError
from .files import Group
from .flags import libclang_arguments
from .instantiations import address_taken, explicit_instantiations
from .lexer import lex
from .lower_unit import UnitLowering, bodies_in
from .variants import groups_to_open, opened_text

_ALIAS = re.compile(rb"__typeof__\([^;\n]*(?=;[ \t]*" + re.escape(encode(MARKER)) + rb")")

Reader = Callable[[str, Sequence[str], Mapping[str, bytes]], lc.Parse]
"""Parses a path, given arguments and texts. Each parse is closed before the next is asked for."""


class Frontend:
    def __init__(
        self,
        flags: Sequence[str],
        sources: Iterable[Source],
        rules: Collection[str] = (),
        reader: Reader = lc.Parse,
    ) -> None:
        """`sources` stand in for those files on disk. Hints may name the `rules`."""
        self._flags = flags
        self._sources = {os.path.realpath(source.path): source for source in sources}
        self._contents = {os.path.abspath(s.path): s.data for s in self._sources.values()}
        self._rules = rules
        self._reader = reader

    def check(self, source: Source) -> None:
        """Raises `ParseError` if the compiler would reject the file, or a generated directive."""
        generated = [
            Span(source, line.start, line.end)
            for line in lex(source.data).lines
            if source.data[line.start : line.end].rstrip().endswith(encode(MARKER))
        ]
        if any("omp" in span.text for span in generated):
            parse = self._read(source.path, source.data, "-fopenmp")
            own = os.path.abspath(source.path)
            errors = [
                (error.file and lc.file_name(error.file) == own, error) for error in parse.errors()
            ]
            parse.close()
            for is_own, (_, offset, message) in errors:
                if is_own and any(span.start <= offset <= span.end for span in generated):
                    raise ParseError(Span(source, offset, offset), message)
            if not errors:
                return
        self._accepted(source, source.data).close()

    def _first_parse(self, source: Source) -> tuple[lc.Parse, bytes]:
        """A generated declaration is left out if it names what the author has since taken away."""
        data = source.data
        while True:
            try:
                return self._accepted(source, data), data
            except ParseError as error:
                stale = (
                    m for m in _ALIAS.finditer(data) if m.start() <= error.span.start < m.end()
                )
                found = next(stale, None) if error.span.source is source else None
                if found is None:
                    raise
                data = (
                    data[: found.start()]
                    + b"(void)"
                    + b"0".rjust(len(found[0]) - len(b"(void)"))
                    + data[found.end() :]
                )

    def parse(self, source: Source) -> s.Unit:
        parse, data = self._first_parse(source)
        try:
            context = Context(parse, source, self._sources, {}, self._rules)
            groups = groups_to_open(context.main, bodies_in(context, context.main))
            listed = explicit_instantiations(context.main) if context.is_cxx else ()
            shown = {
                tokens[0].start: text
                for tokens, outermost in listed
                if outermost and (text := address_taken(tokens))
            }
            if groups or shown:
                parse.close()
                parse, groups, has_tail = self._widest(source.path, data, groups, shown.values())
                opened = {group.start: group.active for group in groups}
                context = Context(parse, source, self._sources, opened, self._rules)
                context.shown_instantiations.update(shown if has_tail else ())
            return UnitLowering(context).lower()
        except ParseError as error:
            error.includes = parse.included_files()
            raise
        finally:
            parse.close()

    def _read(self, path: Path, data: bytes, *more: str) -> lc.Parse:
        name = os.path.abspath(path)
        return self._reader(
            name,
            [*libclang_arguments(path, dialect_flags(data, self._flags)), *more],
            {**self._contents, name: data},
        )

    def _accepted(self, source: Source, data: bytes) -> lc.Parse:
        parse = self._read(source.path, data)
        errors = parse.errors()
        if not errors:
            return parse
        file, offset, message = errors[0]
        if file is not None and lc.file_name(file) != os.path.abspath(source.path):
            source = Source(Path(os.path.relpath(lc.file_name(file))), parse.contents(file))
        error = ParseError(Span(source, offset, offset), message, _advice(message, source.path))
        error.includes = parse.included_files() if parse.handle else ()
        parse.close()
        raise error

    def _widest(
        self, path: Path, data: bytes, groups: list[Group], lines: Iterable[bytes]
    ) -> tuple[lc.Parse, list[Group], bool]:
        """The parse that shows most, the groups that it opens, and whether it has the lines."""
        for tail in dict.fromkeys((b"\n".join(lines), b"")):
            if reopened := self._reopen(path, data, groups, tail):
                return *reopened, bool(tail)
        return self._read(path, data), [], False

    def _reopen(
        self, path: Path, data: bytes, groups: list[Group], tail: bytes
    ) -> tuple[lc.Parse, list[Group]] | None:
        """A parse with `tail` and the inactive branches, less those that do not compile."""
        while groups or tail:
            parse = self._read(path, opened_text(data, groups) + b"\n" + tail)
            offsets = [error.offset for error in parse.errors()]
            if not offsets:
                return parse, groups
            parse.close()
            sound = [g for g in groups if not any(g.start <= at <= g.end for at in offsets)]
            if not groups:
                break
            groups = sound if len(sound) < len(groups) else []
        return None


def _advice(message: str, path: Path) -> str | None:
    if missing := re.match(r"'(.+)' file not found", message):
        near = (path.parent, *list(path.absolute().parents)[1:3])
        hits = (hit for root in near for hit in root.glob(f"*/{missing[1].lstrip('/')}"))
        hit = path.parent / missing[1] if (path.parent / missing[1]).exists() else next(hits, None)
        folder = os.path.relpath(hit.parents[missing[1].count("/")]) if hit else "FOLDER"
        return f"name the folder that holds it after `--`: annotate FILE -- -I{folder}"
    if unknown := re.search(r"(?:undeclared identifier|unknown type name) '(\w+)'", message):
        return f"if the build defines it, do so after `--`: annotate FILE -- -D{unknown[1]}=VALUE"
    return None
