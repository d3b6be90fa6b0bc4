"""Parses a file again without reading its headers again, by libclang's precompiled preamble."""

from __future__ import annotations

from collections.abc import Hashable, Mapping, Sequence

from .libclang import Parse, clang, file_name, unsaved_files
from .stamps import Stamps, moment

_PRECOMPILED_PREAMBLE = 0x04
_PREAMBLE_ON_FIRST_PARSE = 0x100
_MOST_KEPT = 6


class _KeptParse(Parse):
    def __init__(self, path: str, arguments: Sequence[str], contents: Mapping[str, bytes]) -> None:
        started = moment()
        options = _PRECOMPILED_PREAMBLE | _PREAMBLE_ON_FIRST_PARSE
        # The project's own templates wait for the end of the file, which may add overloads.
        eager = ["-fpch-instantiate-templates"] * (len(contents) == 1)
        super().__init__(path, [*arguments, *eager], contents, options)
        self._stamp(contents, started)

    def _stamp(self, contents: Mapping[str, bytes], started: int) -> None:
        """libclang's own test misses a change of a header within the second."""
        read = self.included_files() if self.handle else ()
        self._stamps = Stamps((name for name in read if name not in contents), started)

    def renew(self, contents: Mapping[str, bytes]) -> bool:
        """False if it has to be made anew."""
        if not (self.handle and self._stamps.hold()):
            return False
        started, files = moment(), unsaved_files(contents)
        if clang.reparseTranslationUnit(self.handle, len(files), files, 0):
            return False
        self._stamp(contents, started)
        return True

    def close(self) -> None:
        """It stays for the next text."""

    def dispose(self) -> None:
        super().close()


class Preambles:
    def __init__(self) -> None:
        self._kept: dict[Hashable, _KeptParse] = {}

    def read(self, path: str, arguments: Sequence[str], contents: Mapping[str, bytes]) -> Parse:
        """A `Reader`. Each state of the headers has its own preamble, as rules edit them too."""
        headers = frozenset((name, data) for name, data in contents.items() if name != path)
        key = path, tuple(arguments), headers
        parse = self._kept.pop(key, None)
        if parse is not None and not parse.renew(contents):
            parse.dispose()
            parse = None
        parse = parse or _KeptParse(path, arguments, contents)
        if _blames_headers(parse, path):
            parse.dispose()
            return Parse(path, arguments, contents)
        self._kept[key] = parse
        if len(self._kept) > _MOST_KEPT:
            self._kept.pop(next(iter(self._kept))).dispose()
        # A preamble forgets a `declare target` that it ends with.
        if "-fopenmp" in arguments and parse.errors():
            return Parse(path, arguments, contents)
        return parse


def _blames_headers(parse: Parse, path: str) -> bool:
    """A preamble with an error in it cannot be trusted to notice the remedy."""
    return any(
        file is None or file_name(file) != path or "file not found" in message
        for file, _, message in parse.errors()[:1]
    )
