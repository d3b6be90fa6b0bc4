import io
import json
from pathlib import Path

import pytest

from annotator.errors import AnnotateError
from annotator.report.verification import print_verification, verification_json
from annotator.run.verify import VerifyOptions, verify

REGION = "#pragma omp target data map(tofrom: a[0:n])"
LOSING_REGION = "#pragma omp target data map(to: a[0:n])"


def program(region="", clause="map(tofrom: a[0:n])", head="", body="a[i] += i;", tail=""):
    return rf"""
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
{head}
int main(int argc, char **argv) {{
  int n = argc > 1 ? atoi(argv[1]) : 10;
  double *a = calloc(n, sizeof *a);
  {region}
  for (int step = 0; step < 4; step++) {{
    #pragma omp target teams distribute parallel for {clause}
    for (int i = 0; i < n; i++) {{ {body} }}
  }}
  fprintf(stderr, "%s: last %.3f\n", __FILE__, a[n - 1]);
  {tail}
  return 0;
}}
"""


@pytest.fixture
def check(write):
    def check(before, after, name="main.c", **options):
        path = write(name, before)
        options.setdefault("device", "cpu")
        return verify([path], {path: after.encode()}, VerifyOptions(**options))

    return check


def text(verification):
    print_verification(verification, output := io.StringIO())
    return output.getvalue()


def noted(verification, words):
    return any(words in note for note in verification.notes)


def snapshot():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


def test_a_right_rewrite(check):
    result = check(program(), program(REGION), arguments=("100",))
    assert result.agrees and result.tests_mapping and not result.notes
    assert Path("main.c").read_text() == program()
    assert "CPU offload device" in text(result) and "2 teams of 3 threads" in text(result)
    document = json.loads(verification_json(result))
    assert (document["version"], document["device"]["kind"]) == (1, "cpu")
    for trial in document["trials"]:
        assert trial["before"]["counts"]["bytes_to_device"] == 3200
        assert trial["after"]["counts"]["bytes_to_device"] == 800


def test_a_lost_result_shows_on_stderr(check):
    result = check(program(), program(LOSING_REGION))
    assert not result.agrees
    assert "stderr line 1\n  before: main.c: last 36.000\n  after:  main.c: last 0.000" in text(
        result
    )


def test_the_host_is_never_called_a_proof(check):
    result = check(program(), program(LOSING_REGION), device="host", compiler="gcc")
    assert result.agrees and not result.tests_mapping
    assert "no mapping was tested" in text(result)


def test_unified_memory_is_shared_memory(check):
    source = program(head="#pragma omp requires unified_shared_memory", clause="")
    result = check(source, source)
    assert result.agrees and not result.tests_mapping and not result.host_reference


def test_a_fault_that_needs_several_threads(check):
    result = check(program(), program(body="a[i] += omp_get_thread_num() ? 0 : i;"))
    assert [trial.difference is None for trial in result.trials] == [True, False]
    assert "suspect a race" in text(result)


def test_an_original_that_depends_on_its_threads_is_pointed_out(check):
    source = program(body="a[i] += omp_get_thread_num();")
    result = check(source, source)
    assert result.agrees and noted(result, "the original itself gives another result")


def test_an_original_without_clauses_is_run_on_the_host(check):
    result = check(program(clause=""), program())
    assert result.agrees and result.host_reference and result.tests_mapping
    assert noted(result, "on the host is the reference")


def test_a_rewrite_that_crashes(check):
    result = check(program(), program(clause=""))
    assert not result.agrees and "not mapped" in result.trials[0].difference.actual


def test_a_rewrite_that_hangs(check):
    result = check(program(), program(tail="pause();"), timeout=1.5)
    assert "was stopped after" in result.trials[0].difference.actual


def test_noise_is_left_out_and_named(check):
    tail = r'printf("process %d\ntook %d\n", getpid(), STEPS);'
    before = program(head="#define STEPS 4", tail=tail)
    after = program(REGION, head="#define STEPS 1", tail=tail)
    result = check(before, after, ignore_lines=("^took",))
    assert result.agrees
    assert noted(result, "not compared: stdout line 1") and noted(result, "left out 1 ")


def test_written_files_are_compared_and_never_reach_the_user(check, write):
    write("result.txt", "mine")
    tail = 'fprintf(fopen("result.txt", "w"), "%d", getchar() + {});'
    before, after = program(tail=tail.format(0)), program(tail=tail.format(1))
    difference = check(before, after, stdin=write("input", "A")).trials[0].difference
    assert (difference.where, difference.expected) == ("file result.txt line 1", "65")
    assert Path("result.txt").read_text() == "mine"


def test_no_kernel(check):
    result = check("int main(void) { return 3; }", "int main(void) { return 3; }")
    assert result.agrees and not result.tests_mapping
    assert "no kernel ran" in text(result)
    assert noted(result, "status 3") and noted(result, "no output")


def test_headers_and_linked_sources(write):
    head = '#include "beside.h"\n#include "../above.h"\n#include <flagged.h>'
    main = write("src/main.c", program(head=head, tail='printf("%d", other() + A + B + C);'))
    write("above.h", "#define A 1")
    write("include/flagged.h", "#define B 2")
    header = write("src/beside.h", "int other(void);\n#define C 3")
    options = VerifyOptions(
        compiler_flags=("-Iinclude",),
        link=(write("other.c", "int other(void) { return 4; }"),),
        device="cpu",
    )
    result = verify([main, header], {header: b"int other(void);\n#define C 4"}, options)
    assert (result.trials[0].before.stdout, result.trials[0].after.stdout) == ("10", "11")


def test_make_rebuilds_both_sides_in_a_copy(write):
    main = write("main.c", program(LOSING_REGION))
    original = write("../old.c", program())
    write("Makefile", "app: main.c\n\t$(CC) $(CFLAGS) main.c -o app >.deps/log\n")
    write(".deps/log", "an earlier log")
    write("app", "an earlier build")
    files = snapshot()
    command = 'make CC={cc} CFLAGS="{flags}" && cp app {output}'
    options = VerifyOptions(originals=(original,), build_command=command, device="cpu")
    assert verify([main], {}, options).trials[0].difference.expected == "main.c: last 36.000"
    assert snapshot() == files


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("int main(void) { return x; }", {}, "(?s)original program does not build.*main.c:1"),
        ("int f(void) { return 0; }", {}, "needs a whole program"),
        ("int main(void) { __builtin_trap(); }", {}, "even on the host"),
        ("int main(void) { for (;;); }", {"timeout": 0.2}, "raise --timeout"),
        (
            '#include <stdio.h>\nint getpid(void);\nint main(void) { printf("%d", getpid()); }',
            {},
            "nothing to compare",
        ),
        ("", {"build_command": "make"}, "must leave the program"),
        ("", {"build_command": "true {output}"}, "left no program"),
        ("", {"ignore_lines": ("(",)}, "not a regular expression"),
        ("", {"timeout": 0}, "positive"),
        ("", {"link": (Path("absent.c"),)}, "absent.c: no such file"),
        ("", {"compiler": "absent-cc", "device": "auto"}, "`absent-cc` was not found"),
        ("", {"compiler": "gcc"}, "needs Clang"),
    ],
)
def test_refusals(check, source, options, message):
    with pytest.raises(AnnotateError, match=message):
        check(source, source, **options)
