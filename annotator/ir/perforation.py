"""What a directive or hint asks of loop perforation."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import NamedTuple

from .directives import Directive

WORDS = ("perforation", "fixup", "level")
FIXUPS = ("none", "copy", "avg", "min", "max", "linear")
_MOST_DECIMALS = 6
"""So that an iteration's number times the period fits in 64 bits."""
_DECIMAL = re.compile(r"\(*([-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]{1,2})?)[fFlL]?\)*")
_SHARES_A_LOOP = frozenset({"for", "loop", "distribute", "simd", "taskloop"})


class Request(NamedTuple):
    rate: Fraction
    fixup: str
    directive: Directive
    """The hint or directive that has the words."""
    level: int = 1

    @property
    def reads_neighbours(self) -> bool:
        """Whether a skipped output rests on more than one kept iteration."""
        return self.fixup not in ("none", "copy")

    def hint(self, level: int) -> str:
        """What follows `#pragma`."""
        rate = decimal(self.rate)
        return f"annotate perforation({rate}) fixup({self.fixup})" + f" level({level})" * (
            level > 1
        )


def decimal(rate: Fraction) -> str:
    return f"{float(rate):.{_MOST_DECIMALS}f}".rstrip("0").rstrip(".")


def rate_of(text: str, noun: str = "rate") -> Fraction:
    """Exact. Raises a `ValueError` that says what is wrong."""
    found = _DECIMAL.fullmatch(text)
    if found is None:
        raise ValueError(f"the {noun} must be a decimal number, not `{text}`")
    rate = Fraction(found[1])
    if not 0 <= rate < 1:
        raise ValueError(f"the {noun} must be at least 0 and below 1, not {found[1]}")
    if 10**_MOST_DECIMALS % rate.denominator:
        raise ValueError(f"the {noun} may have at most {_MOST_DECIMALS} decimals")
    return rate


def request_in(directive: Directive) -> Request | None:
    """The frontend has checked the words."""
    said = {c.name: "".join(c.words).replace(" ", "") for c in directive.clauses if c.name in WORDS}
    if "perforation" not in said:
        return None
    rate, level = rate_of(said["perforation"]), int(said.get("level", 1))
    return Request(rate, said.get("fixup", "copy"), directive, level)


def shares_loop(directive: Directive) -> bool:
    """Whether it says that the iterations of the loop below may run at once."""
    family, *words = directive.name.split()
    serial = "serial" in words or directive.clauses_named("seq")
    return family in ("omp", "acc") and not serial and not _SHARES_A_LOOP.isdisjoint(words)
