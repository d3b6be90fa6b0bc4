"""Places the nest that mends a perforated loop's outputs, after all that computes them."""

from __future__ import annotations

from dataclasses import replace

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.perforations import ParallelLoop, wrappers
from annotator.analysis.program import Program
from annotator.ir import statements as s
from annotator.ir.clause_text import without_clauses
from annotator.ir.directives import Directive, Role
from annotator.ir.perforation import WORDS
from annotator.transform.perforation.nests import for_mending
from annotator.transform.perforation.sieve import Fresh

from .holding import data_clauses, with_data_held

_NO_BARRIER = ("nowait", "nogroup")
_SIMPLER = "use `fixup(copy)`, which needs no second loop"


def with_sequel(
    program: Program, loop: ParallelLoop, computing: s.Stmt, mending: s.Stmt | None, fresh: Fresh
) -> tuple[s.Stmt, s.Stmt]:
    """The statement to replace, and what takes its place."""
    if mending is None:
        return loop.statement, computing
    old = loop.statement
    if _only_lacks_barrier(loop):
        return old, s.Block((_waited_for(computing), mending))
    around = wrappers(old, loop.holders)
    while not _ends_in_barrier(old.directive, loop):
        holder = next((x for x in around if isinstance(x, s.Directed)), None)
        if holder is None:
            advice = f"give the loop a kernel of its own, or {_SIMPLER}"
            raise Obstacle(
                "its threads cannot wait for each other before the fix-up", advice=advice
            )
        computing = _under(without_clauses(holder.directive, WORDS), computing)
        mending = _under(for_mending(holder.directive), mending)
        old = holder
    kernel = old.directive
    if kernel.clauses_named("nowait") and not kernel.clauses_named("depend"):
        # Nothing says that it must overlap what follows, so both kernels are waited for.
        computing, mending = (_waited_for(x) for x in (computing, mending))
    elif kernel.ordering.deferred:
        is_queued = kernel.clauses_named("async") and not data_clauses(kernel)
        if not is_queued:
            advice = f"move its data clauses to a region round it, or {_SIMPLER}"
            cause = "its kernel is asynchronous, and the fix-up would be another"
            raise Obstacle(cause, advice=advice if kernel.clauses_named("async") else _SIMPLER)
    return old, with_data_held(program, kernel, computing, mending, fresh)


def _waited_for(statement: s.Stmt) -> s.Stmt:
    assert isinstance(statement, s.Directed)
    return replace(statement, directive=without_clauses(statement.directive, _NO_BARRIER))


def _only_lacks_barrier(loop: ParallelLoop) -> bool:
    own = loop.statement.directive
    waiting = without_clauses(own, _NO_BARRIER)
    return waiting is not own and own.role is not Role.KERNEL and _ends_in_barrier(waiting, loop)


def _under(directive: Directive, body: s.Stmt) -> s.Stmt:
    return body if directive.text == "annotate" else s.Directed(directive, body)


def _ends_in_barrier(directive: Directive, loop: ParallelLoop) -> bool:
    """Whether all the loop's iterations have ended when the statement has."""
    words = directive.name.split()
    if directive.role in (Role.KERNEL, Role.HINT):
        return directive.role is Role.KERNEL
    is_inner = any(outer.statement is not loop.statement for outer in loop.outer)
    if words[0] == "acc":
        return is_inner or loop.kernel is None or "kernels" in loop.kernel.directive.name
    across_teams = any({"teams", "distribute"} & {*d.name.split()} for d in loop.directives)
    if (
        "distribute" in words
        or "teams" in words
        or ("loop" in words and across_teams and not is_inner)
    ):
        return False
    return not (directive.clauses_named("nowait") or directive.clauses_named("nogroup"))
