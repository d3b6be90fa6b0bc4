"""Executes directives: kernels, the author's data directives, host threads and hints."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ...ir import expressions as e
from ...ir import types as t
from ...ir.directives import Direction, Directive, Item, Role
from ...ir.polynomial import ZERO, Poly
from ...ir.statements import Directed, Stmt
from ...ir.walk import free_variables
from ..memory import Base, Origin, Pointer, reachable
from ..sections import Section
from ..trace import Access, Launch, Mapped, Presence, Transfer, events
from .calls import Calls
from .evaluator import Evaluator
from .machine import Machine, Place, pointers_in
from .state import VARIABLE, Value
from .symbols import assume_size


class Constructs:
    def __init__(
        self, machine: Machine, evaluator: Evaluator, calls: Calls, run: Callable[[Stmt], None]
    ) -> None:
        self._machine = machine
        self._evaluator = evaluator
        self._calls = calls
        self._run = run

    def execute(self, statement: Directed) -> None:
        machine, directive = self._machine, statement.directive

        def body() -> None:
            if statement.body is not None:
                self._run(statement.body)

        if directive.role is Role.HINT:
            self.hint(directive)
            body()
        elif directive.role is Role.FOREIGN or (
            directive.name.startswith("acc") and directive.mentions
        ):
            variables = tuple(free_variables(statement))
            reach = e.Reach(f"`#pragma {directive.name}`", variables, unbounded=True)
            self._calls.opaque(e.Opaque(t.VOID, reach, span=directive.span))
            body()
        elif machine.on_device or directive.role in (Role.CONSTRUCT, Role.STANDALONE):
            self._with_private_copies(directive, body)
        elif directive.role is Role.THREADS:
            self._threads(directive, body)
        elif directive.role is Role.KERNEL:
            self._kernel(statement, body)
        elif directive.role is Role.REGION:
            maps = self._transfer(Role.ENTER, directive, self._maps(directive))
            body()
            self._transfer(Role.EXIT, directive, maps)
        else:
            self._transfer(directive.role, directive, self._maps(directive))

    def hint(self, directive: Directive) -> None:
        machine = self._machine
        with machine.unobserved(machine.state, machine.frame):
            for clause in directive.clauses_named("extent"):
                for item in clause.items:
                    base, section = self.locate(item)
                    base.hinted = section
            for clause in directive.clauses_named("noalias"):
                bases = {self._evaluator.pointer(item.base).base for item in clause.items}
                for base in bases:
                    base.apart |= bases - {base}

    def locate(self, item: Item) -> tuple[Base, Section | None]:
        """The bytes that a clause item names."""
        evaluator, type_ = self._evaluator, item.base.type
        pointer = (
            evaluator.pointer(item.base) if item.bounds else evaluator.place(item.base).pointer
        )
        size = evaluator.size_of(type_)
        for lower, length in item.bounds:
            element = t.pointee(type_)
            stride = evaluator.size_of(element) if element else None
            skipped = evaluator.integer(lower) if lower else ZERO
            total = evaluator.length_of(type_) if isinstance(type_, t.ArrayType) else None
            count = evaluator.integer(length) if length else total and total - skipped
            if element is None or stride is None or count is None:
                return pointer.base, None
            assume_size(count, any_sum=False)
            pointer, size, type_ = pointer.moved(skipped * stride), count * stride, element
            if count.literal != 1:  # a section is contiguous, so the later dimensions are whole
                break
            if not isinstance(element, t.ArrayType) and (lower, length) != item.bounds[-1]:
                return pointer.base, None
        known = pointer.offset is not None and size is not None
        return pointer.base, Section(pointer.offset, size) if known else None  # type: ignore[arg-type]

    def _maps(self, directive: Directive) -> list[Mapped]:
        machine, maps = self._machine, []
        for item, direction in directive.mappings:
            base, section = self.locate(item)
            maps.append(Mapped(item, base, section, direction, Presence.ABSENT))
            holder = item.base
            if (
                item.bounds
                and isinstance(holder.type, t.PointerType)
                and not isinstance(holder, e.Ref)
            ):
                with machine.unobserved(machine.state, machine.frame):
                    owner = self._evaluator.place(holder).pointer.base
                maps.append(
                    Mapped(Item(holder), owner, None, Direction.ALLOC, Presence.ABSENT, True)
                )
        return maps

    def _obstacle(self, directive: Directive, maps: list[Mapped]) -> str | None:
        machine = self._machine
        obstacle = directive.obstacle or (machine.threads and "runs inside host threads") or None
        if directive.obstacle is not None:
            named = (e.Ref(variable.type, variable) for variable in directive.mentions)
            with machine.unobserved(machine.state, machine.frame):
                bases = [p.base for ref in named for p in pointers_in(self._evaluator.value(ref))]
            for base in (*bases, *(entry.base for entry in maps)):
                machine.pin(
                    base, f"is used by a directive that {directive.obstacle}", directive.span
                )
        if machine.program.unit_of[machine.frame.function].has_mappers:
            for entry in maps:
                element = t.innermost(t.pointee(entry.item.base.type) or entry.item.base.type)
                for buffer in reachable([entry.base]) if isinstance(element, t.RecordType) else ():
                    machine.pin(buffer, "may be mapped by a `declare mapper`", directive.span)
        return obstacle

    def _condition(self, directive: Directive) -> Poly | None:
        return self._evaluator.truth(directive.condition) if directive.condition else None

    def _transfer(self, role: Role, directive: Directive, maps: list[Mapped]) -> list[Mapped]:
        machine = self._machine
        condition, state = self._condition(directive), machine.state
        before = state.holds
        for entry in maps:
            if role is Role.ENTER:
                state.holds = state.holds.entered(entry.base)
            elif before.presence(entry.base) is Presence.ABSENT and not entry.partial:
                if any(buffer.exposed_at(machine.symbols.time) for buffer in entry.base.targets):
                    machine.pin(
                        entry.base, "is managed by data directives elsewhere", directive.span
                    )
            elif role is Role.EXIT:
                state.holds = state.holds.left(entry.base)
        if condition is not None or directive.obstacle:
            state.holds = state.holds.join(before)
        holds = state.holds if role is Role.EXIT else before
        placed = [entry._replace(presence=holds.presence(entry.base)) for entry in maps]
        assert machine.visit is not None
        obstacle = self._obstacle(directive, maps) or (condition and "has an `if` clause") or None
        machine.emit(
            Transfer(
                machine.symbols.tick(), role, directive, placed, machine.visit, obstacle, condition
            )
        )
        return maps

    def _kernel(self, statement: Directed, body: Callable[[], None]) -> None:
        machine, directive = self._machine, statement.directive
        for clause in directive.clauses:
            if clause.name in ("num_teams", "num_threads", "thread_limit") and clause.items:
                self._evaluator.value(clause.items[0].base)
        condition = self._condition(directive)
        maps = [*self._maps(directive), *self._implied_maps(statement)]
        maps = [entry._replace(presence=machine.state.holds.presence(entry.base)) for entry in maps]
        before, visit = machine.state.fork(), machine.visit
        assert visit is not None
        time = self._evaluator.kernel_start = machine.symbols.tick()
        with self._private_copies(directive), machine.recording() as items:
            machine.on_device = True
            self._reduce(directive, body)
            machine.on_device = False
        # What the kernel stored may or may not come back.
        machine.resume([before, machine.outcome()])
        machine.state.weight, machine.state.facts = before.weight, before.facts
        obstacle = self._obstacle(directive, maps)
        if directive.obstacle is not None:
            for access in events(items):
                if isinstance(access, Access):
                    machine.pin(access.base, f"is used by a kernel that {obstacle}", directive.span)
        machine.emit(Launch(time, Role.KERNEL, directive, maps, visit, obstacle, condition, items))

    def _implied_maps(self, statement: Directed) -> Iterator[Mapped]:
        directive = statement.directive
        named = {e.root_variable(mapping.item.base) for mapping in directive.mappings}
        named.update(directive.private, directive.firstprivate, directive.device_pointers)
        for variable in free_variables(statement):
            expr: e.Expr = e.Ref(variable.type, variable)
            if variable.reference and isinstance(variable.type, t.PointerType):
                expr = e.Unary(variable.type.target, "*", expr)
            if variable not in named and not t.is_scalar(expr.type):
                direction = Direction.TO if t.innermost(expr.type).const else Direction.TOFROM
                yield Mapped(Item(expr), *self.locate(Item(expr)), direction, Presence.ABSENT)

    def _threads(self, directive: Directive, body: Callable[[], None]) -> None:
        machine = self._machine
        outer, machine.threads = machine.threads, directive.span
        start = len(machine.items)
        self._with_private_copies(directive, body)
        machine.threads = outer
        if outer is None and "task" in directive.name.split():
            for access in events(machine.items[start:]):
                if isinstance(access, Access):
                    machine.pin(access.base, "is used by a task", directive.span)

    def _with_private_copies(self, directive: Directive, body: Callable[[], None]) -> None:
        with self._private_copies(directive):
            self._reduce(directive, body)

    def _reduce(self, directive: Directive, body: Callable[[], None]) -> None:
        """A reduction reads and writes its whole item, whatever the body does."""
        machine = self._machine
        results = [self.locate(item) for item in directive.results]
        for base, section in results:
            pointer = Pointer(base, section and section.start)
            for write in (False, True):
                machine.access(
                    pointer, section and section.width, directive.span, write=write, certain=False
                )
        if _may_lose_writes(directive):
            self._evaluator.branch(None, [body, lambda: None], evenly=False)
        else:
            body()
        for item, (base, _) in zip(directive.results, results, strict=True):
            if not item.bounds and isinstance(item.base, e.Ref) and t.is_scalar(item.base.type):
                machine.put(Place(Pointer(base), item.base.type, VARIABLE), None)

    @contextmanager
    def _private_copies(self, directive: Directive) -> Iterator[None]:
        machine, evaluator = self._machine, self._evaluator
        bindings = machine.frame.variables
        results = {e.root_variable(item.base) for item in directive.results}
        variables = (*directive.private, *directive.firstprivate, *directive.device_pointers)
        saved = {v: bindings.get(v) for v in variables if v not in results}
        for variable in saved:
            ref = e.Ref(variable.type, variable, span=directive.span)
            value: Value = None
            if variable in directive.device_pointers:
                value = Pointer(
                    machine.allocate((directive, ref.variable, 0), ref.span, None, Origin.DEVICE)
                )
            elif variable in directive.firstprivate:
                place = evaluator.place(ref)
                machine.access(place.pointer, evaluator.size_of(ref.type), ref.span, write=False)
                value = machine.fetch(place)
                value = value._replace(via=ref) if isinstance(value, Pointer) else value
            copy = machine.frame.sites.setdefault(
                (directive, variable), machine.new_variable(variable)
            )
            bindings[variable] = copy
            machine.bring_to_life(copy, evaluator.size_of(variable.type))
            if value is not None:
                evaluator.write(Place(Pointer(copy), variable.type, VARIABLE), value, ref)
        yield
        for variable, buffer in saved.items():
            if buffer is None:
                del bindings[variable]
            else:
                bindings[variable] = buffer


def _may_lose_writes(directive: Directive) -> bool:
    """Its body may work on private copies that no clause lists, or on no thread at all."""
    defaults = (word for clause in directive.clauses_named("default") for word in clause.words)
    task = any(word.startswith("task") for word in directive.name.split())
    return task or bool(directive.clauses_named("filter")) or any("private" in w for w in defaults)
