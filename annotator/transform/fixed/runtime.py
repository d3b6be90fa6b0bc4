"""The C text of the integer routines that a converted file calls."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import cache
from importlib import resources
from typing import TYPE_CHECKING

from ...analysis.fixed.polynomials import SERIES, constants, polynomial

if TYPE_CHECKING:
    from jinja2 import Template

_FILES = ("arithmetic.c.j2", "conversions.c.j2", "functions.c.j2", "checks.c.j2")
_WIDTH = re.compile(r"(?:(?<=\bfx)|(?<=int))W(?=_)")
_OURS = re.compile(r"\b(?:fx(?=(?:32|64)?_)|FX(?=_))|(?<=-D)FX")
_CHECKS = "check_float|check_double|within|held"
_REPORTS = """/* -DANNOTATE_CHECKED reports each input that is outside its stated range. */
#ifdef ANNOTATE_CHECKED
#include <stdio.h>
#endif
"""
_DEFINITION = re.compile(r"^(?=FX_(?:INLINE|STATIC) )", re.MULTILINE)


def _text(name: str) -> str:
    folder = resources.files("annotator.templates").joinpath("fixed")
    return folder.joinpath(name).read_text("utf-8")


@cache
def _template() -> Template:
    from jinja2 import Environment, StrictUndefined

    text = "".join(map(_text, _FILES))
    return Environment(undefined=StrictUndefined, trim_blocks=True).from_string(text)


@cache
def _definition(name: str, on_device: bool) -> str:
    digits, _, operation = name[2:].partition("_")
    width = int(digits or 32)
    raws = {key: constant.raw for key, constant in constants(width).items()}
    values = {"W": width, "hex": lambda raw: f"0x{raw:0{width // 4}x}u", **raws}
    macros = _template().make_module({**values, "on_device": on_device})
    if (series := operation.removesuffix("_series")) != operation and series in SERIES:
        text = vars(macros)["series"](series, polynomial(series, width).coefficients)
    else:
        text = vars(macros)[operation]()
    return _WIDTH.sub(str(width), str(text))


def used_in(text: str, prefix: str = "fx") -> set[str]:
    """The routines that it calls, by the names that `render` takes."""
    calls = re.findall(rf"\b{re.escape(prefix)}((?:32|64)_\w+|_(?:{_CHECKS}))(?=\()", text)
    return {f"fx{call}" for call in calls}


def _collect(names: Iterable[str], found: dict[str, str], on_device: bool) -> None:
    for name in sorted(names):
        if name not in found:
            text = _definition(name, on_device)
            _collect(used_in(text) - {name}, found, on_device)
            found[name] = text


def render(
    names: Iterable[str], *, prefix: str = "fx", openacc: bool = False, on_device: bool = False
) -> str:
    """Those routines, each after the ones that it calls, to stand at file scope."""
    found: dict[str, str] = {}
    _collect(names, found, on_device)
    if not found:
        return ""
    text = "\n".join(
        [_text("prelude.h") + _REPORTS * any(x.startswith("fx_") for x in found), *found.values()]
    )
    if openacc:
        text = _DEFINITION.sub("#pragma acc routine seq\n", text)
    return _OURS.sub(lambda word: prefix if word[0] == "fx" else prefix.upper(), text)
