"""What `annotate doctor` found, as text and as JSON."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import asdict
from itertools import groupby
from typing import TextIO

from annotator import __version__
from annotator.run.doctor.checks import Ability, Check

from .findings import to_json, wants_colour

_WIDTH = 80
_STATUS_WIDTH = 9
_LONGEST_DETAIL = 300
# Written by hand, so that the doctor also works where Rich is what is broken.
_GREEN, _YELLOW, _RED, _BOLD = "32", "33", "1;31", "1"
_COLOURS = {"ok": _GREEN, "yes": _GREEN, "builds": _GREEN, "broken": _RED}


def doctor_json(checks: Sequence[Check], abilities: Sequence[Ability]) -> str:
    return to_json(
        {
            "annotate": __version__,
            "checks": list(map(asdict, checks)),
            "commands": list(map(asdict, abilities)),
        }
    )


def print_doctor(checks: Sequence[Check], abilities: Sequence[Ability], stream: TextIO) -> None:
    colour = wants_colour(stream)

    def styled(text: str, style: str) -> str:
        return f"\x1b[{style}m{text}\x1b[0m" if colour else text

    def row(status: str, title: str, width: int, texts: Sequence[str]) -> None:
        margin = 2 + _STATUS_WIDTH + width + 2
        first, *others = [line for text in texts for line in _wrap(text, _WIDTH - margin)] or [""]
        word = styled(status, _COLOURS.get(status, _YELLOW)) + " " * (_STATUS_WIDTH - len(status))
        print(f"  {word}{title:{width}}  {first}".rstrip(), file=stream)
        stream.writelines(f"{' ' * margin}{line}\n" for line in others)

    print(f"annotate {__version__}", file=stream)
    width = max(len(check.title) for check in checks)
    for section, members in groupby(checks, lambda check: check.section):
        print(f"\n{styled(section, _BOLD)}", file=stream)
        for check in members:
            advice = [f"help: {check.help}"] if check.help else []
            row(check.status, check.title, width, [check.detail, *advice])
    print(f"\n{styled('Commands', _BOLD)}", file=stream)
    width = max(len(ability.commands) for ability in abilities)
    for ability in abilities:
        row("yes" if ability.available else "no", ability.commands, width, [ability.detail])
    if any(check.status == "builds" for check in checks):
        print("\n`builds`: a test kernel was built, and there is no GPU to run it on.", file=stream)


def _wrap(text: str, width: int) -> list[str]:
    """A broken tool may say anything, at any length."""
    plain = "".join(character if character.isprintable() else " " for character in text)
    if len(plain) > _LONGEST_DETAIL:
        plain = f"{plain[:_LONGEST_DETAIL]} ..."
    return textwrap.wrap(plain, width, break_on_hyphens=False)
