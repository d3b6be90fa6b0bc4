import subprocess

import pytest
from projects import ALONE, annotate


@pytest.mark.parametrize(
    ("command", "target"),
    [("lower a.c --to openmp -o b.c", "b.c"), ("cuda a.c -o out", "out/Makefile")],
)
def test_make_reads_it(command, target, write):
    write("a.c", f'#include "odd.h"\n{ALONE}')
    header = write("a folder #1/odd.h", "")
    configuration = write("annotate.toml", 'compiler-flags = ["-Ia folder #1"]\n')
    write("Makefile", f"{target}:\n\tfalse\ninclude a.d\n")

    def generate():
        assert annotate(*command.split(), "--depfile", "a.d").returncode == 0

    def is_current():
        status = subprocess.run(["make", "-q", target]).returncode
        assert status != 2
        return status == 0

    generate()
    assert is_current()
    for path in (header, configuration):
        path.touch()
        assert not is_current()
        generate()
        assert is_current()
    assert annotate(*command.split(), "--no-config").returncode == 2
    header.unlink()
    assert not is_current()


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ("--depfile a.d", b"needs -o"),
        ("-o b.c --depfile a.c", b"would overwrite"),
        ("-o b.c --depfile a.c/a.d", b"cannot write"),
    ],
)
def test_refusals(options, said, write):
    source = write("a.c", "int x;\n")
    done = annotate("lower", source, "--to", "openmp", *options.split())
    assert (done.returncode, said in done.stderr, source.read_text()) == (2, True, "int x;\n")
