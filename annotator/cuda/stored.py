"""Opens the versioned JSON files that commands keep beside a source."""

from __future__ import annotations

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from annotator.errors import AnnotateError


def read_stored(
    path: Path, version: int, kind: str, command: str
) -> tuple[dict[str, Any], Callable[[object], AnnotateError]]:
    """Its contents, and what makes the error for any further fault in them."""

    def damaged(reason: object) -> AnnotateError:
        return AnnotateError(
            f"{path}: not a {kind}, or a damaged one: {reason}\n"
            f"help: `annotate {command}` makes a new one once this is out of the way"
        )

    if path.exists() and not path.is_file():
        raise AnnotateError(f"{path}: not a file")
    try:
        document = json.loads(path.read_bytes())
    except OSError as error:
        raise AnnotateError(f"{path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise damaged(error) from error
    found = document.get("version") if isinstance(document, dict) else None
    if type(found) is not int or found < 1:
        raise damaged("it has no version")
    if found > version:
        raise AnnotateError(
            f"{path}: its format is version {found}, and this annotate reads up to "
            f"{version}; upgrade annotate"
        )
    return document, damaged
