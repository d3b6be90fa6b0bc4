"""Crashes, hangs and bad messages cost one answer at most."""

import json
import os
import subprocess

from projects import ALONE, command

CRASH = "#pragma clang __debug crash\n"


def test_a_crash_of_libclang(editor):
    editor.open("heat.c", CRASH + ALONE)
    (error,) = editor.diagnostics("heat.c")
    assert "libclang crashed on it" in error.message
    editor.replace("heat.c", CRASH, "")
    assert [entry.code for entry in editor.diagnostics("heat.c")] == ["data-reuse"]


def test_a_hang_of_libclang(editor):
    os.mkfifo("pipe.inc")
    editor.configure(timeLimit=0.2)
    editor.open("heat.c", '#include "pipe.inc"\n' + ALONE)
    (error,) = editor.diagnostics("heat.c")
    assert "longer than the limit of 0.2 s\nhelp: raise the setting `timeLimit`" in error.message


def test_an_edit_ends_a_hang(editor):
    os.mkfifo("pipe.inc")
    editor.configure(timeLimit=1000)
    editor.open("heat.c", '#include "pipe.inc"\n' + ALONE)
    with open("pipe.inc", "wb"):  # returns once libclang reads it
        editor.replace("heat.c", '#include "pipe.inc"\n', "")
        assert [entry.code for entry in editor.diagnostics("heat.c")] == ["data-reuse"]


def test_bad_messages_and_a_client_that_vanishes(tmp_path):
    bodies = [
        json.dumps({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": {"capabilities": {}, "initializationOptions": 7}}),
        "{not JSON",
        json.dumps({"jsonrpc": "2.0", "id": 2, "method": "no/such", "params": {}}),
    ]  # fmt: skip
    sent = "".join(f"Content-Length: {len(body)}\r\n\r\n{body}" for body in bodies)
    done = subprocess.run(command("lsp"), input=sent, text=True, capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (1, "")
    assert "the settings must be an object" in done.stdout and "-32601" in done.stdout
    assert "Traceback" not in done.stdout
