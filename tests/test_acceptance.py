"""Whole programs, each with the bytes that a careful mapping moves in its first comment."""

import re
from pathlib import Path

import pytest
from harness import compare

FOLDER = Path(__file__).parent / "acceptance"
CASES = sorted(path for path in FOLDER.glob("*.c*") if "." not in path.stem)


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_same_output_within_budget(case, tmp_path):
    settings = dict(re.findall(r"^ \* (budget|build|reference): (.*)$", case.read_text(), re.M))
    given, linked = (
        {p.name: p.read_text() for p in FOLDER.glob(f"{case.stem}.{kind}.c")}
        for kind in ("part", "opaque")
    )
    result = compare(
        tmp_path,
        {case.name: case.read_text(), **given},
        linked={**linked, "common.h": (FOLDER / "common.h").read_text()},
        builds=[settings.get("build", "").split()],
        reference=settings.get("reference", "cpu"),
    )
    assert result.after[0] <= int(settings.get("budget", result.before[0])) * 1.001
