"""What the hints are expanded for."""

from __future__ import annotations

from enum import Enum


class Purpose(Enum):
    DIRECTIVES = "directives"
    CUDA = "cuda"
    EXACT = "exact"
    """The clauses go, so that a compiler takes the file, and no loop changes."""
