"""What `annotate cuda` is asked for, and what it gives. Needs nothing but Python."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .deltas import Tables

Sizes = Mapping[str, int]
"""A schedule's block and tile sizes, by name."""


@dataclass(frozen=True)
class CudaOptions:
    keep_order: bool = False
    """Add floating-point numbers in the source's order."""
    plain: bool = False
    """One thread for each iteration of the loops that the directives name, and nothing more."""
    tuned: Mapping[str, Sizes] = field(default_factory=dict)
    """By `Launched.key`. Sizes that are not among a kernel's choices are passed over."""
    deltas: Tables = field(default_factory=dict)
    """For `predictor(texture)`. A loop that has none here takes those stored beside its source."""


@dataclass(frozen=True)
class Launched:
    """One generated `__global__` function."""

    name: str
    """As the run-time statistics give it. `-D{NAME}_{SIZE}=N`, in capitals, overrides a size."""
    key: str
    """Changes with its code, and not with its place in the file."""
    path: Path
    line: int
    schedule: str
    sizes: Sizes
    choices: tuple[Sizes, ...]
    """Those worth a trial; the first is the default."""
