"""The exact programs in samples/perforation/ compute what they say, on the guarded CPU device."""

import functools
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from annotator.run.device import PARALLEL
from annotator.run.dialects import buildable
from annotator.run.discovery import find_device
from annotator.run.program import build

FOLDER = Path(__file__).parents[2] / "samples" / "perforation"
PHOTOGRAPH = FOLDER / "coffee.pgm"


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = shutil.copytree(FOLDER, tmp_path_factory.mktemp("samples") / "perforation")

    @functools.cache
    def program(name):
        device, source = find_device("cpu"), folder / f"{name}.c"
        contents, flags = buildable(device, {source: source.read_bytes()}, [])
        source.write_bytes(contents[source])
        return build(device, [source], folder / name, flags)

    return program


@pytest.fixture
def run(program, tmp_path):
    """Gives what a sample prints, and the file that it writes."""

    def run(name, *arguments, output="result"):
        words = [*map(str, arguments), "--output", str(tmp_path / output)]
        done = program(name).run(words, width=PARALLEL)
        assert (done.status, done.stderr) == (0, "") and done.counts.kernels
        return done.stdout, (tmp_path / output).read_bytes()

    return run


def floats(result):
    return np.frombuffer(result[1], np.float32)


def uniform(count, least, most, state=1):
    """The samples' random numbers."""
    values = []
    for _ in range(count):
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
        values.append((state >> 40) / 2**24)
    return least + (most - least) * np.array(values, np.float32)


def image(data):
    _, size, _, pixels = data.split(b"\n", 3)
    return np.frombuffer(pixels, np.uint8).reshape(tuple(map(int, size.split()))[::-1])


def windows(width, height):
    photograph = image(PHOTOGRAPH.read_bytes()).astype(int)
    tiled = np.pad(photograph, ((0, height), (0, width)), "symmetric")[:height, :width]
    return np.lib.stride_tricks.sliding_window_view(np.pad(tiled, 1, "edge"), (3, 3))


SIZES = [(1, 1), (1301, 9), (7, 901)]


def test_median(run):
    for size in SIZES:
        expected = np.median(windows(*size), axis=(2, 3))
        assert np.array_equal(image(run("median", PHOTOGRAPH, *size)[1]), expected)


def test_sobel(run):
    weights = np.outer([1, 2, 1], [-1, 0, 1])
    for size in SIZES:
        gradient = ((windows(*size) * each).sum(axis=(2, 3)) for each in (weights, weights.T))
        expected = np.minimum(np.hypot(*gradient).round(), 255)
        assert np.array_equal(image(run("sobel", PHOTOGRAPH, *size)[1]), expected)
    assert image(run("sobel", FOLDER / "astronaut.pgm")[1]).shape == (512, 512)


def test_matrix_product(run):
    for least in (0, -1):
        a, b = uniform(2 * 19 * 19, least, 1, state=5).reshape(2, 19, 19)
        product = floats(run("matrix_product", 19, least, "--seed", 5))
        assert np.allclose(product, (a @ b).ravel(), atol=1e-5)


def test_pathfinder(run):
    for rows in (6, 7):
        totals = np.zeros(41)
        for costs in uniform(rows * 41, 0, 10).astype(int).reshape(rows, 41):
            above = np.pad(totals, 1, "edge")
            totals = costs + np.min([above[:-2], above[1:-1], above[2:]], axis=0)
        assert np.array_equal(floats(run("pathfinder", 41, rows)), totals)


def test_walsh_is_undone_by_the_hadamard_matrix(run):
    hadamard = functools.reduce(np.kron, [np.array([[1, 1], [1, -1]])] * 6)
    start_of_signal = hadamard @ floats(run("walsh", 6)) / 64
    printed, _ = run("walsh", 6)
    assert (start_of_signal**2).sum() == pytest.approx(float(printed.split()[2]), rel=1e-5)
    # Every tone starts at zero, which leaves the noise.
    assert start_of_signal[0] == pytest.approx(uniform(1, -0.05, 0.05)[0], abs=1e-6)


def test_hotspot_keeps_the_heat_that_it_does_not_lose_to_the_sink(run):
    first, later = (floats(run("hotspot", 16, steps)) for steps in (1, 25))
    kept = 1 - 0.2 * (0.016 / 16) ** 2 * 2e4 / (100 * 0.0005)
    assert later.sum() == pytest.approx(first.sum() * (1 - kept**25) / (1 - kept), rel=1e-4)
    assert later.std() / later.mean() < first.std() / first.mean()


def test_blackscholes_prices_the_first_chain(run):
    share, usual, strikes = uniform(3, 0, 1).astype(float)
    spot, usual, strikes = 5 * np.exp(4.6 * share), 0.15 + 0.45 * usual, int(10 + 51 * strikes)
    years, side = 1 / 52, np.linspace(-1, 1, strikes)[:, None]
    reach, rate = np.exp(2 * usual * years**0.5), 0.03 + 0.005 * years
    strike = spot * np.linspace(1 / reach, reach, strikes)[:, None]
    spread = usual * (1 - 0.1 * side + 0.15 * side**2) * years**0.5
    # The discounted mean of the pay-off, by quadrature.
    z = np.linspace(-8, 8, 8001)
    weights = np.exp(-(z**2) / 2) / np.exp(-(z**2) / 2).sum() * np.exp(-rate * years)
    gain = spot * np.exp(rate * years - spread**2 / 2 + spread * z) - strike
    expected = [np.maximum(sign * gain, 0) @ weights for sign in (1, -1)]
    prices = floats(run("blackscholes", 999)).reshape(2, 999)
    assert np.allclose(prices[:, :strikes], expected, rtol=1e-3) and prices.min() > 0


def test_backprop_learns(run):
    printed = (run("backprop", 64, 16, epochs)[0] for epochs in (0, 30))
    before, after = (float(re.search(r"targets (.*)", text)[1]) for text in printed)
    assert before > 0.35 and after < 0.1


def test_compute_bound_reaches_the_fixed_point(run):
    x = floats(run("compute_bound", 50, 500))
    assert np.allclose(x * x + uniform(50, -0.7, 0.2), x, atol=1e-5)


def test_regular_memory(run):
    expected = uniform(5 * 37, 0, 1).reshape(5, 37).sum(axis=0)
    assert np.allclose(floats(run("regular_memory", 37, 5)), expected)


def test_irregular_memory_reads_all_over_its_table(run):
    table = list(uniform(1000, 0, 1))
    places = np.array([table.index(value) for value in floats(run("irregular_memory", 1000, 1))])
    assert np.abs(np.diff(places)).min() > 32


def test_text_holds_the_same_numbers_as_bytes(run):
    _, text = run("regular_memory", 9, output="result.txt")
    assert np.array_equal(np.array(text.split(), np.float32), floats(run("regular_memory", 9)))


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("walsh", ["31"], "not a number from 0 to 30"),
        ("walsh", ["3", "3"], "usage"),
        ("walsh", ["--seed"], "usage"),
        ("walsh", ["3", "--output", "missing/result"], "cannot write"),
        ("sobel", [], "usage"),
        ("sobel", ["missing.pgm"], "cannot read"),
        ("sobel", ["sobel.c"], "not a binary PGM"),
    ],
)
def test_bad_arguments_are_refused(program, name, arguments, message):
    done = program(name).run(arguments)
    assert done.status == 2 and message in done.stderr
