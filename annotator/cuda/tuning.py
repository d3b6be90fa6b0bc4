"""The file in which `annotate tune` keeps each kernel's best sizes. Needs nothing but Python."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from annotator.cuda.results import Sizes
from annotator.cuda.stored import read_stored
from annotator.errors import AnnotateError

FORMAT_VERSION = 1


@dataclass(frozen=True)
class Winner:
    name: str
    card: str
    sizes: Sizes


def default_tuning_path(sources: Sequence[Path | str]) -> Path:
    first = Path(sources[0])
    return first.with_name(f"{first.stem}.tuning.json")


def read_tuning(path: Path) -> Mapping[str, Sizes]:
    """The sizes by `Launched.key`. Raises AnnotateError if the file is missing or unusable."""
    return {key: entry["sizes"] for key, entry in _read(path)["kernels"].items()}


def write_tuning(path: Path, winners: Mapping[str, Winner]) -> None:
    """Replaces the file atomically, and keeps whatever else it held."""
    document: dict[str, Any] = {"version": FORMAT_VERSION, "kernels": {}}
    if path.exists():
        document = _read(path)
    document["kernels"] |= {key: asdict(winner) for key, winner in winners.items()}
    target = path.resolve()
    partial = target.with_name(f".{target.name}.{os.getpid()}")
    try:
        with partial.open("w", encoding="utf-8") as file:
            file.write(json.dumps(document, indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            partial.chmod(target.stat().st_mode)
        partial.replace(target)
    except OSError as error:
        raise AnnotateError(f"{path}: cannot write it: {error.strerror}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def _read(path: Path) -> dict[str, Any]:
    document, damaged = read_stored(path, FORMAT_VERSION, "tuning file", "tune")
    if not isinstance(document.get("kernels"), dict):
        raise damaged("it lists no kernels")
    for key, entry in document["kernels"].items():
        sizes = entry.get("sizes") if isinstance(entry, dict) else None
        if not isinstance(sizes, dict) or not all(type(size) is int for size in sizes.values()):
            raise damaged(f"the sizes of `{key}` are not whole numbers")
    return document
