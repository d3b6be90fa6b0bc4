"""Building a program for a device, and running it there."""

from __future__ import annotations

import math
import re
import shlex
import signal
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.counts import Counts, create_counters, read_counters
from annotator.run.cuda_statistics import Statistics
from annotator.run.device import Device, Width
from annotator.run.process import Completed, execute
from annotator.suffixes import CXX_SOURCES, HEADERS

DEFAULT_TIMEOUT = 60.0
BUILD_TIMEOUT = 600.0
HEADER_SUFFIXES = HEADERS | {".inc", ".inl"}

_LOG_LINES = 20
_ABSENT_DATA = re.compile(r"^.*: OpenACC error: .*", re.MULTILINE)
_RUNTIME_ERROR = re.compile(
    r"^(?:libgomp: |.*(?:omptarget|PluginInterface.?) (?:fatal )?error(?!: Consult|: Source)).*",
    re.MULTILINE | re.IGNORECASE,
)


def check_files(paths: Iterable[Path | None]) -> None:
    for path in filter(None, paths):
        if not path.is_file():
            raise AnnotateError(f"{path}: {'not a file' if path.exists() else 'no such file'}")


def check_timeout(seconds: float) -> None:
    if not (seconds > 0 and math.isfinite(seconds)):
        raise AnnotateError("the time limit must be a positive number of seconds")


class BuildError(AnnotateError):
    """The compiler refused a program; the message is what it said."""


@dataclass(frozen=True)
class Run:
    """One run of a program. A negative status is the signal that killed it."""

    status: int
    stdout: str
    stderr: str
    seconds: float
    timed_out: bool
    counts: Counts | None
    """None on the host, where nothing is copied."""
    files: Mapping[str, str] = field(default_factory=dict)
    """The text files that it wrote, where the caller looked for them."""
    statistics: Statistics | None = None
    """What a generated CUDA program said of its kernels and copies."""

    @property
    def failure(self) -> str | None:
        """How the run was cut short, or None if the program ended by itself."""
        if self.timed_out:
            return f"was stopped after {self.seconds:.3g} s"
        if self.counts and self.counts.stray_accesses:
            return "crashed when a kernel used host memory that is not mapped"
        if self.status and (absent := _ABSENT_DATA.search(self.stderr)):
            return f"needed data that is not on the device ({absent[0].strip()})"
        if self.status and (error := _RUNTIME_ERROR.search(self.stderr)):
            return f"was stopped by the OpenMP runtime ({error[0].strip()})"
        if self.status < 0:
            return f"was killed by signal {-self.status} ({signal.strsignal(-self.status)})"
        return None


@dataclass(frozen=True)
class Program:
    executable: Path
    device: Device

    def run(
        self,
        arguments: Sequence[str] = (),
        *,
        width: Width | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        folder: Path | None = None,
        stdin: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> Run:
        """Run once, by default in the executable's folder and at the device's first width."""
        width = width or self.device.widths[0]
        with tempfile.TemporaryDirectory(prefix="annotate-") as scratch:
            counters = Path(scratch, "counts")
            create_counters(counters)
            done = execute(
                # Programs print their own name, which must not differ between two builds.
                ["program", *arguments],
                executable=self.executable,
                timeout=timeout,
                folder=folder or self.executable.parent,
                stdin=stdin,
                environment={
                    **self.device.run_environment(),
                    **(width.environment() if width else {}),
                    **(environment or {}),
                    "ANNOTATE_COUNTS": str(counters),
                },
            )
            counts = read_counters(counters) if self.device.monitor else None
        return Run(done.status, done.stdout, done.stderr, done.seconds, done.timed_out, counts)


def build(
    device: Device,
    sources: Sequence[Path],
    output: Path,
    flags: Sequence[str] = (),
    *,
    folder: Path | None = None,
) -> Program:
    """Compile and link `sources`, which may include objects and libraries, from `folder`."""
    output = output.absolute()
    # The C driver picks each file's language by its suffix, so C and C++ can be mixed.
    cxx = any(source.suffix in CXX_SOURCES for source in sources)
    libraries = ["-lstdc++", "-lm"] if cxx else ["-lm"]
    done = execute(
        [device.compiler.path, *device.flags, *_inputs(sources), *flags, *libraries, "-o", output],
        timeout=BUILD_TIMEOUT,
        folder=folder,
        environment=device.build_environment,
    )
    check_build(done, output)
    return Program(output, device)


def build_with_command(
    device: Device,
    command: str,
    sources: Sequence[Path],
    output: Path,
    flags: Sequence[str] = (),
    *,
    folder: Path,
) -> Program:
    """Build by a shell command in which {cc}, {flags}, {sources} and {output} are filled in."""
    output = output.absolute()
    words = {
        "cc": [str(device.compiler.path)],
        "flags": [*device.flags, *flags],
        "sources": _inputs(sources),
        "output": [str(output)],
    }
    placeholder = rf"(?<!\$)\{{({'|'.join(words)})\}}"
    script = re.sub(placeholder, lambda match: shlex.join(words[match[1]]), command)
    done = execute(
        ["sh", "-c", script],
        timeout=BUILD_TIMEOUT,
        folder=folder,
        environment=device.build_environment,
    )
    check_build(done, output)
    return Program(output, device)


def check_build(done: Completed, output: Path) -> None:
    if done.timed_out:
        raise BuildError(f"the build was stopped after {done.seconds:.0f} s")
    if done.status:
        lines = (done.stderr.strip() or done.stdout.strip()).splitlines()
        first = next((at for at, line in enumerate(lines) if "error" in line.lower()), 0)
        # The linker's reasons come before its only line with "error" in it.
        log = lines[max(0, first - _LOG_LINES // 2) :][:_LOG_LINES]
        raise BuildError("\n".join(log) or f"the build exited with status {done.status}")
    if not output.is_file():
        raise BuildError("the build succeeded, but left no program at {output}")


def _inputs(sources: Sequence[Path]) -> list[str]:
    names = [str(source) for source in sources if source.suffix not in HEADER_SUFFIXES]
    return [f"./{name}" if name.startswith("-") else name for name in names]
