"""The part of `annotate train` that fits the tables of load approximation."""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from pathlib import Path

from annotator import api
from annotator.edits.writing import replace_all
from annotator.engine.knobs import without_approximation
from annotator.errors import AnnotateError
from annotator.run.accuracy.options import METRICS

from .running import Part, database_flags

RULE = "approx-loads"


def train_deltas(
    files: Sequence[Path], given: api.Input, args: argparse.Namespace, options: api.Options
) -> Part | None:
    """None if the program has no loop for it."""
    settings = api.AccuracyOptions(
        0,
        given,
        metric=args.metric,
        metric_command=args.metric_command,
        output_file=args.output_file,
        element=args.element,
        ignore_lines=tuple(args.ignore_lines),
        compiler=args.compiler,
        building_flags=tuple(database_flags(files, options)),
        timeout=args.timeout,
    )
    named = (*(options.select or ()), *options.extend_select)
    exact = without_approximation(options)
    hinting = replace(exact, extend_select=(*exact.extend_select, RULE), ignore=options.ignore)
    training = api.train(files, settings, hinting if RULE in named else exact)
    if training == api.Training() and RULE not in named:
        training = api.train(files, settings, hinting)  # the hints may be written afterwards
    if training == api.Training():
        return None
    try:
        replace_all(training.files)
    except OSError as error:
        where = ", ".join(map(str, training.files))
        raise AnnotateError(f"{where}: cannot write it: {error.strerror}") from error
    document = {
        "loops": [asdict(loop) for loop in training.loops],
        "metric": training.metric,
        "error": training.error if training.error != float("inf") else None,
        "stored": list(training.files),
        "notes": list(training.notes),
    }
    return Part(document, list(_lines(training)), training.findings)


def _lines(training: api.Training) -> Iterator[str]:
    for loop in training.loops:
        yield f"{loop.path}:{loop.line}: {loop.hint}"
        if loop.load_errors:
            errors = ", ".join(f"{name} {x:.2%}" for name, x in loop.load_errors.items())
            yield f"  {loop.pairs:,} pairs of deltas from {loop.subject}"
            yield f"  error of a predicted load: {errors}"
    if training.error is not None:
        metric = METRICS.get(training.metric or "")
        amount = f"{training.error:.2%} ({metric})" if metric else f"{training.error:.3g}"
        yield f"With these hints, expect an error of {amount} in the output, on inputs like this."
    yield from (f"note: {note}" for note in training.notes)
    for path, data in training.files.items():
        yield f"Stored the tables in {path} ({len(data) / 1000:.1f} kB)."
