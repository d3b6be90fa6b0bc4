"""The settings that an editor sends."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, NamedTuple

from annotator import api
from annotator.spelling import nearest

_WORDS, _WORD, _SWITCH, _NUMBER = "a list of strings", "a string", "true or false", "above zero"
_KINDS = {
    "fixOnSave": _SWITCH,
    "showSyntaxErrors": _SWITCH,
    "select": _WORDS,
    "extendSelect": _WORDS,
    "ignore": _WORDS,
    "compilerFlags": _WORDS,
    "buildDir": _WORD,
    "configuration": _WORD,
    "dialect": _WORD,
    "timeLimit": _NUMBER,
}
_TIME_LIMIT = 30


class Settings(NamedTuple):
    options: api.Options = api.Options(configure=True, time_limit=_TIME_LIMIT)
    fix_on_save: bool = False
    show_syntax_errors: bool = True


def initial_table(sent: object) -> object:
    """Clients wrap the initialization options in `settings`, in `annotate`, in both or in none."""
    for key in ("settings", "annotate"):
        if isinstance(sent, dict) and key in sent:
            sent = sent[key]
    return sent


def read_settings(table: object, root: Path) -> Settings:
    """Raises `AnnotateError`. Paths are relative to the `root`."""
    if not isinstance(table or {}, dict):
        raise api.AnnotateError("the settings must be an object")
    given: dict[str, Any] = table if isinstance(table, dict) else {}
    given = {key: value for key, value in given.items() if value is not None}
    for key, value in given.items():
        if key not in _KINDS:
            raise api.AnnotateError(
                f"unknown setting `{key}`; did you mean `{nearest(key, _KINDS)}`?"
            )
        if not _fits(value, _KINDS[key]):
            raise api.AnnotateError(f"the setting `{key}` must be {_KINDS[key]}")
    for key in ("select", "extendSelect", "ignore"):
        for name in given.get(key, ()):
            api.rule(name)

    def path(key: str) -> Path | None:
        return root / os.path.expanduser(given[key]) if given.get(key) else None

    options = api.Options(
        compiler_flags=tuple(given.get("compilerFlags", ())),
        select=tuple(given["select"]) if "select" in given else None,
        extend_select=tuple(given.get("extendSelect", ())),
        ignore=tuple(given.get("ignore", ())),
        build_folder=path("buildDir"),
        dialect=given.get("dialect") or None,
        time_limit=given.get("timeLimit", _TIME_LIMIT),
        configure=True,
        configuration_file=path("configuration"),
    )
    return Settings(options, given.get("fixOnSave", False), given.get("showSyntaxErrors", True))


def _fits(value: object, kind: str) -> bool:
    if kind == _WORDS:  # Lua cannot tell an empty list from an empty object
        return value == {} or (isinstance(value, list) and all(_fits(x, _WORD) for x in value))
    if kind == _WORD:
        return isinstance(value, str) and "\0" not in value
    if kind == _SWITCH:
        return isinstance(value, bool)
    return isinstance(value, int | float) and not isinstance(value, bool) and value > 0
