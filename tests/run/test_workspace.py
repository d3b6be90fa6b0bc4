from pathlib import Path

from annotator.run.workspace import Allowance, Workspace


def view(tmp_path, contents=None, entries=100):
    (tmp_path / "scratch").mkdir(exist_ok=True)
    return Workspace(tmp_path / "scratch" / "view", contents or {}, Allowance(entries, 1000))


def test_replacing_a_file_keeps_its_neighbours(write, tmp_path):
    source = write("../elsewhere/a.c", "old")
    write("../elsewhere/a.h", "header")
    workspace = view(tmp_path, {source: b"new"})
    inside = workspace.folder / workspace.path(source)
    assert (inside.read_text(), inside.with_suffix(".h").read_text()) == ("new", "header")
    assert source.read_text() == "old"


def test_a_linked_source_is_not_written_through(write, tmp_path):
    real = write("../real/a.c", "old")
    Path("a.c").symlink_to(real)
    assert (view(tmp_path, {Path("a.c"): b"new"}).folder / "a.c").read_text() == "new"
    assert real.read_text() == "old"


def test_writes_stay_in_the_view(write, tmp_path):
    old = write("results/old.txt", "mine")
    write("input.txt", "read only")
    workspace = view(tmp_path)
    (workspace.folder / old).write_text("changed")
    (workspace.folder / "new.txt").write_text("made")
    assert workspace.written() == {"new.txt": b"made", "results/old.txt": b"changed"}
    assert old.read_text() == "mine"
    assert not Path("new.txt").exists()


def test_what_is_too_large_to_copy_is_still_readable(write, tmp_path):
    large = write("large.txt", "x" * 2000)
    workspace = view(tmp_path)
    assert not workspace.is_complete_copy
    assert (workspace.folder / large).read_text() == large.read_text()


def test_absolute_include_paths_lead_to_replaced_headers(write, tmp_path):
    header = write("../include/a.h", "old").resolve()
    workspace = view(tmp_path, {header: b"new"})
    joined, _, separate, system = workspace.flags(
        [f"-I{header.parent}", "-iquote", str(header.parent), "-I/usr/include"]
    )
    assert Path(joined[2:], "a.h").read_text() == Path(separate, "a.h").read_text() == "new"
    assert system == "-I/usr/include"
