"""Divides a project into jobs: sets of files that are analysed together, and apart from the rest.

The division does not depend on which files were given, so neither do the edits.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from enum import Enum
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...errors import AnnotateError
from ..options import Options
from .configuration import Configuration
from .database import Flags
from .linking import Linker, Node, reachable
from .members import File, Project
from .outline import Outline, outline


class Role(Enum):
    UNIT = "parsed"
    INCLUDED = "seen through its includers"
    SPARE = "parsed only if none of its includers turns out to include it"


class Member(NamedTuple):
    """The part that a file plays in a job."""

    name: Path
    role: Role
    builds: tuple[Flags, ...]
    includes: tuple[Path, ...]
    presumed: tuple[Path, ...]
    """Files that it may include, though its lines do not lead to them."""
    editable: bool
    given: bool
    optional: bool
    """A header that the user did not name, and that need not parse alone."""
    dependent: bool
    """Its generated lines may rest on the given files."""
    configuration: Configuration = Configuration()
    former: bytes | None = None
    """With `changed_since`: its text then, unless that is the same."""


class Job(NamedTuple):
    contents: Mapping[Path, bytes]
    members: Mapping[Path, Member]
    sought: frozenset[str]
    """The names of the other headers that its files ask for."""


class Planner:
    def __init__(
        self,
        project: Project,
        outline_of: Callable[[File], Outline] = lambda file: outline(file.data),
    ) -> None:
        self._project = project
        self._outline_of = cache(outline_of)
        self._linker = Linker(project, self._outline_of)
        self._given = [file for file in project.files.values() if file.given]

    def _has_work(self, file: File) -> bool:
        if self._project.has_work_anywhere(file) or self._linker.has_directives(file):
            return True
        return self._project.reads_attributes and self._linker.has_attributes(file)

    def jobs(self) -> list[Job]:
        """Those that the given files have a part in."""
        groups = self._groups() if any(map(self._has_work, self._project.files.values())) else []
        editable = self._editable(groups)
        wanted = [group for group in groups if self._is_wanted(group, editable)]
        jobs = [self._job(group, editable) for group in wanted]
        if jobs or len(self._given) == 1:
            jobs += [self._job([node], set()) for node in self._unchecked(wanted)]
        return jobs

    def whole(self) -> Job:
        """One job for all the given files, under the names that they were given by."""
        nodes = [node for node in self._linker.nodes if node.file.given]
        nodes += self._unchecked([nodes])
        order = {file: index for index, file in enumerate(self._given)}
        job = self._job(sorted(nodes, key=lambda node: order[node.file]), set(self._given))
        names = {file.path: file.name for file in self._given}

        def renamed(paths: Iterable[Path]) -> tuple[Path, ...]:
            return tuple(names[path] for path in paths if path in names)

        members = {
            member.name: member._replace(
                includes=renamed(member.includes), presumed=renamed(member.presumed)
            )
            for path, member in job.members.items()
            if path in names
        }
        return Job({file.name: file.data for file in self._given}, members, job.sought)

    def _groups(self) -> list[list[Node]]:
        """Programs that share code with directives must agree on its edits, so they are merged."""
        has_work = cache(lambda node: any(map(self._has_work, node.files)))
        shared = cache(lambda node: [file for file in node.files if self._binds(file, node)])
        programs = [p for p in self._linker.programs() if any(map(has_work, p))]
        leaders = list(range(len(programs)))

        def leader(index: int) -> int:
            while leaders[index] != index:
                leaders[index] = leaders[leaders[index]]
                index = leaders[index]
            return index

        first_user: dict[File, int] = {}
        for index, program in enumerate(programs):
            for file in (file for node in program for file in shared(node)):
                leaders[leader(index)] = leader(first_user.setdefault(file, index))
        groups: dict[int, set[Node]] = {}
        for index, program in enumerate(programs):
            groups.setdefault(leader(index), set()).update(program)
        return [sorted(group, key=lambda node: node.file.path) for group in groups.values()]

    def _binds(self, file: File, node: Node) -> bool:
        has_code = file is node.file or self._outline_of(file).has_bodies
        return file.editable and has_code and self._has_work(file)

    def _editable(self, groups: list[list[Node]]) -> set[File]:
        """A file may be edited by a job that alone sees it, and that sees all its includers."""
        planned = {node for group in groups for node in group}
        sights = Counter(file for group in groups for file in _files(group))
        sights.update(_files(node for node in self._linker.nodes if node not in planned))
        return {file for file, count in sights.items() if count == 1 and file.editable}

    def _is_wanted(self, group: list[Node], editable: set[File]) -> bool:
        files = _files(group)
        given = [file for file in files if file.given]
        if any(file in editable or self._has_work(file) for file in given):
            return True
        return bool(given) and any(self._outline_of(file).generated for file in files)

    def _unchecked(self, groups: list[list[Node]]) -> list[Node]:
        """The named files that no job would parse. Whoever names a file is told of its errors."""
        seen = {file for group in groups for file in _files(group)}
        seen.update(file for node in self._linker.nodes for file in node.files[1:])
        return [self._linker.node(file) for file in self._given if file.named and file not in seen]

    def _job(self, group: list[Node], editable: set[File]) -> Job:
        own, dependent = set(_files(group)), self._dependent(group)
        group = [*group, *_witnesses(group)]
        nodes = {node.file: node for node in group}
        includers = {file: node for node in reversed(group) for file in node.files}
        editable = own & editable
        members = {}
        for file in _files(group):
            role, node = Role.UNIT, nodes.get(file)
            if node is None:
                is_spare = file in editable and self._linker.has_directives(file)
                role = Role.SPARE if is_spare else Role.INCLUDED
            included = self._linker.node(file).included if role is not Role.INCLUDED else None
            members[file.path] = Member(
                file.name,
                role,
                self._project.builds((node or includers[file]).file) if included else (),
                tuple(f.path for f in included.found if f in includers) if included else (),
                tuple(f.path for f in included.presumed if f in includers) if included else (),
                editable=file in editable,
                given=file.given and file in own,
                optional=not file.named and (role is Role.SPARE or not file.is_source),
                dependent=file in dependent,
                configuration=file.configuration,
                former=self._project.former_text(file),
            )
        sought = frozenset[str]().union(*(node.included.sought for node in group))
        return Job({file.path: file.data for file in _files(group)}, members, sought)

    def _dependent(self, group: list[Node]) -> set[File]:
        """The other files with generated lines that call, are called by, or share a given file."""
        others = {f for f in _files(group) if not f.given and self._outline_of(f).generated}
        if not others:
            return others
        callers: dict[Node, list[Node]] = {node: [] for node in group}
        for node in group:
            for callee in node.needs.keys() & callers.keys():
                callers[callee].append(node)
        touched = [node for node in group if any(file.given for file in node.files)]
        below = reachable(touched, lambda node: node.needs.keys() & callers.keys())
        return others.intersection(_files([*below, *reachable(touched, callers.__getitem__)]))


def _witnesses(group: list[Node]) -> list[Node]:
    """A second definition of each ambiguous name, lest the analysis trust the only one it sees."""
    seen = dict.fromkeys(group)
    for rivals in (rivals for node in group for rivals in node.undecided):
        if sum(rival in seen for rival in rivals) == 1:
            seen[next(rival for rival in rivals if rival not in seen)] = None
    return list(seen)[len(group) :]


def _files(nodes: Iterable[Node]) -> list[File]:
    nodes = list(nodes)
    return list(dict.fromkeys([*(n.file for n in nodes), *(f for n in nodes for f in n.files)]))


def single_job(contents: Mapping[Path, bytes], options: Options) -> Job:
    """For a caller that wants these files analysed together, with their flags and no others."""
    project = Project(options)
    project.give_texts(contents)
    for refused in project.failures:
        raise AnnotateError(f"{refused.path}: {refused.findings[0].message}")
    return Planner(project).whole()
