"""Tells which files of a tree would be linked together, by the names in their outlines."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TypeVar

from ...analysis.library import Library
from ...frontend.flags import language
from .declarations import NAME
from .includes import Included, Includes
from .members import File, Project
from .outline import PASTE, PRAGMA, Outline

_FEW = 8


@dataclass(eq=False)
class Node:
    """A file that is parsed, with all that it includes."""

    file: File
    included: Included
    is_main: bool
    needs: dict[Node, None] = field(default_factory=dict)
    undecided: list[list[Node]] = field(default_factory=list)
    """For each name that it uses and that several files define, those files."""

    @property
    def files(self) -> list[File]:
        return [self.file, *self.included.found, *self.included.presumed]


_Vertex = TypeVar("_Vertex")


def reachable(
    starts: Iterable[_Vertex], step: Callable[[_Vertex], Iterable[_Vertex]]
) -> list[_Vertex]:
    found = list(dict.fromkeys(starts))
    seen = set(found)
    for node in found:
        fresh = [other for other in step(node) if other not in seen]
        seen.update(fresh)
        found += fresh
    return found


class Linker:
    def __init__(self, project: Project, outline_of: Callable[[File], Outline]) -> None:
        self._project = project
        self._outline_of = outline_of
        self._includes = Includes(project, outline_of)
        self.node = cache(self._make_node)
        self._uses = cache(self._expanded_uses)
        self._declared = cache(lambda file: frozenset(outline_of(file).declares))
        self._is_c = cache(lambda n: language(n.file.path, project.builds(n.file)[0]) == "c")
        sources = [self.node(file) for file in list(project.files.values()) if file.is_source]
        sources = [node for node in sources if _matters(node)]
        included = {file for node in sources for file in node.files[1:]}
        self.nodes = [n for n in sources if n.file.is_listed or n.file not in included]
        """Those that are compiled, and the headers with directives that none of them includes."""
        self._spares = [n for n in sources if not n.file.is_listed and n.file in included]
        self._macros = self._all_macros()
        self._add_orphans()
        self.nodes.sort(key=lambda node: node.file.path)

    def _make_node(self, file: File) -> Node:
        included = self._includes.of(file)
        return Node(file, included, self._outline_of(file).has_main)

    def _all_macros(self) -> dict[str, set[str]]:
        """Macros of one name count as one, which can only add uses."""
        macros: dict[str, set[str]] = {}
        files = list(self._project.files.values())
        for file in files:
            for name, words in self._outline_of(file).macros.items():
                macros.setdefault(name, set()).update(words)
        builds = (flags for file in files if file.is_source for flags in self._project.builds(file))
        for word in {word for flags in builds for word in flags if "=" in word}:
            if found := re.match(r"(\w+)[(=](.*)", word):
                macros.setdefault(found[1], set()).update(NAME.findall(found[2]))
        return macros

    def _expanded_uses(self, file: File) -> frozenset[str]:
        outline = self._outline_of(file)
        uses = set(outline.uses)
        pending = self._macros.keys() & {*uses, *outline.defines, *outline.declares}
        while pending:
            fresh = self._macros[pending.pop()] - uses
            uses |= fresh
            pending |= self._macros.keys() & fresh
        return frozenset(uses)

    def has_directives(self, file: File) -> bool:
        return PRAGMA in self._uses(file)

    def has_attributes(self, file: File) -> bool:
        return not self._uses(file).isdisjoint(("annotate", "__annotate__"))

    def _add_orphans(self) -> None:
        covered = {file for node in self.nodes for file in node.files}
        files = [file for file in self._project.files.values() if file.editable]
        orphans = [self.node(f) for f in files if f not in covered and self.has_directives(f)]
        for node in sorted(orphans, key=lambda node: (-len(node.files), node.file.path)):
            if node.file not in covered:
                self.nodes.append(node)
                covered.update(node.files)

    def programs(self) -> list[list[Node]]:
        """What each `main` needs, and what each file needs that no `main` does."""
        self._link()
        mains = [node for node in self.nodes if node.is_main]
        self._adopt_strays(mains)
        programs = [reachable([main], _libraries) for main in mains]
        reached = {node for program in programs for node in program}
        needed = {other for node in self.nodes for other in node.needs}
        for node in sorted(self.nodes, key=lambda node: node in needed):
            if node not in reached:
                programs.append(reachable([node, *node.needs], _libraries))
                reached.update(programs[-1])
        return programs

    def _link(self) -> None:
        definers: dict[str, _Definers] = {}
        spares = set(self._spares)
        for node in (*self.nodes, *self._spares):
            files = node.files if node.file.is_source else []
            for key in {key for file in files for key in self._outline_of(file).exports}:
                definers.setdefault(key, _Definers(spares)).add(node)
        names = {key.rpartition("::")[2] for key in definers} | {PASTE}

        @cache
        def relevant(file: File) -> tuple[set[str], ...]:
            outline = self._outline_of(file)
            lists = (outline.declares, outline.calls, outline.defines)
            return names & self._uses(file), *(definers.keys() & words for words in lists)

        for node in (*self.nodes, *self._spares):
            columns = zip(*map(relevant, node.files), strict=True)
            uses, declares, calls, defines = (set[str]().union(*sets) for sets in columns)
            # Old C calls what it never declares. C++ may define one overload and call another.
            for key in sorted((declares | calls) - defines if self._is_c(node) else declares):
                if key.rpartition("::")[2] in uses or PASTE in uses or key == "operator":
                    beside = definers[key].beside(node)
                    node.needs.update(dict.fromkeys(beside))
                    if not beside and key not in defines:
                        self._link_far(node, key, definers[key].anywhere(node), key in declares)

    def _link_far(self, user: Node, key: str, rivals: list[Node], declared: bool) -> None:
        """A tree may hold several copies of a library, each with its own header."""
        own = self._declaring(user, key)
        if not own and Library().find(key, system=True):
            # Some tool's own `malloc` replaces libc's only where a build says so.
            rivals = [node for node in rivals if node.file.is_listed and user.file.is_listed]
        headers = {node: self._declaring(node, key) for node in rivals}
        sharing = [node for node in rivals if own & headers[node]]
        others = [n for n in rivals if not n.is_main and not own & headers[n]]
        possible = [
            node
            for node in others
            if not (own and headers[node]) and (declared or self._is_c(node))
        ]
        user.needs.update(dict.fromkeys(sharing or (possible if len(others) == 1 else ())))
        if len(undecided := [*sharing, *(possible if sharing else others)]) > 1:
            user.undecided.append(undecided)

    def _declaring(self, node: Node, key: str) -> set[File]:
        return {file for file in node.included.found if key in self._declared(file)}

    def _adopt_strays(self, mains: list[Node]) -> None:
        """A file that seems unused goes with the only `main` near it, if the outlines may be wrong.

        So do a few with directives, which are parsed anyway; many are better done in parallel.
        """
        by_folder: dict[Path, list[Node]] = {}
        for main in mains:
            by_folder.setdefault(main.file.path.parent, []).append(main)
        reached = set(reachable(mains, _libraries))
        strays: dict[Node, list[Node]] = {}
        for node in (node for node in self.nodes if node.file.is_source and node not in reached):
            near = by_folder.get(node.file.path.parent, mains)
            if len(near) == 1 and node.file.is_listed == near[0].file.is_listed:
                strays.setdefault(near[0], []).append(node)
        for main, nodes in strays.items():
            offloading = [node for node in nodes if self.has_directives(node.file)]
            hiding = [node for node in nodes if self._hides_definitions(node)]
            main.needs.update(dict.fromkeys(hiding + offloading * (len(offloading) <= _FEW)))

    def _hides_definitions(self, node: Node) -> bool:
        return any(self._outline_of(f).hides_definitions for f in node.files if f.is_source)


def _matters(node: Node) -> bool:
    return not node.file.bystander or any(file.given for file in node.included.found)


def _libraries(node: Node) -> Iterable[Node]:
    """A program has one `main`."""
    return (other for other in node.needs if not other.is_main)


class _Definers:
    """The files that define one name."""

    def __init__(self, spares: set[Node]) -> None:
        self._spares = spares
        self._all: list[Node] = []
        self._libraries: list[Node] = []
        self._by_folder: dict[Path, list[Node]] = {}

    def add(self, node: Node) -> None:
        self._all.append(node)
        self._libraries += [] if node.is_main else [node]
        self._by_folder.setdefault(node.file.path.parent, []).append(node)

    def beside(self, user: Node) -> list[Node]:
        """The analysis prefers these; but not one that the build leaves out."""
        found = self._usable(self._by_folder.get(user.file.path.parent, []), user)
        is_left_out = user.file.is_listed and not any(node.file.is_listed for node in found)
        return [] if is_left_out else found

    def anywhere(self, user: Node) -> list[Node]:
        return self._usable(self._libraries if user.is_main else self._all, user)

    def _usable(self, nodes: list[Node], user: Node) -> list[Node]:
        own = set(user.files)
        nodes = [n for n in nodes if n.file not in own and not (n.is_main and user.is_main)]
        database = user.file.database
        built = [node for node in nodes if node.file.is_listed and node.file.database is database]
        return built or [node for node in nodes if node not in self._spares] or nodes
