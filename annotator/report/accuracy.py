"""The result of `annotate tune --max-error`, as text and as JSON."""

from __future__ import annotations

import math
import shlex
from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

from annotator.run.accuracy.options import Input
from annotator.run.accuracy.results import AccuracyTuning, Candidate
from annotator.run.accuracy.wording import CLOCKS, amount, described, duration, metric_title
from annotator.spelling import counted, listing

from .findings import to_json


def setup(tuning: AccuracyTuning) -> list[tuple[str, str]]:
    how = "generated CUDA" if tuning.backend == "cuda" else "the directives"
    threads = "" if tuning.on_gpu or tuning.backend == "cuda" else ", in one thread"
    numbers = "" if tuning.compared is None else f" of {tuning.compared:,} numbers"
    effort = (len(tuning.candidates), "setting"), (tuning.builds, "build"), (tuning.runs, "run")
    return [
        ("Ran", f"{how} on {tuning.device}{threads}, built with {tuning.compiler}"),
        ("Time", f"{CLOCKS[tuning.clock]}; exact: {duration(tuning.exact_time, tuning.clock)}"),
        ("Error", f"{metric_title(tuning.metric)}{numbers}; budget: {budget(tuning)}"),
        ("Search", ", ".join(counted(*each) for each in effort)),
    ]


def budget(tuning: AccuracyTuning) -> str:
    return amount(tuning.max_error, tuning.metric)


def standing(candidate: Candidate, tuning: AccuracyTuning) -> str:
    if candidate is tuning.winner:
        return "best"
    if candidate.problem:
        return candidate.problem
    return "over budget" if (candidate.error or 0) > tuning.max_error else ""


def shown_front(tuning: AccuracyTuning) -> list[Candidate]:
    """With the winner, which one that was not confirmed may seem to beat."""
    rows = dict.fromkeys([*tuning.front, *filter(None, [tuning.winner])])
    return sorted(rows, key=lambda candidate: candidate.error or 0)


def input_name(given: Input) -> str:
    stdin = [f"< {given.stdin}"] if given.stdin else []
    return " ".join([*map(shlex.quote, given.arguments), *stdin]) or "no arguments"


def verdict(tuning: AccuracyTuning) -> str:
    if tuning.winner is not None:
        error = amount(max(each.error for each in tuning.confirmations), tuning.metric)
        others = len(tuning.confirmations) - 1
        where = f", the worst of {others + 1} inputs" if others else ""
        return f"{tuning.confirmations[0].speedup:.2f}x as fast, with an error of {error}{where}."
    if not tuning.candidates:
        return "Keep it exact: no loop is worth a trial."
    if not any(each.speedup for each in tuning.candidates):
        return "Keep it exact: no setting could be measured."
    if any(each.problem and each.speedup for each in tuning.candidates):
        return f"Keep it exact: no setting was confirmed to be faster within {budget(tuning)}."
    return f"Keep it exact: nothing within {budget(tuning)} is faster."


def accuracy_text(tuning: AccuracyTuning, writes: bool) -> str:
    parts = (
        [f"{title + ':':<8}{text}" for title, text in setup(tuning)],
        [f"{x.path}:{x.line}: {x.subject}: {x.remark}" for x in tuning.sites],
        list(_front_lines(tuning)),
        list(_problem_lines(tuning)),
        list(_confirmation_lines(tuning)),
        [f"note: {note}" for note in tuning.notes],
        [verdict(tuning), *_writing_lines(tuning, writes)],
    )
    return "\n\n".join("\n".join(part) for part in parts if part)


def _front_lines(tuning: AccuracyTuning) -> Iterator[str]:
    rows = shown_front(tuning)
    if rows:
        yield f"{'Speed-up':>9} {'Error':>9}  Setting"
    for each in rows:
        first, *others = (described(choice, tuning.sites) for choice in each.choices)
        mark = f"  <- {said}" if (said := standing(each, tuning)) else ""
        yield f"{each.speedup:8.2f}x {amount(each.error or 0, tuning.metric):>9}  {first}{mark}"
        yield from (f"{'':21}{text}" for text in others)


def _problem_lines(tuning: AccuracyTuning) -> Iterator[str]:
    shown = shown_front(tuning)
    for each in (x for x in tuning.candidates if x.problem and x not in shown):
        setting = "; ".join(described(choice, tuning.sites) for choice in each.choices)
        yield f"Dropped {setting}: {each.problem}"


def _confirmation_lines(tuning: AccuracyTuning) -> Iterator[str]:
    for each in tuning.confirmations:
        title = "Held out" if each.held_out else "Run again"
        result = f"{each.speedup:.2f}x, error {amount(each.error, tuning.metric)}"
        runs = counted(len(each.times), "run")
        yield f"{title} ({input_name(each.input)}): {result}, in {runs} of each"


def _writing_lines(tuning: AccuracyTuning, writes: bool) -> Iterator[str]:
    for choice in tuning.winner.choices if tuning.winner else ():
        site = tuning.sites[choice.site]
        yield f"  {site.path}:{site.line}: {choice.text}"
    files = tuning.outcome.files
    changed = listing(file.path for file in files if file.changed)
    if changed and tuning.winner:
        yield f"Wrote {changed}." if writes else "Nothing was written."
    elif any(file.after.count(b"exact") > file.before.count(b"exact") for file in files):
        yield f"{'Turned' if writes else 'Turn'} fixed point off in {changed}, by the word `exact`."
    elif changed:
        yield f"{'Took' if writes else 'Take'} the earlier approximations out of {changed}."
    elif tuning.winner and not tuning.outcome.failed:
        yield "The source has this setting already."


def accuracy_json(tuning: AccuracyTuning, writes: bool) -> str:
    front = tuning.front

    def candidate(each: Candidate) -> dict[str, Any]:
        fits = each.error is not None and each.error <= tuning.max_error
        error = each.error if each.error is not None and math.isfinite(each.error) else None
        return asdict(each) | {"error": error, "within_budget": fits, "on_front": each in front}

    changed = [file for file in tuning.outcome.files if file.changed]
    return to_json(
        {
            "verdict": verdict(tuning),
            "backend": tuning.backend,
            "device": {"name": tuning.device, "compiler": tuning.compiler},
            "ran_on_gpu": tuning.on_gpu,
            "clock": tuning.clock,
            "metric": tuning.metric,
            "max_error": tuning.max_error,
            "compared": tuning.compared,
            "exact_time": tuning.exact_time,
            "sites": list(map(asdict, tuning.sites)),
            "candidates": list(map(candidate, tuning.candidates)),
            "winner": tuning.winner and candidate(tuning.winner),
            "confirmations": [
                asdict(each) | {"input": each.input._asdict()} for each in tuning.confirmations
            ],
            "builds": tuning.builds,
            "runs": tuning.runs,
            "findings": list(map(asdict, tuning.findings)),
            "notes": tuning.notes,
            "diff": b"".join(file.diff() for file in changed).decode("utf-8", "surrogateescape"),
            "written": [file.path for file in changed if writes],
        }
    )
