"""Timing a generated CUDA program with each choice of its kernels' sizes. Needs no libclang."""

from __future__ import annotations

import math
import tempfile
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

from annotator.cuda.results import Launched
from annotator.errors import AnnotateError
from annotator.run.compare import Comparison, Tolerance, compile_pattern
from annotator.run.cuda import CudaBuilder, CudaExecutable, find_cuda_device
from annotator.run.device import Device
from annotator.run.program import DEFAULT_TIMEOUT, BuildError, Run, check_timeout
from annotator.run.search import Defines, Measured, Searched, search
from annotator.run.trials import Runner


@dataclass(frozen=True)
class TuneOptions:
    arguments: tuple[str, ...] = ()
    stdin: Path | None = None
    timeout: float = DEFAULT_TIMEOUT
    """Seconds for each run."""
    repeats: int = 2
    """Runs of each build. A kernel's time is the least of its totals."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    ignore_lines: tuple[str, ...] = ()


@dataclass(frozen=True)
class Tuning:
    card: str
    """As the program itself named it."""
    kernels: tuple[Searched, ...]
    notes: tuple[str, ...]


def tune(
    files: Mapping[str, bytes],
    program: str,
    kernels: Sequence[Launched],
    options: TuneOptions | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Tuning:
    """`files` is a generated folder. Raises AnnotateError unless it works with default sizes."""
    options = options or TuneOptions()
    device = check_tune_options(options)
    patterns = [compile_pattern(pattern) for pattern in options.ignore_lines]
    comparison = Comparison(options.tolerance.for_new_kernels(), patterns)
    with tempfile.TemporaryDirectory(prefix="annotate-") as name:
        scratch = Path(name).resolve()
        runner = Runner(scratch / "view", options.arguments, options.timeout, options.stdin)
        with CudaBuilder(device, scratch) as builder:
            progress("Building and running with the default sizes")
            try:
                default = builder.build(files, program)
            except BuildError as error:
                raise BuildError(f"the program does not build with nvcc:\n{error}") from error
            runs = _reference_runs(default, runner, comparison, options.repeats)

            def build(defines: Defines) -> CudaExecutable | str:
                try:
                    return builder.build(files, program, tuning=defines)
                except BuildError as error:
                    return build_problem(error)

            def measure(trials: Sequence[Defines]) -> list[Measured]:
                progress(f"Building and running with other sizes; builds: {len(trials)}")
                with ThreadPoolExecutor(len(trials)) as pool:
                    built = list(pool.map(build, trials))
                return [
                    each
                    if isinstance(each, str)
                    else _measure(each, runner, comparison, runs[0], options.repeats)
                    for each in built
                ]

            searched = search(kernels, _least_times(runs[: options.repeats]), measure)
    statistics = runs[0].statistics
    notes = []
    if not comparison.compares_anything(runs[0]):
        notes.append("the program gives no steady output, so only its exit status was compared")
    if statistics and not statistics.is_gpu:
        notes.append("the kernels did not run on a GPU, so these times say nothing about one")
    return Tuning(statistics.device if statistics else "", searched, tuple(notes))


def build_problem(error: BuildError) -> str:
    lines = str(error).splitlines()
    return f"does not build: {next((each for each in lines if 'error' in each), lines[0]).strip()}"


def check_tune_options(options: TuneOptions) -> Device:
    """Raises what can be known before anything is generated. Returns the card."""
    if options.stdin and not options.stdin.is_file():
        raise AnnotateError(f"{options.stdin}: no such file")
    check_timeout(options.timeout)
    if options.repeats < 1:
        raise AnnotateError("--repeats must be at least 1")
    options.tolerance.validate()
    return find_cuda_device()


def _reference_runs(
    program: CudaExecutable, runner: Runner, comparison: Comparison, repeats: int
) -> list[Run]:
    """At least two, from which `comparison` learns which fields are timings."""
    runs: list[Run] = []
    for _ in range(max(repeats, 2)):
        runs.append(run := runner.run(program, None))
        if run.failure or run.status:
            last_words = "".join(f"\n{line}" for line in run.stderr.splitlines()[-3:])
            advice = "" if runner.arguments else "\nhelp: if it needs arguments, pass --args"
            raise AnnotateError(
                f"with the default sizes the program {_end(run)}{last_words}{advice}"
            )
        if not (run.statistics and run.statistics.launches):
            raise AnnotateError("the program launched no kernel; choose --args with which it does")
        if not comparison.learn(runs[0], run):
            raise AnnotateError(
                "two runs of the program differ in their number of lines, so there is nothing to "
                "compare with; fix its seed, or use --ignore-lines"
            )
    return runs


def _measure(
    program: CudaExecutable, runner: Runner, comparison: Comparison, reference: Run, repeats: int
) -> Measured:
    runs = []
    for _ in range(repeats):
        runs.append(run := runner.run(program, None))
        if run.failure or run.status:
            return _end(run)
        if difference := comparison.first_difference(reference, run):
            return f"changes the output ({difference.where})"
    return _least_times(runs)


def _end(run: Run) -> str:
    return run.failure or f"exited with status {run.status}"


def _least_times(runs: Sequence[Run]) -> dict[str, float]:
    least: dict[str, float] = {}
    for statistics in filter(None, (run.statistics for run in runs)):
        for name, time in statistics.kernels.items():
            least[name] = min(least.get(name, math.inf), time.seconds)
    return least
