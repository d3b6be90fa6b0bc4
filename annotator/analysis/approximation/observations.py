"""The ranges that `annotate train` saw, as stored beside each source file."""

from __future__ import annotations

import hashlib
import json
import math
import re
from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal
from pathlib import Path
from typing import NamedTuple

from ...errors import AnnotateError
from ...ir import statements as s
from ...ir.fixed import Region
from ...ir.walk import walk
from ...suffixes import ranges_path

VERSION = 1
_NOT_CODE = re.compile(r"/\*.*?\*/|//[^\n]*|#\s*pragma(?:\\\r?\n|[^\n])*|[\s{}]+", re.S)


class Seen(NamedTuple):
    low: float
    high: float
    is_integer: bool = False

    def joined(self, other: Seen | None) -> Seen:
        other = other or self
        return self._replace(low=min(self.low, other.low), high=max(self.high, other.high))

    def ends(self) -> tuple[str, str]:
        """For a hint: rounded outward, with no end crossing 0, so a divisor stays clear of it."""
        low, high = self.low, self.high
        if self.is_integer:  # a count is seldom the same in the next run
            least = -_power_above(-low) if low < 0 else min(int(low), 1)
            return str(least), str(_power_above(high) if high > 0 else 0)
        if low == high:
            low, high = sorted((low * 0.9, low * 1.1)) if low else (-1, 1)
            return f"{low:.2g}", f"{high:.2g}"
        size = math.floor(math.log10(high / 2 - low / 2 or high - low) + math.log10(2))
        return _rounded(low, size, ROUND_FLOOR), _rounded(high, size, ROUND_CEILING)


def _power_above(value: float) -> int:
    return 1 << (int(value) - 1).bit_length()


def _rounded(value: float, size: int, rounding: str) -> str:
    """To two digits of the range's width, or of the value itself where that is smaller."""
    exact = Decimal(value)
    unit = Decimal(1).scaleb(max(min(size, exact.adjusted()) - 1, exact.adjusted() - 14))
    return f"{float(exact.quantize(unit, rounding)) + 0.0:.15g}"


class Record(NamedTuple):
    """Of one region."""

    code: str
    """A digest, which directives, hints, comments and layout do not change."""
    ranges: Mapping[str, Seen]


def name_of(region: Region) -> str:
    """A statement goes by the number of its first loop, so that added lines do not rename it."""
    if region.is_function:
        return region.function.name
    start = region.statement.span.start
    loops = (x for x in walk(region.function.body) if isinstance(x, s.Loop))
    return f"{region.function.name}, loop {1 + sum(x.span.start < start for x in loops)}"


def digest_of(region: Region) -> str:
    code = _NOT_CODE.sub("", region.statement.span.text)
    return hashlib.sha256(code.encode("utf-8", "surrogateescape")).hexdigest()[:16]


def read_records(source: Path) -> dict[str, Record]:
    """Empty if the source has no such file. Raises `AnnotateError` for one that is not usable."""
    path = ranges_path(source)
    try:
        document = json.loads(path.read_bytes())
        if document["version"] != VERSION:
            raise AnnotateError(
                f"{path.name} has format version {document['version']}, not {VERSION}"
            )
        return {
            name: Record(
                str(entry["code"]), {x: _seen(*ends) for x, ends in entry["ranges"].items()}
            )
            for name, entry in document["regions"].items()
        }
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise AnnotateError(f"{path.name} cannot be read: {error.strerror}") from error
    except (
        ValueError,
        TypeError,
        KeyError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        raise AnnotateError(f"{path.name} is not a file of observed ranges") from error


def _seen(low: float, high: float) -> Seen:
    if not (math.isfinite(low) and math.isfinite(high) and low <= high):
        raise ValueError
    return Seen(low, high, isinstance(low, int) and isinstance(high, int))


def written_records(records: Mapping[str, Record]) -> bytes:
    regions = {
        name: {
            "code": x.code,
            "ranges": {place: seen[:2] for place, seen in sorted(x.ranges.items())},
        }
        for name, x in records.items()
    }
    text = json.dumps({"version": VERSION, "regions": regions}, indent=2)
    return re.sub(r"\[\s+(\S+),\s+(\S+)\s+\]", r"[\1, \2]", text).encode() + b"\n"
