"""Divides what a pipeline changed into portions that are right without the rest.

Each file is cut at the braces of its functions. No edit crosses such a cut, so each piece has a
text before and a text after, and any set of pieces can be taken. A set is right if it holds all
that its pieces need.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator, Mapping
from difflib import SequenceMatcher
from itertools import accumulate, pairwise
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from ..analysis.program import Program
from ..edits.findings import Edit, Finding, Fix
from ..edits.history import History
from ..ir.source import Span, decode
from ..ir.statements import Function
from .diagnostics import Reported
from .generated import generated_lines
from .project.linking import reachable

if TYPE_CHECKING:
    from rules.rule import Rule

_HINT = re.compile(rb"#\s*pragma\s+annotate\b")


class Piece(NamedTuple):
    path: Path
    rank: int
    """Odd for the inside of a function, even for what lies between two."""

    @property
    def is_function(self) -> bool:
        return bool(self.rank % 2)


class Portions:
    def __init__(self, histories: Mapping[Path, History], program: Program) -> None:
        """`program` is that of the files as they were given."""
        self._histories = histories
        self._cuts = {path: [0] for path in histories}
        self._heads: dict[Piece, int] = {}
        """Where each function starts, with the hints above it."""
        for function in sorted(program.unit_of, key=lambda function: function.body.span.start):
            self._cut_at(function)
        for path, cuts in self._cuts.items():
            cuts.append(len(histories[path].versions[0].data))
        self._needs: dict[Piece, set[Piece]] = {}
        self._maintained: dict[Piece, set[Piece]] = {}
        """For each function that had generated lines, itself and all that it calls."""
        self._planned: dict[Piece, set[Piece]] = {}
        """The same for each function that gets a region."""
        self._stale: set[Piece] = set()
        """The maintained functions whose generated lines may not stay as they were."""
        self._declared: dict[str, set[Piece]] = {}
        """What each rule has written outside functions, where its later fixes may rest on it."""
        self._reshaped: set[Piece] = set()
        """The pieces whose data directives or kernels have changed."""
        self._first_round: set[Fix] = set()
        self._undone: set[Piece] = set()

    def _cut_at(self, function: Function) -> None:
        source, start, end, macro = function.body.span
        cuts = self._cuts.get(source.path)
        if cuts and not macro and cuts[-1] <= start < end - 1:
            head = min([function.span.start, *(hint.span.start for hint in function.hints)])
            self._heads[Piece(source.path, len(cuts))] = head
            cuts += [start + 1, end - 1]

    def _piece(self, place: Span | Edit) -> Piece | None:
        """None outside the files of the job."""
        history = self._histories.get(place.source.path)
        if history is None or place.source not in history.versions:
            return None
        offset = history.translate(place.source, place.start, history.versions[0])
        cuts = self._cuts[place.source.path]
        rank = bisect_right(cuts, offset, hi=len(cuts) - 1) - 1
        at_closing_brace = rank and not rank % 2 and offset == cuts[rank]
        return Piece(place.source.path, rank - 1 if at_closing_brace else rank)

    def _subject(self, span: Span) -> Piece | None:
        """The piece that a finding is about: a function's head counts as the function."""
        piece = self._piece(span)
        if piece is None or (following := piece._replace(rank=piece.rank + 1)) not in self._heads:
            return piece
        history = self._histories[piece.path]
        offset = history.translate(span.source, span.start, history.versions[0])
        return following if offset >= self._heads[following] else piece

    def _pieces(self, places: Iterable[Span | Edit]) -> set[Piece]:
        return set(filter(None, map(self._piece, places)))

    def _reached_from(self, start: Piece, program: Program) -> set[Piece]:
        own = (f for f in program.unit_of if f.span.source.path == start.path)
        roots = (f for f in own if self._piece(_inside(f)) == start)
        return self._pieces(_inside(callee) for f in roots for callee in program.closure(f))

    def _tie(self, pieces: Collection[Piece]) -> None:
        for one, other in pairwise(pieces):
            self._needs.setdefault(one, set()).add(other)
            self._needs.setdefault(other, set()).add(one)

    def note(self, rule: Rule, is_retraction: bool, fixes: list[Fix], program: Program) -> None:
        """Called for each round of edits, before they are made."""
        if not self._needs:
            self._first_round = set(fixes)
        if is_retraction:
            self._note_retraction(fixes, program)
        else:
            self._note_changes(rule, fixes, program)

    def _note_retraction(self, fixes: Iterable[Fix], program: Program) -> None:
        for piece in self._pieces(edit for fix in fixes for edit in fix.edits):
            self._maintained[piece] = {piece, *self._reached_from(piece, program)}
            self._needs.setdefault(piece, set())

    def _note_changes(self, rule: Rule, fixes: Iterable[Fix], program: Program) -> None:
        declared = self._declared.setdefault(rule.name, set())
        earlier = set(declared)
        for fix in fixes:
            for part in fix.parts or [fix.edits]:
                pieces = self._pieces(part)
                between = {piece for piece in pieces if not piece.is_function}
                self._tie(between if fix.separable else pieces)
                declared |= between
                for piece in pieces:
                    self._needs.setdefault(piece, set()).update(earlier, between)
            if not (fix.parts or rule.keeps_data):
                self._reshaped |= self._pieces(fix.edits)
            for piece in self._pieces(part[0] for part in fix.parts):
                self._planned[piece] = self._reached_from(piece, program)

    def finish(self) -> None:
        """Called after the last round. A region is planned for its callees as they then are."""
        restated = set(filter(self._is_restated, self._needs))
        for piece, reached in self._planned.items():
            self._needs[piece] |= reached & (restated | self._reshaped)
            self._tie({piece, *(reached & restated & self._maintained.keys())})
        for piece, reached in self._maintained.items():
            if changed := reached & (restated | self._reshaped):
                self._stale.add(piece)
                self._tie({piece, *changed})

    def _is_changed(self, piece: Piece) -> bool:
        before, after = self._texts(piece)
        return before != after

    def _is_restated(self, piece: Piece) -> bool:
        before, after = self._texts(piece)
        return generated_lines(before) != generated_lines(after)

    def _texts(self, piece: Piece) -> tuple[bytes, bytes]:
        history, (first, last) = self._histories[piece.path], self._ranges(piece)
        return history.versions[0].data[first], history.current.data[last]

    def edits_for(self, reported: Reported) -> tuple[Edit, ...]:
        """The rule's own, if they rest on no others; or else those of whole pieces."""
        fix = reported.finding.fix
        if fix is None or not (reported.fixed or reported.withheld):
            return ()
        if reported.withheld or (fix in self._first_round and not _is_divided(fix)):
            return self._in_first_versions(fix.edits)
        return tuple(self._edits(self._completed(self._own(reported.finding, fix))))

    def _own(self, finding: Finding, fix: Fix) -> set[Piece]:
        return self._pieces([finding.span] if _is_divided(fix) else fix.edits)

    def _in_first_versions(self, edits: Iterable[Edit]) -> tuple[Edit, ...]:
        """Nothing if one of them is in text that an earlier edit wrote."""
        found = []
        for source, start, end, text in edits:
            history = self._histories[source.path]
            first = history.versions[0]
            at = history.translate(source, start, first)
            if first.data[at : at + end - start] != source.data[start:end]:
                return ()
            found.append(Edit(first, at, at + end - start, text))
        return tuple(found)

    def edits_by_file(self) -> dict[Path, tuple[Edit, ...]]:
        """The changes of each file, with all that they need."""
        found: dict[Path, set[Piece]] = {}
        for piece in self._needs.keys() - self._undone:
            found.setdefault(piece.path, set()).add(piece)
        return {path: tuple(self._edits(self._completed(own))) for path, own in found.items()}

    def files_needed(self) -> dict[Path, set[Path]]:
        """For each file, those with changes that its own count on."""
        changed = set(filter(self._is_changed, self._needs.keys() - self._undone))
        found: dict[Path, set[Piece]] = {}
        for piece in changed:
            found.setdefault(piece.path, set()).add(piece)
        return {
            path: {piece.path for piece in self._completed(own) & changed}
            for path, own in found.items()
        }

    def narrow(
        self, former: Mapping[Path, bytes], reports: Iterable[Reported]
    ) -> tuple[list[Reported], tuple[Edit, ...]]:
        """What concerns the code that differs from the `former` texts, and how to undo the rest."""
        touched = self._touched(former)
        # A caller, a macro or a flag can spoil a region as well as a callee can.
        kept = self._completed({piece for piece in touched if piece.is_function} | self._stale)
        touched |= self._stale
        self._undone = self._needs.keys() - kept

        def is_wanted(report: Reported) -> bool:
            finding = report.finding
            if report.fixed and finding.fix is not None:
                return not kept.isdisjoint(self._own(finding, finding.fix))
            spans = (part for part in (finding.span, *finding.message) if isinstance(part, Span))
            return not touched.isdisjoint(map(self._subject, spans))

        return list(filter(is_wanted, reports)), tuple(self._undoing_all_but(kept))

    def _completed(self, pieces: Iterable[Piece]) -> set[Piece]:
        return set(reachable(pieces, lambda piece: self._needs.get(piece, ())))

    def _touched(self, former: Mapping[Path, bytes]) -> set[Piece]:
        """Those whose text is not in the former text of their file."""
        found = set()
        for path, text in former.items():
            data, cuts = self._histories[path].versions[0].data, self._cuts[path]
            text = _plain(text)
            for rank, (start, end) in enumerate(pairwise(cuts)):
                piece = Piece(path, rank)
                if piece.is_function:
                    head = self._heads[piece]
                    is_old = _has_function(text, _plain(data[head : end + 1]), data, head)
                else:
                    following = self._heads.get(Piece(path, rank + 1), end)
                    is_old = _plain(data[start + bool(rank) : following]).strip() in text
                if not is_old:
                    found.add(piece)
        return found

    def _ranges(self, piece: Piece) -> tuple[slice, slice]:
        """In the first version and in the last."""
        history, cuts = self._histories[piece.path], self._cuts[piece.path]

        def moved(rank: int) -> int:
            if rank in (0, len(cuts) - 1):
                return len(history.current.data) if rank else 0
            inside = rank % 2  # the cut follows an opening brace, or precedes a closing one
            brace = cuts[rank] - inside
            return history.translate(history.versions[0], brace, history.current) + inside

        first = slice(cuts[piece.rank], cuts[piece.rank + 1])
        return first, slice(moved(piece.rank), moved(piece.rank + 1))

    def _edits(self, pieces: Iterable[Piece]) -> Iterator[Edit]:
        """Of the first versions, as few lines as possible."""
        for piece in sorted(pieces):
            history, (first, last) = self._histories[piece.path], self._ranges(piece)
            before, after = history.versions[0].data[first], history.current.data[last]
            for start, end, text in _differences(before, after):
                yield Edit(history.versions[0], first.start + start, first.start + end, text)

    def _undoing_all_but(self, kept: Collection[Piece]) -> Iterator[Edit]:
        """Edits of the last versions."""
        for path, history in self._histories.items():
            ranks = range(len(self._cuts[path]) - 1) if len(history.versions) > 1 else ()
            for piece in (Piece(path, rank) for rank in ranks if Piece(path, rank) not in kept):
                first, last = self._ranges(piece)
                before, after = history.versions[0].data[first], history.current.data[last]
                for start, end, text in _differences(after, before):
                    yield Edit(history.current, last.start + start, last.start + end, text)


def _plain(text: bytes) -> bytes:
    return text.replace(b"\r\n", b"\n")


def _has_function(former: bytes, function: bytes, data: bytes, head: int) -> bool:
    """Whether it is there with no more to it: a hint or `static` may have been taken off."""
    lead, at = _lead(data, head), former.find(function)
    while at >= 0 and _lead(former, at) != lead:
        at = former.find(function, at + 1)
    return at >= 0


def _lead(text: bytes, head: int) -> list[bytes]:
    """The words before a function on its line, and those of a hint just above it."""
    start = text.rfind(b"\n", 0, head) + 1
    above = text[:start].rstrip().rpartition(b"\n")[2]
    words = text[start:head].removeprefix(BOM_UTF8).rpartition(b"}")[2].split()
    return above.split() + words if _HINT.search(above) else words


def _is_divided(fix: Fix) -> bool:
    return bool(fix.parts) or fix.separable


def _inside(function: Function) -> Span:
    return function.body.span._replace(start=function.body.span.start + 1)


def _differences(before: bytes, after: bytes) -> Iterator[tuple[int, int, str]]:
    if before == after:
        return
    old, new = before.splitlines(keepends=True), after.splitlines(keepends=True)
    starts = [0, *accumulate(map(len, old))]
    for kind, first, last, new_first, new_last in SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield starts[first], starts[last], decode(b"".join(new[new_first:new_last]))
