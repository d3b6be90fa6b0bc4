"""What is measured: each sample's metric, and its size on each processor."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from annotator.run.accuracy.metrics import measure
from annotator.run.accuracy.outputs import read_values
from annotator.run.compare import Tolerance
from benchmarks.perforation_steps.workloads import FOLDER as PHOTOGRAPHS
from benchmarks.perforation_steps.workloads import ROOT

FOLDER = ROOT / "samples" / "fixed_point"
VERSIONS = ("float", "fixed")


class Workload(NamedTuple):
    metric: str
    host: str
    """The arguments for the error, and for the time on this processor."""
    arm: str
    gpu: str

    def arguments(self, processor: str, output: Path | None = None) -> list[str]:
        photograph = [str(PHOTOGRAPHS / "astronaut.pgm")] * (self.metric == "nrmse")
        kept = ["--output", str(output)] if output else []
        return [*photograph, *getattr(self, processor).split(), *kept]

    def loss(self, exact: Path, actual: Path) -> float:
        values = [read_values(path.read_bytes(), "f32") for path in (exact, actual)]
        return measure(self.metric, values[0], values[1], Tolerance())


SIX = {
    "blackscholes": Workload("relative", "200000", "500", "16777216"),
    "fft": Workload("relative", "1000", "4", "65536"),
    "kinematics": Workload("relative", "200000", "500", "16777216"),
    "triangles": Workload("miss", "200000", "500", "8388608"),
    "kmeans": Workload("nrmse", "512 8", "32 2", "2048 8"),
    "sobel": Workload("nrmse", "1024", "48", "8192"),
}
WORKLOADS = {**SIX, "diffusion": Workload("nrmse", "512 20", "48 2", "8192 100")}


def source_of(name: str) -> Path:
    return FOLDER / f"{name}.c"
