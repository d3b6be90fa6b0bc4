"""The host code that packs and unpacks, and its place in a file."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from importlib import resources
from typing import NamedTuple

from annotator.analysis.narrowing.codes import Code
from annotator.analysis.narrowing.families import Family
from annotator.edits.findings import Edit
from annotator.ir.dialects import SPELLINGS
from annotator.ir.directives import Dialect, Direction, Role
from annotator.ir.printer import to_c
from annotator.ir.source import BYTE_ORDER_MARK, Source
from annotator.spelling import fresh_name

_LEADING = re.compile(
    rb"\s+|/\*.*?\*/|//[^\n]*|#[ \t]*(?P<word>\w*)(?P<rest>(?:/\*.*?\*/|\\\r?\n|[^\n])*)\n", re.S
)
_EXACT_IN_FLOAT = 2**22


class Format(NamedTuple):
    """A code, in the words of the template."""

    word: str
    code: Code
    arrays: str
    checks: tuple[tuple[str, ...], ...]
    """The lower end, the upper end and the place of each stated range."""

    @property
    def name(self) -> str:
        return f"FX_AS_{self.word.upper()}"

    @property
    def ratio(self) -> int:
        return self.code.wide // self.code.bits

    @property
    def meaning(self) -> str:
        fraction, low, high = self.code.raw
        step = 2.0**-fraction
        return f"{low * step:.6g} to {high * step:.6g} in steps of 2^{-fraction}"

    @property
    def work(self) -> str:
        fraction, low, high = self.code.raw
        small = max(-low, high) < _EXACT_IN_FLOAT and abs(fraction) < 100
        return "float" if self.code.wide == 32 and small else "double"

    @property
    def suffix(self) -> str:
        return "f" if self.work == "float" else ""

    @property
    def scale(self) -> str:
        return f"{2.0**self.code.raw.fraction!r}{self.suffix}"

    @property
    def low(self) -> str:
        return f"{self.code.raw.low}.0{self.suffix}"

    @property
    def high(self) -> str:
        return f"{self.code.raw.high}.0{self.suffix}"

    @property
    def below_half(self) -> str:
        """Adding a half itself would round the number just below a half up."""
        return "0.49999997f" if self.suffix else "0.49999999999999994"


def _checks(family: Family) -> tuple[tuple[str, ...], ...]:
    calls = (x.check for x in family.conversions if x.check)
    texts = [tuple(map(to_c, call.arguments[1:])) for call in calls]
    return tuple({text[:2]: text for text in reversed(texts)}.values())


def identifier(array: str) -> str:
    """For `s->u` or `v.data()`."""
    return (
        "_".join(word for word in re.findall(r"\w+", array) if word not in ("this", "data"))
        or "data"
    )


class Formats:
    """Each family has its own, so that arrays which may overlap unharmed get a shadow each."""

    def __init__(self, names: Mapping[Family, Sequence[str]]) -> None:
        taken: set[str] = set()
        self.of = {
            family: Format(
                fresh_name(taken, identifier(own[0]).lower()),
                family.code,
                ", ".join(own),
                _checks(family),
            )
            for family, own in names.items()
            if family.code
        }

    def runtime_edits(self, sources: Sequence[Source], dialect: Dialect) -> Iterator[Edit]:
        from jinja2 import StrictUndefined, Template

        spelling = SPELLINGS[dialect]
        send, fetch = (
            " ".join(
                (
                    spelling.directives[Role.UPDATE],
                    spelling.clause(Role.UPDATE, direction, ["bytes[0:size]"]),
                    *spelling.lenient_update,
                )
            )
            for direction in (Direction.TO, Direction.FROM)
        )
        file = resources.files("annotator.templates").joinpath("fixed").joinpath("narrow.c.j2")
        template = Template(
            file.read_text("utf-8"),
            undefined=StrictUndefined,
            trim_blocks=True,
            keep_trailing_newline=True,
        )
        text = template.render(
            formats=list(self.of.values()),
            shared=len(sources) > 1,
            mirrors=any(family.unseen_holders for family in self.of),
            send=send,
            fetch=fetch,
        )
        for source in sources:
            at = _after_includes(source)
            yield Edit(source, at, at, text.replace("\n", source.newline(at)))


def _after_includes(source: Source) -> int:
    """Before all code, outside every `#if`, and after the macros that select library features."""
    data = source.data
    place = at = len(BYTE_ORDER_MARK) * data.startswith(BYTE_ORDER_MARK)
    depth = 0
    while found := _LEADING.match(data, at):
        word, at = found["word"], found.end()
        if word == b"pragma" and found["rest"].strip() != b"once":
            break
        if word is not None:
            depth += word.startswith(b"if") - (word == b"endif")
            place = place if depth else at
    return place
