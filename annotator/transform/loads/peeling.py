"""Divides a characteristic loop into a warm-up that loads, and an epilogue that predicts."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from ...analysis.loads.streams import Series, Stream
from ...analysis.loads.windows import Window
from ...analysis.paths import number
from ...ir import expressions as e
from ...ir import statements as s
from ...ir.load_hints import Request
from ...ir.substitution import N, substituted
from ..perforation.sieve import (
    LONG,
    Fresh,
    combined,
    compared,
    declare,
    new_variable,
)
from .counts import count_of, plain, turn_of, value_at, wide
from .histories import History, Means, Sighting, Step, in_sequence


def peeled(series: Series, request: Request, means: Means) -> s.Block:
    """In a window, each row is divided at the place that its position in the series gives."""
    window, fresh = series.window, means.fresh
    histories = {x: History(x, request, window.trips, means) for x in series.streams}
    (*_, form), row = window.forms, window.loops[-1]
    warm_up, epilogue = (_body(row, histories, act) for act in (History.record, History.predict))
    before: list[s.Stmt] = [x for history in histories.values() for x in history.declarations]
    exact = _loaded(window, request, before, fresh)
    inside: list[s.Stmt] = before
    if len(window.loops) > 1:
        inside, length = [], count_of(form)
        done = combined(turn_of(window.forms[0]), "*", length)
        left = _named("left", combined(wide(exact), "-", done), inside, fresh)
        here = e.Choice(LONG, compared(left, "<", length), left, length)
        exact = _named("here", here, inside, fresh)
    if not isinstance(exact, e.Literal):
        exact = e.Choice(LONG, compared(exact, ">", number(0)), exact, number(0))
    split = _named(f"{form.counter.name}_split", value_at(form, exact), inside, fresh)
    counter = e.Ref(form.counter.type, form.counter)
    test = compared(counter, "<" if form.rising else ">", split)
    start = s.Evaluate(e.Assign(counter.type, "=", counter, split))
    resume = declare(counter, split) if form.declares else start
    halves = (
        s.Loop("for", row.start, test, row.step, warm_up),
        s.Loop("for", resume, row.test, row.step, epilogue),
    )
    if len(window.loops) == 1:
        return s.Block((*before, *halves))
    rows = s.Block((*inside, *halves))
    return s.Block((*before, substituted(window.loop, lambda x: rows if x is row else None)))


def sampled(
    series: Series,
    request: Request,
    means: Means,
    begin: e.Expr,
    watch: Callable[[e.Expr, Stream, Sighting], e.Expr],
    otherwise: s.Stmt,
) -> s.Block:
    """`begin` gives a number for this run of the loop if it is to be watched, and else 0."""
    run = new_variable(means.fresh("sampled"), begin.type)
    watched = peeled(series, request, means._replace(watch=partial(watch, run)))
    return s.Block((declare(run, begin), s.If(run, watched, otherwise)))


def _named(name: str, value: e.Expr, statements: list[s.Stmt], fresh: Fresh) -> e.Expr:
    if isinstance(value, e.Literal):
        return value
    variable = new_variable(fresh(name), value.type)
    statements.append(declare(variable, value))
    return variable


def _loaded(window: Window, request: Request, before: list[s.Stmt], fresh: Fresh) -> e.Expr:
    """How many iterations load, as `Request.predicted` has it; not above 0 if there is none."""
    first, *others = map(count_of, window.forms)
    total = plain(combined(wide(first), "*", others[0]) if others else first)
    if isinstance(total, e.Literal) and isinstance(total.value, int):
        return number(max(total.value - request.predicted(total.value), 0))
    trips = _named("trips", total, before, fresh)
    part, whole = request.fraction.as_integer_ratio()
    exact = combined(trips, "-", combined(combined(trips, "*", part), "/", whole))
    if request.history > 1 and request.fraction * 2 >= 1:
        exact = _named("share", exact, before, fresh)
        least = e.Choice(LONG, compared(trips, "<", number(2)), trips, number(2))
        exact = e.Choice(LONG, compared(exact, "<", number(2)), least, exact)
    return _named("loaded", exact, before, fresh)


def _body(
    loop: s.Loop, histories: Mapping[Stream, History], act: Callable[[History, e.Expr], Step]
) -> s.Stmt:
    by_load = {load: stream for stream in histories for load in stream.loads}
    steps: dict[Stream, Step] = {}

    def inside(node: N) -> N:
        return substituted(node, lambda inner: None if inner is node else change(inner))

    def step(stream: Stream) -> Step:
        if stream not in steps:
            steps[stream] = act(histories[stream], inside(stream.load))
        return steps[stream]

    def members(statements: Sequence[s.Stmt]) -> Iterator[s.Stmt]:
        for statement in statements:
            own = [stream for stream in histories if stream.statement is statement]
            yield from (s.Evaluate(x) for stream in own for x in step(stream).effects)
            yield inside(statement) if own else substituted(statement, change)

    def change(node: e.Node) -> e.Node | None:
        if isinstance(node, e.Expr) and node in by_load:
            found = step(by_load[node])
            return found.value if by_load[node].statement else in_sequence(found)
        if isinstance(node, s.Block):
            new = tuple(members(node.statements))
            return node if new == node.statements else replace(node, statements=new)
        if isinstance(node, s.Stmt) and any(x.statement is node for x in histories):
            return s.Block(tuple(members([node])))
        return None

    return substituted(loop.body, change)
