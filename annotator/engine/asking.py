"""Reads one whole program, with no rule, for a command that then builds it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from ..errors import AnnotateError
from .options import Options
from .pipeline import Pipeline, Setting, confined
from .workers import Result


def ask_program(
    contents: Mapping[Path, bytes],
    options: Options,
    question: Callable[[Pipeline], Result],
    purpose: str,
) -> Result:
    """The answer comes from a worker. `purpose` is a verb, for the error if it does not parse."""
    reading = replace(options, select=(), extend_select=(), locate_in_result=False)

    def work(setting: Setting) -> Result:
        pipeline = Pipeline(contents, reading, setting)
        if pipeline.failed:
            errors = "".join(f"\n{finding}" for finding in pipeline.outcome().findings)
            raise AnnotateError(f"nothing to {purpose}: the program could not be read{errors}")
        setting.watch(contents)
        return question(pipeline)

    return confined(work, reading)
