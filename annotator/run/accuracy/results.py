"""What a search for an error budget gives back."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from annotator.engine.results import Diagnostic, Outcome

from .options import Input


@dataclass(frozen=True)
class Site:
    """A place that could be approximated."""

    path: Path
    line: int
    rule: str
    subject: str
    remark: str


@dataclass(frozen=True)
class Choice:
    site: int
    """An index of `AccuracyTuning.sites`."""
    variant: str
    strength: float
    text: str


@dataclass(frozen=True)
class Candidate:
    choices: tuple[Choice, ...]
    time: float | None
    """The least of its runs; like the next two, None if none of them counted."""
    speedup: float | None
    error: float | None
    runs: int
    problem: str | None
    """Why it was dropped, or was not confirmed."""


@dataclass(frozen=True)
class Confirmation:
    """The winner against the exact program, in turns."""

    input: Input
    held_out: bool
    exact_times: tuple[float, ...]
    times: tuple[float, ...]
    speedup: float
    error: float


@dataclass(frozen=True)
class AccuracyTuning:
    backend: str
    device: str
    compiler: str
    on_gpu: bool
    clock: str
    """`kernels` or `run`, in seconds; or `timer`, in the program's own unit."""
    metric: str
    max_error: float
    compared: int | None
    """How many numbers of the tuning input's output."""
    exact_time: float
    sites: tuple[Site, ...]
    candidates: tuple[Candidate, ...]
    winner: Candidate | None
    """None where the program should stay exact."""
    confirmations: tuple[Confirmation, ...]
    findings: tuple[Diagnostic, ...]
    """Why other places were not tried."""
    notes: tuple[str, ...]
    builds: int
    runs: int
    outcome: Outcome
    """The sources with the winner's hints and no earlier ones, for `write`."""
    tables: Mapping[Path, bytes] = field(default_factory=dict)
    """The files to store with them, if the winner predicts loads through a texture."""

    @property
    def front(self) -> list[Candidate]:
        """Those that gain, and that no other beats in both speed and error; by rising error."""
        points = [
            (each.error, -each.speedup, index)
            for index, each in enumerate(self.candidates)
            if each.speedup and each.error is not None and math.isfinite(each.error)
        ]
        kept, best = [], 1.0
        for _, slowness, index in sorted(points):
            if -slowness > best:
                kept.append(self.candidates[index])
                best = -slowness
        return kept
