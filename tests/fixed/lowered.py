"""Converts a program's text, and builds it."""

import subprocess
from pathlib import Path
from typing import NamedTuple
from unittest import mock

from annotator import api
from annotator.analysis.fixed import study
from annotator.lowering.files import lower_sources

SANITIZED = ["-fsanitize=undefined", "-fno-sanitize-recover=all"]


class Lowered(NamedTuple):
    text: str
    studies: dict
    """By the function's name."""
    messages: str

    def value(self, name, function="f"):
        return next(x for x in self.studies[function].values if x.name == name)


def lowered(path, text):
    studies, plan = {}, study.plan

    def watched(region, program):
        found = plan(region, program)
        studies[region.function.name.rpartition("::")[2]] = found.study
        return found

    with mock.patch.object(study, "plan", watched):
        options = api.Options(isolated=True, in_process=True)
        (file,) = lower_sources({Path(path): text.encode()}, options).files
    messages = "\n".join(map(str, file.findings))
    assert not file.failed, messages
    return Lowered(file.after.decode(), studies, messages)


def built(name, text, *flags):
    Path(name).write_text(text)
    program = Path(name).with_suffix("").absolute()
    compiler = "g++" if name.endswith(".cpp") else "gcc"
    subprocess.run([compiler, *flags, name, "-lm", "-o", program], check=True)
    return program
