"""C text for the operations on numbers that are held in integers."""

from __future__ import annotations

import math

from ...analysis.fixed.branches import MIRRORED
from ...analysis.fixed.constants import middle
from ...analysis.fixed.formats import Format
from ...analysis.fixed.sites import Site
from ...ir import types as t
from ...ir.printer import PRECEDENCE, PREFIX
from .codes import Code, Coder


def infix(left: Code, operator: str, right: Code, format_: Format | None = None) -> Code:
    level = PRECEDENCE[operator]
    return Code(f"{left.at(level)} {operator} {right.at(level + 1)}", level, format_)


def negated(code: Code) -> Code:
    text = code.at(PREFIX)
    return Code(f"-({text})" if text.startswith("-") else f"-{text}", PREFIX, code.format)


def _format(code: Code | Site) -> Format:
    assert code.format is not None
    return code.format


class Operations:
    """Each takes a site that has a format, and does what the analysis supposed of it."""

    def __init__(self, coder: Coder) -> None:
        self._coder = coder

    def arithmetic(self, site: Site, operator: str, left: Code, right: Code) -> Code:
        coder, result = self._coder, _format(site)
        if operator in "+-":
            return infix(
                coder.aligned(left, result), operator, coder.aligned(right, result), result
            )
        a, b = coder.factor(left, site), coder.factor(right, site)
        if operator == "*":
            return self._product(a, b, result)
        width, shift = (
            max(_format(a).work, _format(b).work, result.work),
            _format(b).fraction - _format(a).fraction,
        )
        return coder.call("div", width, result, a, b, result.fraction + shift)

    def _product(self, a: Code, b: Code, result: Format) -> Code:
        coder, full = self._coder, _format(a).fraction + _format(b).fraction
        width = max(_format(a).work, _format(b).work)
        for own, other in ((a, b), (b, a)):
            if other.literal in (1, -1):
                code = own if other.literal == 1 else negated(own)
                return coder.aligned(code._replace(format=Format(_format(own).work, full)), result)
        if width < result.work:
            wide = Code(f"(int64_t){a.at(PREFIX)}", PREFIX)
            return coder.aligned(infix(wide, "*", b, Format(64, full)), result)
        if full == result.fraction:
            return coder.resized(infix(a, "*", b, Format(width, full)), result)
        shift = full - result.fraction
        code = coder.call("mul", width, result, a, b, shift)
        return (
            code._replace(product=(code.text.removesuffix(f"{shift})"), shift))
            if width == result.work
            else code
        )

    def signed(self, site: Site, name: str, operand: Code) -> Code:
        code = self._coder.aligned(operand, _format(site))
        return (
            negated(code)
            if name == "-"
            else self._coder.call("abs", _format(site).work, site.format, code)
        )

    def extreme(self, site: Site, name: str, left: Code, right: Code) -> Code:
        given = (self._coder.aligned(x, _format(site)) for x in (left, right))
        return self._coder.call(name, _format(site).work, site.format, *given)

    def curve(self, site: Site, name: str, argument: Code) -> Code:
        code, result = self._coder.factor(argument, site), _format(site)
        width = max(_format(code).work, result.work)
        return self._coder.call(name, width, result, code, _format(code).fraction, result.fraction)

    def angle(self, site: Site, inner: Site, y: Code, x: Code) -> Code:
        given, result = (
            (self._coder.aligned(code, _format(inner)) for code in (y, x)),
            _format(site),
        )
        return self._coder.call(
            "atan2", max(_format(inner).work, result.work), result, *given, result.fraction
        )

    def step(self, site: Site, name: str, argument: Code) -> Code:
        code = self._coder.factor(argument, site)
        own = _format(code)
        if own.fraction <= 0:
            return code
        routine = {"floor": "shr", "trunc": "trunc"}.get(
            name, "round_away" if "round" in name else "round"
        )
        return self._coder.call(routine, own.work, Format(own.work, 0), code, own.fraction)

    def whole(self, code: Code) -> Code:
        return self._coder.aligned(code, Format(64, 0)) if _format(code).fraction else code

    def from_integer(self, site: Site, code: Code, type_: t.Type) -> Code:
        result = Format(_format(site).bits, 0)
        fits = (type_.size or 8) < 4 or (type_.size == 4 and not t.is_unsigned(type_))
        if site.saturates and site.range is not None:
            ends = (int(end) for end in site.range[:2])
            return self._coder.call(
                "clamp", 32 if fits and result.bits == 32 else 64, result, code, *ends
            )
        if fits and result.bits == 32:
            return code._replace(format=result)
        return Code(f"(int{result.bits}_t){code.at(PREFIX)}", PREFIX, result)

    def comparison(self, site: Site, operator: str, left: Code, right: Code) -> Code:
        coder, common = self._coder, _format(site)
        if left.exact is not None:
            return self.comparison(site, MIRRORED[operator], right, left)
        if right.exact is None:
            return infix(coder.aligned(left, common), operator, coder.aligned(right, common))
        code = coder.fixed(left, common)
        own = _format(code)
        edge = max(-(2.0**100), min(2.0**100, middle(right.exact))) / own.step
        if operator in ("==", "!="):
            value = int(edge) if edge.is_integer() else own.most
        else:
            value = math.ceil(edge) if operator in ("<", ">=") else math.floor(edge)
        # No value is within a step of its type's ends, so a constant beyond them may stop there.
        value = max(1 - own.most, min(own.most - 1, value))
        return infix(code, operator, coder.literal(value, own, right))
