"""What hovering over a kernel or an array says."""

from projects import ALONE, KERNEL, SHOW, STEP, main

from annotator import api


def said(editor, name, words):
    found = editor.hover(name, words)
    return found and found.contents.value


def line_of(editor, name, words):
    return editor.at(name, words).line + 1


def test_a_kernel_before_and_after_its_fix(editor):
    editor.open("heat.c", ALONE)
    text = said(editor, "heat.c", "omp target")
    assert text.startswith("**Kernel**, launched in a loop")
    assert "- `a`: **tofrom** (read and written; used afterwards)" in text
    assert (
        f"on the device as `a[0:n]`, from line {line_of(editor, 'heat.c', 'for (int t')} " in text
    )
    assert (
        "once the fix is applied: 1 kernel in a loop uses it; it is copied in and out once" in text
    )
    assert "- `i`: **private**" in text
    editor.apply(editor.action("heat.c", "Fix all"))
    text = said(editor, "heat.c", "omp target teams")
    assert (
        f"from line {line_of(editor, 'heat.c', 'for (int t')} " in text
        and "once the fix" not in text
    )
    assert said(editor, "heat.c", "steps = ") is said(editor, "heat.c", "#include") is None


def test_an_array_is_followed_into_another_file(editor):
    editor.write("step.c", STEP.replace("a[", "field[").replace("*a", "*field"))
    editor.write("show.c", SHOW)
    editor.write("main.c", main())
    editor.open("main.c")
    for place in ("a = calloc", "a);\n  }"):
        text = said(editor, "main.c", place)
        assert text.startswith("**Array** `a`\n\n- Lives on the device")
        assert "**tofrom** at step.c:2 in `step`, as `field`" in text
    editor.open("step.c")
    for place in ("field) {", "field[0:n]", "field[i] ="):
        assert "from main.c:" in said(editor, "step.c", place)


def test_why_an_array_stays_on_the_host(editor):
    editor.open("heat.c", main(f"{KERNEL}save(a);", f"{SHOW}void save(double *);"))
    text = said(editor, "heat.c", "a = calloc")
    assert "on the host, and is copied on every step: `save` has no visible body" in text
    editor.configure(ignore=["data-reuse"])
    assert "`data-reuse` is off" in said(editor, "heat.c", "a = calloc")


def test_an_array_that_the_author_maps(editor):
    editor.open("stale.c", api.rule("map-check").example)
    line = line_of(editor, "stale.c", "omp target data")
    assert f"the `omp target data` at line {line} maps it" in said(editor, "stale.c", "u[n / 2]")


def test_a_member(editor):
    editor.open("box.cpp", language="cpp", text="""\
struct Box {
  int n;
  double *cells;
  void run(int steps) {
    for (int t = 0; t < steps; t++) {
      double *own = cells;
      int count = n;
#pragma omp target teams loop map(own[0:count])
      for (int i = 0; i < count; i++) own[i] += 1;
    }
  }
};
""")  # fmt: skip
    assert "in `Box::run`, as `own`" in said(editor, "box.cpp", "cells;\n      int")


def test_a_fixed_hint_shows_its_formats(editor):
    text = "#pragma annotate fixed range(x, -1, 1)\nfloat cube(float x) { return x * x * x; }\n"
    editor.open("cube.c", text)
    shown = said(editor, "cube.c", "fixed")
    assert shown.startswith("**Fixed point**\n\n- Error bound: ")
    assert "- `x`: -1 to 1, **Q2.30**" in shown
    assert said(editor, "cube.c", "return") is None
