"""`annotate train` sees each input of the code that could be converted, however it is read."""

import json
import subprocess
import sys

import pytest

from annotator import api
from annotator.analysis.approximation.observations import Seen

READS = """\
#include <cstdio>
#include <cstdlib>
#include <vector>
#define SQUARE(x) ((x) * (x))
#define AT(i) w[(i)]
struct Point { float x, y; short id; };
float gain = 3;
float sensor();
struct Filter {
  float k;
  double run(const std::vector<double> &v, const Point &p) {
    double sum = 0;
    for (size_t i = 0; i < v.size(); i++) sum += v[i] * k + p.x;
    return sum;
  }
};
static float norm(Point p) { return SQUARE(p.x) + p.y; }
float total(int n, const Point *points, float *w, float scale) {
  float sum = 0;
  scale *= 100;
  #pragma omp parallel for reduction(+: sum)
  for (int i = 0; i < n; i++) {
    const Point *q = points + i;
    sum += SQUARE(AT(i)) * scale + norm(*q) * gain;
    w[i] *= sensor();
  }
  return sum;
}
float unused(float x) { return x * x; }
int main(int argc, char **argv) {
  Point points[] = {{1, 2, 3}, {-4, 5, -6}};
  float w[] = {7, 8};
  Filter filter{0.5f};
  double result = filter.run({1, -2.5, atof(argv[1])}, points[0]) + total(2, points, w, 0.25f);
  return result != 2899.25 + atof(argv[1]) / 2 || w[1] != 12;
}
"""


def train(*arguments):
    command = [sys.executable, "-m", "annotator", "train", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True)


def test_every_way_of_reading_is_seen_and_runs_add_up(write):
    source = write("reads.cpp", READS)
    write("sensor.cpp", "float sensor() { return 1.5f; }")
    subprocess.run(["g++", "-c", "sensor.cpp"], check=True)
    first = train(source, "--args", "9", "--", "sensor.o")
    assert first.returncode == 0, first.stderr
    assert "reads.cpp:29: unused did not run" in first.stdout
    second = train(source, "--args=-7", "--format", "json", "--compiler", "gcc", "--", "sensor.o")
    seen = {entry["name"]: entry["ranges"] for entry in json.loads(second.stdout)["ranges"]}
    assert seen["Filter::run"] == {"k": [0.5, 0.5], "p.x": [1, 1], "v": [-7, 9], "v.size()": [3, 3]}
    assert seen["total"] == {
        "gain": [3, 3], "n": [2, 2], "points[].id": [-6, 3], "points[].x": [-4, 1],
        "points[].y": [2, 5], "scale": [0.25, 0.25], "sensor()": [1.5, 1.5], "w": [7, 8],
    }  # fmt: skip
    assert source.read_text() == READS
    assert json.loads(source.with_name("reads.cpp.ranges.json").read_text())["version"] == 1


def test_a_failed_run_stores_nothing(write):
    source = write("p.c", "float f(float x) { return x * x; }\nint main(void) { return f(2); }\n")
    with pytest.raises(api.AnnotateError, match="exited with status 4\nhelp: if it needs"):
        api.observe_ranges([source])
    done = train(source, "--stdin", "missing")
    assert (done.returncode, done.stderr) == (2, "annotate: error: missing: no such file\n")
    assert list(source.parent.iterdir()) == [source]


@pytest.mark.parametrize(
    ("seen", "ends"),
    [
        (Seen(-0.9281, 0.9388), ("-0.93", "0.94")),
        (Seen(0.000149, 99.77), ("0.00014", "100")),
        (Seen(1000.21, 1000.48), ("1000.21", "1000.49")),
        (Seen(0.0, 255.0), ("0", "260")),
        (Seen(0.5, 0.5), ("0.45", "0.55")),
        (Seen(0.0, 0.0), ("-1", "1")),
        (Seen(-1.7e308, 1e-300), ("-1.7e+308", "1.1e-300")),
        (Seen(1000, 1000, True), ("1", "1024")),
        (Seen(-3, 0, True), ("-4", "0")),
    ],
)
def test_ends_are_rounded_outward(seen, ends):
    assert seen.ends() == ends
