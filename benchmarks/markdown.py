"""Rows of the tables in docs/."""

from __future__ import annotations

from collections.abc import Sequence


def row(*cells: object) -> str:
    return f"| {' | '.join(map(str, cells))} |"


def header(labels: Sequence[str], figures: Sequence[str]) -> str:
    rule = row(*["---"] * len(labels), *["---:"] * len(figures))
    return f"\n{row(*labels, *figures)}\n{rule}"
