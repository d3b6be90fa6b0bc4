"""The programs in programs/, on the CPU shim. Comments in their functions make demands:

schedules: NAMES   those must be among its kernels'     lacks: NAME    that one must not
writes: TEXT       its kernels or launchers have it     launchers: N   how many it has
warning: TEXT      a kernel stays on the CPU for this reason
"""

import functools
import re
import subprocess
from pathlib import Path

import pytest
from cuda import shimmed

from annotator import api
from annotator.cuda.results import CudaOptions

PROGRAMS = sorted((Path(__file__).parent / "programs").iterdir())
INCLUDE = f"-I{Path(__file__).parents[1] / 'loops'}"
OPTIONS = api.Options(compiler_flags=(INCLUDE,), isolated=True, jobs=1)
each_program = pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)

ROUNDING = """
#include <stdio.h>
#include <stdlib.h>
int main(void) {
  int n = 70, m = 900;
  float *a = malloc(n * m * sizeof *a), rows[70], total = 0;
  for (int k = 0; k < n * m; k++) a[k] = 1.0f / (k % 1009 + 1);
#pragma omp target teams distribute parallel for map(to : a[0 : n * m])
  for (int i = 0; i < n; i++) {
    rows[i] = 0;
    for (int j = 0; j < m; j++) rows[i] += a[i * m + j];
  }
#pragma omp target teams distribute parallel for map(to : a[0 : n * m]) reduction(+ : total)
  for (int k = 0; k < n * m; k++) total += a[k];
  for (int i = 0; i < n; i++) printf("%a\\n", rows[i]);
  printf("%a\\n", total);
}
"""
CAPTURES = """
template <class Body> void each(int n, Body body) {
#pragma omp target teams distribute parallel for
  for (int i = 0; i < n; i++) body(i);
}
void twice(int n, double *a) {
#pragma omp target data map(a[0 : n])
  each(n, [=](int i) { a[i] *= 2; });
}
"""
BURIED = """
#define CLEAR(a) do { _Pragma("omp target") a[0] = 0; } while (0)
void clear(double *a) {
#pragma omp target data map(a[0 : 1])
  { CLEAR(a); }
}
"""
FETCHED = BURIED.replace('target") a[0] = 0;', 'target update from(a[0 : 1])")')
INCLUDED = BURIED.replace("{ CLEAR(a); }", '{\n#include "step.h"\n}')
DECLARED = """
void clear(double *a) {
#pragma acc declare copy(a[0 : 1])
#pragma acc serial present(a[0 : 1])
  a[0] = 0;
}
"""


@functools.cache
def generated(path):
    program = api.cuda([path], OPTIONS)
    assert not program.failed, program.findings
    return program


def on_host(path, folder, *flags):
    compiler = "gcc" if path.suffix == ".c" else "g++"
    command = [compiler, "-w", *flags, INCLUDE, path, "-lm", "-o", folder / "original"]
    subprocess.run(command, check=True)
    return lambda *arguments: subprocess.check_output([folder / "original", *arguments], text=True)


def demands(path):
    """Each with the name and the lines of its function."""
    text = path.read_text()
    for function in re.finditer(r"^\w[^\n(]*?(\w+)\([^\n]*\{\n.*?^\}", text, re.M | re.S):
        lines = range(*(text.count("\n", 0, at) + 1 for at in function.span()))
        for key, value in re.findall(r"^  (?:/\*| \*) (\w+): (.*?)(?: \*/)?$", function[0], re.M):
            yield function[1], lines, key, value


@each_program
def test_it_agrees_with_the_host(path, tmp_path):
    original = on_host(path, tmp_path, "-fopenmp", "-fopenacc", "-foffload=disable")
    api.write_cuda(generated(path), tmp_path / "cuda")
    executable = shimmed.build(tmp_path / "cuda", "CFLAGS=-w", "CXXFLAGS=-w")
    for arguments in (["0", "0"], ["1", "2"], ["33", "70"], ["132", "36"]):
        expected = original(*arguments).split()
        for reverse in (False, True):
            run = shimmed.run(executable, arguments, reverse=reverse)
            assert run.stdout.split() == expected, (arguments, reverse)
    assert run.statistics.launches
    asks_for_a_card = {"ACC_DEVICE_TYPE": "nvidia"}  # which the host's own runtime lacks
    assert (
        shimmed.run(executable, arguments, environment=asks_for_a_card).stdout.split() == expected
    )
    assert shimmed.run(executable, arguments, device=False).stdout.split() == expected


@each_program
def test_its_kernels_are_as_demanded(path):
    program = generated(path)
    code = program.files[f"{path.stem}_kernels.cu"].decode()
    warnings = [str(x) for x in program.findings if x.rule == "cuda" and ": warning: " in str(x)]
    for name, lines, key, value in demands(path):
        schedules = {kernel.schedule for kernel in program.kernels if kernel.line in lines}
        launchers = list(
            re.finditer(rf'^extern "C" void cuda_\w*{name}_\d.*?^\}}', code, re.M | re.S)
        )
        if key == "schedules":
            assert schedules >= set(value.split()), name
        elif key == "lacks":
            assert schedules and value not in schedules, name
        elif key == "launchers":
            assert len(launchers) == int(value), name
        elif key == "writes":
            start = code.rfind('\nextern "C"', 0, launchers[0].start())
            assert value in code[max(start, 0) : launchers[-1].end()], name
        else:
            assert key == "warning" and value in warnings.pop(0), name
    assert not warnings


@each_program
def test_nvcc_compiles_it(path, nvcc, tmp_path):
    api.write_cuda(generated(path), tmp_path)
    command = ["make", "-s", "ARCH=sm_90", f"NVCC={nvcc}", f"{path.stem}_kernels.o"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "text",
    [CAPTURES, BURIED, FETCHED, INCLUDED, DECLARED],
    ids=["captures", "buried", "fetched", "included", "declared"],
)
def test_a_kernel_that_cannot_get_its_data_keeps_the_program_on_the_cpu(text, tmp_path):
    path = tmp_path / "each.cpp"
    path.write_text(text)
    (tmp_path / "step.h").write_text("#pragma omp target\na[0] = 0;\n")
    program = api.cuda([path], OPTIONS)
    assert program.files[path.name] == path.read_bytes()
    assert b"annotate_cuda.o" not in program.files["Makefile"]
    assert any("the whole program stays on the CPU" in str(x) for x in program.findings)


def test_keep_order_gives_the_serial_sums_to_the_last_bit(tmp_path):
    path = tmp_path / "sums.c"
    path.write_text(ROUNDING)
    serial, outputs = on_host(path, tmp_path)(), []
    for keep_order in (True, False):
        folder = tmp_path / str(keep_order)
        api.write_cuda(api.cuda([path], OPTIONS, CudaOptions(keep_order=keep_order)), folder)
        outputs.append(shimmed.run(shimmed.build(folder)).stdout)
    assert outputs[0] == serial != outputs[1]


@pytest.mark.parametrize("value, kernels", [(0, 1), (7, 0)])
def test_an_array_is_filled_with_its_own_value(write, value, kernels):
    text = """#include <array>
    #include <cstdio>
    int main() {
      float out[64];
      #pragma omp target teams distribute parallel for map(from: out)
      for (int i = 0; i < 64; i++) {
        std::array<float, 4> row;
        row.fill(VALUE);
        out[i] = row[i % 4] + i;
      }
      std::printf("%g", out[5]);
    }"""
    made = api.cuda([write("fill.cpp", text.replace("VALUE", str(value)))], OPTIONS)
    api.write_cuda(made, "cuda")
    assert len(made.kernels) == kernels
    assert shimmed.run(shimmed.build(Path("cuda"), "NVCCFLAGS=-O0")).stdout == str(value + 5)
