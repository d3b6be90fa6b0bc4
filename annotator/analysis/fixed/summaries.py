"""What stands for all the iterations of a loop, and one trial of it."""

from __future__ import annotations

from dataclasses import dataclass, field

from ...ir import statements as s
from ...ir.polynomial import Poly, Symbol
from .counting import Trips
from .couplings import Coupling
from .envelopes import Envelope
from .histories import (
    Round,
)
from .machine import State, Target
from .values import Cell

BREAK, CONTINUE = ("break", ""), ("continue", "")


@dataclass(eq=False)
class Summary:
    """One iteration that stands for all."""

    loop: s.Loop
    entry: State
    steps: dict[Cell, Poly]
    trips: Trips = field(default_factory=Trips)
    scalars: dict[Cell, Envelope] = field(default_factory=dict)
    written: set[Cell] = field(default_factory=set)
    arrays: dict[Cell, Envelope] = field(default_factory=dict)
    """Those in which one iteration may read what an earlier one wrote."""
    lags: dict[Cell, dict[Poly, int]] = field(default_factory=dict)
    coupling: Coupling | None = None
    coupled_trials: int = 0
    growing: set[Envelope] = field(default_factory=set)
    """Those that the last trial did not confirm."""

    def envelopes(self) -> list[Envelope]:
        return [*self.scalars.values(), *self.arrays.values()]


@dataclass(eq=False)
class Trial:
    counter: Symbol
    head: State
    round: Round
    back: State
    leaving: State
    jumps: dict[Target, State]
