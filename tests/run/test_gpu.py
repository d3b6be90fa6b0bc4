from pathlib import Path

import pytest

from annotator.errors import AnnotateError
from annotator.run.counts import Counts
from annotator.run.discovery import build_probe, check_probe, choose_device, gpu_device
from annotator.run.program import build
from annotator.run.toolchain import Compiler, Gpu, find_compilers, find_gpu
from annotator.run.verify import VerifyOptions, verify

SAMPLE = Path(__file__).parents[2] / "samples" / "lud.c"
REFERENCE = Path(__file__).parents[2] / "benchmarks" / "expert" / "lud.c"

MOCK_DRIVER = """
int cuMemAlloc_v2(void *pointer, long size) { return size > 1000; }
int cuMemFree_v2(long pointer) { return 0; }
int cuMemcpyHtoD_v2(long to, void *from, long size) { return 0; }
int cuMemcpyDtoHAsync_v2(void *to, long from, long size, void *stream) { return 0; }
int cuLaunchKernel(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j,
                   long last) { return last != 11; }
"""
DRIVER_USER = """
#include <dlfcn.h>
#define CALL(name, ...) ((int (*)())dlsym(driver, #name))(__VA_ARGS__)
int main(void) {
  void *driver = dlopen("./libcuda.so.1", RTLD_NOW);
  return CALL(cuMemAlloc_v2, 0L, 8L) || !CALL(cuMemAlloc_v2, 0L, 9999L) ||
         CALL(cuMemcpyHtoD_v2, 0L, 0L, 1L << 33) || CALL(cuMemcpyDtoHAsync_v2, 0L, 0L, 24L, 0L) ||
         CALL(cuLaunchKernel, 1L, 2L, 3L, 4L, 5L, 6L, 7L, 8L, 9L, 10L, 11L) ||
         CALL(cuMemFree_v2, 0L);
}
"""


@pytest.fixture
def gpu_without_offloading(tmp_path, monkeypatch):
    """A GPU device whose compiler, like many, runs every kernel on the host."""
    monkeypatch.setattr(Compiler, "gpu_flags", lambda self, capability: self.host_flags())
    return gpu_device(Gpu("mock", 90), next(find_compilers("gcc")), tmp_path)


def test_driver_calls_are_counted(write, gpu_without_offloading):
    device = gpu_without_offloading
    build(device, [write("driver.c", MOCK_DRIVER)], Path("libcuda.so.1"), ["-shared", "-fPIC"])
    user = write("user.c", DRIVER_USER)
    run = build(device, [user], Path("user"), ["-std=gnu11", "-ldl"]).run()
    assert run.status == 0
    assert run.counts == Counts(1, 1, 1, 1, 1, 1 << 33, 24, 0)


def test_the_probe_refuses_a_fallback_to_the_host(tmp_path, gpu_without_offloading):
    with pytest.raises(AnnotateError, match="a test"):
        check_probe(gpu_without_offloading, build_probe(gpu_without_offloading, tmp_path))


def test_falling_back_says_why(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    device, reasons = choose_device("auto", "gcc")
    assert device.kind == "host" and "needs Clang" in reasons[0]


@pytest.mark.gpu
@pytest.mark.skipif(find_gpu() is None, reason="no NVIDIA GPU")
def test_on_a_real_gpu(write):
    options = VerifyOptions(arguments=("200",), device="gpu")
    result = verify([SAMPLE], {SAMPLE: REFERENCE.read_bytes()}, options)
    assert result.agrees and result.tests_mapping
    before, after = result.trials[0].before.counts, result.trials[0].after.counts
    assert before.kernels == after.kernels == 398
    assert before.bytes_to_host >= 398 * 320_000
    assert 320_000 <= after.bytes_to_host < 330_000

    losing = REFERENCE.read_bytes().replace(b"data map(tofrom:", b"data map(to:")
    assert not verify([SAMPLE], {SAMPLE: losing}, options).agrees
