"""The programs in samples/fixed_point/, converted and run under UBSan."""

import pytest

from benchmarks.fixed_point_steps import errors

CHECKED = ["-O1", "-fsanitize=undefined", "-fno-sanitize-recover", "-DFX_PORTABLE"]
# The arguments, and the loosest bound that is still of use. The others' results are decisions.
SAMPLES = {
    "blackscholes": ("20000", 0.5),
    "fft": ("40", 0.05),
    "kinematics": ("20000", 1e-5),
    "triangles": ("20000", None),
    "kmeans": ("128 4", None),
    "sobel": ("512", 1e-3),
    "diffusion": ("512 1", 2e-4),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_sample_is_within_its_bound_and_three_percent(name, tmp_path):
    arguments, loosest = SAMPLES[name]
    found, bound = errors.measure(name, arguments, CHECKED, tmp_path), errors.bound(name)
    assert found.loss < 0.03
    if loosest is None:
        assert bound is None
    else:
        assert 0 < found.fixed <= bound <= loosest
