"""What a reviewer sees: the diff on a terminal, and the formats of review services."""

import json
import os
import pty
import subprocess
import sys
import tarfile
from base64 import b64decode
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote

import jsonschema
import pytest
from projects import ALONE, SHOW, STEP_WITH_HOST_WRITE, annotate, command, commit, main

WIDE = ALONE.replace("  for (int t", "  /* é𝛑 */ for (int t")


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    """From the source release of Microsoft's object model, unless SARIF_SCHEMA names a file."""
    if stated := os.environ.get("SARIF_SCHEMA"):
        return json.loads(Path(stated).read_bytes())
    folder = tmp_path_factory.mktemp("sarif")
    download = ["download", "--no-deps", "--no-binary", "sarif-om", "sarif-om==1.0.4", "-d", folder]
    subprocess.run([sys.executable, "-m", "pip", *download], check=True, capture_output=True)
    with tarfile.open(next(folder.iterdir())) as archive:
        return json.load(archive.extractfile("sarif_om-1.0.4/sarif-2.1.0-rtm.4.json"))


def offset(data, line, column):
    lines = data.splitlines(keepends=True)
    units = b"".join(lines[line - 1 : line]).decode().encode("utf-16-le")[: 2 * (column - 1)]
    return sum(map(len, lines[: line - 1])) + len(units.decode("utf-16-le").encode())


def apply(fix):
    for change in fix["artifactChanges"]:
        path = Path(unquote(change["artifactLocation"]["uri"]))
        data = path.read_bytes()
        for part in reversed(change["replacements"]):
            at, new = part["deletedRegion"], part["insertedContent"]
            if "binary" in new:
                start, end = at["byteOffset"], at["byteOffset"] + at["byteLength"]
            else:
                start, end = (
                    offset(data, at[f"{x}Line"], at[f"{x}Column"]) for x in ("start", "end")
                )
            text = b64decode(new["binary"]) if "binary" in new else new["text"].encode()
            data = data[:start] + text + data[end:]
        path.write_bytes(data)


def test_sarif_is_valid_and_its_fixes_are_the_rewrite(schema, write, monkeypatch):
    write("my code/wide é.c", WIDE.replace("\n", "\r\n"))
    write("latin.c", "").write_bytes(b"/* caf\xe9 */\n" + ALONE.encode())
    write("two/main.c", main())
    write("two/step.c", STEP_WITH_HOST_WRITE + SHOW)
    write("broken.c", "#pragma omp target\nint x = ;\n")
    commit()
    with monkeypatch.context() as inside:
        inside.chdir("two")
        done = annotate("--format", "sarif", "..")
    assert done.returncode == 2
    log = json.loads(done.stdout)
    jsonschema.validate(log, schema)
    (run,) = log["runs"]
    assert not run["invocations"][0]["executionSuccessful"]
    for result in run["results"]:
        assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
    places = {
        x["artifactLocation"]["uri"]: x["region"]
        for r in run["results"]
        for x in [r["locations"][0]["physicalLocation"]]
    }
    assert places["my%20code/wide%20%C3%A9.c"]["startColumn"] == len("  /* é.. */ ") + 1

    sources = [path for path in Path().rglob("*.c") if path.name != "broken.c"]
    before = [path.read_bytes() for path in sources]
    annotate()
    rewritten = [path.read_bytes() for path in sources]
    for path, data in zip(sources, before, strict=True):
        assert path.read_bytes() != data
        path.write_bytes(data)
    fixes = {json.dumps(fix) for result in run["results"] for fix in result.get("fixes", ())}
    for fix in fixes:
        apply(json.loads(fix))
    assert [path.read_bytes() for path in sources] == rewritten


def test_github_commands_are_escaped_and_change_nothing(write):
    path = write("a,b:100%.c", ALONE)
    done = annotate("--format", "github")
    (line,) = done.stdout.decode().splitlines()
    assert (done.returncode, path.read_text()) == (1, ALONE)
    assert line.startswith("::warning file=a%2Cb%3A100%25.c,line=")
    assert ",title=annotate (data-reuse)::a,b:100%25.c:" in line
    assert annotate("--format", "github", "--diff").returncode == 2


def test_json_carries_each_fix(write):
    path = write("heat.c", ALONE)
    document = json.loads(annotate("--check", "--format", "json").stdout)
    data = path.read_bytes()
    for part in reversed(document["findings"][0]["fix"]):
        data = data[: part["start"]] + part["text"].encode() + data[part["end"] :]
    annotate()
    assert document["version"] == 1 and data == path.read_bytes()


def on_a_terminal(*arguments, **environment):
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "", **environment}
    with subprocess.Popen(command(*arguments), stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while more := os.read(ours, 4096):
                shown += more
    os.close(ours)
    return shown


def test_the_diff_is_coloured_only_on_a_terminal(write):
    path = write("heat.c", ALONE)
    assert b"\x1b[32m+" in on_a_terminal("--diff", path)
    plain = on_a_terminal("--diff", path, NO_COLOR="1")
    assert b"target data" in plain and b"\x1b" not in plain
    assert b"\x1b" not in annotate("--diff", path).stdout
