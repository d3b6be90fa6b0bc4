"""Words an explanation of a kernel or an array."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from lsprotocol import types

from annotator import api
from annotator.report import conversions as words
from annotator.spelling import counted, quoted

from .diagnostics import printable
from .documents import Document

_MOST_HOMES = 3
_MOST_KERNELS = 10
_MOST_VALUES = 20


def hover(found: api.Explanation, document: Document, markdown: bool) -> types.Hover:
    lines = _array(found, document) if found.array else _kernel(found)
    text = "\n".join(_conversion(found.conversion) if found.conversion else lines)
    kind = types.MarkupKind.Markdown if markdown else types.MarkupKind.PlainText
    content = types.MarkupContent(kind, printable(text if markdown else text.replace("**", "")))
    return types.Hover(content, document.text.range(found.start, found.end))


def _conversion(conversion: api.Conversion) -> Iterator[str]:
    yield "**Fixed point**" + (f": {conversion.declined.message}" if conversion.declined else "")
    yield ""
    yield from (f"- {label}: {text}" for label, text in words.summary(conversion))
    for value in conversion.values[:_MOST_VALUES]:
        yield (
            f"- `{words.value_name(value)}`: {words.value_range(value)}, "
            f"**{value.format or 'as it is'}**, error bound {words.value_bound(value)}"
        )
    if (rest := len(conversion.values) - _MOST_VALUES) > 0:
        yield f"- and {counted(rest, 'other')}, which `annotate report` shows"


def _kernel(found: api.Explanation) -> Iterator[str]:
    yield "**Kernel**" + ", launched in a loop" * found.in_loop
    yield ""
    scalars: dict[tuple[str, str], list[str]] = {}
    for _, _, variable, homes in found.variables:
        if homes:
            yield f"- `{variable.name}`: **{variable.category}** ({variable.reason})"
            yield from (f"  {line}" for line in _homes(homes))
        else:
            scalars.setdefault((variable.category, variable.reason), []).append(variable.name)
    for (category, reason), names in scalars.items():
        yield f"- {quoted(names)}: **{category}** ({reason})"


def _array(found: api.Explanation, document: Document) -> Iterator[str]:
    yield f"**Array** `{found.array}`"
    yield ""
    yield from _homes(found.homes)
    yield ""
    yield "Its class in each kernel:"
    yield ""
    for kernel, function, variable, _ in found.variables[:_MOST_KERNELS]:
        place = "line " if kernel.path == document.real_path else f"{kernel.path.name}:"
        alias = f", as `{variable.name}`" * (variable.name != found.array)
        yield (
            f"- **{variable.category}** at {place}{kernel.line} in `{function}`{alias} "
            f"({variable.reason})"
        )
    if (rest := len(found.variables) - _MOST_KERNELS) > 0:
        yield f"- and in {counted(rest, 'other')}"


def _homes(homes: Sequence[api.Home]) -> Iterator[str]:
    for where, why, advice in homes[:_MOST_HOMES]:
        yield f"- Lives {where}: {why}." + (f" Help: {advice}." if advice else "")
    if (rest := len(homes) - _MOST_HOMES) > 0:
        yield f"- And elsewhere in {counted(rest, 'other case')}."
