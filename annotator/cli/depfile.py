"""`--depfile`: a rule for Make or Ninja that names the files which a command has read."""

from __future__ import annotations

import argparse
import os
import re
from collections.abc import Iterable
from pathlib import Path

from annotator.edits.writing import replace_all
from annotator.engine.options import Options
from annotator.engine.project.configuration import Configurations
from annotator.engine.project.database import located
from annotator.errors import AnnotateError


def add_depfile_option(parser: argparse.ArgumentParser, target: str) -> None:
    parser.add_argument(
        "--depfile",
        type=Path,
        metavar="FILE",
        help=f"write a rule for Make or Ninja, by which {target} depends on the files read",
    )


def configuration_files(sources: Iterable[Path], options: Options) -> list[Path]:
    configurations = Configurations(options)
    found = (configurations.governing(located(source).parent).path for source in sources)
    return list(filter(None, found))


def write_depfile(path: Path, target: Path, inputs: Iterable[Path]) -> None:
    """Also touches `target`, which may have been right already and must not look out of date."""
    real = list(dict.fromkeys(map(os.path.realpath, inputs)))
    if os.path.realpath(path) in (*real, os.path.realpath(target)):
        raise AnnotateError(f"{path}: the dependency file would overwrite this; name another")
    names = list(map(_escaped, real))
    rule = " \\\n  ".join([f"{_escaped(str(target))}:", *names])
    # With a rule of its own, a header that has been deleted does not stop make.
    text = "".join([f"{rule}\n", *(f"{name}:\n" for name in names)])
    try:
        replace_all({path: os.fsencode(text)})
        os.utime(target)
    except OSError as error:
        raise AnnotateError(f"{path}: cannot write it: {error.strerror}") from error


def _escaped(name: str) -> str:
    if "\n" in name:
        raise AnnotateError(f"{name!r}: a dependency file cannot hold this name")
    return re.sub(r"([ #:])", r"\\\1", name).replace("$", "$$")
