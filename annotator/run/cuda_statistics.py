"""What a generated CUDA program writes to the file that `ANNOTATE_CUDA_STATS` names."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from annotator.errors import AnnotateError

VARIABLE = "ANNOTATE_CUDA_STATS"


@dataclass(frozen=True)
class KernelTime:
    launches: int
    seconds: float
    best_seconds: float
    """Of the fastest single launch."""


@dataclass(frozen=True)
class Check:
    """Of a loop with `retrain`, after one launch."""

    place: str
    error: float
    rebuilt: bool


@dataclass(frozen=True)
class Statistics:
    device: str
    """Empty if the program did not use one."""
    kernels: Mapping[str, KernelTime]
    """Those that were launched, by `Launched.name`."""
    allocations: int
    copies_to_device: int
    copies_to_host: int
    bytes_to_device: int
    bytes_to_host: int
    checks: tuple[Check, ...] = ()

    @property
    def launches(self) -> int:
        return sum(kernel.launches for kernel in self.kernels.values())

    @property
    def kernel_seconds(self) -> float:
        return sum(kernel.seconds for kernel in self.kernels.values())

    @property
    def is_gpu(self) -> bool:
        """The stand-in for CUDA that the tests use names itself."""
        return bool(self.device) and "CPU shim" not in self.device


def parse_statistics(text: str) -> Statistics:
    """Several processes may have appended their records; they are summed."""
    device, allocations = "", 0
    kernels: dict[str, KernelTime] = {}
    copies, moved = {"to": 0, "from": 0}, {"to": 0, "from": 0}
    checks = []
    for line in text.splitlines():
        try:
            match line.split():
                case ["kernel", name, launches, seconds, best] if int(launches):
                    old = kernels.get(name, KernelTime(0, 0.0, float(best)))
                    kernels[name] = KernelTime(
                        old.launches + int(launches),
                        old.seconds + float(seconds),
                        min(old.best_seconds, float(best)),
                    )
                case ["to" | "from" as direction, size, count]:
                    moved[direction] += int(size)
                    copies[direction] += int(count)
                case ["check", miss, rebuilt, *words]:
                    checks.append(Check(" ".join(words), float(miss), rebuilt == "1"))
                case ["allocations", count]:
                    allocations += int(count)
                case ["device", *words]:
                    device = " ".join(words)
        except ValueError as error:
            raise AnnotateError(f"the program's statistics are damaged: `{line}`") from error
    return Statistics(
        device,
        kernels,
        allocations,
        copies["to"],
        copies["from"],
        moved["to"],
        moved["from"],
        tuple(checks),
    )
