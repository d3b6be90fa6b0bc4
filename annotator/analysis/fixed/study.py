"""Studies one region: its ranges, formats and error bounds, and what stays floating point."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf
from typing import NamedTuple

from ...ir import statements as s
from ...ir import types as t
from ...ir.directives import Role
from ...ir.fixed import Place, Problem, Region, element_of
from ...ir.walk import mentioned_variables, statements_of, walk
from ...spelling import listing, quoted
from ..program import Program
from .costs import gain
from .instances import Scene, has_state, obstacle_in
from .linking import link
from .loops import Intractable
from .machine import Mode, Sight
from .noise import shares
from .passes import MARGIN, Pass, all_sites, find_wholes, run_pass, state_ranges, stored_sites
from .results import Study, Value
from .sites import TOO_WIDE, UNBOUNDED, Kind, Site
from .widths import choose


class Plan(NamedTuple):
    study: Study
    scene: Scene | None = None
    """With the formats in its sites; None for a region that is declined."""


def study(region: Region, program: Program) -> Study:
    return plan(region, program).study


def plan(region: Region, program: Program) -> Plan:
    scene = Scene(_with_its_directives(region), program)
    if why := _obstacle(scene):
        return Plan(Study(region, declined=Problem(region.request.span, why)))
    try:
        link(scene)
        state_ranges(scene)
        find_wholes(scene)
        found = choose(scene)
        stable = run_pass(scene, Mode.STABLE) if found.flips else found
    except Intractable:
        advice = "put the hint on its inner loops, or state the ranges of what they carry"
        return Plan(
            Study(region, declined=Problem(region.request.span, "its ranges do not settle", advice))
        )
    lacking = _lacking(scene, found)
    result = Study(
        region,
        tuple(_values(scene, found, stable)),
        _bound(found.bound),
        _bound(min(stable.bound, found.bound)),
        tuple(_fallbacks(scene, found, lacking)),
        tuple(found.warnings),
        tuple(found.flips),
        lacking,
        _refusal(scene, found, stable, lacking),
        gain(scene),
    )
    return Plan(result, None if result.declined else scene)


def _with_its_directives(region: Region) -> Region:
    """Nothing may come between a loop and its directive."""
    around, statement = list(region.around), region.statement
    start = len(around)
    while start and around[start - 1].body is (around[start] if start < len(around) else statement):
        start -= 1
    first = next(
        (at for at in range(start, len(around)) if around[at].directive.role is not Role.HINT), None
    )
    return (
        region
        if first is None
        else region._replace(statement=around[first], around=tuple(around[:first]))
    )


def _obstacle(scene: Scene) -> str | None:
    function, statement = scene.region.function, scene.region.statement
    if (statement.span.macro and not statement.exact) or function.body.span.macro:
        return "a macro makes it"
    if isinstance(statement, s.Declare):
        return "it is a declaration"
    labels = [x for x in statements_of(statement) if isinstance(x, s.Labelled)]
    if scene.guarded and (has_state(statement) or labels):
        return "with a label or a static variable, it cannot be repeated for integers out of range"
    return obstacle_in(function, statement)


def _bound(size: float) -> float | None:
    return size if size < inf else None


def _lacking(scene: Scene, found: Pass) -> tuple[Place, ...]:
    return tuple(x for x in found.lacking if x not in scene.request.floating)


def _values(scene: Scene, found: Pass, stable: Pass) -> Iterator[Value]:
    outputs = {x.name: x for x in found.outputs}
    steady = {x.name: x.bound for x in stable.outputs}
    seen: dict[tuple[object, ...], Value] = {}
    for site in stored_sites(scene):
        for part in site.with_entry():
            is_entry = part is not site
            if (sight := found.sights.get(part)) is None or (is_entry and site.floating is None):
                continue
            name = str(part.stated.place) if part.stated and is_entry else site.name
            if (not is_entry and site.floating == "") or (
                not site.function and name in outputs and not is_entry
            ):
                continue
            calm = min(stable.sights.get(part, sight).error.size, sight.error.size)
            value = Value(
                name, site.span, *sight.span[:2], None if part.floating else part.format,
                _bound(sight.error.size * MARGIN), _bound(calm * MARGIN),
                is_input=site.stated is not None and site.limit is None, function=site.function,
            )  # fmt: skip
            key = name, site.span, value.format
            seen[key] = _widest(seen.get(key, value), value)
    yield from seen.values()
    slots = {site.name: site for site in stored_sites(scene) if not site.function}
    for name, output in outputs.items():
        slot = slots.get(name)
        held = slot and (slot.entry if slot.entry.keeps_stores else slot)
        format_ = held.format if held and held.floating is None and output.is_real else None
        bound, calm_bound = _bound(output.bound), _bound(min(steady.get(name, 0.0), output.bound))
        yield Value(
            name, output.span, *output.value.span[:2], format_, bound, calm_bound, is_output=True
        )


def _widest(first: Value, second: Value) -> Value:
    """For one variable in two calls of its function."""

    def greater(a: float | None, b: float | None) -> float | None:
        return None if a is None or b is None else max(a, b)

    return first._replace(
        low=min(first.low, second.low),
        high=max(first.high, second.high),
        bound=greater(first.bound, second.bound),
        stable_bound=greater(first.stable_bound, second.stable_bound),
    )


def _advice(scene: Scene, site: Site, lacking: tuple[Place, ...]) -> str:
    if lacking:
        return "state " + listing(f"`range({x}, LOW, HIGH)`" for x in lacking)
    if site.floating == TOO_WIDE:
        return "scale its inputs, or narrow their ranges"
    tests = (x.test for x in walk(scene.region.statement) if isinstance(x, s.Loop) and x.test)
    named = (x for test in tests for x in mentioned_variables(test) if x in scene.outer)
    counts = [
        x
        for x in named
        if t.is_integer(x.type) and x not in scene.guarded and x not in scene.assigned
    ]
    hints = [f"`range({x.name}, 1, MOST)`" for x in dict.fromkeys(counts)]
    own = f"`range({site.name}, LOW, HIGH)`, at which it then saturates"
    is_local = site.kind is Kind.STORED and not any(x.name == site.name for x in scene.outer)
    ways = [f"bound its loops with {listing(hints)}"] * bool(hints)
    ways += [
        f"state {own}"
        if is_local and not site.function
        else "give it a local variable with a `range`"
    ]
    return ", or ".join(ways)


def _fallbacks(scene: Scene, found: Pass, lacking: tuple[Place, ...]) -> Iterator[Problem]:
    """Of a chain of values with no range, only the variables are named, or else its start."""
    sites = [x for x in all_sites(scene) if x.floating and x.kind is not Kind.ENTRY and x.span.text]
    stored = set(stored_sites(scene))
    unbounded = [x for x in sites if x.floating in (UNBOUNDED, TOO_WIDE)]
    named = [x for x in unbounded if x in stored] or sorted(unbounded, key=lambda x: x.span.end)[:1]
    problems = [
        Problem(
            x.span,
            f"`{x.name}` stays floating point: it {x.floating}",
            _advice(scene, x, lacking) if x in named else None,
        )
        for x in sites
        if x in named or x not in unbounded
    ]
    for instance in scene.root.family():
        uses_reals = any(
            t.is_floating(element_of(x.type)) for x in mentioned_variables(instance.body)
        )
        if instance.frozen and instance.call and uses_reals:
            message = f"`{instance.function.name}` stays floating point: {instance.frozen}"
            problems.append(Problem(instance.call.span, message))
    yield from sorted(dict.fromkeys(problems), key=lambda x: x.span.start)


def _refusal(scene: Scene, found: Pass, stable: Pass, lacking: tuple[Place, ...]) -> Problem | None:
    limit, span = scene.request.max_error, scene.region.request.span
    if not any(
        x.format and x.floating is None for x in all_sites(scene) if x.kind is not Kind.INTEGER
    ):
        for first in () if lacking else _fallbacks(scene, found, lacking):
            return first._replace(message=first.message.replace(" stays floating point: it", ""))
        why = (
            f"{quoted(map(str, lacking))} {'has' if len(lacking) == 1 else 'have'} no range"
            if lacking
            else "nothing in it has an integer form"
        )
        return Problem(
            span, why, _advice(scene, scene.root.result.site, lacking) if lacking else None
        )
    if limit is None or found.bound <= limit or found.error is None:
        return None
    worst = max(found.outputs, key=lambda x: x.bound)
    size = "no bound" if found.bound == inf else f"a bound of {found.bound:.3g}"
    message = f"`{worst.name}` has {size}, where `max_error` is {float(limit):g}"
    if stable.bound <= limit and found.flips:
        flip = _costliest_flip(found)
        advice = f"raise or drop `max_error`; if no test flips, the bound is {stable.bound:.3g}"
        return Problem(
            flip.span, f"{message}: `{flip.name}` costs most, as rounding can flip it", advice
        )
    if lacking:
        return Problem(
            span,
            f"{message}: {quoted(map(str, lacking))} may be anything",
            _advice(scene, scene.root.result.site, lacking),
        )
    blame = shares(stable.error if stable.error and stable.error.size else found.error)
    site = max(blame, key=blame.__getitem__, default=None)
    if site is None:
        return Problem(span, message, "raise or drop `max_error`")
    sight: Sight | None = found.sights.get(site)
    within = f", with a range of {sight.span}" if sight else ""
    advice = "raise `max_error`, or narrow the inputs' ranges"
    advice += ", or make it a `double`" * (site.floating is not None and site.kind is Kind.STORED)
    held = "floating point" if site.floating is not None else site.format
    return Problem(site.span, f"{message}: `{site.name}` costs most, in {held}{within}", advice)


def _costliest_flip(found: Pass) -> Site:
    blame = shares(found.error) if found.error else {}
    flipping = [x for x in blame if x.span in found.flips]
    first = Site(Kind.COMPARISON, " ".join(found.flips[0].text.split()), found.flips[0])
    return max(flipping, key=blame.__getitem__, default=first)
