"""Arranges the statements of a block round the `#if` groups and doubtful macros among them."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ..ir import statements as s
from ..ir.source import Span
from ..ir.walk import names_left_by, scope_after
from . import libclang as lc
from .files import Group
from .kinds import Kind
from .libclang import Cursor
from .pragmas import Pragma
from .variants import Doubt, doubts, is_inert, is_whole, judge_by_tokens

if TYPE_CHECKING:
    from .lower_statements import StatementLowering


class Entry(NamedTuple):
    """A statement that is yet to be lowered, or with no cursor a stand-alone directive."""

    pragmas: list[Pragma]
    cursor: Cursor | None
    span: Span

    @property
    def whole(self) -> Span:
        return self.span._replace(start=self.pragmas[0].span.start) if self.pragmas else self.span


class Sequencer:
    def __init__(self, statements: StatementLowering, buried: list[Span], body: Span) -> None:
        self._statements = statements
        view = self._view = statements.view
        self._open: list[Group | Doubt] = [
            *(
                group
                for group in view.groups
                if body.start < group.start < body.end and not view.is_skipped(group.start - 1)
            ),
            *doubts(view, statements.context, body.start, body.end),
            *(Doubt(span, launches=True) for span in buried),
        ]
        self._open.sort(key=_start)

    def sequence(self, entries: list[Entry], within: Span, exact: bool) -> list[s.Stmt]:
        statements: list[s.Stmt] = []
        index = 0
        while True:
            upcoming = entries[index] if index < len(entries) else None
            item = self._next_open(upcoming, within)
            if item is not None:
                index, statement = self._varying(item, entries, index, exact)
            elif upcoming is not None:
                neighbours = [*entries[max(index - 1, 0) : index], *entries[index + 1 : index + 2]]
                alone = not any(upcoming.whole.overlaps(other.whole) for other in neighbours)
                index, statement = index + 1, self._statements.entry(upcoming, exact and alone)
            else:
                return statements
            statements.append(statement)

    def _next_open(self, upcoming: Entry | None, within: Span) -> Group | Doubt | None:
        """The first group or doubt that the upcoming statement does not hold inside itself."""
        for item in self._open:
            first, last = _start(item), _end(item)
            if first < within.start or last > within.end:
                continue
            if upcoming is None or first <= upcoming.span.start:
                return item
            return item if first < upcoming.span.end < last else None
        return None

    def _varying(
        self, item: Group | Doubt, entries: list[Entry], index: int, exact: bool
    ) -> tuple[int, s.Stmt]:
        """Lowers the entries from `index` on that the item affects."""
        self._open.remove(item)
        end = index
        while end < len(entries) and entries[end].whole.start < _end(item):
            end += 1
        span = Span(self._view.source, _start(item), _end(item))
        if isinstance(item, Group) and self._is_structured(item, entries[index:end]):
            return end, self._branches(item, entries[index:end], span, exact)
        reaches_on = item.covers_next if isinstance(item, Doubt) else True
        if end < len(entries) and (
            end == index or (reaches_on and entries[end - 1].span.end <= span.end)
        ):
            end += 1
        while 0 < end < len(entries) and entries[end].whole.start < entries[end - 1].span.end:
            end += 1
        for entry in entries[index:end]:
            span = span._replace(
                start=min(span.start, entry.whole.start), end=max(span.end, entry.span.end)
            )
        scope = self._statements.expressions.scope
        inner = self.sequence(entries[index:end], span, False)
        branch = self._view.branch_of
        exact = (
            exact
            and branch(span.start) == branch(span.end)
            and not _overlaps(entries, index - 1, span)
        )
        return end, self._tangle([item], inner, span, scope, exact)

    def _is_structured(self, group: Group, entries: list[Entry]) -> bool:
        opened = group.start in self._view.opened
        return all(
            (opened and entry.span.start - 1 in (line.start for line in group.lines))
            or any(
                start <= entry.whole.start and entry.span.end <= end
                for start, end in group.branches
            )
            for entry in entries
        ) and (group.settled or all(is_whole(self._view, branch) for branch in group.inactive))

    def _branches(self, group: Group, entries: list[Entry], span: Span, exact: bool) -> s.Stmt:
        expressions = self._statements.expressions
        scope = expressions.scope
        blocks: dict[int, s.Block] = {}
        for index, (start, end) in enumerate(group.branches):
            expressions.scope = scope
            within = Span(span.source, start, end)
            own = [entry for entry in entries if entry.whole.overlaps(within)]
            if (
                index != group.active
                and own
                and own[0].cursor
                and own[0].cursor.kind == Kind.COMPOUND
            ):
                own = self._statements.entries(lc.children(own[0].cursor), own[0].span)
            if index == group.active or group.start in self._view.opened:
                inner = tuple(self.sequence(own, within, exact))
                blocks[index] = s.Block(inner, braced=False, span=within, scope=scope, exact=exact)
        nothing = s.Block((), braced=False, span=span, scope=scope)
        active = blocks.get(-1 if group.active is None else group.active, nothing)
        after, taken = scope_after(active, scope), {entry.name for entry in names_left_by(active)}
        branches = [active]
        for index, (start, end) in enumerate([] if group.settled else group.branches):
            block = blocks.get(index)
            if block and taken.isdisjoint(entry.name for entry in names_left_by(block)):
                branches += [block] * (block is not active)
            elif block is not active:
                branches.append(self._guess(Span(span.source, start, end), after))
        if not group.settled and not group.exhaustive and active is not nothing:
            branches.append(nothing)
        variants = s.Variants(tuple(branches), 0, span=span, scope=scope, exact=exact)
        expressions.scope = scope_after(variants, scope)
        return variants

    def _guess(self, span: Span, scope: s.Scope, launches: bool = False) -> s.Block:
        if not launches and is_inert(self._view, span.start, span.end):
            return s.Block((), braced=False, span=span, scope=scope)
        opaque = judge_by_tokens(self._statements.context, span, scope, launches)
        return s.Block(
            (s.Evaluate(opaque, span=span, scope=scope),), braced=False, span=span, scope=scope
        )

    def settle(self, statement: s.Stmt) -> s.Stmt:
        """Accounts for the groups and doubts inside a statement that no inner block took."""
        span = statement.span
        inside = [
            item for item in self._open if span.start <= _start(item) and _end(item) <= span.end
        ]
        for item in inside:
            self._open.remove(item)
        if all(self._is_harmless(item) for item in inside):
            return statement
        inner = [replace(statement, exact=False)]
        return self._tangle(inside, inner, span, statement.scope, statement.exact)

    def _is_harmless(self, item: Group | Doubt) -> bool:
        return isinstance(item, Group) and (
            item.settled or is_inert(self._view, item.start, item.end)
        )

    def _tangle(
        self,
        items: list[Group | Doubt],
        inner: list[s.Stmt],
        span: Span,
        scope: s.Scope,
        exact: bool,
    ) -> s.Stmt:
        """Statements that other settings would change in ways that only their tokens hint at."""
        active = s.Block(tuple(inner), braced=False, span=span, scope=scope)
        items = [item for item in items if not self._is_harmless(item)]
        if names_left_by(active):  # a macro that declares things does much the same in every form
            items = [item for item in items if isinstance(item, Group) or item.launches]
        if not items:
            return replace(active, exact=exact)
        if all(isinstance(item, Doubt) and item.optional for item in items):
            other = replace(active, statements=())
        else:
            launches = any(isinstance(item, Doubt) and item.launches for item in items)
            other = self._guess(span, scope_after(active, scope), launches)
        return s.Variants((active, other), 0, span=span, scope=scope, exact=exact)


def _start(item: Group | Doubt) -> int:
    return item.start if isinstance(item, Group) else item.span.start


def _end(item: Group | Doubt) -> int:
    return item.end if isinstance(item, Group) else item.span.end


def _overlaps(entries: list[Entry], index: int, span: Span) -> bool:
    return index >= 0 and entries[index].whole.overlaps(span)
