"""`annotate report` as text and as JSON, and where it writes."""

import json
import os
from pathlib import Path

import pytest
from report.trees import HEAT, report, write_tree

SAVING = "2*steps*n*8 bytes -> "


def test_text_fits_80_columns_and_ranks_the_blockers(write):
    write_tree(write)
    done = report("--exclude", "broken.c")
    text = done.stdout.decode()
    assert done.returncode == 0
    assert all(len(line) <= 80 and line == line.rstrip() for line in text.splitlines())
    assert 0 < text.index("1. deep/large.c:7") < text.index("2. a_small.c:7")
    for part in (
        f"Copies: {SAVING}",
        "at stake: `b`: 2*steps*n*n*8 bytes in one call of large",
        "4 files: 2 blocked, 1 ready, 1 with no kernels",
    ):
        assert part in text


def test_json(write):
    write_tree(write)
    done = report("--format", "json")
    found = json.loads(done.stdout)
    assert done.returncode == 2 and found["failed"] and "outcome" not in found
    assert [o["at_stake"] for o in found["obstacles"]] == [
        {"formula": "2*steps*n*n*8", "exact": True, "estimate": 16 * 10**9},
        {"formula": "2*steps*n*8", "exact": True, "estimate": 16 * 10**6},
    ]
    (region,) = found["regions"]
    assert region["copies"]["before"]["formula"] == "2*steps*n*8"
    assert region["copies"] == region["arrays"][0]["copies"]
    timeline = next(entry for entry in found["timelines"] if entry["function"] == "simulate")
    assert timeline["arrays"] == ["u"] and timeline["copies"] == region["copies"]
    (loop,) = timeline["loops"]
    inside = timeline["steps"][loop["first"] : loop["last"] + 1]
    assert [(s["kind"], s["generated"], s["conditional"]) for s in inside] == [
        ("kernel", False, False),
        ("update", True, True),
        ("host", False, True),
    ]
    assert {file["path"]: file["status"] for file in found["files"]} == {
        "a_small.c": "blocked", "broken.c": "failed", "deep/large.c": "blocked", "heat.c": "ready", "plain.c": "no kernels",
    }  # fmt: skip


def test_output_replaces_a_file_through_its_link(write):
    path, target = write("heat.c", HEAT), write("site/page.html", "old")
    Path("link.html").symlink_to(target)
    with target.open() as reader:
        done = report(path, "--format", "html", "-o", "link.html")
        assert reader.read() == "old"
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert target.read_bytes() == report(path, "--format", "html").stdout
    assert Path("link.html").is_symlink() and os.listdir("site") == ["page.html"]


@pytest.mark.parametrize(
    ("output", "message"),
    [
        (".", "names a folder"),
        ("heat.c", "names a source file"),
        ("heat.c/x.html", "cannot write heat.c/x.html"),
    ],
)
def test_bad_output(write, output, message):
    done = report(write("heat.c", HEAT), "--format", "html", "-o", output)
    assert (
        done.returncode == 2 and message in done.stderr.decode() and b"Traceback" not in done.stderr
    )
    assert Path("heat.c").read_text() == HEAT


def test_a_page_is_made_even_if_a_file_fails(write):
    write("heat.c", HEAT)
    done = report("missing.c", "--format", "html")
    assert done.returncode == 2 and b"missing.c:1:1: error" in done.stderr
    assert done.stdout.startswith(b"<!DOCTYPE html>")
