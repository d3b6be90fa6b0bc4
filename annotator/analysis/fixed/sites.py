"""The places that get a format: stored values, operations, and conversions from floating point."""

from __future__ import annotations

from enum import Enum
from math import inf

from ...ir.fixed import Range
from ...ir.source import Span
from .formats import LEAST_FRACTION, MOST_FRACTION, Format, fitting
from .intervals import Interval

_WIDE_SPREAD, _HOPELESS_SPREAD = 2.0**17, 2.0**50
"""How many times its usual size a value's range may be for 32 bits, and for 64."""
_GREATEST = 2.0**-LEAST_FRACTION
UNBOUNDED = "has no finite range"
TOO_WIDE = "has a range too wide for 64 bits"


class Kind(Enum):
    STORED = "stored"
    OPERATION = "operation"
    ENTRY = "entry"
    """It saturates at its range, so that range holds whatever the input is."""
    INTEGER = "integer"
    """An integer that becomes a real number, with no rounding."""
    COMPARISON = "comparison"
    """As wide as it takes to hold both sides exactly."""


class Site:
    """Its format follows from what earlier passes saw here."""

    def __init__(self, kind: Kind, name: str, span: Span, pinned: str | None = None) -> None:
        self.kind, self.name, self.span = kind, name, span
        self.pinned = pinned
        """Why it stays floating point whatever its range; empty if that needs no remark."""
        self.chosen_bits: int | None = None
        self.function = ""
        self.stated: Range | None = None
        self.limit: Interval | None = None
        """The range at which stores saturate."""
        self.keeps_stores = False
        """For the entry of an outside array: stores are rounded to its format too."""
        self._entry: Site | None = None
        self.reset()

    def reset(self) -> None:
        self.floating = self.pinned
        self.bits = self.chosen_bits or 32
        self.range: Interval | None = None
        self.enough: int | None = None
        self.format: Format | None = None
        """The one that the last pass used."""
        self.sentinel = inf
        """Constants of this size or more are stored as the greatest integer; nothing but a
        comparison may then read them."""
        self.takes_sentinels = True
        self.saturates = False
        self.cause = UNBOUNDED
        """What to say if it turns out to have no range."""
        self.growths = 0
        self._formats: dict[int | None, Format] = {}

    @property
    def entry(self) -> Site:
        """Where its value is converted, if it stays floating point and an integer is wanted."""
        if self._entry is None:
            self._entry = Site(Kind.ENTRY, self.name, self.span)
            self._entry.function, self._entry.stated = self.function, self.stated
        return self._entry

    def with_entry(self) -> list[Site]:
        return [self, self._entry] if self._entry else [self]

    def format_for(self, span: Interval, enough: int | None = None) -> Format | None:
        """Before its range is known, the span stands in for that."""
        if self.floating is not None:
            return None
        if self.range is None:
            usable = span.magnitude < _GREATEST
            self.format = fitting(self.bits, span, enough) if usable else None
            return self.format
        if enough not in self._formats:
            self._formats[enough] = fitting(self.bits, self.range, enough)
        self.format = self._formats[enough]
        return self.format

    def raw_limits(self) -> tuple[int, int]:
        """The integers at which an entry saturates. What cannot be 0 is not rounded to it."""
        assert self.range is not None and self.format is not None
        low, high = raw_limits(self.range, self.format)
        return max(low, 1) if self.range.low > 0 else low, min(
            high, -1
        ) if self.range.high < 0 else high

    def learn(self, span: Interval, usual: float, fraction: int | None) -> bool:
        """Takes in what a pass saw. Tells whether that pass rested on a wrong format."""
        if self.floating is not None:
            return False
        before = self._decisions()
        if self.range is not None and not self.range.covers(span) and self.kind is Kind.ENTRY:
            span = span.blurred(2.0 ** (2 * self.growths - 10))
        elif (
            self.growths > 1
            and self.range is not None
            and self.kind in (Kind.STORED, Kind.OPERATION)
            and not fitting(self.bits, self.range).holds(span)
        ):
            span = span.blurred(2.0**self.growths)
        if self.kind is Kind.STORED and fraction is not None:
            known = self.enough
            self.enough = (
                max(fraction, 0) if known is None else known if fraction <= known else MOST_FRACTION
            )
        if self.kind in (Kind.ENTRY, Kind.INTEGER):
            span = Interval(span.low, span.high)
        self.range = span if self.range is None else self.range.hull(span)
        self._formats = {}
        self._choose_width(usual, fraction)
        changed = before != self._decisions()
        self.growths += changed
        if changed and self.growths > 8:
            self.floating = UNBOUNDED
        return changed

    def _choose_width(self, usual: float, fraction: int | None) -> None:
        assert self.range is not None
        size = self.range.magnitude
        if not size < _GREATEST:
            self.floating = TOO_WIDE if self.range.is_finite else self.cause
            self.sentinel = inf
            return
        exact = fraction is not None and Format(self.bits, fraction).holds(self.range)
        if self.kind in (Kind.INTEGER, Kind.COMPARISON):
            self.bits = self.bits if exact else 64
        elif usual and size > max(usual * _HOPELESS_SPREAD, _WIDE_SPREAD):
            self.floating = TOO_WIDE
        elif usual and size > usual * _WIDE_SPREAD and self.chosen_bits is None:
            self.bits = 64
        if self.sentinel < inf and self.sentinel <= 4 * size:
            self.takes_sentinels, self.sentinel = False, inf

    def _decisions(self) -> object:
        if self.range is None or self.floating is not None:
            return self.floating
        limits = self.range if self.kind in (Kind.ENTRY, Kind.INTEGER) else None
        return fitting(self.bits, self.range, self.enough), limits, self.takes_sentinels


def raw_limits(span: Interval, format_: Format) -> tuple[int, int]:
    """The span's ends as integers of the format, rounded outward."""
    most, (low, high, _) = format_.most - 1, span.on_grid(format_.fraction)
    low, high = (max(-most, min(most, end / format_.step)) for end in (low, high))
    return int(low), int(high)
