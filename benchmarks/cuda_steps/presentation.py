"""The tables and the chart, from the document that `run` makes."""

from __future__ import annotations

import math
import statistics
from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from annotator.run.search import Searched
from benchmarks.cuda_steps.programs import TIMED
from benchmarks.markdown import row
from benchmarks.polybench import SAMPLES

TITLES = {
    "generated": "annotate cuda",
    "limit": "Limit",
    "plain": "Plain CUDA",
    "clang": "Clang OpenMP",
    "gcc": "GCC OpenACC",
}
_MARKS = {
    "gcc": '<path d="M0-5L5 4H-5Z" fill="#cc79a7"/>',
    "clang": '<path d="M-4-4H4V4H-4Z" fill="#d55e00"/>',
    "plain": '<path d="M0-5L5 0L0 5L-5 0Z" fill="#e69f00"/>',
    "generated": '<circle r="4.5" fill="#0072b2"/>',
    "limit": '<path d="M-1-7H1V7H-1Z"/>',
}
_LEFT, _WIDTH, _TOP, _ROW = 110, 580, 56, 19

Document = Mapping[str, Any]


def _header(first: str, *others: str) -> str:
    return f"\n{row(first, *others)}\n{row('---', *['---:'] * len(others))}"


def _figure(value: float | None) -> str:
    """Three significant digits."""
    if not value:
        return ""
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def _milliseconds(program: Document, version: str) -> float | None:
    return 1e3 * program[version]["seconds"] if version in program else None


def _ratio(program: Document, version: str, other: str) -> float | None:
    above, below = _milliseconds(program, version), _milliseconds(program, other)
    return above / below if above and below else None


def table(document: Document) -> Iterator[str]:
    programs = document["programs"]
    yield f"{document['device']}; {', '.join(document['compilers'])}."
    yield f"Kernel milliseconds in float, from {document['repeats']} computations."
    times = [TITLES[version] for version in ("generated", "limit", "plain", "clang", "gcc")]
    yield _header("Program", "Size", *times, "Times the limit", "Speed-up over Clang")
    for name, program in programs.items():
        yield row(
            f"`{name}`",
            program["size"],
            *(_figure(_milliseconds(program, version)) for version in TITLES),
            _figure(_ratio(program, "generated", "limit")),
            _figure(_ratio(program, "clang", "generated")),
        )
    yield ""
    for version in ("plain", "clang", "gcc"):
        found = (_ratio(programs[n], version, "generated") for n in programs if n in SAMPLES)
        if ratios := list(filter(None, found)):
            yield (
                f"Speed-up over {TITLES[version]} on {len(ratios)} of the {len(SAMPLES)} samples: "
                f"geometric mean {_figure(statistics.geometric_mean(ratios))}, "
                f"least {_figure(min(ratios))}."
            )
    for name, program in programs.items():
        ratio, goal = _ratio(program, "generated", "limit"), TIMED[name].goal
        if ratio and goal and ratio > goal:
            yield f"`{name}` misses its goal of {goal} times the limit."
        if len(ways := program.get("limit", {}).get("ways", {})) > 1:
            listed = (f"`{way}` {_figure(1e3 * seconds)}" for way, seconds in ways.items())
            yield f"The limit of `{name}` is the least of: {', '.join(listed)}."
    results = [p[v] for p in programs.values() for v in TITLES if v in p and v != "limit"]
    if results:
        largest = max(result["deviation"] for result in results)
        yield f"Each program that has a time agreed with the serial one, to {largest:.1e}."


def kernel_table(document: Document) -> Iterator[str]:
    yield _header("Kernel", "Schedule", "Launches", "Milliseconds")
    for name, program in document["programs"].items():
        for kernel, (launches, seconds) in program.get("generated", {}).get("kernels", {}).items():
            schedule = program["schedules"].get(kernel, "")
            yield row(f"`{name}`: `{kernel}`", schedule, launches, _figure(1e3 * seconds))


def choices(name: str, searched: Sequence[Searched]) -> Iterator[str]:
    for each in searched:
        if len(each.choices) > 1:
            names = list(dict.fromkeys(size for choice in each.choices for size in choice.sizes))
            yield f"{name}: {each.kernel.name} ({each.kernel.schedule}); {' '.join(names)}: ms"
            for choice in each.choices:
                sizes = " ".join(str(choice.sizes.get(size, "-")) for size in names)
                result = choice.problem or _figure(1e3 * (choice.seconds or 0))
                yield f"  {sizes}: {result}{' (best)' * (choice is each.best)}"


def chart(document: Document) -> Iterator[str]:
    """An SVG with a row for each program, and its times on a logarithmic axis."""
    programs = document["programs"]
    times = [t for p in programs.values() for v in TITLES if (t := _milliseconds(p, v))]
    low, high = math.floor(math.log10(min(times))), math.floor(math.log10(max(times))) + 1
    bottom = _TOP + _ROW * len(programs)

    def place(milliseconds: float) -> str:
        return f"{_LEFT + _WIDTH * (math.log10(milliseconds) - low) / (high - low):.1f}"

    def mark(version: str, x: object, y: int) -> str:
        return f'<g transform="translate({x} {y})">{_MARKS[version]}</g>'

    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{_LEFT + _WIDTH + 30}" '
        f'height="{bottom + 20}" font-family="sans-serif" font-size="12">'
    )
    yield '<rect width="100%" height="100%" fill="white"/>'
    title = f"Kernel time in milliseconds on {escape(document['device'])}; further left is faster"
    yield f'<text x="{_LEFT - 4}" y="17" font-weight="bold">{title}</text>'
    shown = [version for version in TITLES if any(version in p for p in programs.values())]
    for at, version in enumerate(shown):
        left = _LEFT + 118 * at
        yield f'{mark(version, left, 34)}<text x="{left + 10}" y="38">{TITLES[version]}</text>'
    for power in range(low, high + 1):
        x = place(10.0**power)
        yield f'<path d="M{x} {_TOP - 8}V{bottom - 6}" stroke="#ccc"/>'
        yield f'<text x="{x}" y="{bottom + 9}" text-anchor="middle">{10.0**power:,g}</text>'
    for at, (name, program) in enumerate(programs.items()):
        y = _TOP + _ROW * at
        yield f'<path d="M{_LEFT} {y}h{_WIDTH}" stroke="#eee"/>'
        yield f'<text x="{_LEFT - 12}" y="{y + 4}" text-anchor="end">{escape(name)}</text>'
        yield "".join(mark(v, place(t), y) for v in _MARKS if (t := _milliseconds(program, v)))
    yield "</svg>"
