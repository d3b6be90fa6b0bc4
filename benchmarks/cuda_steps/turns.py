"""Runs programs that were built with turns.c, and gives each the GPU to itself while it computes.

Most of a sample's time goes to starting the device, its inputs and its checksums. They do those
all at once; then all but one wait.
"""

from __future__ import annotations

import os
import re
import socket
import subprocess
import tempfile
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.cuda import CudaBuilder, timing_environment
from annotator.run.cuda_statistics import parse_statistics
from annotator.run.process import decode
from annotator.run.program import Run
from annotator.run.toolchain import prepend_path
from benchmarks.cuda_steps.prepared import IN_TURNS, TURN_SOURCES, Prepared, deviation

_TURN_SECONDS = 40
_MOST_AT_ONCE = 18
_OBJECTS = """
bench_%.o: bench_%.c
\tcc -DON_HOST -DWITH_CUDA -c $< -o $@
LDLIBS += bench_repeat.o bench_turns.o
{program}: | bench_repeat.o bench_turns.o
"""


@dataclass(frozen=True)
class Job:
    executable: Path
    arguments: str
    expected: str | None
    """None where it may print anything."""
    runtime: Path | None = None
    """For a rival, the folder with its libraries and kernel_times.so."""


@dataclass(frozen=True)
class Timing:
    kernels: Mapping[str, tuple[int, float]]
    """Each kernel's launches and seconds, for one computation."""
    deviation: float
    device: str
    whole: float | None
    """The least time of a computation, copies included, if the program prints it."""

    @property
    def seconds(self) -> float:
        return sum(seconds for _, seconds in self.kernels.values())


def build_for_turns(builder: CudaBuilder, prepared: Prepared, tuning: Sequence[str] = ()) -> Path:
    files = dict(prepared.files) | {f"bench_{p.name}": p.read_bytes() for p in TURN_SOURCES}
    files["Makefile"] += _OBJECTS.format(program=prepared.program).encode()
    variables = [f"CC=gcc {' '.join(IN_TURNS)}"]
    return builder.build(files, prepared.program, variables, tuning).executable


def time_in_turns(jobs: Sequence[Job], repeats: int) -> list[Timing | str]:
    """For each job its times, or what was wrong with it."""
    results: list[Timing | str] = []
    for first in range(0, len(jobs), _MOST_AT_ONCE):
        processes: list[_Process] = []
        with tempfile.TemporaryDirectory() as scratch:
            try:
                for job in jobs[first : first + _MOST_AT_ONCE]:
                    processes.append(_Process(job, repeats, Path(tempfile.mkdtemp(dir=scratch))))
                _give_turns(processes)
                results += [process.result() for process in processes]
            finally:
                for process in processes:
                    process.stop()
    return results


def _give_turns(processes: Sequence[_Process]) -> None:
    while ready := [process for process in processes if process.arrives()]:
        processes = []
        for process in ready:
            process.proceed()
            if process.arrives():
                processes.append(process)
        for process in processes:
            process.proceed()


class _Process:
    def __init__(self, job: Job, repeats: int, folder: Path) -> None:
        self._job, self._repeats, self._folder = job, repeats, folder
        self._timed_out = False
        self._started = time.monotonic()
        self._times = folder / "times"
        self._times.touch()
        settings = {"SAMPLE_REPEATS": str(repeats), "OMP_TARGET_OFFLOAD": "MANDATORY"}
        settings |= timing_environment(self._times) | {"SAMPLE_TIME": "1"}
        if job.runtime:
            settings |= {
                "LD_LIBRARY_PATH": prepend_path("LD_LIBRARY_PATH", job.runtime),
                "LD_AUDIT": str(job.runtime / "kernel_times.so"),
                "KERNEL_TIMES": str(self._times),
                "ACC_DEVICE_TYPE": "nvidia",
            }
        self._socket, theirs = socket.socketpair()
        self._socket.settimeout(_TURN_SECONDS)
        with theirs, open(folder / "out", "wb") as out, open(folder / "err", "wb") as err:
            self._process = subprocess.Popen(
                [job.executable, *job.arguments.split()],
                stdin=theirs.fileno(),
                stdout=out,
                stderr=err,
                env=os.environ | settings,
            )

    def arrives(self) -> bool:
        """Waits until it asks to go on, or has ended."""
        try:
            if self._socket.recv(1):
                return True
        except TimeoutError:
            self._timed_out = True
            self._process.kill()
        except ConnectionError:
            pass
        self._process.wait()
        return False

    def proceed(self) -> None:
        self._socket.send(b"\0")

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()

    def result(self) -> Timing | str:
        out, err = (decode((self._folder / name).read_bytes()) for name in ("out", "err"))
        seconds = time.monotonic() - self._started
        run = Run(self._process.wait(), out, err, seconds, self._timed_out, None)
        expected = out if self._job.expected is None else self._job.expected * self._repeats
        try:
            largest = deviation(run, expected)
        except AnnotateError as error:
            return str(error)
        text = self._times.read_text()
        statistics = parse_statistics(_as_statistics(text) if self._job.runtime else text)
        # A kernel's launches within one computation may differ in size, so those are averaged.
        kernels = {
            name: (
                each.launches // self._repeats,
                each.best_seconds
                if each.launches == self._repeats
                else each.seconds / self._repeats,
            )
            for name, each in statistics.kernels.items()
        }
        whole = min(printed_seconds(err), default=None)
        return Timing(kernels, largest, statistics.device, whole) if kernels else "ran no kernel"


def printed_seconds(errors: str) -> list[float]:
    """What a sample says of its time if SAMPLE_TIME is set."""
    return [float(text) for text in re.findall(r"^seconds (\S+)$", errors, re.MULTILINE)]


def _as_statistics(log: str) -> str:
    """From the lines that kernel_times.c writes."""
    launches = (line.split() for line in log.splitlines() if "warm_up" not in line)
    return "".join(f"kernel {name} 1 {took} {took}\n" for name, took in launches)
