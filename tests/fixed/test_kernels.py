"""Converted kernels, run on the CPU offload device and as CUDA, against floating point."""

import functools
import shutil
import subprocess
from pathlib import Path

import pytest
from cuda import shimmed
from cuda.conftest import nvcc  # noqa: F401

from annotator import api
from annotator.run.device import PARALLEL
from annotator.run.discovery import find_device
from annotator.run.program import build

FOLDER = Path(__file__).parent / "kernels"
OPTIONS = api.Options(isolated=True, jobs=1)
SIZES = ("301", "1", "700")  # the last is beyond the stated `n`, so it runs in floating point
each_dialect = pytest.mark.parametrize("name", ["openmp.c", "openacc.c"])


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return shutil.copytree(FOLDER, tmp_path_factory.mktemp("fixed") / "kernels")


def gcc(source, *flags):
    executable = source.with_suffix(".gcc")
    subprocess.run(["gcc", *flags, source, "-lm", "-o", executable], check=True)
    return lambda size: subprocess.check_output([executable, size], text=True)


@functools.cache
def expected(source):
    return list(map(gcc(source), SIZES))


def assert_agrees(source, run):
    for size, exact in zip(SIZES, expected(source), strict=True):
        for wanted, found in zip(exact.splitlines(), run(size).splitlines(), strict=True):
            scenario, value = wanted.split()
            assert float(found.split()[1]) == pytest.approx(float(value), abs=1e-3), scenario


def assert_all_converted(source, findings):
    said = [str(finding) for finding in findings if finding.rule in ("fixed-point", "cuda")]
    converted = [line for line in said if "converted to fixed point" in line]
    assert len(converted) == source.read_text().count("annotate fixed"), "\n".join(said)
    assert not [line for line in said if "stays" in line and "atomically" not in line]


@functools.cache
def lowered(source, to):
    outcome = api.lower([source], OPTIONS, to=to)
    assert_all_converted(source, outcome.findings)
    path = source.with_stem(f"{source.stem}_{to}")
    path.write_bytes(outcome.files[0].after)
    return path


@each_dialect
def test_on_the_device(name, folder):
    program = build(find_device("cpu"), [lowered(folder / name, "openmp")], folder / "device")
    assert_agrees(folder / name, lambda size: program.run([size], width=PARALLEL).stdout)


@each_dialect
def test_by_gcc(name, folder):
    source = lowered(folder / name, "openmp" if name == "openmp.c" else None)
    flags = ["-fopenmp", "-fopenacc", "-foffload=disable", "-Wall", "-Werror"]
    assert_agrees(folder / name, gcc(source, *flags))


def test_a_checked_kernel_names_what_left_its_range(folder, monkeypatch):
    source = lowered(folder / "openmp.c", "openmp")
    program = build(find_device("cpu"), [source], folder / "checked", ["-DANNOTATE_CHECKED"])
    calm = program.run(["20"])
    assert "openmp.c" not in calm.stdout + calm.stderr
    monkeypatch.setenv("OUTLIER", "1")
    run = program.run(["20"])
    assert "openmp.c:9: x" in run.stdout + run.stderr


@each_dialect
def test_as_cuda(name, folder, tmp_path, nvcc):  # noqa: F811
    generated = api.cuda([folder / name], OPTIONS)
    assert_all_converted(folder / name, generated.findings)
    api.write_cuda(generated, tmp_path / "cuda")
    (kernels,) = (tmp_path / "cuda").glob("*_kernels.cu")
    subprocess.run([nvcc, "-std=c++17", "-ptx", kernels, "-o", tmp_path / "ptx"], check=True)
    executable = shimmed.build(tmp_path / "cuda", "CFLAGS=-O0", "CXXFLAGS=-O0")
    assert_agrees(folder / name, lambda size: shimmed.run(executable, [size]).stdout)
