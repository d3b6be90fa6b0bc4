"""The words for a conversion to fixed point, which the text, the page and the editor share."""

from __future__ import annotations

from collections.abc import Iterator
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from annotator.engine.conversions import Conversion, FixedValue
from annotator.spelling import listing, quoted

FORMATS = "Qm.n is a signed integer of m + n bits, in steps of 2^-n."


def _rounded(number: float, digits: int, rounding: str) -> str:
    """Outward, so that what is shown still holds. The last digits of a double are noise."""
    return (
        f"{float(Context(digits, rounding).create_decimal(f'{number:.13g}')) + 0.0:.{digits + 2}g}"
    )


def error(bound: float) -> str:
    return f"{float(_rounded(bound, 2, ROUND_CEILING)):.2g}"


def value_name(value: FixedValue) -> str:
    is_inner = value.function and value.name != f"{value.function}()"
    name = f"{value.function}: {value.name}" if is_inner else value.name
    return f"{name} ('{value.target}')" if value.target not in (None, name) else name


def value_range(value: FixedValue) -> str:
    if value.low is None and value.high is None:
        return "unknown"
    # An input's ends are those of its hint, moved out to the next `float`.
    ends = [
        x and float(f"{x:.6g}") if value.role == "input" else x for x in (value.low, value.high)
    ]
    low = "-inf" if ends[0] is None else _rounded(ends[0], 4, ROUND_FLOOR)
    high = "inf" if ends[1] is None else _rounded(ends[1], 4, ROUND_CEILING)
    return f"{low} to {high}" + " (observed)" * value.observed


def value_bound(value: FixedValue) -> str:
    """A star marks a bound that holds only while no test flips."""
    if value.bound is not None:
        return error(value.bound)
    return "none" if value.stable_bound is None else f"{error(value.stable_bound)}*"


def summary(conversion: Conversion) -> Iterator[tuple[str, str]]:
    """Labels, each with its text."""
    bound, stable = conversion.bound, conversion.stable_bound
    if conversion.declined is None:
        text = "none" if bound is None else f"{error(bound)} on each output"
        if stable is not None and (bound is None or float(error(stable)) < float(error(bound))):
            text += f"; {error(stable)}{'*' * (bound is None)} while rounding flips no test"
        asked = f" (max_error is {conversion.max_error:g})" if conversion.max_error else ""
        yield "Error bound", text + asked
    if conversion.flips:
        lines = [place.line for place in conversion.flips]
        yield "Tests that can flip", f"line{'s' * (len(set(lines)) > 1)} {listing(lines)}"
    if conversion.gain is not None:
        yield (
            "Estimated gain",
            f"{conversion.gain:.1f}x in instructions, on a processor with no FPU",
        )
    yield from (("Storage", text) for text in conversion.storage)
    if conversion.observed:
        yield (
            "Observed",
            f"a run gave the range of {quoted(conversion.observed)}; other input may saturate",
        )
