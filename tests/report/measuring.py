"""Evaluates a program's formulas with the values of a real run, beside the bytes that it moves.

Probes in the program print each name's value, and a line whenever a counted statement runs.
"""

import re
from collections import Counter
from dataclasses import dataclass, field

from annotator.rules.data_reuse.rendering import regions_of
from harness import run_all

from annotator import api
from annotator.analysis.copies.itinerary import Itinerary
from annotator.analysis.copies.names import Kind
from annotator.analysis.copies.savings import Saving, Savings, whole_counting
from annotator.analysis.trace import Transfer, Visit
from annotator.engine.pipeline import Pipeline, deep_recursion
from annotator.formulas import compact
from annotator.ir.expressions import Ref
from annotator.ir.printer import to_c
from annotator.ir.statements import Block
from annotator.ir.types import PointerType


@dataclass
class Predicted:
    bytes: int = 0
    exact: bool = True

    def allows(self, measured, slack):
        return measured <= self.bytes + slack and (measured >= self.bytes or not self.exact)


@dataclass
class Run:
    before: int
    after: int
    program: tuple[Predicted, Predicted] | None
    """None if there is no formula, or its conditions did not hold."""
    regions: tuple[Predicted, Predicted] | None
    slack: tuple[int, int]
    """The most that the runtime's own pointers can have added, which no formula counts."""

    def faults(self):
        measured = self.before, self.after
        if self.program and not all(map(Predicted.allows, self.program, measured, self.slack)):
            yield "the program's totals"
        if self.regions:
            before, after = self.regions
            saved, claimed = self.before - self.after, before.bytes - after.bytes
            if (before.exact and saved < claimed - self.slack[1]) or (
                after.exact and saved > claimed and not self.slack[0]
            ):
                yield "the regions' saving"


@dataclass
class _Probes:
    analysis: object
    texts: dict = field(default_factory=dict)
    tests: dict = field(default_factory=dict)
    keys: dict = field(default_factory=dict)

    def add(self, key, visit, value="1"):
        self.keys[key] = number = len(self.keys)
        call = f'fprintf(stderr, "\\nprobe {number} %lld\\n", (long long)({value}))'
        in_block = visit.parent is None or isinstance(visit.parent.statement, Block)
        span = visit.statement.span
        text = f"{call};\n" if in_block else f"if ({call}, 0) {{}} else\n"
        self.texts.setdefault(span.source.path, []).append((span.start, text))

    def watch(self, saving, first, overlap_tests=()):
        self.tests[id(saving)] = (*saving.conditions, *overlap_tests)
        self.add(id(saving), first)
        for test in self.tests[id(saving)]:
            self.add((id(saving), test), first, f"!!({to_c(test)})")
        for meaning in dict.fromkeys((*saving.before.meanings, *saving.after.meanings)):
            self.add(
                (id(saving), meaning), meaning.visit, to_c(meaning.value) if meaning.value else "1"
            )

    @property
    def has_twins(self):
        """The instances of a template all run the probes of each."""
        found = self.analysis.plan.residencies.values()
        statements = {stay.visits[0].statement for stays in found for stay in stays}
        return len({statement.span for statement in statements}) < len(statements)

    def inserted(self, path, data):
        for start, text in sorted(self.texts.get(path, []), key=lambda entry: entry[0])[::-1]:
            data = data[:start] + b"\n" + text.encode() + data[start:]
        return data

    def is_ambiguous(self, meaning):
        """A probe cannot tell which call of its function it runs in."""
        return any(
            sum(isinstance(x, Visit) and x.statement.span == meaning.visit.statement.span for x in execution.events) > 1
            for execution in self.analysis.executions
        )  # fmt: skip

    def predict(self, savings, printed):
        totals = Predicted(), Predicted()
        keys = list(self.keys)
        for saving in savings:
            calls = []
            for key, value in ((keys[int(number)], int(value)) for number, value in printed):
                if key == id(saving):
                    calls.append(Counter())
                elif isinstance(key, tuple) and key[0] == id(saving) and calls:
                    kind, known = getattr(key[1], "kind", None), calls[-1][key[1]]
                    value += known * (kind in (Kind.PASSES, Kind.RUNS))
                    calls[-1][key[1]] = max(value, known) if kind is Kind.LARGEST else value
            for values in calls:
                for total, formula in zip(totals, saving[:2], strict=True):
                    named = {compact(m.name): values[m] for m in formula.meanings}
                    if not all(values[test] for test in self.tests[id(saving)]) or not all(
                        evaluate(compact(need), named) for need in formula.needs
                    ):
                        return None
                    total.bytes += evaluate(compact(formula.expr), named)
                    counts = (m for m in formula.meanings if m.value is None)
                    total.exact &= formula.exact and not any(map(self.is_ambiguous, counts))
        return totals


def evaluate(text, values):
    names = "|".join(map(re.escape, sorted(values, key=len, reverse=True))) or "$^"
    numbers = re.sub(rf"(?<!\w)(?:{names})(?!\w)", lambda name: f"({values[name[0]]})", text)
    return eval(numbers.replace("/", "//"), {"__builtins__": {}})


def _attaches(analysis):
    """Whether it maps through a member or a global, whose device copy the runtime then sets."""
    directives = (x for run in analysis.executions for x in run.events if isinstance(x, Transfer))
    stays = (stay for found in analysis.plan.residencies.values() for stay in found)
    items = [entry.item for x in directives for entry in x.maps]
    items += [mapping.item for stay in stays for mapping in stay.start.mappings]
    pointers = (i.base for i in items if i.bounds and isinstance(i.base.type, PointerType))
    linked = any(unit.device_resident for unit in analysis.program.units)
    return linked or any(not isinstance(path, Ref) or path.variable.key for path in pointers)


def _whole(analysis):
    main = next((x for x in analysis.executions if x.root.name == "main"), None)
    counting = main and whole_counting(main)
    copies = list(Itinerary(main, analysis.plan.residencies).copies) if counting else []
    before = counting and counting.bytes(copy for copy in copies if copy.before)
    after = counting and counting.bytes(copy for copy in copies if copy.after)
    body = main and next(x for x in main.events if isinstance(x, Visit) and x.parent)
    return (Saving(before, after), body) if before and after else None


def measure(folder, files, linked, sizes):
    """`files` go to the tool and `linked` do not. Gives each region's saving, and a `Run` a size."""
    for name, text in {**files, **linked}.items():
        (folder / name).write_text(text)
    contents = {folder / name: text.encode() for name, text in files.items()}
    pipeline = Pipeline(contents, api.Options(isolated=True))
    analysis = pipeline.analyses["data-reuse"]
    probes, savings = _Probes(analysis), []
    with deep_recursion():
        whole, counted = _whole(analysis), Savings(analysis)
        for region in (
            r for entry in analysis.plan.residencies.items() for r in regions_of(*entry)
        ):
            savings.append(counted.of(region.execution, region.members))
            if savings[-1]:
                tests = [test for member in region.members for test in member.start.overlap_tests]
                probes.watch(savings[-1], region.visits[0], tests)
    if whole:
        probes.watch(*whole)
    sources = [folder / name for name in (*files, *linked) if not name.endswith(".h")]
    for source in (unit.source for unit in analysis.program.units):
        source.path.write_bytes(probes.inserted(source.path, source.data))
    before = run_all(sources, folder / "before", ["-include", "stdio.h"], sizes)
    for path in contents:
        path.write_bytes(pipeline.current(path).data)
    after = run_all(sources, folder / "after", [], sizes)
    runs = []
    for old, new in zip(before, after, strict=True):
        printed = re.findall(r"^probe (\d+) (-?\d+)$", old.stderr, re.M)
        regions = probes.predict(savings, printed) if all(savings) else None
        program = probes.predict(whole[:1], printed) if whole and regions else None
        regions = None if probes.has_twins else regions
        slack = [8 * run.counts.copies_to_device * _attaches(analysis) for run in (old, new)]
        runs.append(Run(old.counts.bytes_moved, new.counts.bytes_moved, program, regions, slack))
    return savings, runs
