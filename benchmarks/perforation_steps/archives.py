"""A prepared folder has an archive for each workload, and one for the check.

Each holds what `annotate cuda` generated for several programs, which repeat most of their text.
"""

from __future__ import annotations

import json
import lzma
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

from annotator.cuda.results import Launched
from annotator.errors import AnnotateError
from benchmarks.cuda_steps.prepared import Prepared

EXACT = "exact"
CHECKS = "checks"


def store(folder: Path, name: str, programs: Mapping[str, Prepared]) -> None:
    document = {
        title: {
            "files": {file: data.decode() for file, data in each.files.items()},
            "program": each.program,
            "kernels": [asdict(kernel) | {"path": kernel.path.name} for kernel in each.kernels],
        }
        for title, each in programs.items()
    }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{name}.json.xz").write_bytes(lzma.compress(json.dumps(document).encode()))


def load(folder: Path, name: str) -> dict[str, Prepared]:
    try:
        document = json.loads(lzma.decompress((folder / f"{name}.json.xz").read_bytes()))
    except (OSError, ValueError, lzma.LZMAError) as error:
        raise AnnotateError(f"{name} is not prepared in {folder}") from error
    return {
        title: Prepared(
            {file: text.encode() for file, text in each["files"].items()},
            each["program"],
            tuple(Launched(**k | {"path": Path(k["path"])}) for k in each["kernels"]),
            {},
        )
        for title, each in document.items()
    }
