"""Reading what a program gave as an array of numbers."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotator.ir.source import decode, encode

from .options import ELEMENTS

# Not the digits of a name such as `x2`, of an address, or of a label such as `a[3]`.
_NUMBER = re.compile(
    rb"0x[0-9a-f]+|(?:\[\d+\])+(?=\s*[=:])"
    rb"|(?<![\w.])([-+]?(?:(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?|(?:nan|inf)\b))",
    re.IGNORECASE,
)
_COMMAS = bytes.maketrans(b",;", b"  ")
_GAP = rb"(?:\s|#[^\r\n]*[\r\n])+"
_IMAGE_START = re.compile(rb"P[2356][\s#]")
_IMAGE_HEADER = re.compile(rb"\s*P([2356])" + (_GAP + rb"(\d{1,9})") * 3 + rb"\s")
_COMMENT = re.compile(rb"#[^\r\n]*")
_PIECE = 1 << 20


class Unreadable(Exception):
    """The message goes on from the output's name, as in "is cut short"."""


class Values(NamedTuple):
    numbers: NDArray[Any]
    kind: str
    """`text`, `image` or `raw`."""
    peak: float | None = None
    """The greatest value that the format can hold, where it has one of use."""


def read_values(
    data: bytes, element: str | None = None, ignore: Sequence[re.Pattern[str]] = ()
) -> Values:
    if element is not None:
        return _raw(data, element)
    if _IMAGE_START.match(data):
        return _images(data)
    if b"\0" in data:
        raise Unreadable("is binary, but no PGM or PPM image; state its type with --element")
    if ignore:
        lines = decode(data).split("\n")
        data = encode("\n".join(x for x in lines if not any(p.search(x) for p in ignore)))
    return Values(_numbers(data), "text")


def _raw(data: bytes, element: str) -> Values:
    kind = np.dtype(ELEMENTS[element])
    if len(data) % kind.itemsize:
        raise Unreadable(f"has {len(data):,} bytes, which is no whole number of {element} values")
    is_pixel = kind.kind == "u" and kind.itemsize <= 2
    return Values(np.frombuffer(data, kind), "raw", float(np.iinfo(kind).max) if is_pixel else None)


def _images(data: bytes) -> Values:
    """A binary file may hold several frames, one after another."""
    frames, at, peak = [], 0, 0
    while header := _IMAGE_HEADER.match(data, at):
        magic, width, height, most = map(int, header.groups())
        if not 0 < most < 1 << 16:
            raise Unreadable(f"is an image whose greatest value is {most}, not 1 to 65535")
        count, peak = width * height * (3 if magic in (3, 6) else 1), max(peak, most)
        if magic in (2, 3):
            frames.append(_numbers(_COMMENT.sub(b"", data[header.end() :]))[:count])
            at = len(data)
        else:
            kind = np.dtype("u1" if most < 256 else ">u2")
            held = min(count, (len(data) - header.end()) // kind.itemsize)
            frames.append(np.frombuffer(data, kind, held, header.end()))
            at = header.end() + count * kind.itemsize
        if len(frames[-1]) < count:
            raise Unreadable(f"is an image that has {len(frames[-1]):,} of its {count:,} values")
    if not frames:
        raise Unreadable("starts as a PGM or PPM image, but its header is damaged")
    return Values(np.concatenate(frames), "image", float(peak))


def _numbers(text: bytes) -> NDArray[np.float64]:
    """In pieces, so that a heading does not cost the whole file the quick way."""
    pieces: list[NDArray[np.float64]] = [np.empty(0)]
    start = 0
    while start < len(text):
        end = text.find(b"\n", start + _PIECE) + 1 or len(text)
        pieces.append(_piece(text[start:end]))
        start = end
    return np.concatenate(pieces)


def _piece(text: bytes) -> NDArray[np.float64]:
    with suppress(ValueError):
        return np.fromiter(map(float, text.translate(_COMMAS).split()), np.float64)
    return np.fromiter(map(float, filter(None, _NUMBER.findall(text))), np.float64)
