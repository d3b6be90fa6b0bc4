"""Each sample's error, beside the bound that the analysis gives for it."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annotator import api
from annotator.errors import AnnotateError
from benchmarks.fixed_point_steps.building import OPTIONS, build, sources, succeed
from benchmarks.fixed_point_steps.workloads import SIX, WORKLOADS, source_of
from benchmarks.markdown import header, row

PAPER = {
    "blackscholes": (0.005579455, 0.00000006, 0.004502),
    "fft": (0.079661725, 0.02281871, 0.012478),
    "kinematics": (0.0005, 0.0000485, 0.000051),
    "triangles": (0.09673511, 0.01654037, 0.000118),
    "kmeans": (None, None, 0.028583),
    "sobel": (None, None, 0.000316),
}
"""Its Table 1: the bound, the absolute error, and the error by the metric."""
_TITLES = {"relative": "ARE", "miss": "Miss rate", "nrmse": "RMSE"}


class Errors(NamedTuple):
    fixed: float
    """The greatest absolute error of any result, against the program in double precision."""
    floating: float
    """The same for the original."""
    loss: float
    """By the sample's metric, against the original."""


def in_double(text: str) -> str:
    """A bound is against exact arithmetic, and `float` errs about as much as 32 fixed bits.

    The inputs, the constants and the arrays of results stay as they are.
    """
    functions, main, rest = text.partition("int main(")
    for scalar in re.findall(r"^ *(\*\w+) =", functions, re.MULTILINE):
        functions = functions.replace(f"float {scalar}", f"double {scalar}")
    functions = re.sub(r"\bfloat(?= \w)", "double", functions)
    functions = re.sub(r"\(float\)|\b\d+\.\d*f\b", r"(double)\g<0>", functions)
    functions = re.sub(r"\b(a?(?:sin|cos)|atan2|exp|log|sqrt|fabs|fmin|fmax)f\(", r"\1(", functions)
    return functions + main + rest


def measure(name: str, arguments: str, flags: Sequence[str], scratch: Path) -> Errors:
    workload, texts = WORKLOADS[name]._replace(host=arguments), sources(name, scratch)
    texts["double"] = scratch / "double.c"
    texts["double"].write_text(in_double(source_of(name).read_text()))
    outputs = {version: scratch / f"{version}.out" for version in texts}
    for version, text in texts.items():
        executable = build(["gcc", *flags], text, scratch / version)
        succeed([executable, *workload.arguments("host", outputs[version])])
    values = {v: np.fromfile(path, np.float32).astype(np.float64) for v, path in outputs.items()}
    fixed, floating = (
        float(np.abs(values[v] - values["double"]).max()) for v in ("fixed", "float")
    )
    return Errors(fixed, floating, workload.loss(outputs["float"], outputs["fixed"]))


def bound(name: str) -> float | None:
    """Of a result's absolute error; None where rounding can flip a decision that is the result."""
    regions = api.report([source_of(name)], OPTIONS).conversions
    outputs = (value for region in regions for value in region.values if value.role == "output")
    if any(value.bound and not value.stable_bound for value in outputs):
        return None
    return max(region.bound or math.inf for region in regions)


def _figure(value: float | None) -> str:
    return (
        ""
        if value is None
        else f"{value:.1e}".replace("e-0", "e-").replace("e+0", "e")
        if value
        else "0"
    )


def _percent(loss: float) -> str:
    return np.format_float_positional(100 * loss, 2, fractional=False, trim="-") + "%"


def table(names: Sequence[str], scratch: Path) -> Iterator[str]:
    ours = ["Bound", "Greatest error", "That of `float`", "By the metric"]
    yield header(["Program", "Metric"], [*ours, "Paper's bound", "Its error", "By the metric"])
    for name in filter(SIX.__contains__, names):
        found, limit = measure(name, SIX[name].host, ["-O2"], scratch), bound(name)
        if limit is not None and found.fixed > limit:
            raise AnnotateError(f"{name} is off by {found.fixed:.3g}, beyond its {limit:.3g}")
        *absolute, loss = PAPER[name]
        figures = [_figure(limit) or "none", _figure(found.fixed), _figure(found.floating)]
        figures += [_percent(found.loss), *map(_figure, absolute), _percent(loss)]
        yield row(f"`{name}`", _TITLES[SIX[name].metric], *figures)
