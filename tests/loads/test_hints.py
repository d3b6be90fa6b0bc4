"""Where a hint may stand, and what `lower` and `cuda` say of one that they cannot follow."""

from pathlib import Path

import pytest
from cuda import shimmed

from annotator import api
from annotator.run.discovery import find_device
from annotator.run.program import build

OPTIONS = api.Options(isolated=True, in_process=True)
PLACED = Path(__file__).with_name("placed.cpp").read_text()
SPELLED = Path(__file__).with_name("spelled.cpp").read_text()
KERNEL = """void f(int n, const float *in, const int *at, float *out) {{
  #pragma acc parallel loop copyin(in[0:n+9], at[0:n+9]) copyout(out[0:n])
  for (int i = 0; i < n; i++) {{
    float sum = 0;
    #pragma annotate {hint}
    for (int k = 0; k < 5; k++) {body}
    out[i] = sum;
  }}
}}
"""


def printed(source):
    run = build(find_device("cpu"), [source], source.with_suffix("")).run()
    assert run.status == 0, run.stderr
    return [float(word) for word in run.stdout.split()]


def lowered(source):
    (file,) = api.lower([source], OPTIONS).files
    assert not file.failed and not file.findings
    source.with_name("lowered.cpp").write_bytes(file.after)
    return source.with_name("lowered.cpp")


def test_every_place(tmp_path):
    source = tmp_path / "placed.cpp"
    source.write_text(PLACED.replace("PREDICTOR", "linear"))
    exact = printed(source)
    assert printed(lowered(source)) == exact
    assert lowered(source).read_text().count("// This comment stays.") == 2
    source.write_text(PLACED.replace("PREDICTOR", "last"))
    repeated = printed(lowered(source))
    assert [x < y for x, y in zip(repeated, exact, strict=True)] == [True] * 5
    made = api.cuda([source], OPTIONS)
    assert not [x for x in made.findings if x.rule in ("cuda", "approx-loads")]
    api.write_cuda(made, tmp_path / "cuda")
    run = shimmed.run(shimmed.build(tmp_path / "cuda", "CXXFLAGS=-O0", "NVCCFLAGS=-O0"))
    assert [float(word) for word in run.stdout.split()] == repeated


def test_every_spelling(tmp_path):
    source = tmp_path / "spelled.cpp"
    source.write_text(SPELLED.replace("PREDICTOR", "last"))
    exact, repeated = printed(source), printed(lowered(source))
    assert [x < y for x, y in zip(repeated, exact, strict=True)] == [True] * 6
    source.write_text(SPELLED.replace("PREDICTOR", "linear"))
    assert printed(lowered(source)) == exact


@pytest.mark.parametrize(
    "hint, body, severity, message",
    [
        ("approx_loads(inn)", "", "error", "loads nothing from `inn`"),
        ("approx_loads(in) fraction(1)", "", "error", "the fraction must be at least 0 and below"),
        ("approx_loads(in) fraction(half)", "", "error", "must be a decimal number"),
        ("approx_loads(in) predictor(lats)", "", "error", "unknown predictor `lats`"),
        ("approx_loads(in) predictor()", "", "error", "takes one of"),
        ("approx_loads(in) fraction(0.2) fraction(0.4)", "", "error", "given twice"),
        ("fraction(0.4)", "", "error", "needs `approx_loads(ARRAY)`"),
        ("approx_loads(in) retrain(0.1)", "", "error", "needs `predictor(texture)`"),
        ("approx_loads(in) predictor(texture)", "", "warning", "needs a kernel of `annotate cuda`"),
        ("approx_loads(in) fraction(0.1)", "", "warning", "leaves none to predict"),
        ("approx_loads(at)", "sum += in[at[i + k]];", "warning", "it feeds an address, on line 6"),
        ("approx_loads(in)", "{ sum += in[i + k]; if (k > n) break; }", "warning", "stop early"),
    ],
)
def test_a_hint_that_cannot_be_followed(hint, body, severity, message):
    text = KERNEL.format(hint=hint, body=body or "sum += in[i + k];").encode()
    (file,) = api.lower_sources({Path("a.c"): text}, OPTIONS).files
    (finding,) = file.findings
    assert (finding.line, finding.severity) == (5, severity) and message in finding.message
    assert file.failed == (severity == "error") and b"_last" not in file.after


def test_the_index_stays_exact_beside_the_value():
    text = KERNEL.format(hint="approx_loads(in, at)", body="sum += in[at[i + k]];").encode()
    (file,) = api.lower_sources({Path("a.c"): text}, OPTIONS).files
    assert b"in_last = in[at[i + k]]" in file.after and b"at_last" not in file.after
    assert ["`at[i + k]` stays exact" in x.message for x in file.findings] == [True]


def test_a_fraction_of_zero_changes_nothing():
    text = KERNEL.format(hint="approx_loads(in) fraction(0)", body="sum += in[i + k];")
    (file,) = api.lower_sources({Path("a.c"): text.encode()}, OPTIONS).files
    assert file.after.decode() == "".join(x for x in text.splitlines(True) if "annotate" not in x)


@pytest.mark.parametrize(
    "body, after, message",
    [
        ("out[i] = out[in[i]];", "", "it feeds an address"),
        ("out[i] = in[i];", "out[0] = i;", "`i` is also used outside"),
    ],
)
def test_a_loop_is_cut_into_runs_only_if_they_predict(body, after, message):
    code = f"#pragma acc parallel loop\nfor (i = 0; i < n; i++) {body}\n{after} }}\n"
    text = f"void f(int n, int *in, int *out) {{ int i;\n#pragma annotate approx_loads(in)\n{code}"
    (file,) = api.lower_sources({Path("a.c"): text.encode()}, OPTIONS).files
    assert [message in x.message for x in file.findings] == [True] and b"_run" not in file.after
