"""A loop whose iterations are dealt out to the blocks of a grid, or to their threads."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from itertools import islice

from ...analysis.loops.forms import Counted, assigned
from ...analysis.loops.obstacle import Obstacle
from ...analysis.loops.perforations import collapse_of
from ...ir import expressions as e
from ...ir import statements as s
from ...ir.directives import Directive
from ...ir.printer import ASSIGNMENT
from ...ir.walk import statements_of, walk
from ..grids import serial_form
from .statements import DevicePrinter, braced

_ANY_ORDER = ("dynamic", "guided", "auto", "runtime")


class Share(Enum):
    """The number of each among those that share the loop, and how many they are."""

    TEAMS = ("blockIdx.x", "gridDim.x")
    THREADS = ("threadIdx.x", "blockDim.x")
    BOTH = ("(long long)blockIdx.x * blockDim.x + threadIdx.x", "(long long)gridDim.x * blockDim.x")


def range_definition(printer: DevicePrinter, form: Counted) -> str:
    parts = [printer.expr(part, ASSIGNMENT) for part in (form.first, form.limit, form.step)]
    way, type_ = "up" if form.rising else "down", printer.declaration(form.counter.type)
    text = f"annotate::{way}<{type_}>({', '.join(parts)}, {str('=' in form.operator).lower()})"
    return text if form.unit_step else f"annotate::spaced({text})"


def loose_counters(loop: s.Stmt, depth: int) -> list[e.Variable]:
    """Those of the outer loops that are declared elsewhere, and that a directive makes private."""
    loops = islice((node for node in walk(loop) if isinstance(node, s.Loop)), depth)
    starts = (x.start for x in loops if isinstance(x.start, s.Evaluate))
    return [x.variable for start in starts for x in assigned(start) if isinstance(x, e.Ref)]


def shared_loop(
    printer: DevicePrinter,
    directive: Directive,
    loop: s.Stmt,
    share: Share,
    inside: Callable[[s.Stmt], list[str]],
) -> list[str]:
    forms, body = _nest(loop, collapse_of(directive))
    ranges = [f"{printer.name(form.counter)}_range_" for form in forms]
    pairs = list(zip(ranges, forms, strict=True))
    rows = [f"const auto {name} = {range_definition(printer, form)};" for name, form in pairs]
    rows += ["__syncthreads();"] * (share is Share.TEAMS)  # the leader may change their inputs
    counters = []
    for index, (name, form) in enumerate(pairs):
        at = "at_" + "".join(f" / {later}.count" for later in ranges[index + 1 :])
        at += f" % {name}.count" * bool(index)
        counters.append(f"{printer.declare(form.counter)} = {name}.at({at});")
    (own, members), count = share.value, " * ".join(f"{name}.count" for name in ranges)
    head = f"for (long long at_ = {own}; at_ < {count}; at_ += {members}) "
    if _is_in_runs(directive, share):
        rows.append(f"const long long all_ = {count}, run_ = annotate::parts(all_, {members});")
        end = f"annotate::min(all_, ({own} + 1) * run_)"
        head = f"for (long long at_ = {own} * run_; at_ < {end}; at_++) "
    return [*rows, *braced([*counters, *braced(inside(body))], head)]


def _nest(loop: s.Stmt, depth: int) -> tuple[list[Counted], s.Stmt]:
    """The loops that make a rectangle, and what is left inside them."""
    forms: list[Counted] = []
    body = loop
    while len(forms) < depth and len(members := statements_of(body)) == 1:
        found = serial_form(members[0]) if isinstance(members[0], s.Loop) else None
        if found is None or any(outer.counter in found[0].inputs for outer in forms):
            break
        forms.append(found[0])
        body = found[1].body
    if not forms or (len(forms) < depth and loose_counters(body, depth - len(forms))):
        raise Obstacle("the iterations of its loop on ", loop.span, " cannot be counted")
    return forms, body


def _is_in_runs(directive: Directive, share: Share) -> bool:
    """A program may rely on who gets which iterations of a `static` schedule."""
    names = {Share.TEAMS: ["dist_schedule"], Share.THREADS: ["schedule"]}
    clauses = (
        c for c in directive.clauses if c.name in names.get(share, ["schedule", "dist_schedule"])
    )
    ways = ["".join(clause.words).replace(" ", "").rpartition(":")[2] for clause in clauses]
    fixed = [way for way in ways if not way.startswith(_ANY_ORDER) and way != "static,1"]
    if fixed and (fixed != ["static"] or share is Share.BOTH):
        raise Obstacle("its schedule on ", directive.span, " is not translated")
    return bool(fixed)
