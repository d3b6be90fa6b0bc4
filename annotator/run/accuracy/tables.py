"""Trains the tables that some variants need, before a search."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from annotator.edits.knobs import Knob
from annotator.engine.options import Options
from annotator.errors import AnnotateError

from ..training.deltas import Training, train_sources
from .ledger import Position
from .options import AccuracyOptions
from .sources import Sources


def with_tables(
    knobs: Sequence[Knob],
    sources: Sources,
    settings: AccuracyOptions,
    options: Options,
    is_cuda: bool,
    notes: list[str],
) -> tuple[tuple[Knob, ...], Training]:
    """The knobs lose the variants that cannot have their tables."""
    ranks = ((knob, [k for k, x in enumerate(knob.variants) if x.is_trained]) for knob in knobs)
    setting = tuple(Position(knob, own[0], 0) for knob, own in ranks if own)
    if not setting:
        return tuple(knobs), Training()
    why = "it needs a GPU and --backend cuda"
    if is_cuda:
        try:
            contents = sources.under(setting)
            return tuple(knobs), train_sources(contents, settings, options, measures=False)
        except AnnotateError as error:
            why = f"in its training, {str(error).splitlines()[0]}"
    name = setting[0].knob.variants[setting[0].variant].name
    notes.append(f"`{name}` was not tried: {why}")
    rest = (replace(x, variants=tuple(v for v in x.variants if not v.is_trained)) for x in knobs)
    return tuple(knob for knob in rest if knob.variants), Training()
