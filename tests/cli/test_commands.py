import json
import subprocess
from pathlib import Path

import pytest
from projects import annotate
from snippets import program

GOOD = program(
    "STEPS {\n@map(a[0:n]) map(to: b[0:n])\nEACH a[i] += b[i];\nif (t == 3) show(a, n);\nEACH b[i] = t;\n}"
)


def test_check_then_rewrite_then_check(write):
    path = write("src/heat.c", GOOD)
    first = annotate("--check", "src")
    assert (first.returncode, path.read_text()) == (1, GOOD)
    assert first.stdout.startswith(b"src/heat.c:21:1: warning: keep `a` on the device")
    assert (
        b"note: `b` is copied on every step: the host writes it in between (line 25)"
        in first.stdout
    )
    done = annotate()
    line = path.read_text().splitlines().index("for (int i = 0; i < n; i++) b[i] = t;") + 1
    assert (done.returncode, done.stdout) == (0, b"")
    assert f"in between (line {line})".encode() in done.stderr
    assert annotate("--check", path).returncode == 0


@pytest.mark.parametrize(
    "save",
    [
        lambda data: data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: b'/* caf\xe9 */ static const char *s = "\xe9";\n' + data,
        lambda data: data.rstrip(),
    ],
    ids=["plain", "crlf", "bom", "latin-1", "no-last-newline"],
)
def test_diff_applies_and_files_keep_their_form(save, write):
    expected = save(annotate("-", stdin=GOOD.encode()).stdout)
    path = write("my code/heat.c", "")
    path.write_bytes(save(GOOD.encode()))
    diff = annotate("--diff", path)
    assert diff.returncode == 1
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff.stdout, check=True)
    assert path.read_bytes() == expected
    path.write_bytes(save(GOOD.encode()))
    path.chmod(0o754)
    annotate(path)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (expected, 0o754)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"int main( {\n", b"bad.c:1:11: error: expected"),
        (
            b'#include "sizes.h"\n',
            b"help: name the folder that holds it after `--`: annotate FILE -- -Iinclude",
        ),
        (b"int a[SIZE];\n", b"-DSIZE=VALUE"),
        ("int a;".encode("utf-16"), b"binary or UTF-16"),
        (
            b"void f(void) {\n#pragma annotate ignor\n;}\n",
            b"bad.c:2:18: error: unknown hint `ignor`",
        ),
        (b"int f(int x) { return " + b"x + " * 5000 + b"1; }\n", b"nested too deeply"),
    ],
    ids=["syntax", "header", "macro", "utf-16", "hint", "nesting"],
)
def test_a_bad_file_is_untouched_and_the_others_are_done(text, message, write):
    write("include/sizes.h", "")
    good, bad = write("good.c", GOOD), write("bad.c", "")
    bad.write_bytes(text)
    done = annotate(bad, good)
    assert (done.returncode, bad.read_bytes()) == (2, text)
    assert message in done.stderr
    assert good.read_text() != GOOD


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["absent.c"], b"absent.c:1:1: error: cannot read it"),
        (["--select", "data-resue"], b"did you mean `data-reuse`"),
        (["-Iinclude", "heat.c"], b"compiler flags go after `--`"),
        (["--effects", "f : reed"], b"`reed` is none of"),
        (["--format", "json", "report", "heat.c"], b"the command comes first"),
        (["rules", "missing"], b"did you mean `missing-map`"),
    ],
)
def test_bad_usage(arguments, message, write):
    done = annotate(*arguments)
    assert done.returncode == 2
    assert message in done.stderr


def test_flags_after_the_separator(write):
    write("include/sizes.h", "#define COUNT (SIDE * SIDE)\n")
    write(
        "heat.c",
        '#include "sizes.h"\n'
        + GOOD.replace("a[0:n]", "a[0:COUNT]").replace("n = atoi(argv[1])", "n = COUNT"),
    )
    diff = annotate("--diff", "heat.c", "--", "-I", "include", "-DSIDE=9", "-O2", "-fopenmp").stdout
    assert b"+#pragma omp target data map(tofrom: a[0:COUNT])" in diff


def test_only_gcc_is_needed(write):
    headers = "".join(
        f"#include <{name}.h>\n"
        for name in ("omp", "immintrin", "stdarg", "stdbool", "float", "complex")
    )
    done = annotate("--check", write("heat.c", headers + GOOD), ANNOTATE_BUILTIN_HEADERS="gcc")
    assert done.returncode == 1, done.stdout


def test_selecting_rules_and_excluding_files(write):
    write("third_party/heat.c", GOOD)
    assert annotate("--check", "--ignore", "data-reuse").returncode == 0
    assert annotate("--check", "--exclude", "third_party").returncode == 0
    assert annotate("--check", "--select", "data-reuse").returncode == 1


def test_stated_effects_unblock_an_unseen_function(write):
    path = write(
        "heat.c",
        "void save(double *, int);\n" + GOOD.replace("if (t == 3) show(a, n)", "save(a, 8)"),
    )
    assert b"`save` has no visible body" in annotate("--check", path).stdout
    assert b"update from(a[0:" in annotate("--diff", path, "--effects", "save : read[2] -").stdout


def test_json(write):
    document = json.loads(annotate("--diff", "--format", "json", write("heat.c", GOOD)).stdout)
    assert document["version"] == 1
    assert document["files"][0]["diff"].startswith("--- a/heat.c")
    assert [(f["severity"], f["line"], f["fixable"]) for f in document["findings"]] == [
        ("warning", 21, True),
        ("note", 22, False),
    ]


def test_report(write):
    path = write("heat.c", GOOD)
    report = json.loads(annotate("report", path, "--format", "json").stdout)
    (kernel,), (region,), (obstacle,) = report["kernels"], report["regions"], report["obstacles"]
    assert {v["name"]: v["category"] for v in kernel["variables"]} == {
        "a": "tofrom",
        "b": "to",
        "n": "to",
        "i": "private",
    }
    assert (region["device_bytes"], region["arrays"][0]["reasons"]) == ("8 * n", ["loop"])
    assert region["arrays"][0]["updates"][0]["place"]["line"] == 24
    assert (obstacle["name"], obstacle["place"]["line"]) == ("b", 25)
    text = annotate("report", path).stdout.decode()
    assert all(part in text for part in ("a[0:n]", "Device memory: 8 * n bytes", "heat.c:25"))
    assert path.read_text() == GOOD


def test_report_gives_the_papers_classes():
    case = Path(__file__).parents[1] / "cases" / "acceptance" / "three_matrices.c"
    done = annotate("report", case, "--format", "json", "--", f"-I{case.parents[1]}")
    report = json.loads(done.stdout)
    first, second = ({v["name"]: v["category"] for v in k["variables"]} for k in report["kernels"])
    assert (first["A"], first["AB"], first["sum"], second["AB"], second["D"]) == (
        "to",
        "from",
        "private",
        "to",
        "from",
    )
    arrays = {a["name"]: (a["direction"], a["reasons"]) for a in report["regions"][0]["arrays"]}
    assert arrays["AB"] == ("alloc", ["proximity"])


def test_rules():
    assert [line.split()[0] for line in annotate("rules").stdout.splitlines()] == [
        b"map-check",
        b"offload",
        b"triangular",
        b"perforation",
        b"approx-loads",
        b"fixed-point",
        b"missing-map",
        b"data-reuse",
    ]
    assert (
        b"update from(u[n / 2:1])" in annotate("rules", "data-reuse").stdout.partition(b"After:")[2]
    )
