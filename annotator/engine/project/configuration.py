"""Finds and reads `annotate.toml`, and the `[tool.annotate]` table of `pyproject.toml`."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from ...analysis.library import Library
from ...errors import AnnotateError
from ...spelling import nearest, quoted
from ..options import DIALECTS, Options
from ..registry import find_rule
from .database import expanded, flattened
from .ignoring import IgnoreRules

VERSION = 1
_OWN_FILE, _SHARED_FILE = "annotate.toml", "pyproject.toml"
_WORDS = list, 'a list of strings, as in ["a", "b"]'
_KEYS: dict[str, tuple[type, str]] = {
    "version": (int, "a whole number"),
    "select": _WORDS,
    "extend-select": _WORDS,
    "ignore": _WORDS,
    "exclude": _WORDS,
    "compiler-flags": _WORDS,
    "build-dir": (str, "a string"),
    "dialect": (str, "a string"),
    "force-offload": (bool, "true or false"),
    "functions": (dict, 'a table with lines such as save_field = "read -"'),
}
_SEVERAL_FLAGS = re.compile(
    r"^-([DIULlx]|include|isystem|iquote)\s|^-[^\"']*\s-([DIUWfl]\w|std=|[IL]\W|O\d)"
)
_LEAST_LIKENESS = 0.5
_FOR_BUILDING = ("-l", "-L", "-O", "-f", "-m")


class Configuration(NamedTuple):
    """What one file says. Its paths are absolute."""

    path: Path | None = None
    select: tuple[str, ...] | None = None
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: IgnoreRules = IgnoreRules()
    reading_flags: tuple[str, ...] = ()
    building_flags: tuple[str, ...] = ()
    """For the commands that build the program."""
    build_folder: Path | None = None
    dialect: str | None = None
    force_offload: bool = False
    function_effects: tuple[str, ...] = ()

    def under(self, options: Options) -> Options:
        """The rules and their settings, where `options` have the last word."""
        if options.select is None:
            ignored = (name for name in self.ignore if name not in options.extend_select)
            options = replace(
                options,
                select=self.select,
                extend_select=(*self.extend_select, *options.extend_select),
                ignore=(*ignored, *options.ignore),
            )
        forced = options.force_offload
        return replace(
            options,
            dialect=options.dialect or self.dialect,
            force_offload=self.force_offload if forced is None else forced,
            function_effects=(*self.function_effects, *options.function_effects),
        )


class Configurations:
    """Which configuration governs a folder: the nearest, and no other."""

    def __init__(self, options: Options) -> None:
        self._by_folder: dict[Path, Configuration] = {}
        self._everywhere = None if options.configure else Configuration()
        if (stated := options.configuration_file) is not None:
            self._everywhere = _Reader(Path(os.path.abspath(stated))).read()
            if self._everywhere is None:
                raise AnnotateError(f"{stated}: it has no [tool.annotate] table")

    def governing(self, folder: Path) -> Configuration:
        if self._everywhere is not None:
            return self._everywhere
        if folder not in self._by_folder:
            files = (folder / name for name in (_OWN_FILE, _SHARED_FILE))
            own = (_Reader(path).read() for path in files if os.path.isfile(path))
            found = next((entry for entry in own if entry is not None), None)
            if found is None:
                at_top = folder == folder.parent
                found = Configuration() if at_top else self.governing(folder.parent)
            self._by_folder[folder] = found
        return self._by_folder[folder]

    def excludes(self, path: Path, is_folder: bool) -> bool:
        """By its own name; a folder round it may be excluded too."""
        return self.governing(path.parent).exclude.ignores(path, is_folder)


class _Reader:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._folder = Path(os.path.realpath(path.parent))
        self._shown = os.path.relpath(path)
        try:
            self._data = path.read_bytes()
        except OSError as error:
            raise AnnotateError(f"{self._shown}: cannot read it: {error.strerror}") from error
        self._text = ""

    def read(self) -> Configuration | None:
        """None for a `pyproject.toml` that says nothing of this tool."""
        is_shared = self._path.name == _SHARED_FILE
        if is_shared and b"annotate" not in self._data:
            return None
        document = self._document()
        tools = document.get("tool")
        if not (isinstance(tools, dict) and "annotate" in tools):
            return None if is_shared else self._configuration(document)
        for key in () if is_shared else document.keys() - {"tool"}:
            raise self._bad(key, f"`{key}` is outside the [tool.annotate] table")
        if not isinstance(tools["annotate"], dict):
            raise self._bad("annotate", "`tool.annotate` must be a table")
        return self._configuration(tools["annotate"])

    def _document(self) -> dict[str, Any]:
        if sys.version_info >= (3, 11):
            import tomllib
        else:
            import tomli as tomllib
        try:
            self._text = self._data.decode("utf-8-sig")
            return dict(tomllib.loads(self._text))
        except UnicodeDecodeError as error:
            line = self._data.count(b"\n", 0, error.start) + 1
            raise AnnotateError(f"{self._shown}:{line}: not UTF-8, which TOML must be") from error
        except (ValueError, RecursionError) as error:
            cause, _, place = str(error).partition(" (at ")
            where = ":".join(re.findall(r"\d+", place)) or len(self._text.splitlines())
            raise AnnotateError(f"{self._shown}:{where}: not TOML: {cause}") from error

    def _configuration(self, table: dict[str, Any]) -> Configuration:
        self._check_form(table)
        for name in (
            n for key in ("select", "extend-select", "ignore") for n in table.get(key, ())
        ):
            with self._blaming(name):
                find_rule(name)
        if "dialect" in table:
            self._require(table["dialect"], DIALECTS, "dialect")
        self._check_flags(table.get("compiler-flags", ()))
        with self._blaming("compiler-flags"):
            flags = list(expanded(table.get("compiler-flags", ()), str(self._folder)))
        return Configuration(
            self._path,
            tuple(table["select"]) if "select" in table else None,
            tuple(table.get("extend-select", ())),
            tuple(table.get("ignore", ())),
            IgnoreRules.of(table.get("exclude", ()), self._folder),
            flattened(flags, str(self._folder)),
            tuple(self._for_building(flags)),
            self._folder / table["build-dir"] if "build-dir" in table else None,
            table.get("dialect"),
            table.get("force-offload", False),
            tuple(self._effects(table.get("functions", {}))),
        )

    def _check_form(self, table: dict[str, Any]) -> None:
        version = table.get("version", VERSION)
        if type(version) is int and version != VERSION:
            cause = f"this release reads version {VERSION} of the format, not {version}"
            raise self._bad("version", cause)
        for key, value in table.items():
            self._check_place(key, value)
            self._require(key, _KEYS, "key")
            kind, wording = _KEYS[key]
            parts = value.values() if type(value) is dict else value if type(value) is list else ()
            texts = (*parts, *[value] * (kind is str))
            if type(value) is not kind or not all(type(x) is str and "\0" not in x for x in texts):
                raise self._bad(key, f"`{key}` must be {wording}")

    def _check_place(self, key: str, value: object) -> None:
        """In TOML, every line after a table's header belongs to that table."""
        for inner, setting in value.items() if isinstance(value, dict) else ():
            is_function = key == "functions" and type(setting) is str and inner != "dialect"
            if inner in _KEYS and not (is_function and "-" not in inner):
                cause = f"`{inner}` is inside the table `{key}`; put it above that table's header"
                raise self._bad(inner, cause)

    def _check_flags(self, flags: Iterable[str]) -> None:
        for flag in filter(_SEVERAL_FLAGS.search, flags):
            apart = ", ".join(f'"{word}"' for word in flag.split())
            raise self._bad(flag, f"`{flag}` would be read as one flag; write {apart}")

    def _for_building(self, flags: list[str]) -> Iterator[str]:
        for flag in (flag for flag in flags if flag.startswith(_FOR_BUILDING) and flag[2:]):
            yield f"-L{self._folder / flag[2:]}" if flag.startswith("-L") else flag

    def _effects(self, functions: dict[str, str]) -> Iterator[str]:
        for name, effects in functions.items():
            line = f"{name} : {effects}"
            with self._blaming(name):
                Library([line])
            yield line

    def _require(self, word: str, valid: Collection[str], kind: str) -> None:
        if word not in valid:
            from difflib import SequenceMatcher

            guess = nearest(word.lower(), valid)
            is_near = SequenceMatcher(None, word.lower(), guess).ratio() >= _LEAST_LIKENESS
            advice = f"did you mean `{guess}`?" if is_near else f"there are {quoted(valid)}"
            raise self._bad(word, f"unknown {kind} `{word}`; {advice}")

    @contextmanager
    def _blaming(self, word: str) -> Iterator[None]:
        try:
            yield
        except (AnnotateError, ValueError) as error:
            raise self._bad(word, str(error)) from error

    def _bad(self, word: str, cause: str) -> AnnotateError:
        """At the first line of our table that has the word; `tomllib` keeps no positions."""
        text = re.sub(r"(?m)^\s*?#.*$", lambda comment: "\n" * comment[0].count("\n"), self._text)
        pattern = re.compile(rf"(?<![-\w]){re.escape(word)}(?![-\w])")
        found = pattern.search(text, max(text.find("[tool.annotate"), 0)) or pattern.search(text)
        line = text.count("\n", 0, found.start() if found else 0) + 1
        return AnnotateError(f"{self._shown}:{line}: {cause}")
