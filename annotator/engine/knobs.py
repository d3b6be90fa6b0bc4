"""Asks the approximating rules what can be tuned in one program."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from ..edits.findings import Edit
from ..edits.knobs import Knob
from ..errors import AnnotateError
from ..spelling import quoted
from .asking import ask_program
from .options import Options
from .pipeline import Pipeline
from .registry import all_rules, find_rule
from .results import Diagnostic


@dataclass(frozen=True)
class Panel:
    """Its edits are of the contents as they were given."""

    knobs: tuple[Knob, ...]
    exact: tuple[Edit, ...]
    findings: tuple[Diagnostic, ...]


def approximating_rules() -> list[str]:
    return [name for name, rule in all_rules().items() if rule.knobs is not None]


def without_approximation(options: Options) -> Options:
    """For building a candidate, whose hints are all written already."""
    names = approximating_rules()
    select = options.select and tuple(name for name in options.select if name not in names)
    return replace(
        options,
        # `--select perforation` chooses among the knobs, and leaves the exact rules as they are.
        select=select or (None if options.select else options.select),
        extend_select=tuple(name for name in options.extend_select if name not in names),
        ignore=(*options.ignore, *names),
    )


def find_knobs(contents: Mapping[Path, bytes], options: Options) -> Panel:
    """Of the approximating rules that `options` select, or else of all that they do not ignore."""
    every = approximating_rules()
    named = [find_rule(name).name for name in (*(options.select or ()), *options.extend_select)]
    chosen = [name for name in every if name in named] or every
    chosen = [name for name in chosen if name not in options.ignore]
    if not chosen:
        raise AnnotateError(f"--ignore leaves no rule that approximates; those are {quoted(every)}")

    def panel(pipeline: Pipeline) -> Panel:
        asks = {name: find_rule(name).knobs for name in chosen}
        offers = {name: ask(pipeline.analysis()) for name, ask in asks.items() if ask}
        return Panel(
            tuple(knob for offer in offers.values() for knob in offer.knobs),
            tuple(edit for offer in offers.values() for edit in offer.exact),
            tuple(pipeline.diagnostic(name, x) for name in offers for x in offers[name].findings),
        )

    return ask_program(contents, options, panel, "tune")
