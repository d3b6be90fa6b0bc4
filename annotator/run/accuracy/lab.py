"""Running the real programs: one run gives a time and an error."""

from __future__ import annotations

import math
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.program import Program, Run

from .building import Builds
from .judges import Judge, judge_for
from .ledger import EXACT, TUNING_INPUT, Failure, Sample, Setting
from .options import AccuracyOptions
from .outputs import Unreadable
from .running import run_for_output

_PATIENCE, _LEAST_PATIENCE = 10, 10.0
"""A setting gets that many times the exact program's time, or that many seconds."""


class ProgramLab:
    def __init__(self, builds: Builds, options: AccuracyOptions, scratch: Path) -> None:
        self._builds, self._options, self._scratch = builds, options, scratch
        self._limits: dict[int, float] = {}
        self.judges: dict[int, Judge] = {}
        self.runs = 0
        self.latest: dict[Setting, Run] = {}
        """On the tuning input, without their output."""

    def prepare(self, needed: Sequence[Setting], likely: Sequence[Setting]) -> None:
        self._builds.prepare(needed, likely)

    def run(self, setting: Setting, input_: int) -> Sample | Failure:
        """The exact program must be the first on each input. Raises AnnotateError if it fails."""
        program = self._builds.programs[setting]
        if isinstance(program, Failure):
            return program
        run, output = self._execute(program, setting, input_)
        try:
            result = self._ending(run) or self._sample(run, output, setting, input_)
        except Unreadable as error:
            name = self._options.output_file
            result = Failure(f"gave {f'`{name}`' if name else 'output'} that {error}")
        if setting == EXACT and isinstance(result, Failure):
            raise AnnotateError(self._complaint(result, run, input_))
        return result

    def _execute(self, program: Program, setting: Setting, input_: int) -> tuple[Run, bytes | None]:
        options = self._options
        limit = options.timeout if setting == EXACT else self._limits[input_]
        given, view = options.inputs[input_], self._scratch / "view"
        run, output = run_for_output(program, given, options.output_file, limit, view)
        self.runs += 1
        if setting == EXACT:
            self._limits[input_] = min(limit, max(_PATIENCE * run.seconds, _LEAST_PATIENCE))
        if input_ == TUNING_INPUT:
            self.latest[setting] = Run(
                0, "", "", run.seconds, False, run.counts, {}, run.statistics
            )
        return run, output

    def _ending(self, run: Run) -> Failure | None:
        if run.failure or run.status:
            return Failure(run.failure or f"exited with status {run.status}")
        return None

    def _sample(
        self, run: Run, output: bytes | None, setting: Setting, input_: int
    ) -> Sample | Failure:
        seconds = self._time(run)
        if isinstance(seconds, Failure):
            return seconds
        if output is None:
            return Failure(f"did not write `{self._options.output_file}`")
        if input_ not in self.judges:
            folder = self._scratch / f"outputs-{input_}"
            folder.mkdir()
            self.judges[input_] = judge_for(output, self._options, folder)
        if setting == EXACT:
            self.judges[input_].learn(output)
        return Sample(seconds, self.judges[input_].error(output))

    def _time(self, run: Run) -> float | Failure:
        if self._options.timer is not None:
            return _printed_time(self._options.timer, run)
        if run.statistics is None:
            return run.seconds
        return run.statistics.kernel_seconds or Failure("launched no kernel")

    def _complaint(self, failure: Failure, run: Run, input_: int) -> str:
        arguments = self._options.inputs[input_].arguments
        where = "" if input_ == TUNING_INPUT else f"on held-out input {input_}, "
        given = f" (arguments: {shlex.join(arguments)})" if arguments else ""
        lines = [f"{where}the exact program{given} {failure.problem}"]
        if run.timed_out:
            lines.append("help: raise --timeout, or ask for less work")
        elif self._ending(run):
            lines += run.stderr.splitlines()[-3:]
            lines += [] if arguments else ["help: if it needs arguments, pass --args"]
        return "\n".join(lines)


def _printed_time(pattern: str, run: Run) -> float | Failure:
    """The sum, if it prints several."""
    words = re.findall(pattern, f"{run.stdout}\n{run.stderr}", re.MULTILINE)
    if not words:
        return Failure("printed nothing that --timer matches")
    try:
        total = sum(map(float, words))
    except ValueError:
        return Failure(f"printed no number where --timer's group matches, as in `{words[0][:40]}`")
    return total if 0 < total < math.inf else Failure(f"printed a time of {total:g}")
