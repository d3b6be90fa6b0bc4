"""Groups the arrays that must change together, and finds what keeps a group in floating point."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import statements as s
from ...ir.directives import Dialect, Modifier, Role
from ...ir.printer import to_c
from ...ir.source import Span
from ..execution.executor import Execution
from ..holds import Presence
from ..memory import Base, Buffer
from ..plan.planner import Analysis
from ..program import lasting_name
from ..trace import Access, Launch, Mapped, Transfer, Unknown, Visit, events
from .codes import Code, Raw, code_for, needed
from .copies import Copies, Copy, buffers_of, is_twin
from .uses import Conversion, DeviceCode, Site, Uses, floating_element, rooted, site_at

_OTHER_APPROXIMATIONS = frozenset({"perforation", "approx_loads"})
_FOLLOWED = Modifier.ALWAYS | Modifier.PRESENT | Modifier.FINALIZE


class Refusal(NamedTuple):
    cause: str
    """Follows "it"."""
    span: Span
    advice: str | None = None


class Move(NamedTuple):
    """One item of a directive, in one place of a trace."""

    event: Transfer
    mapped: Mapped
    site: Site


@dataclass(eq=False)
class Family:
    """Arrays that share a name, a directive or perhaps memory, and therefore one code."""

    uses: dict[Site, Uses] = field(default_factory=dict)
    moves: list[Move] = field(default_factory=list)
    launches: list[Launch] = field(default_factory=list)
    buffers: set[Buffer] = field(default_factory=set)
    overlapping: bool = False
    """Some are here only because they may overlap."""
    unseen_holders: bool = False
    """Code outside the run may have them on the device, in floating point."""
    refusal: Refusal | None = None
    code: Code | None = None

    @property
    def conversions(self) -> list[Conversion]:
        return [conversion for uses in self.uses.values() for conversion in uses.conversions]

    def refuse(self, cause: str, span: Span, advice: str | None = None) -> None:
        self.refusal = self.refusal or Refusal(cause, span, advice)


class _Groups:
    def __init__(self) -> None:
        self._parents: dict[Hashable, Hashable] = {}

    def find(self, member: Hashable) -> Hashable:
        while (parent := self._parents.setdefault(member, member)) != member:
            self._parents[member] = self._parents[parent]
            member = parent
        return member

    def join(self, first: Hashable, *others: Hashable) -> None:
        for other in others:
            self._parents[self.find(other)] = self.find(first)


class Narrowing:
    """`families` are those that a converted kernel loads or stores."""

    def __init__(self, analysis: Analysis) -> None:
        self._program = analysis.program
        self.device = DeviceCode(analysis.program)
        self._groups = _Groups()
        self._places = {
            conversion.place.span[:3]: site
            for site, uses in self.device.uses.items()
            for conversion in uses.conversions
        }
        self._executions = analysis.real_executions if self._places else []
        self._copies = {execution: Copies(execution) for execution in self._executions}
        self._overlaps: list[Copy] = []
        for site, uses in self.device.uses.items():
            self._groups.join(site, *uses.feeds)
        for execution in self._executions:
            self._link(execution)
        self._families: dict[Hashable, Family] = {}
        for site, uses in self.device.uses.items():
            self._families.setdefault(self._groups.find(site), Family()).uses[site] = uses
        self.families = [family for family in self._families.values() if family.conversions]
        for execution in self._executions:
            self._survey(execution)
        for family in filter(None, map(self._family_of, self._overlaps)):
            family.overlapping = True
        for family in self.families:
            self._decide(family)

    def _family_of(self, member: Hashable) -> Family | None:
        return self._families.get(self._groups.find(member))

    def _link(self, execution: Execution) -> None:
        copies = self._copies[execution]
        for event in (x for x in execution.events if isinstance(x, Transfer)):
            for _, mapped, site in _moves(event):
                self._groups.join(site, *copies.of(event, mapped.base))
            for access in events(event.body) if isinstance(event, Launch) else ():
                if isinstance(access, Access) and (used := copies.of(event, access.base)):
                    self._groups.join(self._places.get(access.span[:3], used[0]), *used)
        for one, other in copies.overlapping():
            if self._groups.find(one) != self._groups.find(other):
                self._groups.join(one, other)
                self._overlaps.append(one)

    def _survey(self, execution: Execution) -> None:
        own: dict[Family, list[Move]] = {}
        for event in execution.events:
            for move in _moves(event) if isinstance(event, Transfer) else ():
                if family := self._family_of(move.site):
                    own.setdefault(family, []).append(move)
                    _note(family, move.mapped.base)
                    _check_move(family, move)
            if isinstance(event, Launch):
                self._survey_kernel(event, self._copies[execution])
        for family, moves in own.items():
            family.moves += moves
            _check_holds(family, moves, execution)

    def _survey_kernel(self, launch: Launch, copies: Copies) -> None:
        for event in events(launch.body):
            if isinstance(event, Unknown):
                for reached in (x for x in self.families if any(map(event.reaches, x.buffers))):
                    reached.refuse(f"may be used by {event.cause}", event.span)
            used = copies.of(launch, event.base) if isinstance(event, Access) else []
            if not (isinstance(event, Access) and used and (family := self._family_of(used[0]))):
                continue
            _note(family, event.base)
            if event.span[:3] not in self._places:
                family.refuse("is used in floating point", event.span, _advice_for(launch))
            named = any(x.base is event.base for x in launch.maps if not x.partial)
            if not named and event.holds.presence(event.base) is not Presence.CERTAIN:
                advice = "give the kernel a section for it, as `missing-map` does"
                family.refuse("has no section in the kernel", launch.directive.span, advice)
            if launch not in family.launches:
                family.launches.append(launch)
                _check_event(family, launch)
                if (
                    launch.directive.condition
                    and event.holds.presence(event.base) is not Presence.ABSENT
                ):
                    family.refuse("is held for a kernel with an `if`", launch.directive.span)

    def _decide(self, family: Family) -> None:
        conversions, first = family.conversions, family.conversions[0].node.span
        seen = {launch.directive.span[:2] for launch in family.launches}
        for site, uses in family.uses.items():
            if uses.stray:
                family.refuse(*uses.stray)
            if site in self.device.kernels and uses.mentions and site[:2] not in seen:
                family.refuse("is used by a kernel that no trace reaches", uses.mentions[0].span)
            if site not in self.device.kernels and uses.declaration is None:
                family.refuse("is reached through a pointer that is not followed", uses.root.span)
        for buffer in family.buffers:
            if buffer.pinned:
                family.refuse(*buffer.pinned)
        for _, mapped, _ in family.moves:
            name = lasting_name(mapped.item.base)
            lasts = name in self._program.entered_by_author and mapped.presence is Presence.ABSENT
            if lasts and family.unseen_holders and not self._program.defines("main"):
                family.refuse("is left on the device by another function", first)
        roots = [uses.root for uses in family.uses.values()]
        roots += [item.base for move in family.moves if (item := rooted(move.mapped.item))]
        sizes = {element.size for root in roots if (element := floating_element(root.type))}
        if len(sizes) != 1:
            family.refuse("is used both as `float` and as `double`", first)
        loads = [x.raw for x in conversions if x.value is None]
        stores = [x.raw for x in conversions if x.value is not None]
        packed = any(move.mapped.direction.copies_in for move in family.moves)
        raw, wide = needed(loads, stores, bool(stores) and packed), 8 * (sizes.pop() or 0)
        code = code_for(raw, loads, wide)
        if code is None:
            family.refuse(*_too_wide(family, raw, conversions))
        family.code = None if family.refusal else code


def _advice_for(launch: Launch) -> str:
    if is_twin(launch):
        return "an integer's `range` keeps a floating-point kernel; use a constant in its place"
    return "give that kernel a `fixed` hint too"


def _note(family: Family, base: Base) -> None:
    family.buffers.update(buffers_of(base))
    family.unseen_holders |= any(x.foreign or x.escaped is not None for x in buffers_of(base))


def _too_wide(family: Family, raw: Raw, conversions: list[Conversion]) -> Refusal:
    finest = max(conversions, key=lambda x: x.raw.fraction)
    advice = "allow a larger `max_error`, or give the kernels one range for it"
    if family.overlapping:
        advice = (
            "it shares a format with the arrays that it may overlap: use `restrict` or `noalias`"
        )
    return Refusal(f"needs {raw.bits} bits for all its loads and stores", finest.node.span, advice)


def _moves(event: Transfer) -> Iterator[Move]:
    for mapped in (entry for entry in event.maps if not entry.partial):
        item = rooted(mapped.item) or mapped.item
        yield Move(event, mapped, site_at(event.directive.span, to_c(item.base)))


def _check_move(family: Family, move: Move) -> None:
    event, mapped, _ = move
    span, item = event.directive.span, rooted(mapped.item)
    if item is None:
        family.refuse(f"is mapped as a part of `{to_c(mapped.item)}`", span)
    elif not item.bounds and not mapped.section:
        family.refuse("has no known length", span)
    elif (
        not item.bounds
        and Modifier.UNSIZED not in mapped.modifiers
        and not is_whole_array(item.base)
    ):
        family.refuse("is mapped as a pointer", span)
    if mapped.modifiers & ~(_FOLLOWED | Modifier.UNSIZED) or (
        Modifier.UNSIZED in mapped.modifiers and mapped.presence is not Presence.CERTAIN
    ):
        family.refuse("is mapped in a way that packing cannot follow", span)
    in_region = any(
        isinstance(x.statement, s.Directed) and x.statement.directive.role is Role.REGION
        for x in event.visit.ancestors()
    )
    if (
        event.directive.role is Role.EXIT
        and event.directive.dialect is Dialect.OPENACC
        and in_region
    ):
        family.refuse("relies on OpenACC's two reference counts", span)
    _check_event(family, event)


def is_whole_array(root: e.Expr) -> bool:
    return getattr(root.type, "length", None) is not None


def _check_event(family: Family, event: Transfer) -> None:
    directive, statement = event.directive, event.visit.statement
    if event.obstacle:
        family.refuse(f"is used by a directive that {event.obstacle}", directive.span)
    if event.deferred or event.pending or directive.ordering.follows:
        family.refuse("is used by asynchronous work", directive.span)
    if directive.device or directive.device_addresses or directive.device_pointers:
        family.refuse("is used by a directive that names a device or its addresses", directive.span)
    if directive.append_at is None or not statement.exact:
        family.refuse("is used by a directive that a macro makes", directive.span)
    near = (
        x.statement for x in (*event.visit.ancestors(), *events([event])) if isinstance(x, Visit)
    )
    for found in near if isinstance(event, Launch) else ():
        clauses = found.directive.clauses if isinstance(found, s.Directed) else ()
        if any(clause.name in _OTHER_APPROXIMATIONS for clause in clauses):
            family.refuse("is used by a kernel with another approximation", found.span)


def _check_holds(family: Family, moves: list[Move], execution: Execution) -> None:
    """While a directive holds the narrow copy, unseen code would look for the wide one."""
    starts = [move.event for move in moves if move.event.role is Role.ENTER]
    exits = [move.event for move in moves if move.event.directive.role is Role.EXIT]
    unknown = [event for event in execution.events if isinstance(event, Unknown)]
    for start in starts:
        first, last = start.time, float(start.visit.end)
        if start.directive.role is Role.ENTER:
            loops = [x for x in start.visit.ancestors() if isinstance(x.statement, s.Loop)]
            first = min([first, *(loop.time for loop in loops)])
            last = max((end.time for end in exits if end.time > start.time), default=float("inf"))
            if last == float("inf") and execution.root.name != "main":
                family.refuse("is left on the device for other code", start.directive.span)
        for event in unknown:
            if first < event.time < last and any(map(event.reaches, family.buffers)):
                advice = "pass its file too, or describe it under [tool.annotate.functions]"
                family.refuse(f"may be used on the device by {event.cause}", event.span, advice)
