"""The part of `annotate train` that observes ranges for fixed point."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from annotator import api
from annotator.edits.writing import replace_all
from annotator.spelling import counted

from .running import Part, database_flags

RULE = "fixed-point"


def add_range_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument_group("fixed point").add_argument(
        "--write", action="store_true", help="also write the ranges into the source, as hints"
    )


def train_ranges(
    files: Sequence[Path], given: api.Input, args: argparse.Namespace, options: api.Options
) -> Part:
    observed = api.observe_ranges(
        files,
        [given],
        options,
        timeout=args.timeout,
        building_flags=database_flags(files, options),
        compiler=args.compiler,
    )
    replace_all(observed.files)
    outcome = api.Outcome(())
    if args.write and observed.files:
        alone = replace(options, select=(RULE,), extend_select=(), locate_in_result=True)
        outcome = api.write(api.rewrite(files, alone))
    document = {
        "ranges": [asdict(region) for region in observed.regions],
        "stored": list(observed.files),
        "written": [file.path for file in outcome.files if file.changed],
        "notes": list(observed.notes),
    }
    lines = list(_lines(observed, outcome, args.write))
    return Part(document, lines, outcome.findings, outcome.failed)


def _lines(observed: api.ObservedRanges, outcome: api.Outcome, writes: bool) -> Iterator[str]:
    for region in observed.regions:
        yield f"{region.path}:{region.line}: {region.name}" + " did not run" * (not region.ranges)
        width = max(map(len, region.ranges), default=0)
        yield from (
            f"  {x:{width}}  {low:g} to {high:g}" for x, (low, high) in region.ranges.items()
        )
    yield from (f"note: {note}" for note in observed.notes)
    if not observed.regions:
        yield "No code here could be converted to fixed point with ranges from a run."
    elif observed.files:
        yield f"Stored the ranges in {', '.join(map(str, observed.files))}."
        if writes:
            changed = sum(file.changed for file in outcome.files)
            yield f"Wrote hints into {counted(changed, 'file')}."
        else:
            yield f"`annotate --select {RULE}` now proposes them, as does --write."
