"""What is measured: each sample's size, metric and loops, and the settings that are tried."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "samples" / "perforation"
RATES = ("0.1", "0.2", "0.3", "0.4", "0.5", "0.75")
FIXUPS = ("none", "copy", "avg", "min", "max", "linear")
HALF = "0.5"
PHOTOGRAPHS = ("astronaut.pgm", "coffee.pgm")


class Site(NamedTuple):
    function: str
    directive: int = 0
    """Counted from the function's start."""
    level: int = 1


class Workload(NamedTuple):
    sizes: str
    outer: tuple[Site, ...]
    inner: tuple[Site, ...] = ()
    """The loops that the paper perforates, where they are others."""
    is_filter: bool = False
    sample: str = ""

    @property
    def metric(self) -> str:
        return "nrmse" if self.is_filter else "relative"

    @property
    def element(self) -> str | None:
        return None if self.is_filter else "f32"

    def arguments(self, photographs: Path, output: Path | str, second: bool = False) -> str:
        given = photographs / PHOTOGRAPHS[second] if self.is_filter else f"--seed {1 + second}"
        return f"{given} {self.sizes} --output {output}"


class Setting(NamedTuple):
    loops: str
    """`outer` or `inner`."""
    rate: str
    fixup: str

    def __str__(self) -> str:
        return " ".join(self)


def _nest(function: str) -> tuple[tuple[Site, ...], ...]:
    return (Site(function),), (Site(function, level=2),)


EIGHT = {
    "backprop": Workload(
        "65536 256 4",
        (Site("forward"), Site("adjust")),
        (Site("forward", directive=1), Site("adjust", level=2)),
    ),
    "blackscholes": Workload("10000000", (Site("price"),)),
    "walsh": Workload("24", (Site("butterflies"),)),
    "hotspot": Workload("4096 100", *_nest("step")),
    "matrix_product": Workload("4096", *_nest("multiply")),
    "median": Workload("8192", *_nest("median"), is_filter=True),
    "pathfinder": Workload("4194304 64", (Site("descend"),)),
    "sobel": Workload("8192", *_nest("sobel"), is_filter=True),
}
SYNTHETIC = {
    "compute_bound": Workload("4194304 1024", (Site("iterate"),)),
    "regular_memory": Workload("4194304 16", (Site("add_columns"),)),
    "irregular_memory": Workload("4194304 16", (Site("gather"),)),
}
SIGNED = "signed_product"
WORKLOADS = {
    **EIGHT,
    **SYNTHETIC,
    SIGNED: Workload("4096 -1", (Site("multiply"),), sample="matrix_product"),
}


def source_of(name: str) -> Path:
    return FOLDER / f"{WORKLOADS[name].sample or name}.c"


def settings(name: str) -> Iterator[Setting]:
    """The whole grid for the eight's outer loops; elsewhere a line or a cross through it."""
    for rate in RATES:
        for fixup in FIXUPS:
            if name in EIGHT or fixup == "copy":
                yield Setting("outer", rate, fixup)
            if WORKLOADS[name].inner and (fixup == "copy" or rate == HALF):
                yield Setting("inner", rate, fixup)


def hinted(name: str, setting: Setting) -> str:
    text = source_of(name).read_text()
    for site in getattr(WORKLOADS[name], setting.loops):
        start = text.index(f"static void {site.function}(")
        line = list(re.compile(r"( *)#pragma (?:omp|acc) ").finditer(text, start))[site.directive]
        words = f"perforation({setting.rate}) fixup({setting.fixup}) level({site.level})"
        text = f"{text[: line.start()]}{line[1]}#pragma annotate {words}\n{text[line.start() :]}"
    return text
