"""The tables that need no GPU: times on this processor, and instructions on ARM."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from annotator.errors import AnnotateError
from benchmarks.cuda_steps.turns import printed_seconds
from benchmarks.fixed_point_steps import arm
from benchmarks.fixed_point_steps.building import build, sources, succeed
from benchmarks.fixed_point_steps.workloads import VERSIONS, WORKLOADS
from benchmarks.markdown import header, row

_FLAGS = ("-O2", "-O3 -march=native")
_REPEATS = 15
_FUNCTIONS_SHOWN = 6


def _built(command: Sequence[str], texts: dict[str, Path], scratch: Path) -> list[Path]:
    return [build(command, texts[version], scratch / version) for version in VERSIONS]


def _least_seconds(executables: Sequence[Path], arguments: Sequence[str]) -> list[float]:
    """They take turns, so that other work on the machine slows both alike."""
    rounds = [
        [printed_seconds(succeed([x, *arguments], SAMPLE_TIME="1").stderr)[0] for x in executables]
        for _ in range(_REPEATS)
    ]
    return [min(times) for times in zip(*rounds, strict=True)]


def times(names: Sequence[str], scratch: Path) -> Iterator[str]:
    figures = [title for flags in _FLAGS for title in (f"Float, `{flags}` (ms)", "Speed-up")]
    yield header(["Program", "Arguments"], figures)
    for name in names:
        workload, texts, cells = WORKLOADS[name], sources(name, scratch), []
        for flags in _FLAGS:
            executables = _built(["gcc", *flags.split()], texts, scratch)
            floating, fixed = _least_seconds(executables, workload.arguments("host"))
            cells += [f"{1e3 * floating:#.3g}", f"{floating / fixed:.2f}"]
        yield row(f"`{name}`", f"`{workload.host}`", *cells)


def instructions(names: Sequence[str], scratch: Path, by_function: bool) -> Iterator[str]:
    yield header(["Program", "Arguments"], ["Float", "Fixed", "Ratio"])
    for name in names:
        workload, outputs = WORKLOADS[name], [scratch / f"{x}.out" for x in VERSIONS]
        executables = _built(arm.COMPILER, sources(name, scratch), scratch)
        floating, fixed = (
            arm.count_instructions(executable, workload.arguments("arm", output))
            for executable, output in zip(executables, outputs, strict=True)
        )
        if (loss := workload.loss(*outputs)) > 0.03:
            raise AnnotateError(f"on ARM, {name} is off by {loss:.1%}")
        totals = floating.total(), fixed.total()
        cells = (*(f"{total:,}" for total in totals), f"{totals[0] / totals[1]:.1f}")
        yield row(f"`{name}`", f"`{workload.arm}`", *cells)
        for function, count in fixed.most_common(_FUNCTIONS_SHOWN * by_function):
            yield row("", f"`{function}`", "", f"{count:,}", "")
