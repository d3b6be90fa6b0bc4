"""Lists a trace's kernels, data directives and host statements in order, with their copies."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ...ir import expressions as e
from ...ir import statements as s
from ...ir.directives import Dialect, Direction, Item, Modifier, Role
from ...ir.source import Span
from ...ir.types import is_scalar
from ...ir.walk import directives, walk
from ..execution.executor import Execution
from ..holds import Presence
from ..memory import Base, stay_apart
from ..plan.model import Residency, Side
from ..trace import (
    Access,
    Branch,
    Event,
    Label,
    Landing,
    Launch,
    Leap,
    Mapped,
    Repeat,
    Transfer,
    Unknown,
    Visit,
    digest,
    digest_of,
    events,
)
from .model import Copy, Guarded, Looped, Moment, Setting, Use
from .placing import Placing, Planned

_EXITS = frozenset({"exit", "_exit", "_Exit", "quick_exit"})
_STRENGTH = {None: 0, Use.READS: 1, Use.WRITES: 2, Use.UNKNOWN: 3}


class Itinerary:
    def __init__(
        self,
        execution: Execution,
        residencies: Mapping[Execution, Sequence[Residency]],
        *,
        with_uses: bool = False,
    ) -> None:
        """`with_uses` adds the host's statements, and what they and the kernels touch."""
        self.moments: list[Moment] = []
        self._execution = execution
        self._with_uses = with_uses
        self._placing = Placing(execution, residencies)
        self._planned = {outer for visit, _ in self._placing.at for outer in visit.ancestors()}
        self._leaps: dict[Label | None, int] = {}
        """The jumps that are under way, each with its time."""
        self._openings: dict[Visit, Setting] = {}
        for root in (event for event in execution.items if isinstance(event, Visit)):
            self._statement(root, Setting(root))

    @property
    def copies(self) -> Iterator[Copy]:
        return (copy for moment in self.moments for copy in moment.copies)

    def _now(self, setting: Setting) -> Setting:
        return setting._replace(skipped_since=max(self._leaps.values(), default=0))

    def _walk(self, items: Sequence[Event], setting: Setting) -> None:
        for event in items:
            if isinstance(event, Visit):
                self._statement(event, setting._replace(visit=event))
            elif isinstance(event, Transfer):
                self._directive(event, self._now(setting))
            elif isinstance(event, Repeat):
                self._loop(event, setting)
            elif isinstance(event, Branch):
                self._branch(event, setting)
            elif isinstance(event, Access | Unknown):
                self._host(event, setting)
            else:
                self._jump(event)

    def _jump(self, event: Event) -> None:
        if isinstance(event, Leap) and not self._is_failure(event):
            self._leaps[event.label] = event.time
        elif isinstance(event, Landing):
            self._leaps.pop(event.label, None)

    def _statement(self, visit: Visit, setting: Setting) -> None:
        self._plan(visit, Side.BEFORE, setting)
        if visit.digest.mapped or visit in self._planned:
            statement = visit.statement
            threaded = (
                isinstance(statement, s.Directed) and statement.directive.role is Role.THREADS
            )
            inner = setting._replace(erratic_since=visit.time) if threaded else setting
            self._walk(visit.items, inner)
        else:
            self._host(visit, setting)
            for event in events([visit], _has_jumps):
                self._jump(event)
        self._plan(visit, Side.AFTER, setting)

    def _loop(self, repeat: Repeat, setting: Setting) -> None:
        visit, loop = setting.visit, setting.visit.statement
        assert isinstance(loop, s.Loop)
        test = loop.test and e.without_casts(loop.test)
        if loop.keyword == "do" and isinstance(test, e.Literal) and test.value == 0:
            self._walk(repeat.first, setting)
            return
        leaves = digest_of(repeat).leaves
        leaps = events([repeat], lambda event: bool(digest_of(event).leaves & leaves))
        ways_out = [x for x in leaps if isinstance(x, Leap) and x.label in leaves]
        left_early = not all(map(self._is_failure, ways_out))
        # The stand-in for a recursion has a test that is opaque, and no passes to speak of.
        regular = not (isinstance(test, e.Opaque) or digest_of(repeat).arrivals)
        for part in (repeat.first, repeat.rest):
            bodies = (x for x in part if isinstance(x, Visit) and x.statement is loop.body)
            body = next(bodies, None) if regular else None
            self._walk(part, setting.within(Looped(visit, repeat, body, left_early)))

    def _branch(self, branch: Branch, setting: Setting) -> None:
        visit, statement = setting.visit, setting.visit.statement
        if isinstance(statement, s.Variants):
            self._walk(branch.alternatives[statement.active], setting)
            return
        for index, items in enumerate(branch.alternatives):
            entered = bool(items and digest(items).arrivals)
            first = items[0] if items and isinstance(statement, s.If) and not entered else None
            body = first if isinstance(first, Visit) and first.frame is visit.frame else None
            condition = None if entered else branch.condition
            level = Guarded(visit, condition, not index, body, _ends_loop(body, setting))
            self._walk(items, setting.within(level))

    def _is_failure(self, leap: Leap) -> bool:
        """Counts are for the runs that succeed, or every `assert` would make them bounds."""
        statement, frame = leap.visit.statement, leap.visit.frame
        if leap.label is not None:
            is_main = frame.caller is None and self._execution.machine.whole_program
            returns = isinstance(statement, s.Jump) and statement.keyword == "return"
            return is_main and returns and _is_error(getattr(statement, "value", None))
        return all(
            _is_error(node.arguments[0])
            for node in walk(statement)
            if isinstance(node, e.Call) and isinstance(node.callee, e.FunctionRef)
            if node.callee.name.rpartition("::")[2] in _EXITS and node.arguments
        )

    def _directive(self, transfer: Transfer, setting: Setting) -> None:
        closes = (transfer.role, transfer.directive.role) == (Role.EXIT, Role.REGION)
        span = _end_of(transfer.visit.statement.span) if closes else transfer.directive.span
        moment = Moment(transfer.role, span, setting)
        if transfer.condition is not None:
            setting = setting.within(Guarded(transfer.visit, transfer.condition))
        for position, entry in enumerate(transfer.maps):
            if entry.partial or any(_is_same(entry, other) for other in transfer.maps[:position]):
                continue
            moment.uses[entry.base] = None
            certain = self._copies(transfer, entry)
            if certain is None:
                continue
            size = entry.section.width if entry.section and not transfer.obstacle else None
            holder = self._placing.holder(transfer, position)
            moment.copies += [
                Copy(entry.base, entry.item, way, size, setting, certain, residency=holder)
                for way in ways(transfer.role, entry.direction)
            ]
        if isinstance(transfer, Launch):
            moment.copies += self._private_copies(transfer, setting)
            moment.uses.update((copy.base, None) for copy in moment.copies)
            if self._with_uses:
                self._note_uses(moment, transfer.body)
        self.moments.append(moment)

    def _private_copies(self, launch: Launch, setting: Setting) -> Iterator[Copy]:
        """A scalar is passed as an argument instead."""
        visit = launch.visit
        for variable in launch.directive.firstprivate:
            item = Item(e.Ref(variable.type, variable))
            if not is_scalar(variable.type):
                base, section = self._execution.locate_at(item, visit.before, visit.frame)
                yield Copy(base, item, True, section and section.width, setting)

    def _copies(self, transfer: Transfer, entry: Mapped) -> bool | None:
        """Whether it certainly copies; None if it certainly does not."""
        buffers = entry.base.targets
        managed = any(buffer.pinned for buffer in buffers)
        if transfer.role is Role.UPDATE:
            elsewhere = managed or any(buffer.exposed_at(transfer.time) for buffer in buffers)
            absent = entry.presence is Presence.ABSENT and not elsewhere
            return None if absent else entry.presence is Presence.CERTAIN
        if Modifier.ALWAYS in entry.modifiers:
            return transfer.role is not Role.EXIT or transfer.directive.role is Role.REGION
        expected = entry.modifiers & (Modifier.PRESENT | Modifier.NO_CREATE)
        if entry.presence is Presence.CERTAIN or expected:
            return None
        others = (x for x in transfer.maps if x is not entry and not _is_same(entry, x))
        shared = any(_may_be_one(entry, other) for other in others)
        maybe_absent = transfer.directive.role is Role.EXIT and not _is_held(transfer, entry.base)
        doubts = managed, shared, maybe_absent, _may_be_spared(transfer, entry)
        return entry.presence is Presence.ABSENT and not any(doubts)

    def _plan(self, visit: Visit, side: Side, setting: Setting) -> None:
        entries = self._placing.at.get((visit, side))
        if not entries:
            return
        setting = self._now(setting)
        if side is Side.BEFORE:
            self._openings[visit] = setting
        span = visit.statement.span
        span = span if side is Side.BEFORE else _end_of(span)
        for role, group in groupby(entries, lambda entry: entry.role):
            moment = Moment(role, span, setting, planned=True)
            for entry in group:
                moment.early |= entry.closes and side is Side.BEFORE
                moment.uses[entry.base] = None
                moment.copies += [
                    self._planned_copy(entry, way, setting) for way in ways(role, entry.direction)
                ]
            self.moments.append(moment)

    def _planned_copy(self, entry: Planned, to_device: bool, setting: Setting) -> Copy:
        certain = entry.certain
        if entry.closes:
            setting = self._openings[entry.first]
            certain &= self._leaps.get(None, 0) < entry.first.time
        return Copy(
            entry.base, entry.item, to_device, entry.size, setting, certain,
            planned=True, residency=entry.residency, instead=entry.instead,
        )  # fmt: skip

    def _host(self, event: Event, setting: Setting) -> None:
        if self._with_uses:
            moment = Moment(None, setting.visit.statement.span, setting)
            self._note_uses(moment, [event])
            self.moments += [moment] * bool(moment.uses)

    def _note_uses(self, moment: Moment, items: Sequence[Event]) -> None:
        mapped = self._execution.digest.mapped
        for event in events(items):
            found: list[tuple[Base, Use]] = []
            if isinstance(event, Access):
                found = [(event.base, Use.WRITES if event.write else Use.READS)]
            elif isinstance(event, Unknown):
                older = (base for base in mapped if base.born < event.time)
                found = [(base, Use.UNKNOWN) for base in older if event.reaches(base)]
            for base, use in found:
                moment.uses[base] = stronger(moment.uses.get(base), use)


def stronger(a: Use | None, b: Use | None) -> Use | None:
    return max(a, b, key=_STRENGTH.__getitem__)


def ways(role: Role, direction: Direction) -> list[bool]:
    """For each copy, whether it goes to the device."""
    there = direction.copies_in and role is not Role.EXIT
    back = direction.copies_out and role is not Role.ENTER
    return [True] * there + [False] * back


def _has_jumps(event: Event) -> bool:
    """Whether control may cross its border other than by running through it."""
    return not isinstance(event, Visit) or bool(event.digest.leaves or event.digest.arrivals)


def _end_of(span: Span) -> Span:
    return span._replace(start=max(span.start, span.end - 1))


def _ends_loop(body: Visit | None, setting: Setting) -> bool:
    loop = next((x for x in reversed(setting.levels) if isinstance(x, Looped)), None)
    if body is None or body.after is not None or loop is None:
        return False
    return body.digest.leaves <= digest_of(loop.repeat).leaves


def _is_error(status: e.Expr | None) -> bool:
    while isinstance(status, e.Cast) or (isinstance(status, e.Unary) and status.operator == "-"):
        status = status.operand
    return isinstance(status, e.Literal | e.Constant) and bool(status.value)


def _is_held(transfer: Transfer, base: Base) -> bool:
    return transfer.visit.before.holds.presence(base) is Presence.CERTAIN


def _may_be_spared(transfer: Transfer, entry: Mapped) -> bool:
    """Where no clause tells it, a compiler may copy only what the kernel really needs."""
    if not entry.implied:
        return False
    path = entry.item.base
    private = {v for inner in directives(transfer.visit.statement) for v in inner.private}
    by_value = is_scalar(path.type) and transfer.directive.dialect is Dialect.OPENACC
    return e.is_this(path) or by_value or e.root_variable(path) in private


def _is_same(a: Mapped, b: Mapped) -> bool:
    alike = a.base is b.base and (a.direction, a.modifiers) == (b.direction, b.modifiers)
    return alike and a.section is not None and b.section is not None and a.section.same(b.section)


def _may_be_one(a: Mapped, b: Mapped) -> bool:
    """Then the runtime finds the second present. Unseen callers' arrays are taken as distinct."""
    if b.partial:
        return False
    if a.base is b.base:
        return not (a.section and b.section and a.section.disjoint(b.section))
    return not stay_apart(a.base, b.base, lambda x, y: not x.targets.isdisjoint(y.targets))
