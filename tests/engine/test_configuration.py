from pathlib import Path

import pytest
from projects import ALONE, PROTOTYPES, SHOW, STEP, STEP_WITH_HOST_WRITE, annotate, changes, main
from snippets import expand

from annotator import api

SERIAL = expand("void scale(int n, double *restrict a) {\n  EACH a[i] = 2 * a[i] + i;\n}\n")
OFFLOAD = 'extend-select = ["offload"]\nforce-offload = true\n'


def configured(*paths, **options):
    return changes(*paths, configure=True, **options)


@pytest.mark.parametrize(
    ("name", "head"),
    [
        ("annotate.toml", ""),
        ("annotate.toml", "[tool.annotate]\n"),
        ("pyproject.toml", "[tool.annotate]\n"),
    ],
)
def test_either_file_selects_rules_and_dialect(name, head, write):
    write("src/deep/scale.c", SERIAL)
    assert not configured(".")
    write(name, f'{head}version = 1\n{OFFLOAD}dialect = "openacc"\n')
    assert "#pragma acc parallel" in configured(".")["src/deep/scale.c"]
    assert not changes("."), "the API reads none unless it is asked"


def test_the_nearest_file_wins_whole(write):
    write("annotate.toml", f'{OFFLOAD}dialect = "openacc"\n')
    write("mine/annotate.toml", OFFLOAD)
    write("mine/pyproject.toml", "[tool.annotate]\nselect = []\n")
    write("off/annotate.toml", "")
    write("python/pyproject.toml", '[project]\nname = "annotate-me"\n')
    for folder in ("mine", "off", "python"):
        write(f"{folder}/scale.c", SERIAL.replace("scale", folder))
    found = configured(".")
    assert found.keys() == {"mine/scale.c", "python/scale.c"}
    assert (
        "#pragma omp target" in found["mine/scale.c"] and "#pragma acc" in found["python/scale.c"]
    )


def test_flags_override_it(write):
    write("annotate.toml", f'{OFFLOAD}dialect = "openacc"\nignore = ["data-reuse"]\n')
    serial, alone = write("scale.c", SERIAL), write("other/heat.c", ALONE)

    def diff(*arguments):
        return annotate("--diff", *arguments).stdout.decode()

    assert "omp target teams" in diff(serial, "--dialect", "openmp")
    assert not diff(serial, "--no-force-offload") and not diff(serial, "--ignore", "offload")
    assert not diff(serial, "--no-config") and not diff(serial, "--select", "data-reuse")
    assert not diff(alone, "--ignore", "offload")
    assert "target data" in diff(alone, "--extend-select", "data-reuse", "--ignore", "offload")
    assert "target data" in diff(alone, "--config", write("ci.toml", ""))


def test_compiler_flags_are_relative_to_it_and_reach_verify(write, monkeypatch):
    write("include/size.h", "#if SCALE != 2\n#error no scale\n#endif\n")
    write("src/heat.c", '#include "size.h"\n' + ALONE)
    write("annotate.toml", 'compiler-flags = ["-I", "include", "-DSCALE=2", "-lm"]\n')
    monkeypatch.chdir("src")
    assert annotate("verify", "heat.c", "--args", "9 3").returncode == 0
    assert b"no scale" in annotate("--check", "--", "-USCALE").stdout


def test_functions_are_described_and_the_cache_follows(write):
    write("heat.c", main("step(n, a);\nlog_state(a);", f"{STEP}{SHOW}void log_state(double *);"))
    assert b"no visible body" in annotate("--diff").stderr
    write("pyproject.toml", '[tool.annotate.functions]\nlog_state = "-"\n')
    described = annotate("--diff")
    assert b"target data" in described.stdout and b"update" not in described.stdout
    assert b"update from" in annotate("--diff", "--effects", "log_state : read").stdout


def test_excludes_hold_for_searches_and_hooks_but_not_for_named_files(write, monkeypatch):
    for name in ("src/heat.c", "src/vendor/lib/heat.c", "src/made.gen.c"):
        write(name, ALONE)
    write("annotate.toml", 'exclude = ["src/vendor", "*.gen.c"]\n')
    monkeypatch.chdir("src")
    named = "vendor/lib/heat.c", "made.gen.c"
    assert configured(".").keys() == {"heat.c"}
    assert configured(*named).keys() == set(named)
    assert not configured(*named, as_searched=True)


def test_a_program_under_two_configurations_is_edited_where_each_allows(write):
    write(".git/HEAD", "")
    write("app/main.c", main(top=PROTOTYPES))
    write("lib/step.c", STEP + SHOW + SERIAL)
    write("lib/annotate.toml", OFFLOAD + 'ignore = ["data-reuse"]\n')
    found = configured(".")
    assert "target data" in found["app/main.c"] and "teams" not in found["app/main.c"]
    assert found["lib/step.c"].count("omp target teams") > STEP.count("omp target teams")
    assert "annotate: data-reuse" not in found["lib/step.c"]


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"# exclud\n\nexclud = []\n", ":3: unknown key `exclud`; did you mean `exclude`?"),
        (b"extend_select = []\n", "did you mean `extend-select`?"),
        (b'select = [\n"ofload"]\n', ":2: unknown rule `ofload`; did you mean `offload`?"),
        (b'select = "offload"\n', ":1: `select` must be a list of strings"),
        (b'dialect = "acc"\n', "did you mean `openacc`?"),
        (b"line-length = 80\n", "unknown key `line-length`; there are `version`, `select`"),
        (b'[functions]\nexclude = ["a"]\n', ":2: `exclude` is inside the table `functions`"),
        (b'[functions]\ndialect = "openacc"\n', ":2: `dialect` is inside the table"),
        (b"[lint]\nselect = []\n", ":2: `select` is inside the table `lint`"),
        (
            b'compiler-flags = [\n"-I inc"]\n',
            ':2: `-I inc` would be read as one flag; write "-I", ',
        ),
        (b'compiler-flags = ["-DA=1 -DB=2"]\n', 'write "-DA=1", "-DB=2"'),
        (b"force-offload = 1\n", "must be true or false"),
        (b'[functions]\n\nf = "raed"\n', ":3: function effects `f : raed`"),
        (b"version = 2\nnew-key = 1\n", ":1: this release reads version 1"),
        (b"select = []\n[tool.annotate]\n", "outside the [tool.annotate] table"),
        (b"\nselect = [,]\n", ":2:11: not TOML"),
        (b"\n# caf\xe9\n", ":2: not UTF-8"),
    ],
)
def test_a_bad_file_is_an_error_with_its_line(text, said, write):
    write("heat.c", ALONE)
    Path("annotate.toml").write_bytes(text)
    with pytest.raises(api.AnnotateError) as raised:
        configured(".")
    assert str(raised.value).startswith("annotate.toml:") and said in str(raised.value)


def test_what_only_looks_like_a_mistake_is_read(write):
    write("heat.c", ALONE)
    flags = '["-Imy headers", "-DT=unsigned int", "-DLAST=n - 1"]'
    write("annotate.toml", f'compiler-flags = {flags}\n[functions]\nselect = "- read"\n')
    assert configured(".")


def test_an_ignore_hint_may_follow_the_kernels_directive(write):
    hinted = ALONE.replace("map(a[0:n])\n", "map(a[0:n])\n#pragma annotate ignore(data-reuse)\n")
    assert hinted != ALONE and not changes(write("heat.c", hinted))


def test_adjacent_functions_are_declared_one_after_the_other(write):
    text = "static double f(double x) { return x; }\nstatic double g(double x) { return x; }\n"
    path = write("scale.c", text + SERIAL.replace("2 * a[i] + i", "g(a[i]) + f(i) + g(i)"))
    (after,) = changes(path, extend_select=("offload",), force_offload=True).values()
    assert "end declare target\n#pragma omp declare target\nstatic double g" in after


def test_it_is_read_as_windows_saves_it(write):
    write("scale.c", SERIAL)
    Path("annotate.toml").write_bytes(b"\xef\xbb\xbf" + OFFLOAD.encode().replace(b"\n", b"\r\n"))
    assert configured(".")


@pytest.mark.parametrize(
    ("text", "changed"),
    [
        ("#pragma annotate ignore(data-reuse)\n" + ALONE, False),
        ("/* Licence. */\n#pragma annotate ignore\n\n" + ALONE, False),
        (ALONE + "#pragma annotate ignore(data-reuse) file\n", False),
        ("#pragma annotate ignore\nint counter;\n" + ALONE, False),
        ('_Pragma("annotate ignore file")\n' + ALONE, False),
        ("#pragma annotate ignore(triangular)\n" + ALONE, True),
        ("#pragma annotate ignore\nvoid first(void) {}\n" + ALONE, True),
        ("#if 0\n#pragma annotate ignore file\n#endif\n" + ALONE, True),
    ],
)
def test_an_ignore_hint_may_cover_the_file(text, changed, write):
    assert bool(changes(write("heat.c", text))) == changed


def test_a_file_hint_stops_at_its_file_and_keeps_the_lines_that_others_rely_on(write):
    write(".git/HEAD", "")
    first, second = write("main.c", main()), write("step.c", STEP_WITH_HOST_WRITE + SHOW)
    hint = "#pragma annotate ignore file\n"
    first.write_text(hint + main())
    assert changes(".").keys() == {"step.c"}
    first.write_text(main())
    api.write(api.rewrite(["."]))
    assert "target data" in first.read_text() and "update" in second.read_text()
    first.write_text(hint + first.read_text())
    assert not changes(".")
