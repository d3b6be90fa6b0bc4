"""Building a program before and after a rewrite, running both, and comparing them."""

from __future__ import annotations

import re
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.frontend.directives import uses_openacc
from annotator.run.compare import Comparison, Tolerance, compile_pattern
from annotator.run.device import Device
from annotator.run.dialects import buildable, count_kernels, with_openacc_headers
from annotator.run.discovery import DeviceChoice, choose_device
from annotator.run.program import (
    DEFAULT_TIMEOUT,
    HEADER_SUFFIXES,
    BuildError,
    Program,
    build,
    build_with_command,
    check_files,
    check_timeout,
)
from annotator.run.trials import Runner, Trial, Trials
from annotator.run.workspace import Allowance, Workspace, locate
from annotator.suffixes import SOURCES

_NO_COPIES = Allowance(0, 0)
_BUILD_COPIES = Allowance(entries=50_000, size=2 << 30, hidden_folders=True)
_UNIFIED_MEMORY = re.compile(rb"^\s*#\s*pragma\s+omp\s+requires\b.*unified_shared_memory", re.M)


@dataclass(frozen=True)
class VerifyOptions:
    arguments: tuple[str, ...] = ()
    compiler_flags: tuple[str, ...] = ()
    originals: tuple[Path, ...] = ()
    """The sources of the program to compare with, where they are not the given files."""
    link: tuple[Path, ...] = ()
    """Sources, objects and libraries that go unchanged into both programs."""
    build_command: str | None = None
    device: DeviceChoice = "auto"
    compiler: str | None = None
    timeout: float = DEFAULT_TIMEOUT
    """Seconds for each run."""
    tolerance: Tolerance = field(default_factory=Tolerance)
    ignore_lines: tuple[str, ...] = ()
    """Regular expressions; a line of output in which one is found is not compared."""
    stdin: Path | None = None


@dataclass(frozen=True)
class Verification:
    device: Device
    trials: tuple[Trial, ...]
    """One for each width, up to the first that showed a difference."""
    host_reference: bool
    """The original fails on the device, so its run on the host stands in."""
    notes: tuple[str, ...]
    """Everything that limits what the verdict means."""
    tolerance: Tolerance
    """The one that was applied."""

    @property
    def agrees(self) -> bool:
        return all(trial.difference is None for trial in self.trials)

    @property
    def tests_mapping(self) -> bool:
        """Whether kernels ran in memory of their own, so that a wrong mapping could show."""
        counts = self.trials[0].after.counts
        return not self.device.shares_memory and bool(counts and counts.kernels)


def verify(
    files: Sequence[Path], rewritten: Mapping[Path, bytes], options: VerifyOptions | None = None
) -> Verification:
    """Compare the program made of `files` with the one in which `rewritten` replaces some.

    With `options.originals`, those make the first program instead. No given file is written.
    Raises AnnotateError if a program does not build or the original gives nothing to compare with.
    """
    options = options or VerifyOptions()
    validate(files, options)
    patterns = [compile_pattern(pattern) for pattern in options.ignore_lines]
    sources = list({locate(path): path for path in files}.values())
    after = {locate(path): read_source(path) for path in sources}
    unchanged = not options.originals and all(
        read_source(path) == data for path, data in rewritten.items()
    )
    after |= {locate(path): data for path, data in rewritten.items()}
    before_sources, before = _original(sources, options)
    adds_kernels = _adds_kernels(before, after, options)
    tolerance = options.tolerance.for_new_kernels() if adds_kernels else options.tolerance
    comparison = Comparison(tolerance, patterns)

    linked = {locate(path): read_source(path) for path in options.link if path.suffix in SOURCES}
    flags = options.compiler_flags
    before, after = (with_openacc_headers(linked | side, flags) for side in (before, after))
    is_openacc = any(map(uses_openacc, (*before.values(), *after.values())))
    device, passed_over = choose_device(options.device, options.compiler, openacc=is_openacc)
    if any(_UNIFIED_MEMORY.search(data) for data in after.values()):
        device = replace(device, shares_memory=True)
    try:
        with tempfile.TemporaryDirectory(prefix="annotate-") as name:
            scratch = Path(name).resolve()
            original = build_side("original", device, before_sources, before, options, scratch)
            result = original
            if not unchanged:
                result = build_side("rewritten", device, sources, after, options, scratch)
            runner = Runner(scratch / "view", options.arguments, options.timeout, options.stdin)
            trials = Trials(original, result, runner, comparison)
            made = trials.run()
    except OSError as error:
        raise AnnotateError(f"cannot set up a scratch copy of the program: {error}") from error
    notes = [*passed_over, *trials.notes]
    if is_openacc and device.compiler.family == "clang":
        notes.append("the OpenACC was spelled as OpenMP, so asynchronous work ran in order")
    if adds_kernels:
        notes.append(rounding_note(comparison, made))
    if unchanged:
        notes.append("nothing was rewritten, so the program was compared with itself")
    return Verification(device, made, trials.host_reference, tuple(notes), tolerance)


def _adds_kernels(
    before: Mapping[Path, bytes], after: Mapping[Path, bytes], options: VerifyOptions
) -> bool:
    """Whether work that the original does on the host may now be done in a kernel."""
    if not options.originals:  # A rewritten header need not be among the files.
        before = {path: before.get(path) or read_source(path) for path in after}
    return sum(map(count_kernels, after.values())) > sum(map(count_kernels, before.values()))


def rounding_note(comparison: Comparison, trials: Sequence[Trial]) -> str:
    rule = f"new kernels may round differently, so numbers could differ by {comparison.tolerance}"
    if trials[-1].difference:
        return f"{rule}; for long sums raise --tolerance, and for values near 0 --abs-tolerance"
    found = [comparison.deviations(trial.before, trial.after) for trial in trials]
    if not any(found):
        return f"{rule}; none did"
    largest = max(deviation for each in found for deviation in each)
    return f"{rule}; {max(map(len, found))} did, by up to {largest:.1e} of their size"


def validate(files: Sequence[Path], options: VerifyOptions) -> None:
    check_files([*files, *options.originals, *options.link, options.stdin])
    command = options.build_command
    if command is None and all(path.suffix in HEADER_SUFFIXES for path in [*files, *options.link]):
        raise AnnotateError("name the source files of one program")
    if command is not None and "{output}" not in command:
        raise AnnotateError("the build command must leave the program at {output}")
    check_timeout(options.timeout)
    options.tolerance.validate()


def read_source(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise AnnotateError(f"{path}: {error.strerror}") from error


def _original(
    files: Sequence[Path], options: VerifyOptions
) -> tuple[Sequence[Path], dict[Path, bytes]]:
    """The original's source files, and what they hold."""
    originals = places = options.originals or files
    if options.build_command is not None and "{sources}" not in options.build_command:
        # Such a command knows the files by name, so the originals have to take their places.
        places = files
        if len(originals) != len(places):
            raise AnnotateError("a build command without {sources} needs one original a file")
    pairs = zip(places, originals, strict=True)
    return places, {locate(place): read_source(original) for place, original in pairs}


def build_side(
    side: str,
    device: Device,
    sources: Sequence[Path],
    contents: Mapping[Path, bytes],
    options: VerifyOptions,
    scratch: Path,
) -> Program:
    command = options.build_command
    contents, own_flags = buildable(device, contents, options.compiler_flags)
    # Both sides are built at one path, so that __FILE__ is the same in both.
    view = Workspace(scratch / "view", contents, _NO_COPIES if command is None else _BUILD_COPIES)
    inputs = [view.path(path) for path in [*sources, *options.link]]
    flags = view.flags(own_flags)
    try:
        if command is None:
            return build(device, inputs, scratch / side, flags, folder=view.folder)
        if not view.is_complete_copy:
            raise AnnotateError(
                "a build command runs in a copy of the current folder, and this one is too "
                "large to copy; run verify from the program's own folder"
            )
        return build_with_command(
            device, command, inputs, scratch / side, flags, folder=view.folder
        )
    except BuildError as error:
        message = f"the {side} program does not build with {device.compiler}:\n{error}"
        raise BuildError(message + _build_help(str(error))) from error


def _build_help(log: str) -> str:
    if re.search(r"undefined (reference to|symbol:) .?main\b", log):
        return "\nhelp: verify needs a whole program; add the file that has `main` with --link"
    if re.search(r"undefined (reference|symbol)", log):
        return "\nhelp: add other sources with --link FILE, and libraries as `-- -lNAME`"
    if re.search(r"multiple definition of .main\b", log):
        return "\nhelp: verify takes the files of one program at a time"
    if re.search(r"file not found|fatal error: .*No such file", log):
        return "\nhelp: add the header's folder as `-- -IFOLDER`"
    return ""
