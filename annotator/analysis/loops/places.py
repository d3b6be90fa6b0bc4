"""The places that an iteration writes, and whether those of a skipped one are known too.

A place is *identified* if its address, and whether it is written at all, follow from the loop's
counter by arithmetic.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...ir import expressions as e
from ...ir import types as t
from ...ir.directives import Directive
from ...ir.printer import to_c
from ...ir.substitution import Change, substituted
from .forms import Counted, without_implicit_casts
from .iterations import depends, loads
from .obstacle import Obstacle, shown


class Inner(NamedTuple):
    """A loop inside the iteration, over which a place moves."""

    form: Counted
    directive: Directive | None


class Unknown(NamedTuple):
    """A condition that only running the iteration would decide."""

    cause: e.Node


Frame = Inner | e.Expr | Unknown


class Output(NamedTuple):
    place: e.Expr
    """In terms of the counters, and of what the loop leaves alone."""
    frames: tuple[Frame, ...]
    """The loops and tests round it, outermost first."""
    origin: e.Expr

    def key(self) -> tuple[object, ...]:
        def named(frame: Frame) -> object:
            if isinstance(frame, Inner):
                form = frame.form
                parts = map(to_c, (form.first, form.limit, form.step))
                return form.counter.name, form.operator, *parts
            return to_c(frame) if isinstance(frame, e.Expr) else id(frame.cause)

        return to_c(self.place), *map(named, self.frames)

    @property
    def loops(self) -> list[Counted]:
        return [frame.form for frame in self.frames if isinstance(frame, Inner)]

    @property
    def tests(self) -> list[e.Expr]:
        return [frame for frame in self.frames if isinstance(frame, e.Expr)]

    @property
    def expressions(self) -> list[e.Expr]:
        bounds = (part for form in self.loops for part in (form.first, form.limit, form.step))
        return [self.place, *self.tests, *bounds]

    def changed(self, change: Change) -> Output:
        """A loop's counter may be changed too, into another variable."""

        def frame(old: Frame) -> Frame:
            if not isinstance(old, Inner):
                return substituted(old, change) if isinstance(old, e.Expr) else old
            form = old.form
            counter = substituted(e.Ref(form.counter.type, form.counter), change).variable
            first, limit, step = (
                substituted(part, change) for part in (form.first, form.limit, form.step)
            )
            return old._replace(
                form=form._replace(counter=counter, first=first, limit=limit, step=step)
            )

        return Output(substituted(self.place, change), tuple(map(frame, self.frames)), self.origin)


def under(frame: Frame, outputs: Sequence[Output]) -> list[Output]:
    return [output._replace(frames=(frame, *output.frames)) for output in outputs]


def identified(outputs: Sequence[Output], counter: e.Variable) -> list[Output]:
    """Raises an `Obstacle` unless they all are."""
    found = [_with_tests_apart(output, counter) for output in _without_repeats(outputs)]
    for output in found:
        _check(output, counter)
    return found


def _without_repeats(outputs: Sequence[Output]) -> list[Output]:
    """A write under some conditions adds nothing to one of the same place under fewer."""
    found = {output.key(): output for output in outputs}

    def loops(output: Output) -> list[object]:
        pairs = zip(output.key()[1:], output.frames, strict=True)
        return [key for key, frame in pairs if isinstance(frame, Inner)]

    def covers(key: tuple[object, ...], other: tuple[object, ...]) -> bool:
        return key[0] == other[0] and {*key} < {*other} and loops(found[key]) == loops(found[other])

    return [output for key, output in found.items() if not any(covers(x, key) for x in found)]


def _is_mixed(test: e.Expr, output: Output, counter: e.Variable) -> bool:
    return depends(test, counter) and any(depends(test, form.counter) for form in output.loops)


def _with_tests_apart(output: Output, counter: e.Variable) -> Output:
    """`y > 0 && x > 0` is one test of the iteration, and another of the place within it."""
    frames: list[Frame] = []
    for frame in output.frames:
        if isinstance(frame, e.Expr) and _is_mixed(frame, output, counter):
            frames += _conjuncts(frame, holds=True)
        else:
            frames.append(frame)
    return output._replace(frames=tuple(frames))


def _conjuncts(test: e.Expr, *, holds: bool) -> Iterator[e.Expr]:
    bare = without_implicit_casts(test)
    if isinstance(bare, e.Cast) and _is_logical(without_implicit_casts(bare.operand)):
        yield from _conjuncts(bare.operand, holds=holds)
    elif isinstance(bare, e.Unary) and bare.operator == "!":
        yield from _conjuncts(bare.operand, holds=not holds)
    elif isinstance(bare, e.Binary) and bare.operator == ("&&" if holds else "||"):
        yield from _conjuncts(bare.left, holds=holds)
        yield from _conjuncts(bare.right, holds=holds)
    else:
        yield test if holds else e.Unary(t.INT, "!", test)


def _is_logical(expr: e.Expr) -> bool:
    return isinstance(expr, e.Binary) and expr.operator in ("&&", "||")


def _check(output: Output, counter: e.Variable) -> None:
    name, span = shown(output.origin.span), output.origin.span
    if any(counter in form.inputs for form in output.loops):
        raise Obstacle(f"each iteration writes another range of {name}, on ", span)
    if not depends(output.place, counter):
        is_guarded = any(depends(test, counter) for test in output.tests)
        which = "only some of its" if is_guarded else "all its"
        raise Obstacle(f"{which} iterations write {name}, on ", span)
    if any(loads(output.place, counter)):
        raise Obstacle(f"where {name} lies is read from memory, on ", span)
    if any(isinstance(frame, Unknown) for frame in output.frames):
        cause = f"only running an iteration tells whether it writes {name}, on "
        raise Obstacle(cause, span, advice="write it in every case")
    if any(_is_mixed(test, output, counter) for test in output.tests):
        advice = "perforate the inner loop, or `collapse` the two"
        raise Obstacle(f"each iteration writes another range of {name}, on ", span, advice=advice)
