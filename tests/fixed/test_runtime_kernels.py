"""Every integer routine gives the same bits inside a kernel as on the host."""

import subprocess

from cuda import shimmed
from cuda.conftest import nvcc  # noqa: F401

from annotator import api
from annotator.analysis.fixed.routines import ROUTINES
from annotator.run.discovery import find_device
from annotator.run.program import build
from annotator.transform.fixed.runtime import render

OPENMP = "omp target teams distribute parallel for map(from: out[0:N])"
OPENACC = "acc parallel loop copyout(out[0:N])"


def call(routine):
    given = {"fixed": "x", "int": "20", "float": "x * 1e-3f", "double": "x * 1e-3"}
    text = f"{routine.name}({', '.join(given[kind] for kind in routine.parameters)})"
    return f"sum = sum * 31 + (uint64_t)(int64_t){text};"


def program(directive):
    calls = "\n  ".join(map(call, ROUTINES.values()))
    names = [routine.name for routine in ROUTINES.values()]
    mark = "#pragma acc routine seq\n" * (directive == OPENACC)
    return f"""{render(names, openacc=directive == OPENACC)}
#include <stdio.h>
#define N 64
{mark}static uint64_t everything(int32_t x) {{
  uint64_t sum = 0;
  {calls}
  return sum;
}}
int main(void) {{
  uint64_t out[N];
  #pragma {directive}
  for (int i = 0; i < N; i++) out[i] = everything(70001 * (i - 20));
  int same = 0;
  for (int i = 0; i < N; i++) same += out[i] == everything(70001 * (i - 20)) && out[i] != out[(i + 1) % N];
  printf("%d\\n", same);
  return 0;
}}
"""


def test_in_an_openmp_kernel(write):
    source = write("all.c", program(OPENMP)).absolute()
    run = build(find_device("cpu"), [source], source.with_suffix("")).run([])
    assert run.stdout == "64\n" and run.counts.kernels


def test_in_an_openacc_kernel(write):
    source = write("all.c", program(OPENACC))
    subprocess.run(["gcc", "-fopenacc", "-foffload=disable", source, "-o", "all"], check=True)
    assert subprocess.check_output(["./all"]) == b"64\n"


def test_as_cuda(write, nvcc):  # noqa: F811
    source = write("all.c", program(OPENMP))
    generated = api.cuda([source], api.Options(isolated=True, jobs=1))
    assert not [finding for finding in generated.findings if finding.rule == "cuda"]
    api.write_cuda(generated, folder := source.with_name("cuda"))
    run = shimmed.run(shimmed.build(folder, "CFLAGS=-O0", "CXXFLAGS=-O0"))
    assert run.stdout == "64\n" and run.statistics.launches

    # nvcc also takes the text as it stands, for both processors.
    kernel = f"{program(OPENMP).partition('#include <stdio.h>')[0]}\n__global__ void k(int *x) {{ *x = fx32_acos(fx32_from_float(x[1], 3, 0, 9), 3, 9) + fx64_div(x[2], x[3], 4); }}"
    both = write("both.cu", f'#include "cuda/all_kernels.cu"\nnamespace plain {{\n{kernel}\n}}')
    subprocess.run([nvcc, "-std=c++17", "-arch=sm_90", "-ptx", both], check=True)
