import errno
import os
from pathlib import Path

import pytest
from snippets import expand, program

from annotator import api

KERNEL = "\n@map(a[0:n])\nEACH a[i] += 1;\n"
TEXT = program(f"STEPS {{{KERNEL}}}")


def test_a_link_stays_a_link(write):
    target = write("real.c", TEXT)
    Path("link.c").symlink_to(target)
    assert len(api.write(api.rewrite(["."])).files) == 1
    assert Path("link.c").is_symlink()
    assert target.read_text() != TEXT


def test_a_file_that_changed_meanwhile_is_kept(write):
    path = write("heat.c", TEXT)
    outcome = api.rewrite([path])
    path.write_text("newer")
    assert "changed while" in str(api.write(outcome).findings)
    assert path.read_text() == "newer"


@pytest.mark.parametrize(
    "error", [OSError(errno.ENOSPC, "No space left on device"), KeyboardInterrupt()]
)
def test_a_failed_write_leaves_nothing_behind(error, write, monkeypatch):
    def fail(descriptor):
        raise error

    path = write("heat.c", TEXT)
    outcome = api.rewrite([path])
    monkeypatch.setattr(os, "fsync", fail)
    try:
        assert "No space left" in str(api.write(outcome).findings)
    except KeyboardInterrupt:
        assert isinstance(error, KeyboardInterrupt)
    assert (os.listdir(), path.read_text()) == (["heat.c"], TEXT)


def test_files_that_need_each_other_are_written_together(write):
    write("step.c", expand(f"void step(int n, double *a) {{{KERNEL}a[0] = 1;{KERNEL}}}\n")).chmod(
        0o444
    )
    main = write("main.c", program("STEPS step(n, a);", "void step(int, double *);"))
    other, before = write("other.c", TEXT), main.read_text()
    outcome = api.write(api.rewrite(["."]))
    assert {file.path.name: file.failed for file in outcome.files} == {
        "main.c": True,
        "other.c": False,
        "step.c": True,
    }
    assert (main.read_text(), other.read_text() != TEXT) == (before, True)
