"""The `fixed-point` rule, from a run to hints, and its part in `annotate tune`."""

import json
import subprocess
from pathlib import Path

import pytest
from accuracy.test_command import COUNTER

from annotator import api
from annotator.cli import main

RULE = api.Options(select=("fixed-point",), cache=True)
GAIN = """\
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

static float soften(float x) { return x / (2 + x * x); }

void amplify(int n, const float *samples, float *out, float gain) {
  for (int i = 0; i < n; i++)
    out[i] = soften(gain * samples[i]) + 0.25f * samples[i] * samples[i];
}

int main(int argc, char **argv) {
  float samples[100], out[100];
  for (int i = 0; i < 100; i++) samples[i] = atof(argv[1]) * (rand() % 201 - 100) / 100;
  samples[0] = -(samples[1] = atof(argv[1]));
  amplify(100, samples, out, 0.75f);
  for (int i = 0; i < 100; i++) printf("%f\\n", out[i]);
}
"""
HINT = "#pragma annotate fixed observed range(gain, 0.68, 0.83) range(samples, -{0}, {0})\n"


def check(path):
    outcome = api.rewrite([path], RULE)
    assert not outcome.failed
    return outcome.files[0].after.decode(), "\n".join(map(str, outcome.findings))


def test_from_a_run_to_hints_that_later_runs_widen(write, capsys):
    source = write("gain.c", GAIN)
    text, said = check(source)
    assert text == GAIN
    assert said.startswith("gain.c:7:1: note: `amplify` needs a range for `gain` and `samples`")
    assert said.count("note:") == 1
    assert main(["train", "gain.c", "--args", "0.5"]) == 0
    text, said = check(source)  # the cache has the first result
    assert text == GAIN.replace("void amplify", HINT.format(0.5) + "void amplify")
    assert "observed ranges are no guarantee" in said
    assert main(["train", "gain.c", "--args", "2", "--write"]) == 0
    assert source.read_text() == GAIN.replace("void amplify", HINT.format(2) + "void amplify")
    assert main(["train", "gain.c", "--args", "3", "--write"]) == 0
    assert "range(samples, -3, 3)" in source.read_text()
    assert check(source) == (source.read_text(), "")
    (conversion,) = api.report([source]).conversions
    assert (sorted(conversion.observed), conversion.declined) == (["gain", "samples"], None)
    assert b"fx32_" in api.lower([source]).files[0].after


def test_stated_ranges_stay_and_stale_ones_are_not_used(write):
    stated = GAIN.replace(
        "void amplify", "#pragma annotate fixed range(gain, 0, 0.5)\nvoid amplify"
    )
    source = write("gain.c", stated)
    assert main(["train", "gain.c", "--args", "1"]) == 0
    added = "0.5)\n#pragma annotate observed range(samples, -1, 1)\n"
    assert check(source)[0] == stated.replace("0.5)\n", added)
    source.write_text(
        stated.replace("  for (int i = 0; i < n", "  /* loud */ for (int i = 0; i < n")
    )
    assert added in check(source)[0]
    source.write_text(stated.replace("0.25f", "0.5f"))
    text, said = check(source)
    assert text == source.read_text()
    assert "gain.c.ranges.json were observed for other code" in said


@pytest.mark.parametrize(
    ("stored", "complaint"),
    [
        ('{"version": 2}', "has format version 2, not 1"),
        (
            '{"version": 1, "regions": {"f": {"code": "", "ranges": {"x": [2, 1]}}}}',
            "is not a file",
        ),
        ("[", "is not a file of observed ranges"),
    ],
)
def test_an_unusable_file_of_ranges_is_named(write, stored, complaint):
    write("gain.c.ranges.json", stored)
    text, said = check(write("gain.c", GAIN))
    assert text == GAIN
    assert f"warning: gain.c.ranges.json {complaint}" in said


def test_what_lower_would_decline_and_what_is_left_alone(write):
    text = """\
#pragma annotate fixed range(x, -1000, 1000) max_error(1e-30)
double strict(double x) { return x * x * 0.1; }
#pragma annotate ignore(fixed-point)
float ignored(unsigned char c) { return 0.3f * c * c + 0.1f * c; }
float reversed(float x __attribute__((annotate("scalar(range(1, 0))")))) { return x * x; }
"""
    after, said = check(write("p.c", text))
    assert after == text
    assert "`lower` would decline `strict`" in said
    assert "warning: the range of `x` is reversed" in said
    assert "ignored" not in said


def test_an_end_near_zero_reaches_it_unless_it_divides(write):
    text = """\
static unsigned state = 1;
static float draw(void) { return (state = state * 69069 + 1) / 4294967296.0f * 0.99f + 0.01f; }
float square(float x) { return 0.3f * x * x + 0.7f * x + 0.1f; }
float ratio(float y) { return (0.3f * y * y + 0.1f) / y + 0.7f * y; }
int main(void) {
  float sum = 0;
  for (int i = 0; i < 1000; i++) sum += square(draw()) + ratio(draw());
  return sum < 0;
}
"""
    assert main(["train", str(write("p.c", text)), "--write"]) == 0
    hints = [line for line in Path("p.c").read_text().splitlines() if "#pragma" in line]
    assert [hint.partition("observed ")[2] for hint in hints] == [
        "range(x, 0, 1)",
        "range(y, 0.01, 1)",
    ]


def test_only_the_counts_that_matter_get_a_range(write):
    text = """\
void energy(int rows, int n, const float *a, float *out) {
  for (int r = 0; r < rows; r++) {
    float sum = 0;
    for (int i = 0; i < n; i++) sum += a[i] * a[i] * 0.3f + 0.1f;
    out[r] = sum;
  }
}
int main(void) {
  float a[50], out[3];
  for (int i = 0; i < 50; i++) a[i] = i / 49.0f * 0.7f + 0.3f * i / 49;
  energy(3, 50, a, out);
}
"""
    assert main(["train", str(write("p.c", text)), "--write"]) == 0
    hint = "#pragma annotate fixed observed range(a, 0, 1) range(n, 0, 64)\n"
    assert Path("p.c").read_text() == hint + text


def test_with_kernels_only_those_are_marked(write):
    text = """\
float host(unsigned char c) { return 0.3f * c * c + 0.1f * c; }
void shade(int n, const unsigned char *in, unsigned char *out) {
  #pragma omp target teams distribute parallel for map(to: in[0:n]) map(from: out[0:n])
  for (int i = 0; i < n; i++) out[i] = 0.7f * in[i] + 20;
}
"""
    after, _ = check(write("p.c", text))
    assert after == text.replace("  #pragma omp", "  #pragma annotate fixed\n  #pragma omp")


WAVE = """\
#include <math.h>
#include <stdio.h>

#pragma annotate fixed range(x, 0, 4)
double wave(double x) { return 2 + sin(x); }

int main(void) {
  for (volatile int i = 0; i < 400; i++) printf("%.12f\\n", wave(i / 100.0));
}
"""


def test_tune_picks_a_width_and_keeps_the_ranges(write, capsys):
    """The program's time is its count of calls to the library's `sin`."""
    source = write("wave.c", WAVE)
    write("counter.c", COUNTER)
    subprocess.run(["gcc", "-c", "counter.c"], check=True)

    def tuned(budget):
        options = ("--device", "host", "--compiler", "gcc", "--timer", r"cost (\d+)")
        words = ("tune", "wave.c", "--max-error", budget, "--format", "json", *options)
        assert main([*words, "--", "counter.o", "-Wl,--wrap=sin"]) == 0
        return json.loads(capsys.readouterr().out)

    result = tuned("0.01%")
    assert result["exact_time"] == 500
    assert source.read_text() == WAVE.replace("4)\n", "4)\n#pragma annotate bits(16)\n")
    assert tuned("0")["winner"] is None
    assert source.read_text() == WAVE.replace("4)\n", "4)\n#pragma annotate exact\n")
    assert api.lower([source]).files[0].after == source.read_bytes()
    assert tuned("1e-7")["exact_time"] == 500
    assert source.read_text() == WAVE.replace("4)\n", "4)\n#pragma annotate bits(32)\n")


def test_tune_offers_only_the_widths_that_meet_the_hint():
    from annotator.engine.knobs import find_knobs

    text = WAVE.replace("4)\n", "4) max_error(1e-2) bits(32)\n").encode()
    (knob,) = find_knobs({Path("wave.c"): text}, api.Options()).knobs
    texts = [notch.text for notch in knob.variants[0].notches]
    assert [x for x in texts if "bits" in x] == ["fixed bits(32)", "fixed bits(16)"]
