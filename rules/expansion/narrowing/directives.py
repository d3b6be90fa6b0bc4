"""Makes directives move the shadows, with the packing before them and the unpacking after."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import combinations
from typing import NamedTuple

from annotator.analysis.memory import Base, may_alias, stay_apart
from annotator.analysis.narrowing.families import Family, Narrowing
from annotator.analysis.narrowing.uses import Site, rooted, site_at
from annotator.analysis.trace import Access, Launch, Mapped, Transfer, events
from annotator.edits.findings import Edit
from annotator.edits.lines import Line, one_level, starts_line
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir import types as t
from annotator.ir.clause_text import clause_texts
from annotator.ir.dialects import SPELLINGS
from annotator.ir.directives import Bounds, Direction, Item, Modifier, Role
from annotator.ir.printer import POSTFIX, PRECEDENCE, Printer, to_c
from annotator.ir.source import Span, decode
from annotator.spelling import fresh_name
from annotator.transform.fixed.texts import wrapped

from .kernels import pointer_to_codes
from .runtime import Format, Formats, identifier

_HEAD = re.compile(r"\w+\s*\((?:[\w\s,]*:(?!:)\s*)?")
_LINE = re.compile(rb"^(?<!\\\n)(?<!\\\r\n)(?!#|[ \t]*\r?$)", re.M)
_FACTOR = PRECEDENCE["*"] + 1


class _Array(NamedTuple):
    root: e.Expr
    family: Family
    format: Format
    shadow: str


@dataclass
class _Place:
    """One directive, however many traces and instances reach it."""

    event: Transfer
    arrays: dict[str, _Array] = field(default_factory=dict)
    items: dict[tuple[str, Direction], Mapped] = field(default_factory=dict)
    launches: list[Launch] = field(default_factory=list)


class Directives:
    def __init__(self, narrowing: Narrowing, formats: Formats, hints: bool) -> None:
        """With `hints` a kernel says which shadows are apart, which only CUDA needs to know."""
        self._formats = formats
        self._hints = hints
        self._places: dict[object, _Place] = {}
        self._taken: dict[object, set[str]] = {}
        self.shadow_names: dict[Site, str] = {}
        for family in formats.of:
            for event, mapped, site in family.moves:
                item = rooted(mapped.item) or mapped.item
                self._add(event, site, item.base, family)
                key = to_c(item), mapped.direction
                self._places[site[:2]].items.setdefault(key, mapped._replace(item=item))
            for launch in family.launches:
                for site, uses in family.uses.items():
                    if site in narrowing.device.kernels and site[:2] == launch.directive.span[:2]:
                        self._add(launch, site, uses.root, family)
                self._places[launch.directive.span[:2]].launches.append(launch)

    @property
    def statements(self) -> list[s.Directed]:
        found = (place.event.visit.statement for place in self._places.values())
        return [statement for statement in found if isinstance(statement, s.Directed)]

    def _fresh(self, event: Transfer, wanted: str) -> str:
        """Unused in the function, so that no declaration hides another."""
        function = event.visit.frame.function.span
        if function not in self._taken:
            self._taken[function] = set(re.findall(r"\w+", decode(function.source.data)))
        return fresh_name(self._taken[function], wanted)

    def _add(self, event: Transfer, site: Site, root: e.Expr, family: Family) -> None:
        place = self._places.setdefault(site[:2], _Place(event))
        if site.name not in place.arrays:
            shadow = self.shadow_names[site] = self._fresh(event, f"{identifier(site.name)}_codes")
            place.arrays[site.name] = _Array(root, family, self._formats.of[family], shadow)

    def edits(self, others: Sequence[Edit]) -> list[Edit]:
        """Each statement goes into a block of its own. `others` are the edits inside them."""
        places = sorted(self._places.values(), key=lambda x: x.event.directive.span.start)
        spans = [_with_hints(place.event).span for place in places]
        openings: list[Edit] = []
        closings: list[Edit] = []
        for place, span in zip(places, spans, strict=True):
            depth = sum(x.source is span.source and x.start < span.start < x.end for x in spans)
            opening, *rest = self._wrapped(place, span, depth)
            openings.append(opening)
            closings[:0] = rest  # at one offset, an inner block ends before an outer one
        edits = [*closings, *openings]
        return [*edits, *(x for place in places for x in _indented(place, [*edits, *others]))]

    def _wrapped(self, place: _Place, whole: Span, depth: int) -> Iterator[Edit]:
        directive, source = place.event.directive, whole.source
        newline, level = source.newline(whole.start), _level(place)
        margin = source.indentation(_first_code(place.event.visit.statement)) + level * depth
        before, after = self._host_lines(place)
        before += [_apart(place)] * self._hints
        opening, closing = (
            "".join(_row(row, margin + level).replace("\n", newline) for row in rows if row)
            for rows in (before, after)
        )
        start = source.line_start(whole.start) if starts_line(whole) else whole.start
        yield Edit(source, start, start, f"{margin}{{{newline}{opening}")
        own = source.indentation(directive.span.start)
        line = Line(tuple(_words(place))).render(own and own + level * (depth + 1), newline)
        yield Edit(*directive.span[:3], line.strip())
        yield Edit(source, whole.end, whole.end, f"{newline}{closing}{margin}}}")

    def _host_lines(self, place: _Place) -> tuple[list[str], list[str]]:
        directive = place.event.directive
        parts: dict[str, str] = {}
        before: list[str] = []
        after: list[tuple[bool, str]] = []
        role, test = directive.role, directive.condition
        # Where two items are one array, the copies must be those of the first hold and the last.
        for mapped in sorted(place.items.values(), key=lambda x: not x.direction.copies_in):
            array = place.arrays[to_c(mapped.item.base)]
            part = self._fresh(place.event, f"{identifier(to_c(array.root))}_part")
            skip, size = _bytes_of(mapped.item)
            if test is not None and role is not Role.KERNEL and size != "0":
                size = f"({to_c(test)}) ? {size} : 0"
            arguments = f"{array.format.name}, {to_c(array.root)}, {skip}, {size}"
            before.append(f"const struct fx_part {part} = fx_part_of({arguments});")
            parts.setdefault(array.shadow, part)
            copies_in, copies_out = mapped.direction.copies_in, mapped.direction.copies_out
            if role is Role.UPDATE:
                before += [f"fx_pack({part});"] * copies_in
                after += [(True, f"fx_unpack({part});")] * copies_out
            if role in (Role.KERNEL, Role.REGION, Role.ENTER):
                before.append(f"fx_enter({part}, {_how(mapped, copies_in)});")
            if role in (Role.KERNEL, Role.REGION, Role.EXIT):
                after.append((copies_out, f"fx_leave({part}, {_how(mapped, copies_out)});"))
        for array in place.arrays.values():
            whole = f"fx_part_of({array.format.name}, {to_c(array.root)}, 0, 0)"
            type_ = pointer_to_codes(array.root.type, array.format.code)
            declared, cast = (Printer().declaration(type_, name) for name in (array.shadow, ""))
            declared += " FX_UNUSED" * (role is not Role.KERNEL)
            before.append(f"{declared} = ({cast})fx_codes({parts.get(array.shadow, whole)});")
        return before, [row for _, row in sorted(after, key=lambda entry: entry[0])]


def _with_hints(event: Transfer) -> s.Stmt:
    """The directive's statement, with the hints above it."""
    whole = event.visit.statement
    for visit in event.visit.ancestors():
        outer = visit.statement
        if (
            isinstance(outer, s.Directed)
            and outer.body is whole
            and outer.directive.role is Role.HINT
        ):
            whole = outer
    return whole


def _row(text: str, margin: str) -> str:
    return f"{margin}{text if text.startswith('#') else wrapped(text, margin, len(margin))}\n"


def _level(place: _Place) -> str:
    """The function's own step, as generated code above it may have another."""
    function = place.event.visit.frame.function
    source, first = function.span.source, function.body.statements[0]
    inner = source.indentation(_first_code(first))
    return inner.removeprefix(source.indentation(function.span.start)) or one_level(source, inner)


def _indented(place: _Place, edits: Sequence[Edit]) -> Iterator[Edit]:
    """One level more for each of its lines, where that cannot change a string."""
    span, level = _with_hints(place.event).span, _level(place)
    source = span.source
    replaced = [edit for edit in edits if edit.source is source and edit.start < edit.end]
    starts = _LINE.finditer(source.data, source.line_start(span.start), span.end)
    for at in (line.start() for line in starts if 'R"' not in span.text):
        if not any(edit.start < at < edit.end for edit in replaced):
            yield Edit(source, at, at, level)


def _first_code(statement: s.Stmt) -> int:
    while isinstance(statement, s.Directed) and statement.body:
        statement = statement.body
    return statement.span.start


def _how(mapped: Mapped, copies: bool) -> str:
    always = copies and Modifier.ALWAYS in mapped.modifiers
    deletes = mapped.direction is Direction.DELETE or Modifier.FINALIZE in mapped.modifiers
    words = ["FX_ALWAYS" if always else "FX_COPIES"] * copies
    words += ["FX_DELETES"] * deletes
    return " | ".join(words) or "FX_STAYS"


def _explicit(item: Item) -> Item:
    """With every length spelled out, as a pointer to the shadow has none."""
    type_, bounds = item.base.type, []
    for lower, length in item.bounds or [Bounds(None, None)] * isinstance(type_, t.ArrayType):
        total = type_.length if isinstance(type_, t.ArrayType) else None
        rest = total and (e.Binary(total.type, "-", total, lower) if lower else total)
        bounds.append(Bounds(lower or e.Literal(t.INT, 0, "0"), length or rest))
        type_ = t.pointee(type_) or type_
    return Item(item.base, tuple(bounds))


def _bytes_of(item: Item) -> tuple[str, str]:
    """How far into the array the section starts, and its size."""
    printer, row = Printer(), Printer().expr(item.base, POSTFIX)
    skips, lengths = [], []
    for lower, length in _explicit(item).bounds:
        row += "[0]"
        if lower and to_c(lower) != "0":
            skips.append(f"(ptrdiff_t)sizeof {row} * {printer.expr(lower, _FACTOR)}")
        lengths.append(printer.expr(length, _FACTOR) if length else "0")
    size = reduce("{} * {}".format, lengths, f"(ptrdiff_t)sizeof {row}") if lengths else "0"
    return " + ".join(skips) or "0", size


def _words(place: _Place) -> Iterator[str]:
    """The directive, with a shadow wherever it named its array."""
    directive, printer = place.event.directive, Printer()

    def shadowed(item: Item) -> str:
        own = rooted(item)
        array = place.arrays.get(to_c(own.base)) if own else None
        if own is None or array is None:
            return printer.item(item)
        shadow = e.Variable(array.shadow, own.base.type, e.Storage.AUTOMATIC, own.base.span)
        is_data = any(mapping.item is item for mapping in directive.mappings)
        return printer.item(
            Item(e.Ref(shadow.type, shadow), _explicit(own).bounds if is_data else ())
        )

    pending = list(directive.clauses)
    for index, (name, text) in enumerate(clause_texts(directive.text)):
        clause = pending.pop(0) if pending and pending[0].name == name and index else None
        head = _HEAD.match(text)
        items = list(map(shadowed, clause.items)) if clause and head else []
        if head and clause and items != list(map(printer.item, clause.items)):
            yield f"{head[0]}{', '.join(items)})"
        else:
            yield text if index else f"#pragma {text}"
    spelling = SPELLINGS[directive.dialect]
    for mapped in (entry for entry in place.items.values() if entry.implied):
        shadow = place.arrays[to_c(mapped.item.base)].shadow
        section = printer.item(_explicit(mapped.item)).removeprefix(to_c(mapped.item.base))
        yield spelling.clause(Role.KERNEL, mapped.direction, [shadow + section])


def _apart(place: _Place) -> str:
    """Shadows of different families never overlap, nor do those of arrays that are apart."""

    def bases(launch: Launch, name: str) -> set[Base]:
        site = site_at(launch.directive.span, name)
        spans = {x.place.span[:3] for x in place.arrays[name].family.uses[site].conversions}
        accesses = (x for x in events(launch.body) if isinstance(x, Access))
        named = {x.base for x in launch.maps if to_c(x.item.base) == name}
        return named or {x.base for x in accesses if x.span[:3] in spans}

    def are_apart(one: str, other: str) -> bool:
        if place.arrays[one].family is not place.arrays[other].family:
            return True
        pairs = [(bases(x, one), bases(x, other)) for x in place.launches]
        return all(
            left and right and all(stay_apart(a, b, may_alias) for a in left for b in right)
            for left, right in pairs
        )

    start = place.event.directive.span
    used = [name for name, x in place.arrays.items() if site_at(start, name) in x.family.uses]
    pairs = (pair for pair in combinations(used, 2) if are_apart(*pair))
    clauses = [f"noalias({place.arrays[a].shadow}, {place.arrays[b].shadow})" for a, b in pairs]
    return f"#pragma annotate {' '.join(clauses)}" if clauses else ""
