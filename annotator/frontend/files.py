"""The preprocessor's view of one file: its `#if` groups, inactive code and macro uses."""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from ..ir.source import Source
from .lexer import Line, Token, lex

_SETTLED_WORDS = frozenset({"__cplusplus", "defined"})
_IN_RUNTIME = re.compile(
    rb"#ifdef (?:FX\w*_NATIVE|ANNOTATE_CHECKED)\s"
    rb"|#if[^\n]*\nFX\w*_(?:INLINE|STATIC) \w+ fx\w*(?:32|64)_"
)


class MacroUse(NamedTuple):
    start: int
    end: int
    name: str


@dataclass(eq=False)
class Group:
    """`#if` to `#endif`."""

    lines: list[Line]
    active: int | None = None
    guard: bool = False
    dialect_macro: str = ""
    """The macro that every build defines if it offloads this file."""
    equivalent: bool = False
    """It belongs to the fixed-point runtime, whose branches all compute the same."""

    @property
    def start(self) -> int:
        return self.lines[0].start

    @property
    def end(self) -> int:
        return self.lines[-1].end

    @property
    def branches(self) -> list[tuple[int, int]]:
        return [(opening.end, closing.start) for opening, closing in pairwise(self.lines)]

    @property
    def inactive(self) -> list[tuple[int, int]]:
        return [branch for index, branch in enumerate(self.branches) if index != self.active]

    @property
    def exhaustive(self) -> bool:
        return self.lines[-2].keyword == "else"

    @property
    def settled(self) -> bool:
        """No build that honours the directives takes another branch: `#if 0`, `_OPENMP`."""
        tokens = [token for line in self.lines for token in line.tokens]
        names = {token.text for token in tokens if token.kind == "name"}
        compares = bool(names) and any(token.kind == "number" for token in tokens)
        is_fixed = names <= _SETTLED_WORDS | {self.dialect_macro} and not compares
        return self.guard or self.equivalent or is_fixed


class FileView:
    def __init__(
        self,
        source: Source,
        skipped: list[tuple[int, int]],
        uses: list[MacroUse],
        opened: Mapping[int, int | None],
    ) -> None:
        """`opened` gives the active branch of the groups whose every branch was parsed."""
        self.source = source
        self.code, self.lines, self.comments = lex(source.data)
        self.opened = opened
        self._skipped = skipped
        self.uses_at = {use.start: use for use in uses}
        self.uses: list[MacroUse] = []
        """The outermost ones only."""
        for use in sorted(uses):
            if not self.uses or use.start >= self.uses[-1].end:
                self.uses.append(use)
        self.groups = self._find_groups()

    def _find_groups(self) -> list[Group]:
        groups: list[Group] = []
        open_groups: list[Group] = []
        macro = _dialect_macro(self.lines)
        for line in self.lines:
            if line.keyword in ("if", "ifdef", "ifndef"):
                groups.append(Group([line], dialect_macro=macro))
                open_groups.append(groups[-1])
            elif open_groups and line.keyword in ("elif", "elifdef", "elifndef", "else", "endif"):
                open_groups[-1].lines.append(line)
                if line.keyword == "endif":
                    open_groups.pop()
        for group in groups:
            taken = (i for i, (start, _) in enumerate(group.branches) if not self.is_skipped(start))
            group.active = self.opened.get(group.start, next(taken, None))
            group.equivalent = _IN_RUNTIME.match(self.source.data, group.start) is not None
        if groups and self._is_include_guard(groups[0]):
            groups[0].guard = True
        return groups

    def _is_include_guard(self, group: Group) -> bool:
        test, definition = self.lines[self.lines.index(group.lines[0]) :][:2]
        return (
            definition.keyword == "define"
            and len(definition.tokens) == 1
            and definition.tokens[0].text in (token.text for token in test.tokens)
            and not self.code_between(0, group.start)
            and not self.code_between(group.end, len(self.source.data))
        )

    def is_skipped(self, offset: int) -> bool:
        return any(start <= offset < end for start, end in self._skipped)

    def enclosing_groups(self, offset: int) -> list[Group]:
        return [group for group in self.groups if group.start < offset < group.end]

    def may_be_compiled(self, offset: int) -> bool:
        return not any(
            start <= offset <= end
            for group in self.enclosing_groups(offset)
            if group.settled
            for start, end in group.inactive
        )

    def branch_of(self, offset: int) -> int:
        """Equal for two offsets exactly when the same `#if` branches hold both."""
        inner = self.enclosing_groups(offset)[-1:]
        return max((ln.start for g in inner for ln in g.lines if ln.start < offset), default=-1)

    def use_containing(self, offset: int) -> MacroUse | None:
        index = bisect_right(self._use_starts, offset) - 1
        return self.uses[index] if index >= 0 and offset < self.uses[index].end else None

    def uses_between(self, start: int, end: int) -> list[MacroUse]:
        return self.uses[bisect_left(self._use_starts, start) : bisect_left(self._use_starts, end)]

    def code_between(self, start: int, end: int) -> list[Token]:
        return self.code[bisect_left(self._starts, start) : bisect_left(self._starts, end)]

    def lines_between(self, start: int, end: int) -> list[Line]:
        starts = self._line_starts
        return self.lines[bisect_left(starts, start) : bisect_left(starts, end)]

    def token_from(self, offset: int) -> Token | None:
        index = bisect_left(self._starts, offset)
        return self.code[index] if index < len(self.code) else None

    def token_before(self, offset: int) -> Token | None:
        index = bisect_left(self._starts, offset) - 1
        while index >= 0 and self.is_skipped(self.code[index].start):
            index -= 1
        return self.code[index] if index >= 0 else None

    @cached_property
    def _starts(self) -> list[int]:
        return [token.start for token in self.code]

    @cached_property
    def _use_starts(self) -> list[int]:
        return [use.start for use in self.uses]

    @cached_property
    def _line_starts(self) -> list[int]:
        return [line.start for line in self.lines]


def _dialect_macro(lines: list[Line]) -> str:
    """A file with kernels in both dialects may be built for either."""
    openings = {
        tuple(token.text for token in line.tokens[:2]) for line in lines if line.keyword == "pragma"
    }
    if not any(opening[:1] == ("acc",) for opening in openings):
        return "_OPENMP"
    return "" if ("omp", "target") in openings else "_OPENACC"
