"""Times each setting on the GPU, compares its frames with the exact ones, and profiles it."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from annotator.errors import AnnotateError
from annotator.run.accuracy.outputs import read_values
from annotator.run.cuda import CudaBuilder
from annotator.run.cuda_statistics import Statistics
from annotator.run.process import execute
from annotator.run.program import Program
from benchmarks.load_steps.workloads import (
    FRACTIONS,
    PHOTOGRAPHS,
    PREDICTORS,
    SETTINGS,
    arguments,
    setting,
)
from benchmarks.markdown import header, row
from benchmarks.perforation_steps.archives import EXACT, load

_FRAME = 3 * 1920 * 1080
_RUNS = {"blur": 1, "temporal": 3}
"""The blur launches each kernel once a frame."""
_COUNTERS = {
    "gpu__time_duration.sum": ("Time, µs", 1e-3),
    "dram__bytes_read.sum": ("Read from DRAM, MB", 1e-6),
    "smsp__inst_executed.sum": ("Instructions, millions of warps", 1e-6),
    "smsp__inst_executed_op_global_ld.sum": ("of which loads", 1e-6),
    "smsp__inst_executed_op_texture.sum": ("of which texture fetches", 1e-6),
    "l1tex__t_sector_pipe_lsu_mem_global_op_ld_hit_rate.pct": ("Loads that hit in L1, %", 1),
    "l1tex__t_sector_pipe_tex_mem_texture_hit_rate.pct": ("Fetches that hit, %", 1),
    "dram__throughput.avg.pct_of_peak_sustained_elapsed": ("DRAM busy, %", 1),
    "l1tex__throughput.avg.pct_of_peak_sustained_elapsed": ("L1 and texture unit busy, %", 1),
    "smsp__issue_active.avg.pct_of_peak_sustained_elapsed": ("Instruction issue busy, %", 1),
}


def _built(
    folder: Path, builder: CudaBuilder, titles: Sequence[str]
) -> dict[str, dict[str, Program]]:
    with ThreadPoolExecutor(32) as pool:
        asked = {
            name: {t: pool.submit(builder.build, own[t].files, own[t].program) for t in titles}
            for name, own in ((name, load(folder, name)) for name in PHOTOGRAPHS)
        }
    return {name: {t: each.result() for t, each in own.items()} for name, own in asked.items()}


def _film(program: Program, words: Sequence[str]) -> tuple[Statistics, NDArray[np.int16]]:
    output = program.executable.with_name("film.ppm")
    done = program.run([*words, "--output", str(output)])
    if done.status or not (done.statistics and done.statistics.launches):
        raise AnnotateError(f"{program.executable.name} {done.failure or 'failed'}: {done.stderr}")
    frames = read_values(output.read_bytes()).numbers.astype(np.int16).reshape(-1, _FRAME)
    output.unlink()
    return done.statistics, frames


def _errors(exact: NDArray[np.int16], frames: NDArray[np.int16]) -> list[float]:
    return list(np.abs(frames - exact).mean(axis=1) / 255)


def run(folder: Path, builder: CudaBuilder, scratch: Path) -> list[str]:
    for name, programs in _built(folder, builder, [EXACT, *SETTINGS]).items():
        seconds, errors, exact, statistics = {}, {}, None, None
        for title, program in [*programs.items()] * _RUNS[name]:
            statistics, frames = _film(program, arguments(name))
            exact = frames if exact is None else exact
            own = sum(kernel.best_seconds for kernel in statistics.kernels.values())
            seconds[title], errors[title] = (
                min(seconds.get(title, own), own),
                _errors(exact, frames),
            )
        assert statistics is not None
        print(f"\n{name} on {statistics.device}: exact {1e6 * seconds[EXACT]:.1f} µs")
        _print_settings(seconds, errors, _sharp_errors(name, programs))
        print(f"\nWith `{SETTINGS[-1]}`: {seconds[SETTINGS[-1]] / seconds[EXACT]:.2f} of that time")
        if name == "blur":
            _print_frames(errors, statistics)
    return []


def _sharp_errors(name: str, programs: Mapping[str, Program]) -> dict[str, list[float]]:
    """On photographs that are not enlarged, with the same tables. Nothing is timed."""
    titles, words = [EXACT, *map(setting, PREDICTORS), SETTINGS[-1]], arguments(name, "--zoom", 1)
    with ThreadPoolExecutor(len(titles)) as pool:
        films = list(pool.map(lambda title: _film(programs[title], words)[1], titles))
    return {title: _errors(films[0], film) for title, film in zip(titles, films, strict=True)}


def _print_settings(
    seconds: Mapping[str, float],
    errors: Mapping[str, Sequence[float]],
    sharp: Mapping[str, Sequence[float]],
) -> None:
    shares = [f"{float(x):.0%}: {what}" for x in FRACTIONS for what in ("time", "error")]
    print(header(["Predictor"], [*shares, "40%: error, not enlarged"]))
    for predictor in PREDICTORS:
        titles = [setting(predictor, fraction) for fraction in FRACTIONS]
        pairs = (
            (f"{seconds[t] / seconds[EXACT]:.2f}", f"{np.mean(errors[t]):.2%}") for t in titles
        )
        cells = (cell for pair in pairs for cell in pair)
        print(row(f"`{predictor}`", *cells, f"{np.mean(sharp[setting(predictor)]):.2%}"))
    print(f"\nNot enlarged, with retraining: {np.mean(sharp[SETTINGS[-1]]):.2%}")


def _print_frames(errors: Mapping[str, Sequence[float]], retraining: Statistics) -> None:
    fixed, retrained = errors[setting("texture")], errors[SETTINGS[-1]]
    kernels = len(retraining.checks) // len(fixed)
    print(header(["Frame"], ["First table", "Retraining", "Sampled load error", "Rebuilt"]))
    for frame, pair in enumerate(zip(fixed, retrained, strict=True)):
        checks = retraining.checks[frame * kernels :][:kernels]
        sampled = ", ".join(f"{check.error:.1%}" for check in checks)
        print(row(frame, *(f"{x:.3%}" for x in pair), sampled, sum(x.rebuilt for x in checks)))


def profile(folder: Path, builder: CudaBuilder, scratch: Path) -> list[str]:
    titles = [EXACT, *map(setting, PREDICTORS)]
    for name, programs in _built(folder, builder, titles).items():
        words = arguments(name, "--frames", 1) if name == "blur" else arguments(name)
        columns = [_counters(programs[title], words) for title in titles]
        print(header([name], [EXACT.title(), *(f"`{x}`" for x in PREDICTORS)]))
        for counter, (label, scale) in _COUNTERS.items():
            print(row(label, *(f"{scale * each.get(counter, 0):.4g}" for each in columns)))
    return []


def _counters(program: Program, words: Iterable[str]) -> dict[str, float]:
    """Summed over the kernels, or for a share their mean."""
    options = "--csv", "--print-units=base", "--clock-control=none", "--kernel-name=regex:points"
    done = execute(
        ["ncu", *options, "--metrics", ",".join(_COUNTERS), program.executable, *words], timeout=120
    )
    values: dict[str, list[float]] = {}
    for line in csv.DictReader(x for x in done.stdout.splitlines() if x.startswith('"')):
        if line["Metric Value"] != "n/a":
            number = float(line["Metric Value"].replace(",", ""))
            values.setdefault(line["Metric Name"], []).append(number)
    if not values:
        raise AnnotateError(f"ncu gave no counters:\n{done.stdout}{done.stderr}")
    return {name: sum(x) / (1 if name.endswith(".sum") else len(x)) for name, x in values.items()}
