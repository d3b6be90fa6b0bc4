"""What the server shows as files are opened, edited and closed."""

from pathlib import Path

from lsprotocol import types
from projects import ALONE, PROTOTYPES, SHOW, STEP, database, main

from annotator import api


def messages(editor, name):
    return [entry.message.split("\n")[0] for entry in editor.diagnostics(name)]


def keeps(editor, name):
    return any(message.startswith("keep `a`") for message in messages(editor, name))


def test_unsaved_text_is_what_counts(editor):
    editor.write("heat.c", "int nothing;\n")
    editor.open("heat.c", ALONE)
    (found,) = editor.diagnostics("heat.c")
    (cold,) = api.rewrite_sources({Path("heat.c"): ALONE.encode()}).findings
    assert (found.source, found.code) == ("annotate", "data-reuse")
    assert found.severity == types.DiagnosticSeverity.Warning
    assert found.message == f"{cold.message}\ncopies: {cold.saving}"
    assert editor.covered("heat.c", found.range) == ALONE.splitlines()[cold.line - 1].strip()
    editor.close("heat.c")
    editor.until(lambda: not editor.history("heat.c")[-1].diagnostics)


def test_a_syntax_error_comes_and_goes(editor):
    editor.open("heat.c", ALONE)
    before = editor.diagnostics("heat.c")
    editor.replace("heat.c", "show(n, a)", "show(n, other)")
    (error,) = editor.diagnostics("heat.c")
    assert (error.code, editor.covered("heat.c", error.range)) == ("input", "other")
    assert 'in annotate.toml: compiler-flags = ["-Dother=VALUE"]' in error.message
    editor.configure(showSyntaxErrors=False)
    assert editor.diagnostics("heat.c") == []
    editor.replace("heat.c", "other", "a")
    assert editor.diagnostics("heat.c") == before


def test_a_large_file_loses_its_syntax_error_before_it_is_analysed(editor):
    editor.open("heat.c", ALONE + "// a long file\n" * 2000)
    (before,) = editor.diagnostics("heat.c")
    editor.replace("heat.c", "  int n =", "  int extra\n  int n =")
    assert [entry.code for entry in editor.diagnostics("heat.c")] == ["input"]
    editor.replace("heat.c", "extra", "extra;")
    (after,) = editor.diagnostics("heat.c")
    first, last = (entry.diagnostics for entry in editor.history("heat.c")[-2:])
    assert [(x.range, x.message) for x in first] == [(after.range, before.message)]
    assert list(last) == [after]


def test_typing_shows_only_the_last_text(editor):
    editor.open("heat.c", ALONE)
    editor.diagnostics("heat.c")
    for letter in "int extra; ":
        editor.replace("heat.c", "return 0", f"{letter}return 0")
    assert keeps(editor, "heat.c")
    shown = editor.history("heat.c")
    assert [entry.version for entry in shown] == sorted(entry.version for entry in shown)
    assert len(shown) < len("int extra; ")


def test_an_unsaved_callee_refreshes_its_caller(editor):
    for name, text in (("main.c", main()), ("step.c", STEP), ("show.c", SHOW)):
        editor.write(name, text)
    editor.open("main.c")
    editor.open("step.c")
    assert keeps(editor, "main.c")
    editor.replace(
        "step.c", "void step(int n, double *a) {", "void step(int n, double *a) {\na[0]++;"
    )
    editor.until(
        lambda: (
            "is fetched" in str(editor.history("main.c")[-1].diagnostics)
            or not editor.history("main.c")[-1].diagnostics
        )
    )
    changed = messages(editor, "main.c")
    editor.close("step.c")
    assert messages(editor, "main.c") != changed


def test_an_unsaved_header_counts_and_its_error_shows_at_the_include(editor):
    editor.write("api.h", PROTOTYPES)
    editor.write("main.c", main(top='#include "api.h"\n') + STEP + SHOW)
    editor.open("main.c")
    editor.open("api.h")
    assert keeps(editor, "main.c")
    editor.replace("api.h", "void show", "viod show")
    (error,) = editor.diagnostics("main.c")
    assert editor.covered("main.c", error.range) == '#include "api.h"'
    assert error.message.startswith("api.h:2: unknown type name 'viod'")
    assert error.related_information[0].location.uri == editor.uri("api.h")
    (own,) = editor.diagnostics("api.h")
    assert editor.covered("api.h", own.range) == "viod"


def test_changes_on_the_disk_are_noticed(editor):
    assert "annotate.toml" in str(editor.registrations)
    editor.write("main.c", '#include "size.h"\n' + ALONE.replace("atoi(argv[1])", "SIZE"))
    editor.open("main.c")
    assert messages(editor, "main.c") == ["'size.h' file not found"]
    editor.write("size.h", "#define SIZE 1000\n")
    assert keeps(editor, "main.c")
    editor.write("size.h", "#define SIZF 1000\n")
    assert "undeclared identifier 'SIZE'" in messages(editor, "main.c")[0]
    database({"main.c": "-DSIZE=1000"})
    editor.client.text_document_did_save(types.DidSaveTextDocumentParams(editor.document("main.c")))
    assert keeps(editor, "main.c")


def test_a_bad_configuration_is_one_message_and_spares_other_projects(editor):
    editor.write("bad/annotate.toml", 'selct = ["data-reuse"]\n')
    editor.open("bad/heat.c", ALONE)
    editor.open("good/heat.c", ALONE)
    assert (editor.diagnostics("bad/heat.c"), keeps(editor, "good/heat.c")) == ([], True)
    editor.replace("bad/heat.c", "return 0", "return 1")
    assert editor.diagnostics("bad/heat.c") == []
    (message,) = editor.messages
    assert message.message.endswith("annotate.toml:1: unknown key `selct`; did you mean `select`?")
    editor.write("bad/annotate.toml", 'select = ["data-reuse"]\n')
    assert keeps(editor, "bad/heat.c")
    editor.write("annotate.toml", 'exclude = ["good"]\n')
    assert editor.diagnostics("good/heat.c") == []


def test_settings(editor):
    editor.open("heat.c", ALONE)
    editor.configure(ignore=["data-reuse"])
    assert editor.diagnostics("heat.c") == []
    for bad in ({"fixonsave": True}, {"select": "offload"}, {"ignore": ["data-reus"]}):
        editor.configure(**bad)
    assert editor.diagnostics("heat.c") == []
    assert [entry.message for entry in editor.messages] == [
        "annotate: unknown setting `fixonsave`; did you mean `fixOnSave`?",
        "annotate: the setting `select` must be a list of strings",
        "annotate: unknown rule `data-reus`; did you mean `data-reuse`?",
    ]


def test_odd_documents(editor):
    editor.open("notes.txt", "not C", language="plaintext")
    editor.open("untitled:Untitled-1", ALONE)
    editor.open("part.h", "unknown_type declared_by_the_includer;\n")
    editor.open("plain.c", "int broken = ;\n")
    editor.open("empty.c", "")
    editor.open("binary.c", "int a;\0")
    assert keeps(editor, "untitled:Untitled-1")
    assert messages(editor, "part.h") == messages(editor, "empty.c") == []
    assert messages(editor, "plain.c") == ["expected expression"]
    assert messages(editor, "binary.c") == ["cannot read it: it is binary or UTF-16"]
    assert editor.actions("notes.txt") == editor.format("notes.txt") == []
    assert editor.hover("notes.txt", "C") is None
    assert editor.history("notes.txt") == editor.messages == []
