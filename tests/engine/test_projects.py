"""A few files of a project, against all of it."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from harness import run_all
from hypothesis import given, settings
from hypothesis import strategies as st
from projects import (
    ALONE,
    KERNEL,
    PROTOTYPES,
    SHOW,
    STEP,
    STEP_WITH_HOST_WRITE,
    annotate,
    changes,
    database,
    main,
    told,
)
from snippets import expand

from annotator import api
from annotator.engine.project.outline import PRAGMA, outline
from annotator.engine.registry import all_rules

SOURCES = ["app/main.c", "lib/step.c", "lib/show.c"]


@pytest.fixture
def project(write):
    write("include/heat.h", PROTOTYPES)
    write("app/main.c", main(top='#include "heat.h"'))
    write("lib/step.c", STEP)
    write("lib/show.c", SHOW)
    database(dict.fromkeys(SOURCES, "-Iinclude -fopenmp"))
    return write


def run(tmp_path):
    sources = [Path(name).absolute() for name in SOURCES]
    flags = [f"-I{Path('include').absolute()}"]
    return run_all(sources, tmp_path / "program", flags, [(100, 10)])[0]


def test_one_file_gets_the_edits_of_the_whole(project, tmp_path):
    whole, before = changes("."), run(tmp_path)
    assert list(whole) == ["app/main.c"]
    assert changes("app/main.c") == whole
    assert list(changes(Path("app/main.c").absolute()).values()) == list(whole.values())
    assert changes("lib") == {}
    assert changes("app/main.c", isolated=True, compiler_flags=("-Iinclude",)) == {}
    api.write(api.rewrite(["app/main.c"]))
    after = run(tmp_path)
    assert (after.stdout, after.counts.bytes_moved) == (before.stdout, 1600)


def test_half_of_a_linked_change_is_never_made(project):
    project("lib/step.c", STEP_WITH_HOST_WRITE)
    whole = changes(".")
    assert set(whole) == {"app/main.c", "lib/step.c"}
    for name in whole:
        outcome = api.rewrite([name])
        assert not outcome.changed
        assert "annotate app/main.c lib/step.c" in told(outcome)
        assert not any(finding.fixable for finding in outcome.findings)
    assert changes(*whole) == whole


def test_a_region_that_went_stale_elsewhere_is_an_error(project):
    project("other/tool.c", ALONE)
    database(dict.fromkeys([*SOURCES, "other/tool.c"], "-Iinclude"))
    api.write(api.rewrite(["."]))
    tool = Path("other/tool.c")
    tool.write_text(tool.read_text().replace("t++) {", "t++) { a[1] = t;"))
    assert api.rewrite(["lib"]).findings == ()
    project("lib/step.c", "void step(int n, double *a) { a[0] += n; }\n")
    stale = Path("app/main.c").read_text()
    done = annotate("lib/step.c")
    assert done.returncode == 1
    assert b"error: the generated data directives in `app/main.c` have gone stale" in done.stderr
    assert b"rewrite it: annotate app/main.c" in done.stderr
    assert b"tool.c" not in done.stderr
    assert Path("app/main.c").read_text() == stale
    api.write(api.rewrite(["app/main.c"]))
    assert api.rewrite(["lib/step.c"]).findings == ()


def test_a_header_can_make_its_includer_stale(project):
    project("include/heat.h", PROTOTYPES + "#define PROBE(a) (void)0\n")
    project("app/main.c", main("step(n, a);\nPROBE(a);", '#include "heat.h"'))
    api.write(api.rewrite(["."]))
    project("include/heat.h", PROTOTYPES + "#define PROBE(a) show(n, a)\n")
    assert "`app/main.c` have gone stale" in told(api.rewrite(["include/heat.h"]))


def test_a_file_that_the_database_omits_still_counts(project):
    project("include/solve.h", STEP_WITH_HOST_WRITE.replace("void step", "static void solve"))
    project("app/main.c", main("solve(n, a);", '#include "heat.h"\n#include "solve.h"'))
    assert "include/solve.h" in changes("app/main.c", "include/solve.h")
    project("unbuilt/old.c", '#include "solve.h"\nint broken = ;\n')
    assert "include/solve.h" not in changes("app/main.c", "include/solve.h")


def test_a_work_tree_is_a_project_too(write):
    write("main.c", main())
    write("lib/step.c", STEP)
    write("lib/show.c", SHOW)
    assert changes("main.c") == {}
    Path(".git").mkdir()
    assert changes("main.c") == changes(".") != {}
    text = Path("main.c").read_bytes()
    assert api.rewrite_sources({Path("main.c"): text}).changed
    write(".gitignore", "lib/\n")
    assert changes("main.c") == {}


def test_another_file_that_does_not_parse_is_only_a_note(project):
    project("lib/step.c", STEP + "int broken = ;\n")
    outcome = api.rewrite(["app/main.c"])
    assert (outcome.failed, outcome.changed) == (False, False)
    assert "note: `lib/step.c` is not taken into account" in told(outcome)


def test_an_excluded_file_is_read_and_never_edited(project):
    project("lib/step.c", STEP_WITH_HOST_WRITE)
    outcome = api.rewrite(["."], api.Options(exclude=("lib",)))
    assert "need others" not in told(outcome)
    assert "no visible body" not in told(outcome)
    assert not any("lib" in str(file.path) for file in outcome.files)


def test_a_change_to_a_callee_during_the_run_stops_the_write(project):
    outcome = api.rewrite(["app/main.c"])
    before = Path("app/main.c").read_text()
    project("lib/step.c", STEP_WITH_HOST_WRITE)
    assert "lib/step.c changed while it was being analysed" in told(api.write(outcome))
    assert Path("app/main.c").read_text() == before


def test_the_report_has_the_projects_flags_and_only_the_given_files(project):
    report = api.report(["app/main.c"])
    assert (len(report.regions), report.kernels, report.failed) == (1, (), False)
    assert [str(kernel.place.path) for kernel in api.report(["lib"]).kernels] == ["lib/step.c"]


def test_programs_of_a_legacy_tree_are_kept_apart(write):
    """Each has a `step` of its own, and all share `show`, which none may edit."""
    write("common/show.c", SHOW.replace("double sum = 0;", "double sum = 0; if (n < 3) return;"))
    for index in range(10):
        write(f"p{index}/main.c", main("step(n, a);\nshow(t, a);"))
        write(f"p{index}/step.c", STEP if index else "void step(int n, double *a) { a[0] = n; }\n")
    serial = api.rewrite(["."], api.Options(in_process=True))
    assert {str(f.path) for f in serial.files if f.changed} == {
        f"p{i}/main.c" for i in range(1, 10)
    }
    assert serial.work.analysed == 27
    assert api.rewrite(["."], api.Options(jobs=3)) == serial


def test_a_name_with_two_definitions_is_unseen(write):
    write(
        "main.c", main(top=PROTOTYPES + "void prepare(void);").replace("  show", "prepare(); show")
    )
    write("gpu/step.c", STEP + "void prepare(void) {}\n")
    write("cpu/step.c", "void step(int n, double *a) { a[0] = n; }\n")
    assert changes(".") == {}


def test_each_copy_of_a_library_serves_the_program_that_has_its_header(write):
    for copy in ("old", "new"):
        write(f"{copy}/lib/heat.h", PROTOTYPES)
        write(f"{copy}/lib/heat.c", '#include "heat.h"\n' + SHOW + STEP)
        write(f"{copy}/main.c", main(top='#include "lib/heat.h"'))
    Path(".git").mkdir()
    assert set(changes(".")) == {"old/main.c", "new/main.c"}
    assert api.rewrite(["new/main.c"]).work.analysed == 2


@pytest.mark.parametrize(
    ("name", "call", "declaration", "definition"),
    [
        ("c", "step(n, a);", "", STEP.replace("int n, double *a)", "n, a) int n; double *a;").replace("void", "int")),
        ("c", "GO(n, a);", "#define GO step\n" + PROTOTYPES, STEP),
        ("c", "step_d(n, a);", "void step_d(int, double *);", "#define FN(x) x##_d\n" + STEP.replace("step", "FN(step)")),
        ("c", "FN(st)(n, a);", "#define FN(x) x##ep\n" + PROTOTYPES, STEP),
        ("c", "step(n, a);", PROTOTYPES, "void f(int x) {\n#if A\nif (x) {\n#else\nif (!x) {\n#endif\n}}\n" + STEP + "#ifdef TEST\nint main() {}\n#endif\n"),
        ("cpp", "heat::step(n, a);", "namespace heat { void step(int, double *); }", "namespace heat { void step(int, double *); }\n" + STEP.replace("step", "heat::step")),
        ("cpp", "Heat().step(n, a);", "struct Heat { void step(int, double *); };", "struct Heat { void step(int, double *); };\n" + STEP.replace("step", "Heat::step")),
        ("cpp", "step(n, a);", 'extern "C" { void step(int, double *); }', 'extern "C" {\n' + STEP + "}\n"),
        ("cpp", "step(n, a);", "void step(int, double *, int = {});", STEP.replace("*a)", "*a, int)")),
    ],
    ids=["k-and-r", "renamed", "pasted-definition", "pasted-call", "branches", "namespace", "method", "extern-c", "braced-default"],
)  # fmt: skip
def test_a_callee_is_found_however_it_is_written(name, call, declaration, definition, write):
    write(
        f"main.{name}",
        main(call, f"{declaration}\n{SHOW}").replace("= calloc", "= (double *)calloc"),
    )
    write(f"lib/step.{name}", definition)
    write("lib/unused.c", "this is not parsed")
    if "FN(step)" not in definition:
        write("tool.c", "int main( {")  # with two programs, no file is linked on suspicion
    outcome = api.rewrite(["."])
    assert (outcome.work.analysed, outcome.failed) == (2, False)


def test_files_without_directives_cost_no_parse(write):
    for index in range(3):
        write(f"plain{index}.c", '#include "plain.h"\nint main( {\n#pragma omp parallel for\n')
    write("plain.h", '/* #pragma omp target */\n#define UNUSED _Pragma("omp target")\n')
    for paths in (["."], ["plain0.c", "plain1.c"]):
        outcome = api.rewrite(paths)
        assert (outcome.work.analysed, outcome.failed) == (0, False)
    assert api.rewrite(["plain0.c"]).failed
    write("heat.c", ALONE)
    assert api.rewrite(["."]).work.analysed == 1


@pytest.mark.parametrize(
    ("header", "directive", "flags"),
    [
        ("", "#  pragma  omp \\\n target map(a[0:n])", ()),
        ("", "# /* c */ pragma omp target map(a[0:n])", ()),
        ("", '_Pragma("omp target map(a[0:n])")', ()),
        ("#define GPU target", "#pragma omp GPU map(a[0:n])", ()),
        ("#define DO(x) _Pragma(#x)\n#define GPU(c) DO(omp target c)", "GPU(map(a[0:n]))", ()),
        ("", "GPU", ('-DGPU=_Pragma("omp target map(a[0:n])")',)),
    ],
)
def test_a_directive_is_found_however_it_is_written(header, directive, flags, write):
    write("macros.h", header + "\n")
    kernel = KERNEL.replace("@map(a[0:n])", directive)
    write("heat.c", main(kernel, '#include "macros.h"\n' + SHOW))
    assert api.rewrite(["."], api.Options(compiler_flags=flags)).work.analysed == 1


@pytest.mark.parametrize("all_files", [False, True])
def test_a_rule_may_ask_for_files_without_directives(all_files, write, monkeypatch):
    monkeypatch.setitem(
        all_rules(), "missing-map", replace(all_rules()["missing-map"], all_files=all_files)
    )
    write("one.c", SHOW)
    write("two.c", "int two;\n")
    assert api.rewrite(["."]).work.analysed == 2 * all_files


WORDS = ["{", "}", "(", ")", ";", "\n", "\r", "\\", '"', "'", "/*", "*/", "//", 'R"(', "#if 0", "#else",
         "#endif", "#define", "#include", "<", ">", "::", "=", "f", "struct", "namespace", "operator", "\xff"]  # fmt: skip


@given(st.lists(st.sampled_from(WORDS), max_size=40))
@settings(deadline=None, derandomize=True, database=None)
def test_an_outline_can_be_made_of_any_text(words):
    text = "#pragma omp target\n" + " ".join(words)
    assert PRAGMA in outline(text.encode("latin-1")).uses


def test_a_first_update_that_an_existing_region_needs_is_reported_as_stale(project):
    api.write(api.rewrite(["."]))
    project("lib/step.c", STEP_WITH_HOST_WRITE)
    errors = [f for f in api.rewrite(["app/main.c"]).findings if f.severity == "error"]
    assert any("lib/step.c" in f"{error.message} {error.help}" for error in errors)


def test_a_tool_with_its_own_malloc_is_no_part_of_the_program(write):
    subprocess.run(["git", "init", "-q"], check=True)
    write("app/main.c", ALONE)
    write("tools/heap.c", "void *calloc(unsigned long n, unsigned long size) { return 0; }\n")
    assert changes("app/main.c") == changes("app/main.c", isolated=True) != {}


@pytest.mark.parametrize("kernel", ["EACH a[i] += 1;\n", "@\nEACH a[i] += 1;\n"])
def test_a_region_waits_for_the_new_kernels_and_clauses_of_its_callees(kernel, project):
    project("lib/step.c", STEP.replace("{", "{\n" + expand(kernel), 1))
    forced = {"extend_select": ("offload",), "force_offload": True}
    outcome = api.rewrite(["app/main.c"], api.Options(**forced))
    assert not outcome.changed and "need others in `lib/show.c` and `lib/step.c`" in told(outcome)
    assert changes("lib/step.c", **forced).keys() == {"lib/step.c"}
    assert api.rewrite(SOURCES, api.Options(**forced)).linked == (frozenset(map(Path, SOURCES)),)
