"""The narrowest integers that give every load and store of an array the same values."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

_WIDTHS = (8, 16, 32)


class Raw(NamedTuple):
    """The integers from `low` to `high`, each standing for itself over 2^`fraction`."""

    fraction: int
    low: int
    high: int

    def at(self, fraction: int) -> Raw:
        """With at least as many bits of fraction."""
        shift = fraction - self.fraction
        return Raw(fraction, self.low << shift, self.high << shift)

    @property
    def bits(self) -> int:
        return max((self.high - self.low).bit_length(), 1)


class Code(NamedTuple):
    raw: Raw
    wide: int
    """The bits of the floating-point element."""
    bits: int
    signed: bool
    bias: int
    """What is taken from a raw value to store it."""
    floors: bool
    """Packing rounds down, so that each load, which rounds to fewer bits, rounds only once."""

    @property
    def integer(self) -> str:
        return f"{'' if self.signed else 'u'}int{self.bits}_t"


def needed(loads: Collection[Raw], stores: Collection[Raw], marks_strays: bool) -> Raw:
    """With `marks_strays` it has one value more at each end, for what lies outside the range."""
    fraction = max(raw.fraction for raw in (*loads, *stores))
    kinds = {raw.fraction == fraction for raw in loads}
    fraction += len(kinds) == 2
    every = [raw.at(fraction) for raw in (*loads, *stores)]
    low, high = min(raw.low for raw in every), max(raw.high for raw in every)
    return Raw(fraction, low - marks_strays, high + marks_strays)


def code_for(raw: Raw, loads: Collection[Raw], wide: int) -> Code | None:
    floors = any(load.fraction < raw.fraction for load in loads)
    if not -(2**31) < raw.low <= raw.high < 2**31:
        return None
    for bits in (width for width in _WIDTHS if width < wide):
        if -(2 ** (bits - 1)) <= raw.low and raw.high < 2 ** (bits - 1):
            return Code(raw, wide, bits, True, 0, floors)
        if raw.bits <= bits:
            bias = 0 if raw.low >= 0 and raw.high < 2**bits else raw.low
            return Code(raw, wide, bits, False, bias, floors)
    return None
