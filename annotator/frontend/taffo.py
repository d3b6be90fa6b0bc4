"""The language of TAFFO's `annotate` strings."""

from __future__ import annotations

import re
from fractions import Fraction
from typing import NamedTuple

from ..spelling import nearest
from .errors import Unreadable
from .fixed_numbers import number_of

_TOKEN = re.compile(r"'(?:@.|[^'@])*'|[-+]?\.?\d(?:[eEpP][-+]|[\w.])*|\w+|\S", re.S)
_PATTERN = re.compile(r"\b(?:scalar\s*\(|struct\s*\[|(?:err)?target\s*\(\s*'|range\s*\()")
_TOP = ("scalar", "struct", "target", "errtarget", "backtracking")
_DATA = ("range", "type", "error", "disabled", "final")
_DEEPEST = 50


class Scalar(NamedTuple):
    ends: tuple[Fraction, Fraction] | None = None
    error: Fraction = Fraction(0)
    disabled: bool = False
    final: bool = False


class Struct(NamedTuple):
    members: tuple[Scalar | Struct | None, ...]
    """In the order of the fields; None for `void`."""


class Annotation(NamedTuple):
    pattern: Scalar | Struct
    target: str | None = None


def is_taffo(text: str) -> bool:
    """Other tools use the attribute too."""
    return _PATTERN.search(text) is not None


def parse_annotation(text: str) -> Annotation:
    """Raises `Unreadable`."""
    return _Parser(text).annotation()


class _Parser:
    def __init__(self, text: str) -> None:
        self._tokens: list[str] = _TOKEN.findall(text)[::-1]

    def annotation(self) -> Annotation:
        patterns, target = [], None
        while self._tokens:
            word = self._word(_TOP)
            if word in ("scalar", "struct"):
                patterns.append(self._scalar() if word == "scalar" else self._struct(0))
            elif word != "backtracking":
                target = self._name()
            elif self._accept("("):  # the whole function is converted, whatever the depth
                self._take()
                self._expect(")")
        if len(patterns) != 1:
            raise Unreadable("it needs exactly one `scalar(...)` or `struct[...]`")
        return Annotation(patterns[0], target)

    def _name(self) -> str:
        self._expect("(")
        text = self._take()
        if len(text) < 2 or not text.startswith("'"):
            raise Unreadable("a target's name goes in single quotes")
        self._expect(")")
        return re.sub("@(.)", r"\1", text[1:-1])

    def _struct(self, depth: int) -> Struct:
        if depth > _DEEPEST:
            raise Unreadable("it is nested too deeply")
        self._expect("[")
        members: list[Scalar | Struct | None] = []
        while not self._accept("]"):
            if members:
                self._expect(",")
            word = self._word(("scalar", "struct", "void"))
            if word == "struct":
                members.append(self._struct(depth + 1))
            else:
                members.append(self._scalar() if word == "scalar" else None)
        return Struct(tuple(members))

    def _scalar(self) -> Scalar:
        self._expect("(")
        found, held = Scalar(), None
        while not self._accept(")"):
            word = self._word(_DATA)
            if word in ("disabled", "final"):
                found = (
                    found._replace(disabled=True)
                    if word == "disabled"
                    else found._replace(final=True)
                )
                continue
            self._expect("(")
            if word == "range":
                low = self._number()
                self._expect(",")
                found = found._replace(ends=(low, self._number()))
            elif word == "error":
                found = found._replace(error=abs(self._number()))
            else:
                held = self._held_by_type()
            self._expect(")")
        return found._replace(ends=found.ends or held)

    def _held_by_type(self) -> tuple[Fraction, Fraction]:
        """Formats are chosen from ranges, so a stated one counts as the range that it holds."""
        signed = self._accept("signed") or not self._accept("unsigned")
        bits, fraction = self._number(), self._number()
        if bits not in range(1, 129) or fraction not in range(-128, 129):
            raise Unreadable("`type` takes a width and a number of fraction bits")
        step, count = Fraction(2) ** -int(fraction), 2 ** (int(bits) - signed)
        return -count * step * signed, (count - 1) * step

    def _number(self) -> Fraction:
        sign = "-" if self._accept("-") else ""
        text = self._take()
        return number_of(sign + (text if "x" in text.lower() else text.rstrip("fFlL") or text))

    def _word(self, valid: tuple[str, ...]) -> str:
        word = self._take()
        if word not in valid:
            raise Unreadable(f"unexpected `{word}`; did you mean `{nearest(word, valid)}`?")
        return word

    def _take(self) -> str:
        if not self._tokens:
            raise Unreadable("it ends too early")
        return self._tokens.pop()

    def _accept(self, text: str) -> bool:
        return self._tokens[-1:] == [text] and bool(self._tokens.pop())

    def _expect(self, text: str) -> None:
        if not self._accept(text):
            found = f" before `{self._tokens[-1]}`" if self._tokens else ""
            raise Unreadable(f"`{text}` is missing{found}")
