"""What an approximating rule offers to `annotate tune --max-error`. Plain data, with no IR."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from ..ir.source import Span
from .findings import Edit, Finding


class Notch(NamedTuple):
    strength: float
    """Above 0. Error and saving are taken to grow with it, and to be 0 at 0."""
    text: str
    """As the source gets it, such as `perforation(0.5) fixup(copy)`."""
    edits: tuple[Edit, ...]


class Variant(NamedTuple):
    """One way to approximate, such as a fix-up or a predictor."""

    name: str
    notches: tuple[Notch, ...]
    """By rising strength."""
    own_speed: bool = True
    """If false it is no faster than those before it, and is tried only where they err too much."""
    is_trained: bool = False
    """It needs the tables of `annotate train`, and CUDA."""


@dataclass(frozen=True, eq=False)
class Knob:
    span: Span
    subject: str
    """Such as "the loop over `y`"."""
    remark: str
    """What the rule expects of it."""
    region: Span
    """The code whose time it changes. A rule's knobs in one region exclude each other."""
    variants: tuple[Variant, ...]
    """The likeliest to be accurate first."""
    rule: str
    resting: tuple[Edit, ...] = ()
    """Those of the offer's `exact` edits that are left out wherever this knob is set."""

    @property
    def group(self) -> tuple[str, Span]:
        return self.rule, self.region


class Offer(NamedTuple):
    knobs: tuple[Knob, ...] = ()
    exact: tuple[Edit, ...] = ()
    """Take out the approximations that the source has already. No notch's edits overlap these."""
    findings: tuple[Finding, ...] = ()
    """Why other places have no knob."""
