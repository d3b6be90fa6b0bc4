"""The fix of one finding, and `--changed-since`: any part that is offered is right alone."""

from pathlib import Path

import pytest
from harness import run_all
from projects import SHOW, STEP, annotate, commit, git, told
from snippets import expand

from annotator import api

KERNEL = "\n@map(a[0:n])\nEACH a[i] = a[i] / 2 + i;\n"
SIZES = [(40, 3)]


def solver(name, more=""):
    return expand(
        f"void {name}(int n, int steps) {{\ndouble *a = calloc(n, sizeof *a);\n"
        f"STEPS {{{KERNEL}{more}}}\nshow(n, a);\n}}\n"
    )


def program(*functions, body):
    start = "int n = atoi(argv[1]), steps = atoi(argv[2]);\ndouble *a = calloc(n, sizeof *a);\n"
    main = f"int main(int argc, char **argv) {{\n{start}{body}\nshow(n, a);\n}}\n"
    return "#include <stdlib.h>\n" + SHOW + "".join(functions) + expand(main)


TWO = program(solver("one"), solver("two"), body="one(n, steps);\ntwo(n, steps);")
HOST = expand(
    "static double half(double x) { return x / 2; }\n"
    "static void serial(int n, double *restrict a) {\nEACH a[i] = half(a[i]) + 1;\n}\n"
    "static void other(int n, double *restrict a) {\nEACH a[i] += half(i);\n}\n"
)
MIXED = program(
    STEP,
    HOST,
    solver("one"),
    body="STEPS {\nstep(n, a);\nif (t == 1) serial(n, a);\n}\nother(n, a);\none(n, steps);",
)
FORCED = {"extend_select": ("offload",), "force_offload": True}


def output(data, tmp_path):
    (tmp_path / "run.c").write_bytes(data)
    return run_all([tmp_path / "run.c"], tmp_path / "run", [], SIZES)[0].stdout


def applied(data, fix):
    for part in reversed(fix):
        data = data[: part.start] + part.text.encode() + data[part.end :]
    return data


def since(revision="main", **options):
    outcome = api.rewrite(["."], api.Options(changed_since=revision, **options))
    assert not outcome.failed, told(outcome)
    return outcome


def regions(text):
    """The functions that hold one."""
    parts = (
        part
        for part in text.decode().split("\nvoid ")
        if "target data" in part.split("int main")[0]
    )
    return [part.partition("(")[0] for part in parts] + ["main"] * (
        b"target data" in text.split(b"int main")[1]
    )


def test_each_finding_has_a_fix_for_its_own_function(write):
    (file,) = api.rewrite([write("two.c", TWO)], api.Options(itemize=True)).files
    fixes = [finding.fix for finding in file.findings]
    assert [regions(applied(file.before, fix)) for fix in fixes] == [["one"], ["two"]]
    assert applied(file.before, fixes[0] + fixes[1]) == file.after


@pytest.mark.parametrize("maintained", [False, True])
def test_a_fix_brings_what_it_needs(maintained, write, tmp_path):
    path = write("mixed.c", MIXED)
    expected = output(path.read_bytes(), tmp_path)
    if maintained:
        api.write(api.rewrite([path]))
        assert "target update" in path.read_text()
    (file,) = api.rewrite([path], api.Options(itemize=True, **FORCED)).files
    fixes = dict.fromkeys(finding.fix for finding in file.findings if finding.fixable)
    assert len(fixes) > (not maintained) and all(fixes)
    for fix in fixes:
        assert output(applied(file.before, fix), tmp_path) == expected


def test_an_unsafe_fix_is_offered_but_not_made(write):
    path = write("lost.c", TWO.replace("map(a[0:n])", "map(from: a[0:n])", 1))
    (file,) = api.rewrite([path], api.Options(itemize=True, select=("map-check",))).files
    (finding,) = file.findings
    assert not file.changed and not finding.fixable
    unsafe = api.rewrite([path], api.Options(unsafe_fixes=True, select=("map-check",)))
    assert applied(file.before, finding.fix) == unsafe.files[0].after


def test_only_the_touched_function_is_changed(write):
    path = write("two.c", TWO)
    commit()
    assert not since().changed and not since().findings and since().work == (0, 0)
    git("switch", "-c", "work")
    path.write_text("/* New. */\n" + TWO.replace(solver("two"), solver("two", "/* more */\n")))
    outcome = since()
    assert regions(outcome.files[0].after) == ["two"] and len(outcome.findings) == 1
    commit()
    assert since() == outcome
    git("switch", "main")
    path.write_text(TWO.replace(solver("one"), solver("one", "/* later, on main */\n")))
    commit()
    git("switch", "work")
    done = annotate("--changed-since", "main")
    line = int(done.stderr.split(b":")[1])
    assert done.returncode == 0 and regions(path.read_bytes()) == ["two"]
    assert "t < steps" in path.read_text().splitlines()[line - 1]
    assert not since().changed


def test_new_files_count_whole_and_renamed_ones_do_not(write):
    write("old.c", TWO)
    commit()
    git("mv", "old.c", "renamed.c")
    write("sub/new.c", TWO)
    assert [str(file.path) for file in since().files if file.changed] == ["sub/new.c"]


def test_a_region_over_a_touched_function_is_repaired(write, tmp_path):
    helper = "static void nudge(int n, double *a) {\nn++;\n}\n"
    path = write("heat.c", program(STEP, helper, body="STEPS {\nstep(n, a);\nnudge(n, a);\n}"))
    plain = path.read_text()
    api.write(api.rewrite([path]))
    commit()
    path.write_text(path.read_text().replace("n++;", "a[1] += 3;"))
    after = since().files[0].after
    assert output(after, tmp_path) == output(plain.replace("n++;", "a[1] += 3;").encode(), tmp_path)


def test_a_touched_loop_is_offloaded_without_its_callers(write, tmp_path):
    path = write("mixed.c", MIXED)
    commit()
    path.write_text(MIXED.replace("half(i)", "half(i + 1)"))
    (file,) = since(**FORCED).files
    assert file.after.count(b"omp target teams") == file.before.count(b"omp target teams") + 1
    assert not regions(file.after)
    assert output(file.after, tmp_path) == output(file.before, tmp_path)


def test_a_revision_that_git_lacks_is_an_error(write):
    write("two.c", TWO)
    assert b"not in a git work tree" in annotate("--changed-since", "main").stderr
    commit()
    done = annotate("--changed-since", "origin/mian")
    assert done.returncode == 2 and b"no commit or branch `origin/mian`" in done.stderr
    assert Path("two.c").read_text() == TWO
