"""Generated lines follow the author's later edits."""

import pytest
from harness import compare, rewrite_twice, run_all
from snippets import expand, program

from annotator import api
from annotator.ir.directives import MARKER

GROW = "\n@map(tofrom: a[0:n])\nEACH a[i] = a[i] / 2 + i;\n"
LOOP = f"STEPS {{{GROW}if (t % 5 == 0) show(a, n);\n/* here */\n}}"


def rewritten(write, text):
    return rewrite_twice([write("first.c", text)]).files[0].after.decode()


@pytest.mark.parametrize(
    "edit",
    [
        ("/* here */", "a[1] = t;"),
        ("/* here */", "if (t == 7) { show(a, n); return 0; }"),
        ("/* here */", "free(a); a = make(n, t);"),
        ("show(a, n);\n} /* annotate", 'show(a, n);\nputs("both under the if");\n} /* annotate'),
        ("#pragma omp target teams distribute parallel for map(tofrom: a[0:n])", ""),
    ],
)
def test_the_next_run_repairs_the_mapping(edit, write, tmp_path):
    before = rewritten(write, program(LOOP))
    assert edit[0] in before
    path = write("edited.c", before.replace(*edit))
    plain = write("plain.c", path.read_text().replace("#pragma omp", "//"))
    expected = run_all([plain.absolute()], tmp_path / "host", [], [(50, 12)], "host")
    rewrite_twice([path])
    assert (
        run_all([path.absolute()], tmp_path / "device", [], [(50, 12)])[0].stdout
        == expected[0].stdout
    )


def test_lines_that_are_no_longer_needed_go(write):
    text = rewritten(write, program(LOOP)).replace("#pragma omp target teams", "// teams")
    outcome = rewrite_twice([write("host.c", text)])
    assert MARKER.encode() not in outcome.files[0].after
    assert [finding.fixable for finding in outcome.findings] == [True]


def test_a_region_without_its_comment_keeps_its_updates(write, tmp_path):
    text = rewritten(write, program(LOOP)).replace(f" {MARKER}", "", 1)
    result = compare(tmp_path, {"main.c": text})
    assert not result.outcome.changed
    assert "serves a mapping that is yours" in result.messages


def test_a_run_that_misses_a_file_leaves_the_lines_that_rely_on_it(write):
    step = write(
        "step.c", expand(f"void step(int n, double *a) {{{GROW}a[0] = a[n - 1];{GROW}}}\n")
    )
    main = write("main.c", program("STEPS step(n, a);", "void step(int, double *);"))
    assert all(file.changed for file in rewrite_twice([main, step]).files)
    for alone, other in ((main, "step"), (step, "main")):
        outcome = api.rewrite([alone])
        assert not outcome.changed
        assert f"rely on `{other}`" in str(outcome.findings)


def test_programs_in_one_folder_are_not_linked_to_each_other(write):
    kernel = expand(f"void step(int n, double *a) {{{GROW}}}\n")
    write("one.c", program("", kernel))
    write("two.c", program("STEPS step(n, a);", "void step(int, double *);"))
    assert not api.rewrite(["."]).changed


@pytest.mark.parametrize("rule", api.rules(), ids=lambda rule: rule.name)
def test_a_rule_changes_its_example(rule, write):
    outcome = rewrite_twice(
        [write("example.c", rule.example)], api.Options(select=(rule.name,), unsafe_fixes=True)
    )
    assert {finding.rule for finding in outcome.findings if finding.fixable} == {rule.name}


def test_lines_in_code_that_the_flags_leave_out_keep_the_others(write):
    text = rewritten(write, program(LOOP))
    (region,) = (line for line in text.splitlines() if "target data" in line)
    outcome = api.rewrite(
        [write("guarded.c", text.replace(region, f"#ifdef GPU\n{region}\n#endif"))]
    )
    assert not outcome.changed
    assert "flags leave out" in str(outcome.findings)


def test_braces_stay_where_an_else_would_change_its_if(write, tmp_path):
    body = f"if (n < 0)\n{{ {MARKER}\nif (steps) a[0] = 1;\n}} {MARKER}\n// Why.\nelse a[0] = 2;\nSTEPS {{{GROW}}}"
    assert compare(tmp_path, {"main.c": program(body)}).outcome.changed
