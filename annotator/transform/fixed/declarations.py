"""Types with integers for their real numbers, and what has to be declared for them."""

from __future__ import annotations

import re
from dataclasses import replace

from ...analysis.fixed.layouts import length_of
from ...analysis.fixed.shapes import Shape
from ...ir import types as t
from ...ir.printer import Printer
from ...ir.source import Span
from .codes import Code, Coder, held_format
from .texts import wrapped

_INDENT = "  "


def _spelled(type_: t.Type, name: str) -> str:
    return Printer().declaration(type_, name)


def _word(type_: t.Type) -> str:
    return (
        re.sub(r"\W+", "_", re.sub(r"^((const|struct|class)\s+)+", "", type_.name)).strip("_")
        or "record"
    )


class Declarations:
    def __init__(self, coder: Coder) -> None:
        self.coder = coder

    def type_for(self, type_: t.Type, shape: Shape) -> t.Type:
        """The same object where nothing changes."""
        if isinstance(type_, t.PointerType | t.ArrayType):
            old = t.pointee(type_)
            assert old is not None
            if (new := self.type_for(old, shape)) is old:
                return type_
            if isinstance(type_, t.PointerType):
                return replace(type_, target=new, name="")
            return replace(type_, element=new, name="")
        if shape.find().pin is not None:
            return type_
        if t.is_floating(type_) and (format_ := held_format(shape.site)):
            name = self.coder.type_name(format_)
            return t.ScalarType(
                t.Arithmetic.SIGNED, name=name, const=type_.const, size=format_.bits // 8
            )
        if not isinstance(type_, t.RecordType):
            return type_
        fields = [(x, self.type_for(x.type, shape.at(x.name))) for x in type_.record.fields]
        if all(new is x.type for x, new in fields):
            return type_
        rows = "".join(f"{_INDENT}{_spelled(new, x.name)};\n" for x, new in fields)
        name = self.coder.declared(
            f"typedef struct {{\n{rows}}} \0; /* {_word(type_)} */\n", f"{_word(type_)}_fx"
        )
        return replace(type_, name=name)

    def copied(self, value: str, type_: t.Type, target: Shape, source: Shape, span: Span) -> str:
        """A struct, by way of a function if its numbers change their formats."""
        new, old = (replace(self.type_for(type_, shape), const=False) for shape in (target, source))
        if new.name == old.name:
            return value
        rows = self._assignments(type_, target, source, "", span, 1)
        text = f"{self.coder.before_functions}static inline {new.name} \0({old.name} from) {{\n"
        text += f"{_INDENT}{new.name} to;\n{''.join(rows)}{_INDENT}return to;\n}}\n"
        return f"{self.coder.declared(text, f'to_{_word(new)}')}({value})"

    def _assignments(
        self, type_: t.Type, target: Shape, source: Shape, path: str, span: Span, depth: int
    ) -> list[str]:
        margin = _INDENT * depth
        if isinstance(type_, t.ArrayType):
            count, name = (length_of(type_) or 0) // (length_of(type_.element) or 1), f"i{depth}"
            inner = self._assignments(
                type_.element, target, source, f"{path}[{name}]", span, depth + 1
            )
            return [
                f"{margin}for (int {name} = 0; {name} < {count}; {name}++) {{\n",
                *inner,
                f"{margin}}}\n",
            ]
        if isinstance(type_, t.RecordType):
            parts = (
                (x.type, target.at(x.name), source.at(x.name), f"{path}.{x.name}")
                for x in type_.record.fields
            )
            return [row for part in parts for row in self._assignments(*part, span, depth)]
        value = Code(f"from{path}")
        if t.is_floating(type_):
            value = value._replace(
                format=held_format(source.site), type=type_, entry=source.site.entry, span=span
            )
            value = self.coder.stored(value, target.site, type_)
        return [margin + wrapped(f"to{path} = {value.text};", margin, len(margin)) + "\n"]
