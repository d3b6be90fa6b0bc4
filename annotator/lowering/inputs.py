"""The headers on which a file's lowering depends."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path

from ..engine.files import read_files
from ..engine.options import Options
from ..engine.pipeline import Pipeline, Setting, confined
from ..frontend.flags import toolchain_folders


def own_headers(path: Path, options: Options) -> list[Path]:
    """Those that it includes when read as OpenACC, less the system's and the compiler's."""
    flags = (*options.compiler_flags, "-fopenacc")
    reading = replace(options, compiler_flags=flags, select=(), extend_select=())
    contents, _ = read_files([path], reading)

    def work(setting: Setting) -> list[str]:
        units = Pipeline(contents, reading, setting).analysis().program.units
        return [name for unit in units for name in unit.includes]

    system = toolchain_folders()
    names = confined(work, reading)
    return [Path(name) for name in names if not os.path.realpath(name).startswith(system)]
