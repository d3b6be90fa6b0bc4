"""An SVG with a panel for each of the eight: speed-up against loss, and a line for each fix-up."""

from __future__ import annotations

import math
from collections.abc import Iterator
from html import escape

from benchmarks.perforation_steps.tables import PAPER, Document, point
from benchmarks.perforation_steps.tuning import BUDGET
from benchmarks.perforation_steps.workloads import EIGHT, FIXUPS, RATES, Setting

_COLOURS = dict(
    zip(FIXUPS, ("#999999", "#0072b2", "#e69f00", "#cc79a7", "#009e73", "#d55e00"), strict=True)
)
_PAPER_MARK = '<path d="M-4-4L4 4M-4 4L4-4" stroke="black" stroke-width="2"/>'
_LEFT, _TOP, _WIDTH, _HEIGHT, _ACROSS = 44, 76, 180, 170, 4
_PITCH_X, _PITCH_Y = _WIDTH + 42, _HEIGHT + 52
_DECADES = 3
_SPEEDUPS = (0.5, 1, 2, 4)
_SLOWEST, _FASTEST = 0.35, 5.0


def _x(loss: float) -> float:
    """A loss below the axis is drawn at its start."""
    return round(_WIDTH * (1 + math.log10(max(loss, 10**-_DECADES)) / _DECADES), 1)


def _y(speedup: float) -> float:
    return round(_HEIGHT * math.log(_FASTEST / speedup) / math.log(_FASTEST / _SLOWEST), 1)


def _at(x: float, y: float, content: str) -> str:
    return f'<g transform="translate({x} {y})">{content}</g>'


def chart(runs: Document) -> Iterator[str]:
    names = [name for name in EIGHT if name in runs]
    width, height = _LEFT + _ACROSS * _PITCH_X - 10, _TOP + -(-len(names) // _ACROSS) * _PITCH_Y - 8
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        'font-family="sans-serif" font-size="12">'
    )
    yield '<rect width="100%" height="100%" fill="white"/>'
    title = f"Speed-up against quality loss on {escape(runs[names[0]]['device'])}"
    yield f'<text x="{_LEFT}" y="18" font-weight="bold">{title}; up and left is better</text>'
    for at, (fixup, colour) in enumerate(_COLOURS.items()):
        key = f'<path d="M0 0h18" stroke="{colour}" stroke-width="3"/>'
        yield _at(_LEFT + 76 * at, 38, f'{key}<text x="23" y="4">{fixup}</text>')
    yield _at(_LEFT + 480, 38, f'{_PAPER_MARK}<text x="10" y="4">the paper: rate 0.5, none</text>')
    for at, name in enumerate(names):
        row, column = divmod(at, _ACROSS)
        panel = "\n".join([*_axes(name), *_lines(runs[name])])
        yield _at(_LEFT + column * _PITCH_X, _TOP + row * _PITCH_Y, panel)
    note = f"Dots are the rates {', '.join(RATES)}. In the shaded corner a setting is faster"
    yield f'<text x="{_LEFT}" y="{height - 8}">{note} and loses under {BUDGET:.0%}.</text>'
    yield "</svg>"


def _axes(name: str) -> Iterator[str]:
    yield f'<text y="-7" font-weight="bold">{name}</text>'
    yield f'<rect width="{_x(BUDGET)}" height="{_y(1)}" fill="#eef5ee"/>'
    for speedup in _SPEEDUPS:
        y = _y(speedup)
        yield f'<path d="M0 {y}h{_WIDTH}" stroke="{"#555" if speedup == 1 else "#ddd"}"/>'
        yield f'<text x="-4" y="{y + 4}" text-anchor="end" font-size="11">{speedup}</text>'
    for power in range(-_DECADES, 1):
        x, label = _x(10**power), f"{100 * 10**power:g}%"
        yield f'<path d="M{x} 0v{_HEIGHT}" stroke="#ddd"/>'
        yield _at(x, _HEIGHT + 14, f'<text text-anchor="middle" font-size="11">{label}</text>')
    speedup, loss = PAPER[name]
    yield _at(_x(loss), _y(speedup), _PAPER_MARK)


def _lines(measured: Document) -> Iterator[str]:
    for fixup, colour in _COLOURS.items():
        found = filter(None, (point(measured, Setting("outer", rate, fixup)) for rate in RATES))
        places = [(_x(loss), _y(speedup)) for speedup, loss in found]
        corners = " ".join(f"{x},{y}" for x, y in places)
        dots = "".join(f'<circle cx="{x}" cy="{y}" r="2"/>' for x, y in places)
        yield f'<polyline points="{corners}" fill="none" stroke="{colour}"/>'
        yield f'<g fill="{colour}">{dots}</g>'
