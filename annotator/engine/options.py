"""The settings of a run."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from ..analysis.program import Wishes
from ..errors import AnnotateError
from ..ir.directives import Dialect
from ..ir.load_hints import PREDICTORS
from ..ir.perforation import FIXUPS, rate_of

DIALECTS = {"openmp": Dialect.OPENMP, "openacc": Dialect.OPENACC}


@dataclass(frozen=True)
class Options:
    compiler_flags: tuple[str, ...] = ()
    select: tuple[str, ...] | None = None
    """The rules to run; None for the default ones."""
    extend_select: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    """Glob patterns for files and folders to pass over when a folder is searched."""
    function_effects: tuple[str, ...] = ()
    """Lines in the format of `analysis/library.txt`, for functions with no visible body."""
    locate_in_result: bool = False
    """Give positions in the rewritten text rather than in the original."""
    unsafe_fixes: bool = False
    """Apply the fixes that change what the program does, too."""
    build_folder: Path | None = None
    """Where `compile_commands.json` is; None to look for it."""
    isolated: bool = False
    """Read no file of the project but the given ones and what they include."""
    jobs: int | None = None
    """The number of worker processes; by default, one for each processor."""
    in_process: bool = False
    """Fork no worker. A crash or a hang in libclang is then the caller's."""
    time_limit: float = 120
    """Seconds of processor time for the parse of one file, and for one rule on up to ten files."""
    cache: bool = False
    """Keep results on the disk, as the command line does."""
    cache_folder: Path | None = None
    dialect: str | None = None
    """What `offload` writes: `openmp` or `openacc`. By default, what the program uses already."""
    force_offload: bool | None = None
    """Offload the loops that have too little work for their copies, too."""
    rate: str | None = None
    """What `perforation` skips, as a decimal; 0.5 by default. For tuning, the highest tried."""
    fixup: str | None = None
    """How `perforation` fills in outputs; `copy` by default. For tuning, the only one tried."""
    as_clause: bool = False
    """`perforation` writes a clause of the loop's directive, which stock compilers refuse."""
    itemize: bool = False
    """Give each finding its own `fix`."""
    configure: bool = False
    """Read each file's nearest configuration, as the command line does. These options win."""
    configuration_file: Path | None = None
    """The one configuration for all files."""
    as_searched: bool = False
    """Treat named files as a search of their folder would, as a commit hook must."""
    changed_since: str | None = None
    """Only the functions that differ from where the current branch left this git revision."""
    fraction: str | None = None
    """What `approx-loads` predicts, as a decimal; 0.4 by default. For tuning, the highest tried."""
    predictor: str | None = None
    """How it predicts; `last` by default. For tuning, the only one tried."""


def wishes(options: Options) -> Wishes:
    if options.dialect is not None and options.dialect not in DIALECTS:
        raise AnnotateError(f"unknown dialect `{options.dialect}`; use `openmp` or `openacc`")
    if options.fixup is not None and options.fixup not in FIXUPS:
        raise AnnotateError(f"unknown fix-up `{options.fixup}`; use one of: {', '.join(FIXUPS)}")
    if options.predictor is not None and options.predictor not in PREDICTORS:
        known = ", ".join(PREDICTORS)
        raise AnnotateError(f"unknown predictor `{options.predictor}`; use one of: {known}")
    try:
        fraction = None if options.fraction is None else rate_of(str(options.fraction), "fraction")
        rate = None if options.rate is None else rate_of(str(options.rate))
    except ValueError as error:
        raise AnnotateError(str(error)) from error
    dialect = DIALECTS.get(options.dialect or "")
    perforation = rate, options.fixup, options.as_clause
    return Wishes(dialect, bool(options.force_offload), *perforation, fraction, options.predictor)
