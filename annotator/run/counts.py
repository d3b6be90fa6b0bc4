"""What a run asked of the device."""

from __future__ import annotations

import struct
from dataclasses import dataclass, fields
from pathlib import Path


@dataclass(frozen=True)
class Counts:
    """The fields are in the order of `enum counter` in templates/verify/counts.h."""

    kernels: int
    allocations: int
    frees: int
    copies_to_device: int
    copies_to_host: int
    bytes_to_device: int
    bytes_to_host: int
    stray_accesses: int
    """Times that a kernel was caught using host memory."""

    @property
    def bytes_moved(self) -> int:
        return self.bytes_to_device + self.bytes_to_host


_LAYOUT = struct.Struct(f"={len(fields(Counts))}Q")


def create_counters(path: Path) -> None:
    """Make the file that a monitor adds to while the program runs."""
    path.write_bytes(bytes(_LAYOUT.size))


def read_counters(path: Path) -> Counts:
    return Counts(*_LAYOUT.unpack(path.read_bytes()))
