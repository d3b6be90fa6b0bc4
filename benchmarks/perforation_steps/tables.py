"""The tables of docs/perforation-results.md, from what `run` and `tune` recorded."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from benchmarks.markdown import header, row
from benchmarks.perforation_steps.workloads import (
    EIGHT,
    FIXUPS,
    HALF,
    RATES,
    WORKLOADS,
    Setting,
)

Document = Mapping[str, Any]

PAPER = {
    "backprop": (1.16, 0.006),
    "blackscholes": (1.20, 0.34),
    "walsh": (1.27, 0.48),
    "hotspot": (0.80, 0.29),
    "matrix_product": (1.60, 0.50),
    "median": (1.48, 0.37),
    "pathfinder": (0.81, 0.98),
    "sobel": (1.97, 0.11),
}
"""Its Table I: speed-up and loss at rate 0.5 with no fix-up, on a Tesla K20."""


def point(measured: Document, setting: Setting) -> tuple[float, float] | None:
    """The speed-up over the best exact kernels, and the loss."""
    found = measured["settings"].get(str(setting))
    return found and (measured["best"] / found["seconds"], found["loss"])


def _percent(loss: float) -> str:
    return f"{100 * loss:.{0 if loss >= 0.1995 else 1}f}%" if loss >= 0.0005 else "<0.1%"


def _cell(found: tuple[float, float] | None) -> str:
    return f"{found[0]:.2f}, {_percent(found[1])}" if found else ""


def tables(document: Document) -> Iterator[str]:
    runs, tuned = document.get("run", {}), document.get("tune", {})
    devices = {x["device"] for x in runs.values()} | {x["device"]["name"] for x in tuned.values()}
    yield ", ".join(sorted(devices))
    if runs:
        for table in (_exact, _beside_the_paper, _grid, _inner, _others):
            yield from table({name: runs[name] for name in WORKLOADS if name in runs})
    if tuned:
        yield from _tuner(tuned, runs)


def _exact(runs: Document) -> Iterator[str]:
    yield header(["Program", "Arguments"], ["Default sizes (ms)", "Best sizes (ms)"])
    for name, each in runs.items():
        times = (f"{1e3 * each[key]:#.3g}" for key in ("default", "best"))
        yield row(f"`{name}`", f"`{WORKLOADS[name].sizes}`", *times)


def _beside_the_paper(runs: Document) -> Iterator[str]:
    yield header(["Program"], ["Paper, `none`", *(f"`{fixup}`" for fixup in FIXUPS)])
    for name in filter(runs.__contains__, EIGHT):
        loops = "inner" if EIGHT[name].inner else "outer"
        cells = (_cell(point(runs[name], Setting(loops, HALF, fixup))) for fixup in FIXUPS)
        yield row(f"`{name}`", _cell(PAPER[name]), *cells)


def _by_rate(measured: Document, loops: str, fixup: str) -> list[str]:
    return [_cell(point(measured, Setting(loops, rate, fixup))) for rate in RATES]


def _grid(runs: Document) -> Iterator[str]:
    yield header(["Program", "Fix-up"], list(RATES))
    for name in filter(runs.__contains__, EIGHT):
        for fixup in FIXUPS:
            title = f"`{name}`" if fixup == FIXUPS[0] else ""
            yield row(title, f"`{fixup}`", *_by_rate(runs[name], "outer", fixup))


def _inner(runs: Document) -> Iterator[str]:
    yield header(["Program", "Loop"], list(RATES))
    for name in (name for name in runs if WORKLOADS[name].inner):
        yield row(f"`{name}`", "rows", *_by_rate(runs[name], "outer", "copy"))
        yield row("", "inner", *_by_rate(runs[name], "inner", "copy"))


def _others(runs: Document) -> Iterator[str]:
    yield header(["Program"], list(RATES))
    for name in (name for name in runs if name not in EIGHT):
        yield row(f"`{name}`", *_by_rate(runs[name], "outer", "copy"))


def _tuner(tuned: Document, runs: Document) -> Iterator[str]:
    figures = ["First input", "Second input", "Over the best sizes", "Runs", "Seconds"]
    yield header(["Program", "Its choice"], figures)
    for name in filter(tuned.__contains__, EIGHT):
        each = tuned[name]
        cells = ["keep it exact", "", "", ""]
        if each["winner"]:
            first, second = (
                next(x for x in each["confirmations"] if x["held_out"] == held_out)
                for held_out in (False, True)
            )
            share = runs[name]["best"] / runs[name]["default"] if name in runs else None
            cells = [
                "; ".join(f"`{choice['text']}`" for choice in each["winner"]["choices"]),
                *(_cell((x["speedup"], x["error"])) for x in (first, second)),
                f"{first['speedup'] * share:.2f}" if share else "",
            ]
        yield row(f"`{name}`", *cells, each["runs"], f"{each['seconds']:.0f}")
