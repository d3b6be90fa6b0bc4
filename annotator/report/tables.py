"""`annotate report` for the terminal, and as JSON."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import TextIO

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from annotator.engine.tables import Kernel, Place, Region, Report

from .findings import print_findings, to_json

_CLASS_STYLES = {"to": "cyan", "from": "magenta", "tofrom": "yellow", "alloc": "green"}


def report_json(report: Report) -> str:
    return to_json(asdict(report))


def print_report(report: Report, stream: TextIO) -> None:
    console = Console(
        file=stream,
        markup=False,
        highlight=False,
        emoji=False,
        width=None if stream.isatty() else 110,
    )
    for kernel in report.kernels:
        console.print(_kernel_table(kernel))
    for region in report.regions:
        console.print(_region_table(region))
    if report.obstacles:
        table = _table("What blocks reuse", "Array", "Kernels", "At", "Why")
        for obstacle in report.obstacles:
            why = obstacle.cause + (f"\nhelp: {obstacle.help}" if obstacle.help else "")
            home = obstacle.place.path
            table.add_row(
                obstacle.name, _lines(obstacle.kernels, home), f"{home}:{obstacle.place.line}", why
            )
        console.print(table)
    if not report.kernels and not report.failed:
        console.print("No kernels found.")
    elif report.kernels and not report.regions and not report.obstacles:
        console.print("No copies to save.")
    print_findings(report.findings, stream)


def _table(title: str, *columns: str) -> Table:
    table = Table(
        title=Text(title, "bold", no_wrap=False),
        title_justify="left",
        box=box.SIMPLE_HEAD,
        min_width=min(len(title) + 2, 78),
    )
    for column in columns:
        table.add_column(column, overflow="fold")
    return table


def _lines(places: Iterable[Place], home: Path) -> str:
    return ", ".join(str(p.line) if p.path == home else f"{p.path.name}:{p.line}" for p in places)


def _kernel_table(kernel: Kernel) -> Table:
    where = f"{kernel.place.path}:{kernel.place.line}"
    table = _table(
        f"Kernel at {where}, in {kernel.function}{', run in a loop' * kernel.in_loop}",
        "Variable",
        "Class",
        "Why",
    )
    groups: dict[tuple[str, str], list[str]] = {}
    for variable in kernel.variables:
        groups.setdefault((variable.category, variable.reason), []).append(variable.name)
    for (category, reason), names in groups.items():
        table.add_row(", ".join(names), Text(category, _CLASS_STYLES.get(category, "dim")), reason)
    return table


def _region_table(region: Region) -> Table:
    home = region.place.path
    title = f"Data reuse at {home}:{region.place.line}-{region.last_line}, in {region.function}"
    table = _table(title, "Array", "Map", "Kernels", "Reuse", "Updates for the host")
    for array in region.arrays:
        updates = (f"{u.direction} {u.section} at {_lines([u.place], home)}" for u in array.updates)
        direction = Text(array.direction, _CLASS_STYLES[array.direction])
        table.add_row(
            array.section,
            direction,
            _lines(array.kernels, home),
            ", ".join(array.reasons),
            "\n".join(updates) or "none",
        )
    table.caption = f"Device memory: {region.device_bytes} bytes\n" if region.device_bytes else None
    table.caption_justify = "left"
    return table
