"""Lays a timeline out: a column for each step, and lanes for the host and the device."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from annotator.engine.timelines import Loop, Movement, Step, Timeline

GUTTER, COLUMN, LOOP_ROW, HEADING, PANEL = 112, 76, 22, 40, 92
_LANE_TOP, _LANE_GAP = 16, 48
_ARROW_GAP = 9
_LETTER = 6.7
_BAND_INSET = 3


class Arrow(NamedTuple):
    x: int
    direction: str
    certain: bool
    copies: tuple[Movement, ...]


class Panel(NamedTuple):
    name: str
    host: int
    device: int
    arrows: list[Arrow]
    stays: list[tuple[int, int]]
    """From where to where a data directive holds the array on the device."""


class Band(NamedTuple):
    loop: Loop
    x: int
    y: int
    width: int
    label: str


class Chart(NamedTuple):
    """Of timelines that differ only in their arrays' names and sizes."""

    timelines: list[Timeline]
    width: int
    height: int
    heading: int
    columns: list[tuple[int, Step]]
    bands: list[Band]
    panels: list[Panel]


def charts(timelines: Iterable[Timeline]) -> list[Chart]:
    alike: dict[object, list[Timeline]] = {}
    for timeline in timelines:
        key = timeline.function, timeline.loops, *map(_shape, timeline.steps)
        alike.setdefault(key, []).append(timeline)
    return [_chart(group) for group in alike.values()]


def _shape(step: Step) -> object:
    copies = ((copy.direction, copy.times, copy.before, copy.after) for copy in step.copies)
    return step.place, step.kind, step.generated, step.use, *copies


def _centre(index: int) -> int:
    return GUTTER + COLUMN * index + COLUMN // 2


def _chart(timelines: list[Timeline]) -> Chart:
    steps, loops = timelines[0].steps, timelines[0].loops
    heading = LOOP_ROW * max((loop.depth + 1 for loop in loops), default=0)
    top = heading + HEADING
    panels = []
    changed = any(step.generated for step in steps)
    for index, name in enumerate(("before", "after")[: 1 + changed]):
        host = top + PANEL * index + _LANE_TOP
        arrows = list(_arrows(timelines, name))
        panels.append(Panel(name, host, host + _LANE_GAP, arrows, list(_stays(steps, name))))
    columns = [(_centre(index), step) for index, step in enumerate(steps)]
    bands = [_band(loop) for loop in loops]
    # A label may run on past its band, as far as the next one in its row.
    for index, band in enumerate(bands):
        later = (other.x for other in bands if other.y == band.y and other.x > band.x)
        if (limit := min(later, default=None)) is not None:
            bands[index] = band._replace(label=_fitted(band.label, limit - band.x))
    ends = (band.x + int(_LETTER * (len(band.label) + 2)) for band in bands)
    width = max(GUTTER + COLUMN * len(steps), *ends, 0) + 1
    return Chart(
        timelines,
        width,
        panels[-1].device + _LANE_TOP + _BAND_INSET * heading // LOOP_ROW,
        heading,
        columns,
        bands,
        panels,
    )


def _band(loop: Loop) -> Band:
    inset = _BAND_INSET * min(loop.depth, 3) + 1
    width = COLUMN * (loop.last - loop.first + 1) - 2 * inset
    label = "loop" if loop.passes is None else f"\N{MULTIPLICATION SIGN} {loop.passes}"
    return Band(loop, GUTTER + COLUMN * loop.first + inset, LOOP_ROW * loop.depth + 1, width, label)


def _fitted(label: str, room: int) -> str:
    letters = int(room / _LETTER) - 2
    return label if len(label) <= letters else label[: letters - 1] + "…"


def _arrows(timelines: Sequence[Timeline], side: str) -> Iterator[Arrow]:
    for index, steps in enumerate(zip(*(timeline.steps for timeline in timelines), strict=True)):
        made = [copy for step in steps for copy in step.copies if getattr(copy, side)]
        both = steps[0].kind == "kernel" or len({copy.direction for copy in made}) > 1
        for direction, shift in (("to", -_ARROW_GAP), ("from", _ARROW_GAP)):
            if copies := tuple(copy for copy in made if copy.direction == direction):
                certain = all(copy.times.exact for copy in copies) and not steps[0].early
                yield Arrow(_centre(index) + shift * both, direction, certain, copies)


def _stays(steps: Sequence[Step], side: str) -> Iterator[tuple[int, int]]:
    depth = start = 0
    for index, step in enumerate(steps):
        if step.early or (step.generated and side == "before"):
            continue
        if step.kind == "enter":
            start, depth = start if depth else index, depth + 1
        elif step.kind == "exit" and depth:
            depth -= 1
            yield from [(_centre(start), _centre(index))] * (not depth)
    if depth:
        yield _centre(start), _centre(len(steps) - 1) + COLUMN // 2
