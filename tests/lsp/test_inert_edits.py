"""Findings that are carried over an edit are those that a cold run gives.

ANNOTATE_FUZZ=N tries N random edits on every C case.
"""

import os
import random
import re
from dataclasses import replace
from pathlib import Path

import pytest
from projects import ALONE, KERNEL, SHOW, main

from annotator import api
from annotator.analysis.execution.executor import Execution
from annotator.engine.reviewing import Listener, Reviewer
from annotator.engine.reviews import Request
from annotator.engine.workers import unwatched

CASES = Path(__file__).parents[1] / "cases"
ROUNDS = int(os.environ.get("ANNOTATE_FUZZ", 3))
FUZZED = sorted(CASES.glob("*/*.c"))[:: 1 if "ANNOTATE_FUZZ" in os.environ else 60]
OPTIONS = api.Options(isolated=True, in_process=True)
HELPER = "double *kept;\nint helper(int x) {\n  return x + 1;\n}\n"
PROGRAM = main(KERNEL, HELPER + SHOW)
UNMAPPED = ALONE.replace(" map(a[0:n])", "")


class Trial:
    def __init__(self, path, monkeypatch):
        self.path, self.reviewer, self.traces = path, Reviewer(unwatched), []
        trace = Execution.__init__
        monkeypatch.setattr(Execution, "__init__", lambda *x: self.traces.append(trace(*x)))

    def show(self, text):
        """Whether the findings were carried over."""
        self.traces.clear()
        request = Request(self.path, {self.path: text.encode()}, OPTIONS)
        warm = self.reviewer.review(request, {}, Listener(lambda: None, lambda _: None))
        is_carried = not self.traces
        (cold,) = api.rewrite_sources(request.buffers, replace(OPTIONS, itemize=True)).files
        assert warm.files[self.path] == cold
        return is_carried


@pytest.fixture
def trial(tmp_path, monkeypatch):
    return Trial(tmp_path.resolve() / "heat.c", monkeypatch)


@pytest.mark.parametrize(
    ("old", "new", "is_carried"),
    [
        ("  double *a =", "  // the field\n\n  double *a =", True),
        ("(argv[2]);", "(argv[2]); /* two\n lines */", True),
        ("return x + 1;", "int y = x;\n  return y * y;", True),
        ("a[i] / 2 + i", "0.25 * a[i] - 1e-3 * i", True),
        ("a[i] / 2 + i", "a[i + 1] / 2 + i", False),
        ("a[i] / 2 + i", "2.0 + i", False),
        ("  for (int t", "  // next to an edit\n  for (int t", False),
        ("  double *a =", "    double *a =", False),
        ("(argv[2]);\n ", "(argv[2]);", False),
        ("a[i] / 2", "a[i] /* half */ / 2", False),
        ("sum += a[i]", "a[i] += sum", False),
        ("return x + 1;", "return kept[x];", False),
        ("return x + 1;", "extern int unseen(void);\n  return unseen();", False),
        ("return x + 1;", "return 0;\n}\nint other(void) {\n  return 1;", False),
    ],
)
def test_which_edits_are_inert(trial, old, new, is_carried):
    trial.show(PROGRAM)
    assert old in PROGRAM and trial.show(PROGRAM.replace(old, new)) == is_carried


def test_through_several_rounds_of_edits(trial):
    assert UNMAPPED != ALONE
    done = api.rewrite_sources({trial.path: ALONE.encode()}, OPTIONS).files[0].after.decode()
    for text in (UNMAPPED, done, api.rule("map-check").example):
        trial.show(text)
        for comment in ("/* a */", "/* a\n * longer one */"):
            assert trial.show(text.replace("int main(", f"{comment}\nint main("))


@pytest.mark.parametrize("case", FUZZED, ids=lambda path: path.stem)
def test_random_comments(case, monkeypatch):
    trial, choose = Trial(case.resolve(), monkeypatch), random.Random(case.name).choice
    (file,) = api.rewrite([case], OPTIONS).files
    lines = choose([file.before, file.after]).decode().split("\n")
    trial.show("\n".join(lines))
    for _ in range(ROUNDS):
        at = choose(range(len(lines)))
        lines[at] = (
            choose(["\n%s", "// n a\n%s", "%s /* x */", "%s /* x\n*/", "\t/* */\n%s"]) % lines[at]
        )
        trial.show("\n".join(lines))


@pytest.mark.parametrize("case", FUZZED, ids=lambda path: path.stem)
def test_random_arithmetic(case, monkeypatch):
    trial, choose = Trial(case.resolve(), monkeypatch), random.Random(case.name).choice
    text = case.read_text()
    trial.show(text)
    for _ in range(ROUNDS if (places := list(re.finditer(r" [-+*/] ", text))) else 0):
        place = choose(places)
        trial.show(text[: place.start()] + choose([" * 1.5 - ", " + "]) + text[place.end() :])
