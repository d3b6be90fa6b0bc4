"""`annotate report` for the terminal, and as JSON."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from itertools import groupby
from pathlib import Path
from typing import TextIO

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from annotator.engine.amounts import NO_FORMULA, Term
from annotator.engine.conversions import Conversion, Remark
from annotator.engine.results import Outcome
from annotator.engine.tables import FileSummary, Kernel, Place, Region, Report
from annotator.engine.timelines import Timeline
from annotator.spelling import counted, quoted

from . import conversions
from .findings import print_findings, to_json
from .ranking import ESTIMATES, Blocker, blockers, by_urgency, byte_size, status_counts

_CLASS_STYLES = {"to": "cyan", "from": "magenta", "tofrom": "yellow", "alloc": "green"}
_PIPE_WIDTH = 80
_WHEN = {(True, True): "both", (True, False): "before", (False, True): "after"}


def report_json(report: Report) -> str:
    document = asdict(replace(report, outcome=Outcome(())))
    del document["outcome"]
    return to_json(document)


def print_report(report: Report, stream: TextIO) -> None:
    width = None if stream.isatty() else _PIPE_WIDTH
    page = _Page(Console(file=stream, markup=False, highlight=False, emoji=False, width=width))
    for kernel in report.kernels:
        page.kernel(kernel)
    for region in report.regions:
        page.region(region)
    for _, timelines in groupby(report.timelines, lambda entry: (entry.place, entry.path)):
        page.timelines(list(timelines))
    for conversion in report.conversions:
        page.conversion(conversion)
    if any(conversion.values for conversion in report.conversions):
        page.text(conversions.FORMATS, 0)
    if report.obstacles:
        page.blockers(blockers(report.obstacles))
    if len(report.files) > 1:
        page.files(report.files)
    if report.obstacles or (len(report.files) > 1 and report.regions):
        page.text(ESTIMATES, 0)
    if not (report.kernels or report.conversions or report.failed):
        page.text("No kernels found.", 0)
    elif report.kernels and not report.regions and not report.obstacles:
        page.text("No copies to save.", 0)
    print_findings(report.findings, stream)


def _lines(places: Iterable[Place], home: Path) -> str:
    return ", ".join(str(p.line) if p.path == home else f"{p.path.name}:{p.line}" for p in places)


def _table(*columns: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


class _Page:
    def __init__(self, console: Console) -> None:
        self._console = console

    def _show(self, part: RenderableType, indent: int = 2) -> None:
        """Without the blanks that Rich pads its rows with."""
        for row in self._console.render_lines(Padding.indent(part, indent), pad=False):
            line = Text.assemble(*((piece.text, piece.style or "") for piece in row))
            line.rstrip()
            self._console.print(line, soft_wrap=True)

    def text(self, text: str, indent: int = 2, style: str = "") -> None:
        self._show(Text(text, style, overflow="fold"), indent)

    def _title(self, text: str) -> None:
        self.text(text, 0, "bold")

    def _field(self, label: str, value: str, indent: int = 2) -> None:
        """Further lines of the value hang under its first."""
        grid = Table.grid(padding=(0, 1))
        grid.add_column(no_wrap=True)
        grid.add_column(overflow="fold")
        grid.add_row(label, value)
        self._show(grid, indent)

    def _terms(self, terms: Iterable[Term], indent: int = 2) -> None:
        for term in dict.fromkeys(terms):
            self.text(f"`{term.name}` {term.meaning}", indent)

    def kernel(self, kernel: Kernel) -> None:
        where = f"{kernel.place.path}:{kernel.place.line}"
        self._title(f"Kernel at {where}, in {kernel.function}{', run in a loop' * kernel.in_loop}")
        table = _table("Variable", "Class", "Why")
        groups: dict[tuple[str, str], list[str]] = {}
        for variable in kernel.variables:
            groups.setdefault((variable.category, variable.reason), []).append(variable.name)
        for (category, reason), names in groups.items():
            style = _CLASS_STYLES.get(category, "dim")
            table.add_row(", ".join(names), Text(category, style), reason)
        self._show(table)
        self._console.print()

    def region(self, region: Region) -> None:
        home, lines = region.place.path, f"{region.place.line}-{region.last_line}"
        self._title(f"Data reuse at {home}:{lines}, in {region.function}")
        table = _table("Array", "Map", "Kernels", "Reuse", "Updates for the host")
        for array in region.arrays:
            updates = (
                f"{u.direction} {u.section} at {_lines([u.place], home)}" for u in array.updates
            )
            table.add_row(
                array.section,
                Text(array.direction, _CLASS_STYLES[array.direction]),
                _lines(array.kernels, home),
                ", ".join(array.reasons),
                "\n".join(updates) or "none",
            )
        self._show(table)
        self._console.print()
        if region.device_bytes:
            self._field("Device memory:", f"{region.device_bytes} bytes")
        if region.copies:
            self._field("Copies:", str(region.copies))
            self._terms(region.copies.terms)
        if region.device_bytes or region.copies:
            self._console.print()

    def conversion(self, conversion: Conversion) -> None:
        home, lines = conversion.place.path, f"{conversion.place.line}-{conversion.last_line}"
        within = "" if conversion.kind == "function" else f"a {conversion.kind} in "
        self._title(f"Fixed point at {home}:{lines}, for {within}{conversion.function}")
        table = _table("Value", "Role", "Range", "Format", "Error bound")
        for value in conversion.values:
            table.add_row(
                conversions.value_name(value),
                value.role,
                conversions.value_range(value),
                value.format or "as it is",
                conversions.value_bound(value),
            )
        if table.row_count:
            self._show(table)
            self._console.print()
        self._remarks("Declined:", filter(None, [conversion.declined]), home)
        for label, text in conversions.summary(conversion):
            self._field(f"{label}:", text)
        self._remarks("Falls back:", conversion.fallbacks, home)
        self._remarks("Warning:", conversion.warnings, home)
        self._console.print()

    def _remarks(self, label: str, remarks: Iterable[Remark], home: Path) -> None:
        for remark in remarks:
            where = "line " * (remark.place.path == home) + _lines([remark.place], home)
            advice = f"\nhelp: {remark.help}" if remark.help else ""
            self._field(label, f"{where}: {remark.message}{advice}")

    def timelines(self, timelines: Sequence[Timeline]) -> None:
        home, function = timelines[0].path, timelines[0].function
        self._title(f"Copies in {home}, for one call of {function}")
        for timeline in timelines:
            self._field(f"{', '.join(timeline.arrays)}:", str(timeline.copies))
            table = _table("Line", "Step", "Copy", "Times", "Happens")
            for step in timeline.steps:
                for copy in step.copies:
                    table.add_row(
                        _lines([step.place], home),
                        step.kind + " early" * step.early,
                        Text.assemble(
                            (copy.direction, _CLASS_STYLES[copy.direction]), f" {copy.section}"
                        ),
                        str(copy.times),
                        _WHEN[copy.before, copy.after],
                    )
            self._show(table, 4)
            self._console.print()
        if terms := [term for timeline in timelines for term in timeline.copies.terms]:
            self._terms(terms)
            self._console.print()

    def blockers(self, ranked: Sequence[Blocker]) -> None:
        self._title("What blocks reuse, by the bytes at stake")
        for rank, blocker in enumerate(ranked, 1):
            home, label = blocker.place.path, f"{rank:{len(str(len(ranked)))}}."
            indent = len(label) + 3
            self._field(label, f"{home}:{blocker.place.line}: {blocker.cause}")
            self._field("estimate:", byte_size(blocker.estimate), indent)
            for names, obstacle in blocker.stakes:
                each = " each" * (len(names) > 1)
                stake = f"{obstacle.at_stake} bytes{each} in one call of {obstacle.function}"
                stake += f", if {' and '.join(obstacle.conditions)}" * bool(obstacle.conditions)
                stake = stake if obstacle.at_stake.formula else NO_FORMULA
                self._field("at stake:", f"{quoted(names)}: {stake}", indent)
            self._terms(blocker.terms, indent + len("at stake: "))
            self._field("kernels: ", _lines(blocker.kernels, home), indent)
            if blocker.help:
                self._field("help:    ", blocker.help, indent)
            self._console.print()

    def files(self, files: Sequence[FileSummary]) -> None:
        counts = ", ".join(f"{count} {status}" for status, count in status_counts(files).items())
        self._title(f"{counted(len(files), 'file')}: {counts.replace('no k', 'with no k')}")
        table = _table("File", "Status", "Kernels", "Saved", "At stake")
        for column in table.columns[1:]:
            column.no_wrap = True
        for column in table.columns[2:]:
            column.justify = "right"
        for file in by_urgency(file for file in files if file.status != "no kernels"):
            sizes = (byte_size(size) if size else "" for size in (file.saved, file.at_stake))
            table.add_row(str(file.path), file.status, str(file.kernels), *sizes)
        if table.row_count:
            self._show(table)
        self._console.print()
