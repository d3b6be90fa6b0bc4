"""Configures, builds and runs copies of examples/cmake."""

import os
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "cmake"
ANNOTATE = Path(sysconfig.get_path("scripts"), "annotate")
WITHOUT_CUDA = "-DCMAKE_CUDA_COMPILER=NOTFOUND"


class Project:
    def __init__(self, folder):
        self.source, self.binary = folder / "my project", folder / "my build"
        shutil.copytree(EXAMPLE, self.source)

    def configure(self, *options):
        annotate = f"-DANNOTATE_EXECUTABLE={ANNOTATE}"
        return cmake("-S", self.source, "-B", self.binary, annotate, *options)

    def build(self, target):
        """The steps of annotate's, and the files compiled."""
        done = cmake("--build", self.binary, "--target", target)
        assert done.returncode == 0, done.stdout
        steps = re.findall(r"\] annotate \w+ \S*?(\w+\.\w+)$", done.stdout, re.MULTILINE)
        return sorted(steps), sorted(re.findall(r"Building .*/(.*)\.o$", done.stdout, re.MULTILINE))

    def failure(self, target):
        done = cmake("--build", self.binary, "--target", target)
        assert done.returncode
        return " ".join(done.stdout.split())

    def run(self, target, **environment):
        command, environment = [self.binary / target], os.environ | environment
        return subprocess.run(command, capture_output=True, text=True, check=True, env=environment)

    def edit(self, name, old, new):
        path = self.source / name
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))


def cmake(*arguments):
    return subprocess.run(
        ["cmake", *arguments], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    )


def expected(rate=0.25, cells=1024):
    u = [100.0] + [0.0] * (cells - 1)
    for _ in range(100):
        u[1:-1] = [b + rate * (a - 2 * b + c) for a, b, c in zip(u, u[1:], u[2:], strict=False)]
    return f"cell 5 of {cells}: {u[5]:.3f}\n"


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_lower_with_make(project):
    both, target = ["main.c", "relax.c"], "heat_openmp"
    assert project.configure("-G", "Unix Makefiles", WITHOUT_CUDA).returncode == 0
    assert project.build(target) == (both, both)
    assert project.run(target).stdout == expected()
    (lowered,) = project.binary.glob("heat_openmp.annotate/*/relax.c")
    assert "omp target teams" in lowered.read_text()

    project.configure()
    assert project.build(target) == ([], [])

    (project.source / "src" / "rate.h").write_text("#define SHARE 1\n")
    project.edit("src/relax.c", "<heat.h>", '<heat.h>\n#include "rate.h"')
    project.edit("src/relax.c", "RATE *", "RATE * SHARE *")
    assert project.build(target) == (["relax.c"], ["relax.c"])
    project.edit("src/rate.h", "1", "0.5")
    assert project.build(target) == (["relax.c"], ["relax.c"])

    project.configure("-DHEAT_CELLS=8")
    assert project.build(target) == (both, both)
    assert project.run(target).stdout == expected(0.125, 8)

    (project.source / "src" / "rate.h").unlink()
    assert "'rate.h' file not found" in project.failure(target)
    project.edit("src/relax.c", '#include "rate.h"', "#define SHARE 1")
    assert project.build(target) == (["relax.c"], ["relax.c"])
    assert project.build(target) == ([], [])

    kernel = "static void f(void) {\nint x;\n#pragma acc serial\nx = 1;\n}\n"
    project.edit("include/heat.h", "#endif", f"{kernel}#endif")
    assert "would ignore the OpenACC in that header" in project.failure(target)


def test_cuda_with_ninja(nvcc, project):
    """A second kernel is in a header, whose generated copy the compiler has to find."""
    kernel = "static inline void cool(double *u) {\n#pragma acc parallel loop copy(u[0:CELLS])\n"
    kernel += "for (int i = 1; i < CELLS; i++) u[i] = 0;\n}\n"
    (project.source / "include" / "cool.h").write_text(kernel)
    project.edit("src/main.c", "<heat.h>", "<cool.h>\n#include <heat.h>")
    project.edit("src/main.c", "int main(void) {", "int main(void) {\n  cool(u);")
    target, hosts = "heat_cuda", ["0_main.c", "1_relax.c"]
    done = project.configure("-G", "Ninja", f"-DCMAKE_CUDA_COMPILER={nvcc}")
    assert done.returncode == 0, done.stdout
    assert project.build(target) == (["main.c"], [*hosts, "kernels.cu", "runtime.cu"])
    ran = project.run(target, CUDA_VISIBLE_DEVICES="")
    assert (ran.stdout, "no usable GPU" in ran.stderr) == (expected(), True)
    (host,) = project.binary.glob("CMakeFiles/heat_cuda.dir/**/0_main.c.o")
    assert re.search(r"U \w*cool", subprocess.check_output(["nm", host], text=True))
    assert project.build(target) == ([], [])

    project.edit("include/heat.h", "0.25", "0.125")
    assert project.build(target) == (["main.c"], [*hosts, "kernels.cu"])
    assert project.run(target).stdout == expected(0.125)
    assert project.build(target) == ([], [])

    project.edit("src/main.c", "cell 5", "Cell 5")
    assert project.build(target) == (["main.c"], ["0_main.c"])

    project.edit("src/main.c", "return 0;", "return 0")
    assert re.search(r"src/main.c:\d+:\d+: error: expected ';'", project.failure(target))
