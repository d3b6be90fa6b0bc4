"""The files of a run: those that the user gave, and the rest of their project."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path

from ...errors import AnnotateError
from ...suffixes import HEADERS, SOURCES
from ..options import Options
from ..registry import reads_all_files
from ..results import FileResult, failure
from .configuration import Configuration, Configurations
from .database import Database, Databases, Flags, expanded, flattened, located
from .discovery import Exclusion, Search, Surroundings
from .ignoring import rules_above, work_tree
from .revisions import Revision

LARGEST_FILE = 16 << 20
_WIDE_MARKS = (b"\xff\xfe", b"\xfe\xff")


@dataclass(eq=False)
class File:
    path: Path
    """Absolute."""
    name: Path
    """As the user typed it, or else from the current folder."""
    real_path: str
    data: bytes
    given: bool = False
    named: bool = False
    """Given by its own name rather than by its folder's."""
    editable: bool = False
    """A run over the whole project would be free to edit it."""
    database: Database | None = None
    bystander: bool = False
    """It matters only if it includes a given header."""
    configuration: Configuration = field(default_factory=Configuration)

    @cached_property
    def digest(self) -> str:
        return digest(self.data)

    @property
    def is_listed(self) -> bool:
        return self.database is not None and self.database.lists(self.real_path)

    @property
    def is_source(self) -> bool:
        return self.path.suffix in SOURCES or (self.named and self.path.suffix not in HEADERS)


def digest(data: bytes) -> str:
    return sha256(data).hexdigest()[:32]


class Unreadable(Exception):
    def __init__(self, cause: str, advice: str | None = None, *, is_binary: bool = False) -> None:
        super().__init__(cause)
        self.advice = advice
        self.is_binary = is_binary


def read(path: Path | str) -> bytes:
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise Unreadable("it is not a regular file")
        _check_size(status.st_size)
        with open(path, "rb") as file:
            return _checked(file.read())
    except OSError as error:
        raise Unreadable(error.strerror or str(error)) from error


def _check_size(size: int) -> None:
    if size > LARGEST_FILE:
        cause = f"it is larger than the limit of {LARGEST_FILE >> 20} MiB"
        raise Unreadable(cause, "split it, or pass over it with --exclude")


def _checked(data: bytes) -> bytes:
    _check_size(len(data))
    if data.startswith(_WIDE_MARKS) or b"\0" in data:
        advice = "save it as UTF-8, which compilers read"
        raise Unreadable("it is binary or UTF-16", advice, is_binary=True)
    return data


class Project:
    def __init__(self, options: Options) -> None:
        self.files: dict[str, File] = {}
        """By real path. The given ones come first; included ones are added as they are met."""
        self.failures: list[FileResult] = []
        self.reads_attributes = False
        """Whether a file with `annotate` attributes has work, though it holds no directive."""
        self._options = options
        self.configurations = Configurations(options)
        self._exclusion = Exclusion(options.exclude, self.configurations.excludes)
        self._databases = cache(Databases)
        self._databases(options.build_folder)
        self._reads_all_files = cache(lambda found: reads_all_files(found.under(options)))
        self._unreadable: set[str] = set()
        self._searches: dict[Database, Search] = {}
        self._starts: dict[tuple[Path, Database | None], None] = {}
        """The folders from which to look for the rest of the project."""
        try:
            self._flags = flattened(list(expanded(options.compiler_flags, ".")), ".")
        except ValueError as error:
            raise AnnotateError(f"a response file has {str(error).lower()}") from error

    def give_paths(self, paths: Iterable[Path]) -> None:
        for path in paths:
            if not os.path.isdir(path):
                self._give_file(path, None)
                continue
            search = Search(path, self._exclusion)
            for found in (found for batch in search.batches() for found in batch):
                self._give(search.shown(found), found, None, named=False, start=search.root)
            for error in search.unreadable:
                name = search.shown(Path(error.filename))
                self.failures.append(failure(name, b"", f"cannot search it: {error.strerror}"))

    def give_texts(self, contents: Mapping[Path, bytes]) -> None:
        for name, data in contents.items():
            self._give_file(name, data)

    def _give_file(self, name: Path, text: bytes | None) -> None:
        path, as_searched = located(name), self._options.as_searched
        if not as_searched or (path.suffix in SOURCES | HEADERS and not self._here.excludes(path)):
            self._give(name, path, text, named=not as_searched)

    @cached_property
    def _here(self) -> Search:
        return Search(Path(), self._exclusion)

    def _give(
        self, name: Path, path: Path, text: bytes | None, named: bool, start: Path | None = None
    ) -> None:
        real = os.path.realpath(path) if os.path.islink(path) else str(path)
        if real in self.files or real in self._unreadable:
            return
        try:
            data = read(path) if text is None else _checked(text)
        except Unreadable as error:
            self._unreadable.add(real)
            # Windows tools leave UTF-16 headers that no compiler is given.
            if named or not (error.is_binary and path.suffix in HEADERS):
                cause = f"cannot read it: {error}"
                self.failures.append(failure(name, text or b"", cause, error.advice))
            return
        database = self._database_for(path, real)
        self._add(File(path, name, real, data, True, named, True, database))
        if text is None or os.path.exists(path):
            self._starts[start or path.parent, database] = None

    def _add(self, file: File) -> None:
        file.configuration = self.configurations.governing(file.path.parent)
        self.files[file.real_path] = file

    def _database_for(self, path: Path, real: str) -> Database | None:
        if self._options.isolated and self._options.build_folder is None:
            return None
        return self._governing(path.parent) or self._governing(Path(real).parent)

    def _governing(self, folder: Path) -> Database | None:
        stated = self._options.build_folder or self.configurations.governing(folder).build_folder
        return self._databases(stated).governing(folder)

    def add_context(self) -> None:
        """Brings in the rest of the project."""
        if self._options.isolated:
            return
        has_header = any(not file.is_source for file in self.files.values())
        for database in dict.fromkeys(database for _, database in self._starts if database):
            top = work_tree(database.root) if rules_above(database.root) is not None else None
            root = Path(os.path.relpath(top or database.root))
            self._searches[database] = Search(root, self._exclusion)
        for database in self._searches:
            for path in database.sources:
                self.load(path, database)
        self._add_surroundings(has_header)

    def _add_surroundings(self, has_header: bool) -> None:
        """With a database too, as a run over the project's folder would take what it omits."""
        surroundings = Surroundings(self._exclusion)
        neighbours: dict[tuple[int, Database | None], list[Path]] = {}
        for folder, home in self._starts:
            top = work_tree(folder) if home is None else self._searches[home].root
            start = top if home and top and top.is_relative_to(folder) else folder
            listing = surroundings.files_round(start, top)
            neighbours[id(listing), home] = listing
            if has_header and not listing and home is None:
                self._add_bystanders(folder)
        for (_, home), paths in neighbours.items():
            for path in (path for path in paths if str(path) not in self.files):
                self._add_neighbour(path, home)

    def _add_neighbour(self, path: Path, database: Database | None) -> None:
        """What another database governs is another project."""
        with suppress(AnnotateError):
            is_ours = self._governing(path.parent) is database
            if is_ours and (file := self.load(path, database)):
                file.editable = True

    def _add_bystanders(self, folder: Path) -> None:
        for path in next(Search(folder, Exclusion()).batches(), []):
            is_new = path.suffix in SOURCES and os.path.realpath(path) not in self.files
            if is_new and (file := self.load(path)):
                file.bystander = True

    def load(self, path: Path, database: Database | None = None) -> File | None:
        """A file that was not necessarily given, unless it cannot be read."""
        real = os.path.realpath(path)
        if real not in self.files and real not in self._unreadable:
            try:
                data = read(path)
            except Unreadable:
                self._unreadable.add(real)
                return None
            editable = any(search.finds(path) for search in self._searches.values())
            name = Path(os.path.relpath(path))
            self._add(File(path, name, real, data, editable=editable, database=database))
        return self.files.get(real)

    def builds(self, file: File) -> tuple[Flags, ...]:
        """The compiler flags of each way in which the project builds it."""
        stated = file.configuration.reading_flags + self._flags
        if file.database is None:
            return (stated,)
        if not file.is_listed:
            return (file.database.borrowed(file.path) + stated,)
        return tuple(flags + stated for flags in file.database.builds(file.real_path))

    def has_work_anywhere(self, file: File) -> bool:
        """Whether one of its rules may have work in code that has no directives."""
        return self._reads_all_files(file.configuration)

    def former_text(self, file: File) -> bytes | None:
        """With `changed_since`: None if it reads as it did, and its own text if it is to be
        checked again though none of its functions counts as touched."""
        revision = self._revision
        if revision is None:
            return None
        if not (file.given or file.editable):
            return file.data if revision.has_changed(Path(file.real_path)) else None
        former = revision.former_text(Path(file.real_path), file.data)
        settings = file.configuration.path
        if former is None and settings is not None and revision.has_changed(located(settings)):
            return file.data
        return former

    @cached_property
    def _revision(self) -> Revision | None:
        name = self._options.changed_since
        return None if name is None else Revision(name)
