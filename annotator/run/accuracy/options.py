"""What a search for an error budget is asked for."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, NamedTuple

from annotator.cuda.results import CudaOptions
from annotator.errors import AnnotateError
from annotator.run.compare import Tolerance, compile_pattern
from annotator.run.discovery import DeviceChoice
from annotator.run.program import DEFAULT_TIMEOUT, check_files, check_timeout

METRICS = {
    "relative": "average relative error",
    "nrmse": "normalised RMSE",
    "pixel": "mean pixel difference",
    "miss": "miss rate",
}
ELEMENTS = {f"{kind}{8 * size}": f"={kind}{size}" for kind in "ui" for size in (1, 2, 4, 8)} | {
    f"f{8 * size}": f"=f{size}" for size in (2, 4, 8)
}
"""The types of a raw file, with NumPy's names for them."""
BACKENDS = ("auto", "cuda", "directives")


class Input(NamedTuple):
    arguments: tuple[str, ...] = ()
    stdin: Path | None = None


@dataclass(frozen=True)
class AccuracyOptions:
    max_error: float
    """A fraction, or a number in the unit of `metric_command`."""
    tuning: Input = Input()  # noqa: RUF009
    held_out: tuple[Input, ...] = ()
    """The winner must meet the budget on these too."""
    metric: str | None = None
    """One of `METRICS`; by default `nrmse` for an image and `relative` otherwise."""
    metric_command: str | None = None
    """A shell command with `{exact}` and `{approximate}` in it, which prints the error last."""
    output_file: Path | None = None
    """What the program writes; None for its standard output."""
    element: str | None = None
    """One of `ELEMENTS`, for raw binary output."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    """What does not count as a miss."""
    ignore_lines: tuple[str, ...] = ()
    timer: str | None = None
    """A regular expression whose group is a time that the program prints itself."""
    backend: Literal["auto", "cuda", "directives"] = "auto"
    device: DeviceChoice = "auto"
    compiler: str | None = None
    building_flags: tuple[str, ...] = ()
    """For building the directives, before the `compiler_flags` of the options."""
    cuda: CudaOptions = field(default_factory=CudaOptions)
    timeout: float = DEFAULT_TIMEOUT
    repeats: int = 2
    """Timed runs of the exact program, and of the settings that come close to winning."""
    exhaustive: bool = False
    """Measure every setting of each knob."""

    @property
    def inputs(self) -> tuple[Input, ...]:
        return (self.tuning, *self.held_out)

    def validate(self) -> None:
        self._validate_quality()
        check_files(each.stdin for each in self.inputs)
        if self.tuning in self.held_out:
            raise AnnotateError("an input to confirm on must differ from the one to tune on")
        check_timeout(self.timeout)
        if self.repeats < 1:
            raise AnnotateError("--repeats must be at least 1")
        if self.timer is not None and compile_pattern(self.timer).groups != 1:
            raise AnnotateError(r"--timer needs one group round the number, as in 'took (\S+) ms'")
        if self.backend not in BACKENDS:
            raise AnnotateError(f"unknown back end `{self.backend}`; use {', '.join(BACKENDS)}")
        if self.backend == "cuda" and self.names_directives:
            raise AnnotateError("--device and --compiler go with --backend directives")

    @property
    def names_directives(self) -> bool:
        return self.device != "auto" or self.compiler is not None

    @property
    def ignored(self) -> list[re.Pattern[str]]:
        timer = () if self.timer is None else (self.timer,)
        return [compile_pattern(pattern) for pattern in (*self.ignore_lines, *timer)]

    def _validate_quality(self) -> None:
        command = self.metric_command
        if not (self.max_error >= 0 and math.isfinite(self.max_error)):
            raise AnnotateError("the error budget must be a number of at least 0")
        if command is None and self.max_error >= 1:
            raise AnnotateError(
                f"an error of {self.max_error:g} is {100 * self.max_error:g}%, which allows any "
                "result\nhelp: for a tenth, write 0.1 or 10%"
            )
        if self.metric is not None and self.metric not in METRICS:
            raise AnnotateError(f"unknown metric `{self.metric}`; use {', '.join(METRICS)}")
        if self.element is not None and self.element not in ELEMENTS:
            raise AnnotateError(f"unknown element `{self.element}`; use {', '.join(ELEMENTS)}")
        if command is not None and (self.metric or self.element):
            raise AnnotateError("--metric-command takes the place of --metric and --element")
        if command is not None and "{approximate}" not in command:
            raise AnnotateError("the metric command must read {approximate}, and may read {exact}")
        self.tolerance.validate()
        for pattern in self.ignore_lines:
            compile_pattern(pattern)
