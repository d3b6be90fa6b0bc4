"""Giving an output its error, against what the exact program gave for the same input."""

from __future__ import annotations

import math
import re
import shlex
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from annotator.errors import AnnotateError
from annotator.run.compare import OTHER_ROUNDING, Tolerance
from annotator.run.process import execute

from .metrics import measure, misses
from .options import AccuracyOptions
from .outputs import Unreadable, Values, read_values

_MOST_TIMINGS = 8
_PLACEHOLDER = re.compile(r"(?<!\$)\{(exact|approximate)\}")


class Judge(Protocol):
    """The methods raise `Unreadable` for an output that cannot be compared."""

    metric: str
    """One of `METRICS`, or `command`."""

    @property
    def compared(self) -> int | None:
        """How many numbers, where that is known."""

    @property
    def unsteady(self) -> int:
        """How many were left out, since the exact program does not repeat them."""

    def learn(self, output: bytes) -> None:
        """From another run of the exact program."""

    def error(self, output: bytes) -> float: ...


def judge_for(exact: bytes, options: AccuracyOptions, folder: Path) -> Judge:
    if options.metric_command is None:
        return _ByMetric(exact, options)
    return _ByCommand(exact, options.metric_command, options, folder)


class _ByMetric:
    def __init__(self, exact: bytes, options: AccuracyOptions) -> None:
        self._options, self._ignored, self._data = options, options.ignored, exact
        self._exact = read_values(exact, options.element, self._ignored)
        if not len(self._exact.numbers):
            raise Unreadable(
                "has no number to compare; if the results go to a file, name it with --output-file"
            )
        self._left_out: NDArray[np.bool_] = np.zeros(len(self._exact.numbers), np.bool_)
        self.metric = options.metric or ("nrmse" if self._exact.kind == "image" else "relative")

    @property
    def compared(self) -> int:
        return len(self._left_out) - self.unsteady

    @property
    def unsteady(self) -> int:
        return int(np.count_nonzero(self._left_out))

    def learn(self, output: bytes) -> None:
        """A few printed numbers that vary are timings. More are results, and count as error."""
        if output == self._data or self._exact.kind != "text":
            return
        varied = misses(self._exact.numbers, self._read(output).numbers, Tolerance(OTHER_ROUNDING))
        varied |= self._left_out
        if varied.all():
            raise Unreadable("has no number that is the same in two runs; fix the program's seed")
        if np.count_nonzero(varied) <= _MOST_TIMINGS:
            self._left_out = varied

    def error(self, output: bytes) -> float:
        if output == self._data:
            return 0.0
        exact, actual = self._exact, self._read(output)
        if self.unsteady:
            exact, actual = (
                x._replace(numbers=x.numbers[~self._left_out]) for x in (exact, actual)
            )
        return measure(self.metric, exact, actual, self._options.tolerance)

    def _read(self, output: bytes) -> Values:
        values = read_values(output, self._options.element, self._ignored)
        if (count := len(values.numbers)) != len(self._left_out):
            raise Unreadable(f"has {count:,} numbers in place of {len(self._left_out):,}")
        return values


class _ByCommand:
    metric = "command"
    compared = None
    unsteady = 0

    def __init__(self, exact: bytes, command: str, options: AccuracyOptions, folder: Path) -> None:
        # A tool may go by the suffix.
        suffix = options.output_file.suffix if options.output_file else ".txt"
        self._paths = {side: folder / f"{side}{suffix}" for side in ("exact", "approximate")}
        self._paths["exact"].write_bytes(exact)
        self._script = _PLACEHOLDER.sub(lambda m: shlex.quote(str(self._paths[m[1]])), command)
        self._timeout = options.timeout

    def learn(self, output: bytes) -> None:
        """What to leave out is the command's affair."""

    def error(self, output: bytes) -> float:
        self._paths["approximate"].write_bytes(output)
        done = execute(["sh", "-c", self._script], timeout=self._timeout)
        if done.timed_out:
            raise AnnotateError(f"the metric command was stopped after {done.seconds:.3g} s")
        if done.status:
            said = "".join(f": {line}" for line in done.stderr.strip().splitlines()[-1:])
            raise Unreadable(f"made the metric command exit with status {done.status}{said}")
        try:
            error = float(done.stdout.split()[-1])
        except (IndexError, ValueError):
            raise Unreadable("got no number from the metric command, as its last word") from None
        if error < 0:
            raise Unreadable(f"got {error:g} from the metric command; an error is 0 or more")
        return math.inf if math.isnan(error) else error
