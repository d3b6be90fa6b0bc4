"""A perforated loop with its directives: one nest that computes, and perhaps one that mends."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from ...analysis.loops.forms import Counted, counted
from ...analysis.loops.iterations import Iteration, iteration_of
from ...analysis.loops.obstacle import Obstacle
from ...analysis.loops.outputs import Effects, Scan
from ...analysis.loops.perforations import ParallelLoop
from ...analysis.loops.sums import Sums
from ...analysis.program import Program
from ...ir import expressions as e
from ...ir import statements as s
from ...ir.clause_text import without_clauses
from ...ir.directives import Clause, Directive
from ...ir.perforation import WORDS, Request
from ...ir.substitution import substituted
from ...ir.walk import mentioned_variables
from .iterations import Kept, Style
from .sieve import Fresh, loop_of

_LEVELS = ("gang", "worker", "vector", "independent", "bind")


def for_mending(directive: Directive) -> Directive:
    """The fix-up computes no sum."""
    return without_clauses(directive, (*WORDS, "reduction"))


def for_inner_mending(directive: Directive) -> Directive:
    """The copy of an inner loop has none of the author's variables or regions round it."""
    names = {x.name for x in directive.clauses if x.name not in _LEVELS or _has_variables(x)}
    bare = replace(without_clauses(directive, names), private=(), firstprivate=(), mentions=())
    if not bare.name.startswith("omp for"):
        return bare
    name, text = (words.replace("for", "parallel for", 1) for words in (bare.name, bare.text))
    return replace(bare, name=name, text=text)


def _has_variables(clause: Clause) -> bool:
    return any(mentioned_variables(item.base) for item in clause.items)


def effects_for(program: Program, iteration: Iteration, request: Request) -> Effects:
    if request.fixup == "none":
        return Effects([], Sums(iteration).updates)
    return Scan(program, iteration).effects()


def form_of(loop: ParallelLoop) -> Counted:
    form = counted(loop.loop) or _counted_with_calls(loop.loop)
    if form is None:
        advice = "write it as `for (i = FIRST; i < LIMIT; i += STEP)`, or with `-=`, `*=` or `/=`"
        raise Obstacle("its header is not that of a counted loop", advice=advice)
    for inner in loop.loops[loop.level :]:
        heads = filter(None, (inner.start, inner.test, inner.step))
        if any(form.counter in mentioned_variables(head) for head in heads):
            raise Obstacle(
                f"the bounds of a collapsed loop depend on `{form.counter.name}`, on ", inner.span
            )
    return form


def _counted_with_calls(loop: s.Loop) -> Counted | None:
    """A directive lets a compiler call `v.size()` in a bound as often as it likes, and so us."""
    calls: dict[e.Node, e.Node] = {}

    def hidden(node: e.Node) -> e.Node | None:
        if node is loop.body or not isinstance(node, e.Call):
            return node if node is loop.body else None
        calls[mark := e.Literal(node.type, None, "")] = node
        return mark

    form = counted(substituted(loop, hidden))
    if form is None:
        return None
    first, limit, step = (substituted(x, calls.get) for x in (form.first, form.limit, form.step))
    form = form._replace(first=first, limit=limit, step=step)
    return None if form.counter in form.inputs else form


class PerforatedNest:
    """Raises an `Obstacle` if the loop has to stay as it is."""

    def __init__(
        self, program: Program, loop: ParallelLoop, request: Request, fresh: Fresh, style: Style
    ) -> None:
        self._loop = loop
        form, effects = form_of(loop), effects_for(program, iteration_of(loop), request)
        self._kept = kept = Kept(form, loop.loops[-1].body, request, effects, fresh, style)
        directive = loop.statement.directive
        self.computing = self._nest(without_clauses(directive, WORDS), kept.body())
        self.mending = (
            self._nest(for_mending(directive), kept.fill()) if kept.has_neighbours else None
        )
        """It may start only when all of `computing` has ended."""

    def _nest(self, directive: Directive, innermost: Sequence[s.Stmt]) -> s.Directed:
        body: s.Stmt = s.Block(tuple(innermost))
        for loop in reversed(self._loop.loops):
            is_own = loop is self._loop.loop
            body = loop_of(self._kept.sieve.header, body) if is_own else replace(loop, body=body)
        return s.Directed(directive, body, span=self._loop.statement.span)
