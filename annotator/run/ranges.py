"""Observes, in runs on the host, the ranges of what could be converted to fixed point."""

from __future__ import annotations

import re
import struct
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from itertools import accumulate
from pathlib import Path

from annotator.analysis.approximation.observations import (
    Record,
    Seen,
    read_records,
    written_records,
)
from annotator.engine.files import read_program
from annotator.engine.options import Options
from annotator.engine.probing import Probed, Slot, with_probes
from annotator.errors import AnnotateError
from annotator.suffixes import ranges_path

from .accuracy.options import Input
from .accuracy.running import run_for_output
from .probed import build_probed, check_ending
from .program import DEFAULT_TIMEOUT, Program

_VARIABLE = "ANNOTATE_RANGES"
_MATHEMATICS = re.compile(r"(std::)?(sqrt|exp|log|pow|a?(sin|cos|tan)2?|f?(abs|min|max))f?\(\)")
"""Their results are stored, but follow from their arguments, and are not worth showing."""


@dataclass(frozen=True)
class ObservedRegion:
    path: Path
    line: int
    name: str
    ranges: Mapping[str, tuple[float, float]]
    """The least and greatest value of each input; none if the code did not run."""


@dataclass(frozen=True)
class ObservedRanges:
    regions: tuple[ObservedRegion, ...]
    files: Mapping[Path, bytes]
    """What to store beside the sources. It includes earlier runs of the same code."""
    notes: tuple[str, ...] = ()


def observe_ranges(
    paths: Iterable[Path | str],
    inputs: Sequence[Input] = (Input(),),
    options: Options | None = None,
    *,
    timeout: float = DEFAULT_TIMEOUT,
    building_flags: Sequence[str] = (),
    compiler: str | None = None,
) -> ObservedRanges:
    """Builds one whole program with probes, and runs it on each input. Writes nothing."""
    options = options or Options()
    contents = read_program(paths, options)
    probed = with_probes(contents, options)
    seen: dict[Slot, Seen] = {}
    odd: dict[Slot, None] = {}
    if not probed.slots:
        return _result(probed, seen, odd)
    with tempfile.TemporaryDirectory(prefix="annotate-") as name:
        scratch, flags = Path(name).resolve(), (*building_flags, *options.compiler_flags)
        program = _build(probed, list(contents), flags, compiler, scratch)
        for given in inputs:
            for index, is_odd, low, high in _run(program, given, timeout, scratch):
                slot = probed.slots[index]
                ends = (int(low), int(high)) if slot.is_integer else (low, high)
                seen[slot] = Seen(ends[0], ends[1], slot.is_integer).joined(seen.get(slot))
                odd |= {slot: None} if is_odd else {}
    return _result(probed, seen, odd)


def _build(
    probed: Probed, sources: list[Path], flags: Sequence[str], compiler: str | None, scratch: Path
) -> Program:
    from jinja2 import StrictUndefined, Template

    folder = resources.files("annotator.templates").joinpath("fixed")
    text = folder.joinpath("observe.c.j2").read_text("utf-8")
    recorder = Template(text, undefined=StrictUndefined, trim_blocks=True).render(
        rows=[row for probe in probed.probes for row in probe],
        firsts=[0, *accumulate(map(len, probed.probes))],
        slots=len(probed.slots),
        variable=_VARIABLE,
    )
    header = folder.joinpath("observe.h").read_text("utf-8")
    return build_probed(probed.contents, sources, flags, compiler, scratch, header, recorder)


def _run(
    program: Program, given: Input, timeout: float, scratch: Path
) -> Iterator[tuple[int, bool, float, float]]:
    log = scratch / "ranges"
    log.write_bytes(b"")
    run, _ = run_for_output(program, given, None, timeout, scratch / "view", {_VARIABLE: str(log)})
    check_ending(run, given.arguments)
    for index, is_odd, *ends in map(str.split, log.read_text().splitlines()):
        low, high = struct.unpack(">2d", bytes.fromhex("".join(ends)))
        yield int(index), is_odd == "1", low, high


def _result(probed: Probed, seen: Mapping[Slot, Seen], odd: Iterable[Slot]) -> ObservedRanges:
    files: dict[Path, dict[str, Record]] = {}
    regions, notes = [], []
    for region in probed.regions:
        ranges = {slot.place: x for slot, x in seen.items() if slot.region == region}
        earlier = None
        with suppress(AnnotateError):  # a file that cannot be used is replaced
            earlier = read_records(region.path).get(region.name)
        for place, before in (
            earlier.ranges.items() if earlier and earlier.code == region.code else ()
        ):
            ranges[place] = before.joined(ranges.get(place))
        if ranges:
            files.setdefault(region.path, {})[region.name] = Record(region.code, ranges)
        if region.is_offered and any(slot.region == region for slot in probed.slots):
            shown = sorted(place for place in ranges if not _MATHEMATICS.fullmatch(place))
            ends = {place: (ranges[place].low, ranges[place].high) for place in shown}
            regions.append(ObservedRegion(region.path, region.line, region.name, ends))
    for region, place, _ in (slot for slot in odd if slot.region.is_offered):
        notes.append(
            f"{region.path}:{region.line}: `{place}` was also infinite or NaN, which no range holds"
        )
    stored = {ranges_path(path): written_records(records) for path, records in files.items()}
    return ObservedRanges(tuple(regions), stored, tuple(notes))
