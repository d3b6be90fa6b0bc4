"""Helpers for the wording of messages, and for new names."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import count as numbers_from


def nearest(word: str, valid: Iterable[str]) -> str:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, sorted(valid), n=1, cutoff=0)), "")


def listing(words: Iterable[object]) -> str:
    """`a`, `a and b`, or `a, b and c`, without repeats."""
    *first, last = [*dict.fromkeys(map(str, words))] or [""]
    return f"{', '.join(first)} and {last}" if first else last


def quoted(names: Iterable[str]) -> str:
    return listing(f"`{name}`" for name in names)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


def fresh_name(taken: set[str], wanted: str) -> str:
    names = (f"{wanted}_{n}" if n > 1 else wanted for n in numbers_from(1))
    name = next(name for name in names if name not in taken)
    taken.add(name)
    return name
