"""Quick fixes, fix-all, and where in the text they land."""

from pathlib import Path

import pytest
from lsprotocol import types
from projects import ALONE, KERNEL, SHOW, STEP_WITH_HOST_WRITE, changes, main
from snippets import expand

from annotator import api

FAULTY = api.rule("map-check").example
LOOP = expand(f"(int n, int steps, double *restrict a) {{\n  STEPS {{{KERNEL}  }}\n}}\n")
TWO = f"void one{LOOP}\nvoid two{LOOP}"


def rewritten(text):
    return api.rewrite_sources({Path("x.c"): text.encode()}).files[0].after.decode()


def test_a_quick_fix_is_for_one_finding_and_fix_all_for_the_rest(editor):
    editor.open("two.c", TWO)
    first, second = editor.diagnostics("two.c")
    fix = editor.action("two.c", "Keep `a` on the device", "for (int t")
    assert (fix.kind, fix.is_preferred, list(fix.diagnostics)) == ("quickfix", True, [first])
    editor.apply(fix)
    assert [x.range.start.line > second.range.start.line for x in editor.diagnostics("two.c")] == [
        True
    ]
    (everything,) = editor.actions("two.c", only=["source.fixAll"])
    assert everything.kind == "source.fixAll.annotate"
    editor.apply(everything)
    assert editor.text("two.c") == rewritten(TWO)
    assert editor.diagnostics("two.c") == editor.actions("two.c") == []


def test_an_unsafe_fix_is_labelled_and_never_in_fix_all(editor):
    editor.configure(fixOnSave=True)
    editor.open("stale.c", FAULTY)
    assert editor.actions("stale.c", only=["source"]) == editor.will_save("stale.c") == []
    fix = editor.action("stale.c", "Unsafe")
    assert not fix.is_preferred and "--unsafe-fixes" not in fix.title + fix.diagnostics[0].message
    editor.apply(fix)
    assert "target update from(u" in editor.text("stale.c")
    assert editor.diagnostics("stale.c") == []


@pytest.mark.parametrize("scope", ["this statement", "`main`"])
@pytest.mark.parametrize(
    ("rule", "text"), [("data-reuse", ALONE), ("map-check", FAULTY)], ids=["reuse", "check"]
)
def test_a_hint_silences_its_finding(editor, rule, text, scope):
    editor.open("x.c", text)
    editor.apply(editor.action("x.c", f"Ignore {rule} in {scope}"))
    assert f"#pragma annotate ignore({rule})\n" in editor.text("x.c")
    assert editor.diagnostics("x.c") == []


def test_a_hint_stays_out_of_a_kernel(editor):
    text = "void f(int n, double *a) {\n#pragma omp target teams loop\n  for (int i = 0; i < n; i++)\n    a[i] = i;\n}\n"
    editor.open("x.c", text)
    editor.apply(editor.action("x.c", "Ignore missing-map in this statement"))
    assert "{\n#pragma annotate ignore(missing-map)\n#pragma omp target" in editor.text("x.c")
    assert editor.diagnostics("x.c") == []


def test_fixes_on_save_and_by_formatting(editor):
    editor.open("heat.c", ALONE)
    assert editor.will_save("heat.c") == []
    editor.configure(fixOnSave=True)
    assert editor.will_save("heat.c", types.TextDocumentSaveReason.AfterDelay) == []
    editor.replace("heat.c", "#include", "\n\n#include")
    edits = editor.will_save("heat.c")
    assert edits == editor.format("heat.c")
    editor.edit(editor.uri("heat.c"), edits)
    assert editor.text("heat.c") == rewritten("\n\n" + ALONE)


def test_no_edit_is_offered_for_a_text_that_has_moved_on(editor):
    editor.open("heat.c", ALONE)
    request = editor.ask_actions("heat.c")
    editor.replace("heat.c", "#include", "\n#include")
    for action in editor.answer(request):
        assert action.edit.document_changes[0].text_document.version == 1
    editor.apply(editor.action("heat.c", "Fix all"))
    assert editor.text("heat.c") == rewritten("\n" + ALONE)


def test_a_fix_in_several_files_is_one_edit(editor):
    editor.write("main.c", main())
    editor.write("step.c", "\ufeff/* é */ " + STEP_WITH_HOST_WRITE)
    editor.write("show.c", SHOW)
    expected = changes(".")
    editor.open("main.c")
    assert editor.format("main.c") == []
    assert "need others in step.c" in editor.messages[0].message
    fix = editor.action("main.c", "Keep `a`")
    assert fix.title.endswith("(edits step.c)")
    assert fix.edit == editor.action("main.c", "Fix all").edit

    original = Path("step.c").read_bytes()
    Path("step.c").write_bytes(b"\n" + original[3:])
    assert not any("step.c" in action.title for action in editor.actions("main.c"))
    Path("step.c").write_bytes(original)

    editor.apply(fix)
    assert {"main.c": editor.text("main.c"), "step.c": Path("step.c").read_text()} == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
def test_positions_in_awkward_text(start, encoding):
    editor = start(encoding=encoding, versioned=False, settings={"settings": {"fixOnSave": True}})
    assert editor.capabilities.position_encoding == encoding
    text = (
        "\ufeff/* 😀 é */ int first = 0;\r\n\f// \u2028 \x85 \v\r\n"
        "void f(int n, double *größe) {\r\n"
        "  /* 😀 */ #pragma omp target teams loop /* é 😀 */\r\n"
        "  for (int i = 0; i < n; i++) /* 😀😀 */ größe[i] = i;\r\n}\r\n"
    )
    editor.open("größe 1.c", text)
    for old, new in (("= 0;", "= nought;"), ("= i;", "= nought;")):
        editor.replace("größe 1.c", old, new)
        (error,) = editor.diagnostics("größe 1.c")
        assert editor.covered("größe 1.c", error.range) == "nought"
        editor.replace("größe 1.c", new, old)
    assert editor.covered("größe 1.c", editor.hover("größe 1.c", "e[i]").range) == "größe"
    (found,) = editor.diagnostics("größe 1.c")
    assert editor.covered("größe 1.c", found.range).startswith("#pragma omp target")
    assert editor.will_save("größe 1.c")
    editor.apply(editor.actions("größe 1.c")[0])
    assert editor.text("größe 1.c") == rewritten(text) != text
