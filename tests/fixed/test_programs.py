"""The programs in `programs/`, converted, against themselves in floating point.

A comment above each function says how far its results may be from those, whether its bound is
useful, and whether a part of it is to stay floating point.
"""

import re
import subprocess
from pathlib import Path

import pytest
from fixed.lowered import SANITIZED, built, lowered

FOLDER = Path(__file__).parent / "programs"
STRICT = ["-Wall", "-Wextra", "-Werror", "-Wno-unknown-pragmas", "-Wno-attributes", f"-I{FOLDER}"]
WISH = re.compile(r"/\* within ([\d.e-]+)(.*?)\*/\n(?:\s*(?:#|range).*\n)*\s*\w+ (\w+)\(")


def results(program):
    found = {}
    for line in subprocess.check_output([program], text=True).splitlines():
        name, value = line.split()
        found.setdefault(name, []).append(float(value))
    return found


@pytest.mark.parametrize("name", ["algorithms.c", "language.c", "language.cpp"])
def test_converted_program_agrees(write, name):
    text = (FOLDER / name).read_text()
    converted = lowered(FOLDER / name, text)
    flags = [*STRICT, "-std=c++17"] if name.endswith(".cpp") else [*STRICT, "-std=c99", "-pedantic"]
    before = results(built(f"float_{name}", text, *flags))
    after = results(built(name, converted.text, *flags, *SANITIZED))
    wishes = WISH.findall(text)
    assert {function for *_, function in wishes} == before.keys() == converted.studies.keys()
    for tolerance, words, function in wishes:
        study = converted.studies[function]
        pairs = zip(before[function], after[function], strict=True)
        assert max(abs(old - new) for old, new in pairs) <= float(tolerance), function
        assert not study.declined, function
        assert bool(study.fallbacks) == ("falls back" in words), (function, converted.messages)
        assert "bounded" not in words or study.bound <= 1000 * float(tolerance), function
