"""The Jinja templates of the pages. Whatever is put into them stays text."""

from __future__ import annotations

import re
from functools import cache
from importlib import resources

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup, escape

from annotator import __version__
from annotator.spelling import counted

from ..ranking import byte_size

# Controls, marks that reorder text, and the surrogates that stand for bytes which are not UTF-8.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_ESCAPED_BYTES = range(0xDC80, 0xDD00)
_CODE = re.compile(r"`([^`]*)`")


def printable(text: str) -> str:
    def spell(match: re.Match[str]) -> str:
        code = ord(match[0])
        code = code & 0xFF if code in _ESCAPED_BYTES else code
        return f"\\x{code:02x}" if code <= 0xFF else f"\\u{code:04x}"

    return _UNPRINTABLE.sub(spell, text)


def _prose(text: str) -> Markup:
    """A message, with what it has in backticks as code."""
    return Markup(_CODE.sub(r"<code>\1</code>", str(escape(text))))


def _template_text(name: str) -> str:
    return resources.files("annotator.templates").joinpath("html").joinpath(name).read_text("utf-8")


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FunctionLoader(_template_text),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters.update(prose=_prose, byte_size=byte_size, counted=counted)
    environment.globals.update(version=__version__)
    return environment


def render(name: str, /, **values: object) -> str:
    """The result can be encoded as UTF-8, whatever the values held."""
    return printable(_environment().get_template(name).render(values))
