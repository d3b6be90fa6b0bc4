"""Which stored numbers must share a format, and which must stay floating point.

Whatever one pointer may reach has one *shape*. Subscripts and `*` lead to the same shape, and a
field to one of its own.
"""

from __future__ import annotations

from collections.abc import Iterator

from ...ir.source import Span
from .sites import Kind, Site


class Shape:
    def __init__(self, name: str, span: Span, function: str = "", pin: str | None = None) -> None:
        self.name, self.span, self.function = name, span, function
        self.pin = pin
        """Why it stays floating point; empty if that needs no remark."""
        self.fields: dict[str, Shape] = {}
        self.is_computed_with = False
        self._same: Shape | None = None
        self._site: Site | None = None

    def find(self) -> Shape:
        shape = self
        while shape._same is not None:
            shape = shape._same
        return shape

    def at(self, *path: str) -> Shape:
        shape = self.find()
        for name in path:
            if name not in shape.fields:
                field = shape.fields[name] = Shape(
                    f"{shape.name}.{name}", shape.span, shape.function
                )
                if shape.pin is not None:
                    field.pin = ""
            shape = shape.fields[name].find()
        return shape

    def keep_floating(self, reason: str = "") -> None:
        shape = self.find()
        if shape.pin is None:
            shape.pin = reason
            for field in shape.fields.values():
                field.keep_floating(reason)

    def unite(self, other: Shape) -> Shape:
        """The result has the name of this one."""
        first, second = self.find(), other.find()
        if first is not second:
            reasons = [x.pin for x in (first, second) if x.pin is not None]
            second._same = first
            first.is_computed_with |= second.is_computed_with
            for name, field in second.fields.items():
                first.at(name).unite(field)
            if reasons:
                first.keep_floating(max(reasons))
        return first.find()

    @property
    def site(self) -> Site:
        """Once all shapes are settled. Numbers that are only moved are not worth converting."""
        shape = self.find()
        if shape._site is None:
            pin = shape.pin if shape.is_computed_with else ""
            shape._site = Site(Kind.STORED, shape.name, shape.span, pin)
            shape._site.function = shape.function
        return shape._site

    def sites(self, depth: int = 8) -> Iterator[Site]:
        """Those of its numbers that have been asked for."""
        shape = self.find()
        if shape._site is not None:
            yield shape._site
        for field in shape.fields.values() if depth else ():
            yield from field.sites(depth - 1)
