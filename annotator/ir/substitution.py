"""Copies of IR with some nodes replaced."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any, TypeVar, cast

from . import expressions as e
from .statements import Declarator
from .walk import children

N = TypeVar("N", bound=e.Node)
Change = Callable[[e.Node], e.Node | None]


def substituted(node: N, change: Change) -> N:
    """`change` gives a node's replacement, or None to look inside it. The rest stays shared."""
    if (replacement := change(node)) is not None:
        return cast(N, replacement)
    new = {child: substituted(child, change) for child in children(node)}
    if all(old is other for old, other in new.items()):
        return node

    def updated(value: object) -> Any:
        if isinstance(value, Declarator):
            return value._replace(value=updated(value.value))
        if type(value) is tuple:
            return tuple(map(updated, value))
        return new.get(value, value) if isinstance(value, e.Node) else value

    slots = (slot.name for slot in fields(node) if not slot.kw_only and slot.name != "type")
    return replace(node, **{name: updated(getattr(node, name)) for name in slots})
