"""Settings, and all that has been measured of each. A lab builds and runs them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from annotator.edits.knobs import Knob, Notch

LEAST_GAIN = 1.03
"""A smaller speed-up is not worth any error, and could be noise."""
TUNING_INPUT = 0


class Position(NamedTuple):
    knob: Knob
    variant: int
    step: int

    @property
    def notch(self) -> Notch:
        return self.knob.variants[self.variant].notches[self.step]


Setting = tuple[Position, ...]
"""At most one position from each group of knobs, in the knobs' order."""
EXACT: Setting = ()


class Sample(NamedTuple):
    seconds: float
    error: float


class Failure(NamedTuple):
    problem: str
    built: bool = True


class Lab(Protocol):
    def prepare(self, needed: Sequence[Setting], likely: Sequence[Setting]) -> None:
        """Builds those that are needed, and likely ones on the processors that would be idle."""

    def run(self, setting: Setting, input_: int) -> Sample | Failure:
        """Once, on the input of that number."""


@dataclass
class Record:
    """Of one setting, on the tuning input."""

    setting: Setting
    samples: list[Sample] = field(default_factory=list)
    failure: Failure | None = None
    rejection: str | None = None
    """Why it was not confirmed."""

    @property
    def seconds(self) -> float:
        """The least, since noise only adds."""
        return min(sample.seconds for sample in self.samples)

    @property
    def error(self) -> float:
        return max(sample.error for sample in self.samples)

    def fits(self, budget: float) -> bool:
        return not (self.failure or self.rejection) and self.error <= budget


class Ledger:
    def __init__(self, lab: Lab, on_first_run: Callable[[Record], None] = lambda _: None) -> None:
        self.lab = lab
        self.records: dict[Setting, Record] = {}
        self._on_first_run = on_first_run

    @property
    def exact(self) -> Record:
        return self.records[EXACT]

    def measure(self, settings: Sequence[Setting], likely: Sequence[Setting] = ()) -> None:
        """Runs once each that has not run yet."""
        new = [setting for setting in dict.fromkeys(settings) if setting not in self.records]
        if new:
            self.lab.prepare(new, likely)
        for setting in new:
            self.records[setting] = Record(setting)
            self.sample(setting)
            self._on_first_run(self.records[setting])

    def sample(self, setting: Setting, input_: int = TUNING_INPUT) -> Sample | Failure:
        """One more run, of a setting that has been measured."""
        result, record = self.lab.run(setting, input_), self.records[setting]
        if input_ == TUNING_INPUT and isinstance(result, Failure):
            record.failure = result
        elif input_ == TUNING_INPUT and isinstance(result, Sample):
            record.samples.append(result)
        return result

    def repeat(self, setting: Setting, runs: int) -> None:
        record = self.records[setting]
        while len(record.samples) < runs and not record.failure:
            self.sample(setting)

    def speedup(self, record: Record) -> float:
        return self.exact.seconds / record.seconds

    def contenders(self, budget: float) -> list[Record]:
        """Those within the budget that seem faster than the exact program, the fastest first."""
        fitting = (record for record in self.records.values() if record.fits(budget))
        gaining = (record for record in fitting if self.speedup(record) >= LEAST_GAIN)
        return sorted(gaining, key=lambda record: record.seconds)
