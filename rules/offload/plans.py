"""Works out the kernels for one candidate."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile

from annotator.analysis.loops.contexts import Context
from annotator.analysis.loops.data import KernelData
from annotator.analysis.loops.device import Needs
from annotator.analysis.loops.nest import Nest
from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.loops.profit import Offer
from annotator.analysis.loops.schedule import Piece, Schedule, schedule
from annotator.analysis.loops.tree import Level
from annotator.analysis.plan.anchors import is_ignored
from annotator.ir import statements as s
from annotator.ir.directives import Dialect, Role
from annotator.ir.perforation import request_in
from annotator.transform.rectangle import side_of

from ..nests import has_preprocessor_lines
from . import mint
from .candidates import Candidate


@dataclass(eq=False)
class Plan:
    candidate: Candidate
    schedule: Schedule
    needs: Needs
    offer: Offer
    dialect: Dialect

    @property
    def nest(self) -> Nest:
        return self.offer.nest

    def keep_order(self, kernels: Collection[Piece]) -> None:
        for kernel in self.offer.kernels:
            kernel.in_order = kernel in kernels and not kernel.last


def make_plan(
    candidate: Candidate, contexts: Sequence[Context], needs: Needs, dialect: Dialect, guards: bool
) -> Plan:
    """Raises an `Obstacle` if the loop cannot be a kernel. `guards` allows triangular ones."""
    for context in contexts:
        _check_surroundings(candidate, context)
    study = mint.checked_nest if mint.is_loop(candidate.statement) else Nest
    nest = study(candidate.loop, contexts, candidate.promise)
    guards &= not any(is_ignored(context.visit, "triangular") for context in contexts)

    def boxable(level: Level) -> bool:
        return guards and side_of(nest, level, str) is not None

    rigid = has_preprocessor_lines(candidate.span)
    found = schedule(nest, boxable, rigid=rigid, keeps_last=dialect is Dialect.OPENMP)
    kernels = [piece for piece in found.pieces if piece.band]
    if needs.atomic and not candidate.promise.depth:
        raise Obstacle("it holds `#pragma omp atomic`")
    for piece in (piece for piece in found.pieces if nest.promise.depth and not piece.band):
        cause = "only a part of it could be a kernel, and the rest would lose its threads"
        raise nest.obstacle(nest.root, piece.atoms) or Obstacle(cause)
    _check_perforation(contexts[0], nest, found)
    is_shared = len(contexts[0].execution.machine.program.twins(candidate.function)) > 1
    offer = Offer(
        nest, kernels, KernelData(nest, kernels, needs, tight=is_shared), candidate.forced
    )
    return Plan(candidate, found, needs, offer, dialect)


def _check_perforation(context: Context, nest: Nest, found: Schedule) -> None:
    """A hint above the nest stays there, and must still mean the same loop."""
    around = (visit.statement for visit in list(context.visit.ancestors())[1:])
    above = takewhile(lambda statement: isinstance(statement, s.Directed), around)
    requests = (request_in(x.directive) for x in above if isinstance(x, s.Directed))
    for request in filter(None, requests):
        at = slice(request.level - 1, request.level)
        if len(found.pieces) > 1 or found.pieces[0].band[at] != list(nest.root.levels())[at]:
            raise Obstacle(
                "its loops would be split or reordered under the hint on ",
                request.directive.span,
                advice="offload it without the hint, and put that on the new kernel",
            )


def _check_surroundings(candidate: Candidate, context: Context) -> None:
    own = candidate.statement, candidate.region
    for visit in context.visit.ancestors():
        statement = visit.statement
        if isinstance(statement, s.Directed) and statement not in own:
            directive = statement.directive
            if directive.role is Role.THREADS:
                raise Obstacle("it runs inside the host threads that start on ", directive.span)
    if context.execution.machine.program.unit_of[candidate.function].shared_memory:
        raise Obstacle("its program requires unified shared memory")
