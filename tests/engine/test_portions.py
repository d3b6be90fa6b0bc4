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


def test_a_touched_caller_gets_the_region_of_its_callee_repaired(write, tmp_path):
    callee = expand(f"static void run(int n, int steps, double *a) {{\nSTEPS {{{KERNEL}}}\n}}\n")
    plain = program(callee, body="run(n, steps, a);").replace("show(n, a);\n}", "/* end */\n}")
    path = write("heat.c", plain)
    api.write(api.rewrite([path]))
    commit()
    path.write_text(path.read_text().replace("/* end */", "show(n, a);"))
    expected = output(plain.replace("/* end */", "show(n, a);").encode(), tmp_path)
    assert output(since().files[0].after, tmp_path) == expected


@pytest.mark.parametrize("change", ["deletion", "configuration", "header"])
def test_a_region_is_repaired_though_no_function_is_touched(change, write):
    nudge, quiet = "#define MORE(a) a[1]++\n", "#undef MORE\n#define MORE(a)\n"
    top = '#include "flags.h"\n' + (
        quiet if change == "deletion" else "#ifndef MORE\n#define MORE(a)\n#endif\n"
    )
    path = write("one.c", top + program(solver("one", "MORE(a);\n"), body="one(n, steps);"))
    write("flags.h", nudge * (change == "deletion"))
    assert api.write(api.rewrite([path])).changed
    commit()
    if change == "deletion":
        path.write_text(path.read_text().replace(quiet, ""))
    elif change == "header":
        write("flags.h", nudge)
    else:
        write("annotate.toml", 'compiler-flags = ["-DMORE(a)=a[1]++"]\n')
    options = api.Options(changed_since="main", configure=True, isolated=True)
    assert b"update to(a[1:1])" in api.rewrite([path], options).files[0].after


def test_a_second_run_leaves_the_untouched_callees_of_a_new_region(write):
    nest = "for (int i = 0; i < 5; i++)\nfor (int j = 0; j <= i; j++) a[i * 5 + j] += 1;\n"
    callee = expand(f"static void lower(int n, double *a) {{\n@map(a[0:n])\n{nest}}}\n")
    path = write("heat.c", program(callee, body="lower(n, a);"))
    commit()
    path.write_text(program(callee, body=f"STEPS {{\nlower(n, a);{KERNEL}}}"))
    assert regions(api.write(since()).files[0].after) == ["main"]
    assert not since().changed and api.rewrite([path]).changed


@pytest.mark.parametrize("lead", ["#pragma annotate ignore\n", "static "])
def test_taking_something_off_its_head_touches_a_function(lead, write):
    path = write("two.c", TWO.replace("void two", f"{lead}void two"))
    commit()
    path.write_text(TWO)
    assert regions(since().files[0].after) == ["two"]


def test_a_rename_need_not_be_staged(write):
    path = write("old.c", TWO)
    commit()
    path.rename("new.c")
    assert not since().changed


def test_unsaved_text_is_what_is_compared(write):
    path = write("two.c", TWO)
    commit()
    text = TWO.replace(solver("two"), solver("two", "/* more */\n")).encode()
    (file,) = api.rewrite_sources({path: text}, api.Options(changed_since="main")).files
    assert regions(file.after) == ["two"]


def test_a_submodule_is_compared_with_its_recorded_commit(write, monkeypatch):
    path = write("part/two.c", TWO)
    commit("part")
    commit()
    assert not since().changed
    path.write_text(TWO.replace(solver("two"), solver("two", "/* more */\n")))
    commit("part")
    monkeypatch.setenv("GIT_INDEX_FILE", str(Path(".git/index").absolute()))
    assert regions(since().files[0].after) == ["two"]


def test_everything_is_new_before_the_first_commit(write):
    write("two.c", TWO)
    git("init")
    assert regions(since("HEAD").files[0].after) == ["one", "two"]


def test_what_an_unfinished_merge_brings_is_not_the_branchs(write):
    path = write("two.c", TWO)
    commit()
    git("branch", "work")
    path.write_text(TWO.replace(solver("one"), solver("one", "/* on main */\n")))
    commit()
    git("switch", "work")
    path.write_text(TWO.replace(solver("two"), solver("two", "/* here */\n")))
    commit()
    git("merge", "--no-commit", "main")
    assert regions(since().files[0].after) == ["two"]
