"""The file in which `annotate train` keeps a source's tables. Needs nothing but Python."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from annotator.errors import AnnotateError

from .stored import read_stored

FORMAT_VERSION = 1
MOST_BYTES = 12_000
"""The paper's texture cache holds 12 kB."""
MOST_TEXELS = 33
"""Fetches of neighbouring threads are up to three times as slow where they lie far apart."""
_FEWEST_TEXELS = 5
_LARGEST_FLOAT = 3e38


@dataclass(frozen=True)
class Table:
    reach: float
    """The texels stand for previous deltas at even steps from `-reach` to `reach`."""
    deltas: tuple[float, ...]


Tables = Mapping[str, Mapping[str, Table]]
"""By the key of a loop's code, and then by array and channel."""


def read_deltas(path: Path) -> Tables:
    """Raises AnnotateError if the file is missing or unusable."""
    document, damaged = read_stored(path, FORMAT_VERSION, "file of deltas", "train")
    try:
        loops = document["loops"].items()
        found = {key: {name: _table(**x) for name, x in own.items()} for key, own in loops}
    except (KeyError, AttributeError, TypeError, ValueError, OverflowError) as error:
        raise damaged("a table is incomplete, or holds something other than numbers") from error
    return found


def _table(reach: float, deltas: list[float]) -> Table:
    numbers = [reach, *deltas]
    is_finite = all(type(x) in (int, float) and abs(x) < _LARGEST_FLOAT for x in numbers)
    if not (is_finite and reach > 1 / _LARGEST_FLOAT and 2 <= len(deltas) <= 4096):
        raise ValueError
    return Table(float(reach), tuple(map(float, deltas)))


def stored(tables: Tables, path: Path) -> tuple[Tables, bytes]:
    """The tables as the file will have them, with fewer texels if need be, and its contents."""
    texels = MOST_TEXELS
    while texels >= _FEWEST_TEXELS:
        short = {
            key: {name: _shortened(table, texels) for name, table in own.items()}
            for key, own in tables.items()
        }
        if len(data := _text(short).encode()) <= MOST_BYTES:
            return short, data
        texels = texels // 2 + 1
    raise AnnotateError(f"{path}: so many tables do not fit in 12 kB; predict fewer arrays")


def _shortened(table: Table, texels: int) -> Table:
    """To four digits of the largest, which is more than the hardware interpolates with."""
    every = max((len(table.deltas) - 1) // (texels - 1), 1)
    places = 3 - math.floor(math.log10(max(map(abs, table.deltas)) or 1))
    return Table(table.reach, tuple(round(x, places) + 0.0 for x in table.deltas[::every]))


def _text(tables: Tables) -> str:
    def entry(name: str, table: Table) -> str:
        fields = {"reach": table.reach, "deltas": table.deltas}
        return f"\n    {json.dumps(name)}: {json.dumps(fields, separators=(',', ':'))}"

    loops = (
        f'\n  "{key}": {{{",".join(entry(*each) for each in own.items())}\n  }}'
        for key, own in tables.items()
    )
    return f'{{"version": {FORMAT_VERSION}, "loops": {{{",".join(loops)}\n}}}}\n'
