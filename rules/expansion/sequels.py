"""Places the nest that mends a perforated loop's outputs, after all that computes them."""

from __future__ import annotations

from dataclasses import replace

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.perforations import ParallelLoop, wrappers
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir.clause_text import clause_texts, without_clauses
from annotator.ir.dialects import SPELLINGS
from annotator.ir.directives import Directive, Role
from annotator.ir.perforation import WORDS
from annotator.ir.printer import to_c
from annotator.transform.perforation.nests import for_mending

_COPIES = ("copy", "copyin", "copyout", "create")
_DATA_CLAUSES = {"map", "device"}.union(
    prefix + name for prefix in ("", "p", "present_or_") for name in _COPIES
)
_SIMPLER = "use `fixup(copy)`, which needs no second loop"


def with_sequel(
    loop: ParallelLoop, computing: s.Stmt, mending: s.Stmt | None
) -> tuple[s.Stmt, s.Stmt]:
    """The statement to replace, and what takes its place."""
    if mending is None:
        return loop.statement, computing
    old = loop.statement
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
    if old.directive.ordering.deferred:
        raise Obstacle(
            "its kernel is asynchronous, and the fix-up would be another", advice=_SIMPLER
        )
    return old, _with_data_held(old.directive, s.Block((computing, mending)))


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


def _with_data_held(kernel: Directive, both: s.Block) -> s.Stmt:
    """So that the second kernel copies nothing that the kernel's clauses name."""
    clauses = [text for name, text in clause_texts(kernel.text) if name in _DATA_CLAUSES]
    if kernel.role is not Role.KERNEL or all(text.startswith("device") for text in clauses):
        return both
    test: e.Expr | None = kernel.condition
    words = [SPELLINGS[kernel.dialect].directives[Role.REGION], *clauses]
    text = " ".join(words + ([f"if({to_c(test)})"] if test else []))
    return s.Directed(replace(kernel, role=Role.REGION, text=text), both)
