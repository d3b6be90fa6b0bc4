"""Reading outputs, and the metrics against figures worked out by hand."""

import math
import re

import numpy as np
import pytest

from annotator.run.accuracy.judges import judge_for
from annotator.run.accuracy.options import AccuracyOptions
from annotator.run.accuracy.outputs import Unreadable, read_values
from annotator.run.compare import Tolerance


@pytest.fixture
def judge(tmp_path):
    return lambda exact, **settings: judge_for(exact, AccuracyOptions(0.1, **settings), tmp_path)


@pytest.mark.parametrize(
    ("metric", "exact", "actual", "error"),
    [
        ("relative", b"10 -20 0 0", b"11 -26 0 0", (0.1 + 0.3) / 4),
        ("relative", b"0 1e-9", b"5 3", 1),
        ("nrmse", b"10 20 30 50", b"13 20 26 50", 2.5 / 40),
        ("nrmse", b"4 4", b"5 3", 1 / 4),
        ("pixel", b"P5 2 1 255\n\x00\x80", b"P5 2 1 255\n\x33\x80", 0.1),
        ("pixel", b"-8 2", b"-8 4", 1 / 8),
        ("miss", b"1000000 0.5 2.5 nan", b"1000001 0.500001 2.6 nan", 0.5),
        ("relative", b"nan inf 2", b"nan inf 3", 0.5 / 3),
        ("nrmse", b"inf 0 4 4", b"inf 2 4 4", 1 / 4),
        ("relative", b"1 2", b"nan 2", math.inf),
        ("pixel", b"1 2", b"1 inf", math.inf),
        ("nrmse", b"nan 2", b"1 2", math.inf),
    ],
)
def test_metrics(judge, metric, exact, actual, error):
    assert judge(exact, metric=metric).error(actual) == pytest.approx(error)


def test_a_tolerance_says_what_a_miss_is(judge):
    lenient = judge(b"100 100", metric="miss", tolerance=Tolerance(absolute=2))
    assert lenient.error(b"102 103") == 0.5


def test_a_long_raw_file_agrees_with_numpy(judge):
    random = np.random.default_rng(1)
    exact, actual = (random.integers(1, 60000, 100_001, np.uint16) for _ in range(2))
    difference = np.abs(exact.astype(float) - actual)
    for metric, error in {
        "relative": np.minimum(difference / exact, 1).mean(),
        "nrmse": np.sqrt((difference**2).mean()) / np.ptp(exact),
        "pixel": difference.mean() / 65535,
        "miss": (difference > 0).mean(),
    }.items():
        found = judge(exact.tobytes(), metric=metric, element="u16").error(actual.tobytes())
        assert found == pytest.approx(error)


@pytest.mark.parametrize(
    ("data", "numbers"),
    [
        (b"1,2;-3e2\n.5", [1, 2, -300, 0.5]),
        (b"x2 = 1.5 at 0x7ff0, a[3][4] = -2 info [7] 3ms", [1.5, -2, 7, 3]),
        (b"P2 # a comment\n2 1 9\n3 # another\n4\n", [3, 4]),
        (b"P6 1 1 255\n\n\0 ", [10, 0, 32]),
        (b"P5 1 1 1000\n\x01\x02P5 1 1 1000\n\x00\x07", [258, 7]),
    ],
)
def test_reading(data, numbers):
    assert read_values(data).numbers.tolist() == numbers


def test_a_long_text_is_cut_between_lines():
    text = b"heading\n" + b"123456.5\n" * 300_000 + b"time 3\n"
    assert set(read_values(text, ignore=[re.compile("time")]).numbers) == {123456.5}


@pytest.mark.parametrize(
    ("data", "element", "complaint"),
    [
        (b"\0\1\2", None, "--element"),
        (b"\0\1\2", "f32", "no whole number of f32"),
        (b"P5 99999999 99999999 255\nab", None, "has 2 of its"),
        (b"P5 x", None, "header is damaged"),
        (b"P5 1 1 0\na", None, "greatest value is 0"),
        (b"done", None, "no number to compare"),
    ],
)
def test_unreadable_outputs(judge, data, element, complaint):
    with pytest.raises(Unreadable, match=complaint):
        judge(data, element=element)


def test_timings_are_left_out_but_not_random_results(judge):
    timed = judge(b"sum 10 in 0.3 s")
    timed.learn(b"sum 10 in 0.4 s")
    assert (timed.error(b"sum 11 in 0.1 s"), timed.unsteady) == (pytest.approx(0.1), 1)
    with pytest.raises(Unreadable, match="3 numbers in place of 2"):
        timed.error(b"1 2 3")

    random = judge(b"n 20 " + b"1 " * 20)
    random.learn(b"n 20 " + b"2 " * 20)
    assert random.error(b"n 20 " + b"2 " * 20) > 0.9


def test_a_command_gets_both_files(judge):
    counting = judge(b"a\nb\n", metric_command="echo lines: $(cat {exact} {approximate} | wc -l)")
    assert counting.error(b"c\n") == 3
    for command, complaint in (
        ("echo no >&2; exit 3", "status 3: no"),
        ("echo", "no number"),
        ("echo -1", "0 or more"),
    ):
        with pytest.raises(Unreadable, match=complaint):
            judge(b"", metric_command=command).error(b"")
