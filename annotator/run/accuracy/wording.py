"""How settings and their measurements are put, in progress lines and in reports alike."""

from __future__ import annotations

import math
from collections.abc import Sequence

from .options import METRICS
from .results import Candidate, Choice, Site

CLOCKS = {
    "kernels": "kernel time",
    "run": "whole-run time",
    "timer": "the time that the program prints",
}


def metric_title(metric: str) -> str:
    return METRICS.get(metric, "your command's measure")


def amount(error: float, metric: str) -> str:
    if math.isinf(error):
        return "infinite"
    return f"{error:.3g}" if metric == "command" else f"{100 * error:.3g}%"


def duration(time: float, clock: str) -> str:
    return f"{time:.4g}" if clock == "timer" else f"{1e3 * time:,.3f} ms"


def place(site: Site, sites: Sequence[Site]) -> str:
    is_one_file = all(other.path == site.path for other in sites)
    return f"line {site.line}" if is_one_file else f"{site.path}:{site.line}"


def described(choice: Choice, sites: Sequence[Site]) -> str:
    return f"{place(sites[choice.site], sites)}: {choice.text}"


def measured(candidate: Candidate, metric: str) -> str:
    if candidate.speedup is None or candidate.error is None:
        return f"dropped ({candidate.problem})"
    return f"{candidate.speedup:5.2f}x {amount(candidate.error, metric):>9}"
