"""C text for a real number, and for the changes of its representation."""

from __future__ import annotations

import re
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from ...analysis.fixed.constants import format_of, middle, raw
from ...analysis.fixed.formats import Format
from ...analysis.fixed.intervals import Interval
from ...analysis.fixed.sites import Site, raw_limits
from ...ir import types as t
from ...ir.fixed import Range
from ...ir.printer import ASSIGNMENT, POSTFIX, PREFIX
from ...ir.source import NOWHERE, Span
from ...spelling import fresh_name
from .texts import wrapped


class Code(NamedTuple):
    text: str
    level: int = POSTFIX
    """Its precedence."""
    format: Format | None = None
    """None for floating point."""
    exact: Interval | None = None
    """For a constant, whose text is in floating point."""
    type: t.Type = t.DOUBLE
    entry: Site | None = None
    span: Span = NOWHERE
    literal: int | None = None
    product: tuple[str, int] | None = None
    """For a call of `mul`: its text before the shift, and the shift."""

    def at(self, context: int) -> str:
        return f"({self.text})" if self.level < context else self.text


def held_format(slot: Site) -> Format | None:
    return slot.format_for(slot.range, slot.enough) if slot.range else None


def _kind(type_: t.Type) -> str:
    return "float" if (type_.size or 8) <= 4 else "double"


def integer_text(value: int) -> str:
    return f"{value}LL" if abs(value) >= 1 << 31 else str(value)


class Coder:
    """For one file."""

    def __init__(self, prefix: str, where: Callable[[Span], str], taken: set[str]) -> None:
        self.prefix, self._where, self.taken = prefix, where, taken
        self.pending: list[str] = []
        """Declarations that are yet to be written, before the first function that needs them."""
        self.before_functions = ""
        """A line that lets a kernel call the function below it."""
        self.scope = ""
        """The namespace or class that they go into."""
        self._names: dict[tuple[str, str], str] = {}
        self.formats: dict[Format, str] = {}
        """Those that have been named."""

    def named(self, text: str, wanted: str) -> tuple[str, bool]:
        """The name for a text that has a NUL in its place, and whether it is new."""
        key = self.scope, text
        is_new = key not in self._names
        if is_new:
            self._names[key] = fresh_name(self.taken, wanted)
        return self._names[key], is_new

    def declared(self, text: str, wanted: str) -> str:
        name, is_new = self.named(text, wanted)
        self.pending += [text.replace("\0", name)] * is_new
        return name

    def type_name(self, format_: Format) -> str:
        name = f"{self.prefix}{format_.bits}_{format_.fraction}".replace("-", "m")
        return self.formats.setdefault(format_, name)

    def call(self, name: str, width: int, result: Format | None, *given: Code | int) -> Code:
        arguments = ", ".join(
            integer_text(x) if isinstance(x, int) else x.at(ASSIGNMENT) for x in given
        )
        code = Code(
            f"{self.prefix}{width}_{name}({arguments})",
            POSTFIX,
            result and Format(width, result.fraction),
        )
        return self.resized(code, result) if result else code

    def resized(self, code: Code, format_: Format) -> Code:
        """For the same fraction."""
        if code.format is None or code.format.work == format_.work or code.literal is not None:
            return code._replace(format=format_)
        return Code(f"(int{format_.work}_t){code.at(PREFIX)}", PREFIX, format_)

    def literal(self, value: int, format_: Format, meaning: Code | None = None) -> Code:
        value = max(-format_.most, min(format_.most, value))
        text = integer_text(value)
        if meaning and meaning.exact and value != middle(meaning.exact):
            spelled = " ".join(meaning.text.split())
            short = len(spelled) <= 24 and "*/" not in spelled and "/*" not in spelled
            text += f" /* {spelled if short else f'{middle(meaning.exact):.9g}'} */"
        return Code(text, PREFIX if value < 0 else POSTFIX, format_, literal=value)

    def aligned(self, code: Code, format_: Format) -> Code:
        if code.exact is not None:
            huge = not code.exact.magnitude < 2.0**200
            return self.literal(
                format_.most * (1 if code.exact.low > 0 else -1)
                if huge
                else raw(code.exact, format_),
                format_,
                code,
            )
        code = self.fixed(code, format_)
        assert code.format is not None
        shift = code.format.fraction - format_.fraction
        if shift > 0 and code.product and code.text == f"{code.product[0]}{code.product[1]})":
            text, own = f"{code.product[0]}{code.product[1] + shift})", code.format.work
            return self.resized(Code(text, POSTFIX, Format(own, format_.fraction)), format_)
        if shift > 0:
            return self.call("shr", code.format.work, format_, code, shift)
        if shift < 0:
            return self.call("shl", max(code.format.work, format_.work), format_, code, -shift)
        return self.resized(code, format_)

    def factor(self, code: Code, site: Site) -> Code:
        assert site.format is not None
        if code.exact is not None:
            return self.aligned(code, format_of(code.exact, site.bits))
        return self.fixed(code, site.format)

    def fixed(self, code: Code, otherwise: Format) -> Code:
        """Code that no input reaches has no entry, and takes the given format."""
        if code.format is not None or code.exact is not None:
            return code
        entry = code.entry
        if entry is None or entry.range is None or entry.floating is not None:
            format_, limits = otherwise, (-otherwise.most, otherwise.most)
        else:
            format_, limits = entry.format_for(entry.range) or otherwise, entry.raw_limits()
            if entry.stated is not None and not entry.keeps_stores:
                return self._read(code, entry, format_)
            code = self._checked(code, entry, self.label(code.span, entry))
        return self.call(
            f"from_{_kind(code.type)}", format_.work, format_, code, format_.fraction, *limits
        )

    def _read(self, code: Code, entry: Site, format_: Format) -> Code:
        """An input has a function of its own, so that its range is spelled once."""
        assert entry.stated is not None
        kind, name = _kind(code.type), str(entry.stated.place)
        value = self._checked(Code("x", type=code.type), entry, "where")
        value = self.call(
            f"from_{kind}", format_.work, format_, value, format_.fraction, *entry.raw_limits()
        )
        head = f"/* Converts {name}, saturating. */\n{self.before_functions}"
        head += f"static inline {self.type_name(format_)} \0({kind} x, const char *where)"
        text = f"{head} {{\n  {wrapped(f'return {value.text};', '  ', 2)}\n}}\n"
        reader = self.declared(text, "read_" + re.sub(r"\W+", "_", name).strip("_"))
        return Code(
            f"{reader}({code.at(ASSIGNMENT)}, {self.label(code.span, entry)})", POSTFIX, format_
        )

    def _checked(self, code: Code, entry: Site, label: str) -> Code:
        """An array that is also written may hold more than was stated."""
        if entry.stated is None or entry.range is None:
            return code
        kind, slack = _kind(code.type), entry.range.magnitude * 2.0**-20
        low = (
            entry.range.low
            if entry.range.low < entry.stated.low - Fraction(slack)
            else entry.stated.low
        )
        high = (
            entry.range.high
            if entry.range.high > entry.stated.high + Fraction(slack)
            else entry.stated.high
        )
        ends = ", ".join(repr(float(end)) + "f" * (kind == "float") for end in (low, high))
        return Code(
            f"{self.prefix}_check_{kind}({code.at(ASSIGNMENT)}, {ends}, {label})", type=code.type
        )

    def label(self, span: Span, input_: Site | Range) -> str:
        """What a checked build calls a read of it."""
        stated = input_.stated if isinstance(input_, Site) else input_
        if stated is None:
            return ""
        text = f"{self._where(stated.span if span is NOWHERE else span)}: {stated.place}"
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("??", "?\\?") + '"'

    def floating(self, code: Code, type_: t.Type) -> Code:
        if code.format is None:
            return code
        result = self.call(f"to_{_kind(type_)}", code.format.work, None, code, code.format.fraction)
        return result._replace(type=type_)

    def clamped(self, code: Code, low: int, high: int) -> Code:
        assert code.format is not None
        return self.call("clamp", code.format.work, code.format, code, low, high)

    def stored(self, code: Code, slot: Site, type_: t.Type) -> Code:
        if slot.limit is not None and slot.stated is not None and code.exact is None:
            if code.format is None:
                code = code._replace(entry=slot.entry)
            elif slot.stated.final:
                code = self.clamped(code, *raw_limits(slot.limit, code.format))
        format_ = held_format(slot)
        if format_ is None:
            return self.floating(self._kept(code, slot.entry), type_)
        if code.exact is not None and code.exact.least >= slot.sentinel:
            return Code(f"{'-' * (code.exact.low < 0)}INT{format_.bits}_MAX", PREFIX, format_)
        code = self.aligned(code, format_)
        if format_.bits < 32 and code.literal is None:
            return Code(f"({self.type_name(format_)}){code.at(PREFIX)}", PREFIX, format_)
        return code

    def _kept(self, code: Code, entry: Site) -> Code:
        """Rounded and saturated as narrow storage would hold it."""
        format_ = entry.format_for(entry.range) if entry.keeps_stores and entry.range else None
        if format_ is None or not (code.format or code.exact or (code.entry and code.entry.format)):
            return code
        assert entry.range is not None
        code = self.aligned(code, format_) if code.exact else self.fixed(code, format_)
        assert code.format is not None
        own, shift = code.format, code.format.fraction - format_.fraction
        if shift > 0:
            code = self.call(
                "round", own.work, own._replace(fraction=format_.fraction), code, shift
            )
        elif shift < 0:
            wide = Format(64 if format_.bits == 32 else 32, format_.fraction)
            code = self.aligned(self.clamped(code, *raw_limits(entry.range, own)), wide)
        return self.clamped(code, *entry.raw_limits())
