"""Runs the rules over a set of files, parsing again after each round of edits."""

from __future__ import annotations

import gc
import sys
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

from ..analysis.library import Library
from ..analysis.plan.planner import Analysis
from ..analysis.program import Program
from ..edits.findings import Edit, Finding, Fix
from ..edits.history import compatible
from ..ir.source import Source, Span
from ..ir.statements import Unit
from .diagnostics import Locator, Position, Reported
from .faults import Abandoned, deep_recursion, guarded
from .memo import Memo
from .options import Options, wishes
from .portions import Portions
from .project.jobs import Job, Role, single_job
from .project.linking import reachable
from .results import Diagnostic, FileResult, Outcome, disjoint, input_error
from .scope import Scope
from .versions import Versions
from .workers import Casualty, Pool, Result, Watch, unwatched

if TYPE_CHECKING:
    from rules.rule import Rule

__all__ = ["Pipeline", "Setting", "deep_recursion"]

_MOST_ROUNDS = 8
_MOST_GARBAGE_BLOCKS = 500_000
_Check = Callable[[Analysis], list[Finding]]


@dataclass(frozen=True)
class Setting:
    """What the process that runs a pipeline brings to it."""

    memo: Memo = field(default_factory=Memo)
    watch: Watch = unwatched
    casualties: Mapping[Path, Casualty] = field(default_factory=dict)
    keeps_analyses: bool = False
    expands_for: str | None = None
    """`directives` or `cuda` to act on the approximation hints; `exact` to drop their clauses."""


class Pipeline:
    """One job, in this process. Nothing is written."""

    def __init__(
        self, job: Job | Mapping[Path, bytes], options: Options, setting: Setting | None = None
    ) -> None:
        """Plain contents are analysed together, each with its flags from the project's database."""
        self._job = job if isinstance(job, Job) else single_job(job, options)
        self._scope = Scope(self._job, options)
        self._options = self._scope.options
        self._setting = setting or Setting(keeps_analyses=True)
        self._rules = self._scope.rules
        self._stages = list(self._rules)
        if (purpose := self._setting.expands_for) is not None:
            self._stages += import_module("annotator.rules.expansion").stages(purpose)
        self._library = Library(self._options.function_effects)
        self._lost = dict(self._setting.casualties)
        self._blocks = sys.getallocatedblocks()
        self.analyses: dict[str, Analysis] = {}
        """What each rule last saw."""
        with deep_recursion():
            while not self._attempt():
                pass
        self._locator = self._locator_for(self._job.contents)

    def _attempt(self) -> bool:
        self._analysis: Analysis | None = None
        self._closed: frozenset[Path] = frozenset()
        self._portions: Portions | None = None
        self._edits_by_file: dict[Path, tuple[Edit, ...]] = {}
        self._reports: list[Reported] = []
        self._links: list[set[Path]] = []
        self._needed: dict[Path, set[Path]] = {}
        try:
            self._versions = Versions(
                self._job, self._lost, self._setting.memo, self._setting.watch
            )
            for fault in self._versions.faults.values():
                self._give_up(fault)
            self._scope.read_hints(self._versions.units())
            if self._may_be_taken_in_part():
                self._portions = Portions(self._versions.histories, self.analysis().program)
            for rule in self._rules:
                if rule.retract is not None:
                    self._run(rule, rule.retract)
            for rule in sorted(self._stages, key=lambda rule: rule.stage):
                self._run(rule, rule.run)
            self._close(frozenset())
            if self._portions is not None:
                self._apportion(self._portions)
            self._versions.check_results()
        except Abandoned as fault:
            self._give_up(fault)
            return False
        if not self._setting.keeps_analyses:
            self._drop_analysis()
        return True

    def _may_be_taken_in_part(self) -> bool:
        several = sum(member.editable for member in self._job.members.values()) > 1
        asked = self._options.itemize or self._options.changed_since is not None
        return asked or (several and self._setting.expands_for is None)

    def _give_up(self, fault: Abandoned) -> None:
        casualty = Casualty(str(fault), "please report this, with the file")
        self._lost.update(dict.fromkeys(fault.paths, casualty))

    def analysis(self) -> Analysis:
        """Of the files as they are now."""
        if self._analysis is None:
            with deep_recursion():
                self._analysis = self._analysis_of(self._versions.units())
        return self._analysis

    def _analysis_of(self, units: Sequence[Unit]) -> Analysis:
        versions = self._versions
        closed = list(map(self.current, self._closed & self._job.members.keys()))
        program = Program(
            units, self._library, versions.headers(), [*versions.read_only(), *closed]
        )
        analysis, locator = Analysis(program, wishes(self._options)), self._locator_for(())
        analysis.where = lambda span: f"{(at := locator.locate(span))[0].name}:{at[1]}"
        return analysis

    def _close(self, files: frozenset[Path]) -> None:
        if files != self._closed:
            self._closed = files
            self._drop_analysis()

    def _findings(self, name: str, check: _Check) -> list[Finding]:
        parsed, known = self._versions.parsed, self._setting.memo.findings
        key = check, self._closed, self._versions.state()
        if self._setting.keeps_analyses:
            self.analyses[name] = self.analysis()
        if parsed and key not in known:
            analysis = self.analysis()
            self._setting.watch(parsed)
            with guarded(parsed, lambda: self._at_fault(check)):
                known[key] = check(analysis)
        return [f for f in known.get(key, []) if f.span.source.path not in self._closed]

    def _run(self, rule: Rule, check: _Check) -> None:
        name, is_retraction = rule.name, check is rule.retract
        repeats = rule.repeats and not is_retraction
        self._close(self._scope.closed_to(name) if rule in self._rules else frozenset())
        for remaining in reversed(range(_MOST_ROUNDS)):
            findings = self._findings(name, check)
            offered = dict.fromkeys(finding.fix for finding in findings if finding.fix)
            possible = [fix for fix in offered if self._is_possible(fix)]
            wanted = [fix for fix in possible if not fix.unsafe or self._may_be_unsafe(fix)]
            fixes = compatible(wanted)
            if fixes and self._portions is not None:
                self._portions.note(rule, is_retraction, fixes, self.analysis().program)
            self._apply(fixes)
            applied, withheld = set(fixes), set(possible) - set(wanted)
            prepared = not is_retraction and any(
                not finding.message and finding.fix in applied for finding in findings
            )
            again = bool(fixes and remaining) and (repeats or prepared or fixes != wanted)
            self._reports += [
                Reported(name, finding, finding.fix in applied, finding.fix in withheld)
                for finding in findings
                if finding.message and (finding.fix in applied or not again)
            ]
            if not again:
                return

    def _is_possible(self, fix: Fix) -> bool:
        sources = {edit.source for edit in fix.edits}
        return all(self._versions.may_edit(x) and x.path not in self._closed for x in sources)

    def _apportion(self, portions: Portions) -> None:
        portions.finish()
        undoing: tuple[Edit, ...] = ()
        if self._options.changed_since is not None:
            former = {p: m.former for p, m in self._job.members.items() if m.former is not None}
            self._reports, undoing = portions.narrow(former, self._reports)
        if self._options.itemize:
            self._reports = [x._replace(edits=portions.edits_for(x)) for x in self._reports]
            self._edits_by_file = portions.edits_by_file()
        self._needed = portions.files_needed()
        self._edit(undoing)

    def _may_be_unsafe(self, fix: Fix) -> bool:
        """Not in a file that stays as it is: later rules would plan for a program that is not."""
        members = (self._job.members[edit.source.path] for edit in fix.edits)
        return self._options.unsafe_fixes and all(member.given for member in members)

    def _at_fault(self, check: _Check) -> list[Path]:
        """The files on which a check fails alone, so that the others can still be done."""
        culprits = []
        for unit in self._versions.units():
            self._setting.watch([unit.source.path])
            try:
                check(self._analysis_of([unit]))
            except Exception:
                culprits.append(unit.source.path)
        return culprits

    def _apply(self, fixes: Sequence[Fix]) -> None:
        for fix in fixes:
            groups = fix.linked or [frozenset(edit.source for edit in fix.edits)]
            self._links += [{source.path for source in group} for group in groups]
        self._edit([edit for fix in fixes for edit in fix.edits])

    def _edit(self, edits: Sequence[Edit]) -> None:
        if edits:
            self._versions.apply(edits)
            self._drop_analysis()

    def _drop_analysis(self) -> None:
        """Traces are full of cycles, and would otherwise stay while the next ones are made."""
        self._analysis = None
        if sys.getallocatedblocks() - self._blocks > _MOST_GARBAGE_BLOCKS:
            gc.collect()

    @property
    def headers_read(self) -> set[str]:
        """Those that are not part of the job."""
        return self._versions.outside

    @property
    def is_repeatable(self) -> bool:
        return not self._lost

    @property
    def failed(self) -> set[Path]:
        return {*self._lost, *self._versions.errors}

    @property
    def maintainer(self) -> str:
        """The rule to name for a change that no finding explains."""
        rules = sorted(self._rules, key=lambda rule: rule.retract is None)
        return rules[0].name if rules else "input"

    def changes(self) -> dict[Path, bytes]:
        return self._versions.changes()

    def links(self) -> tuple[frozenset[Path], ...]:
        """Disjoint sets of files that are to be written together."""
        return disjoint(self.needs().values())

    def needs(self) -> dict[Path, frozenset[Path]]:
        """For each changed file, itself and those without whose changes its own are wrong.

        A region needs the new kernels and clauses of its callees, which do not need it.
        """
        changed = self.changes().keys()
        direct = {x: (self._needed.get(x, set()) | self.partners(x)) & changed for x in changed}
        return {path: frozenset(reachable([path], direct.__getitem__)) for path in changed}

    def partners(self, path: Path) -> set[Path]:
        """The other files that hold lines of the same regions, changed or not."""
        return {other for group in self._links if path in group for other in group} - {path}

    def _locator_for(self, written: Collection[Path]) -> Locator:
        rewritten = written if self._options.locate_in_result else ()
        return Locator(self._job, self._versions.histories, rewritten)

    def locate(self, span: Span) -> Position:
        return self._locator.locate(span)

    def current(self, path: Path) -> Source:
        return self._versions.histories[path].current

    def diagnostic(self, rule: str, finding: Finding) -> Diagnostic:
        """For a finding about the files as they are now."""
        return self._locator.diagnostic(Reported(rule, finding, False, False))

    def outcome(self) -> Outcome:
        return Outcome(tuple(self.results(self._job.contents).values()), self.links())

    def results(self, written: Collection[Path]) -> dict[Path, FileResult]:
        """For every file, supposing that the `written` ones get their changes."""
        locator, failed, contents = self._locator_for(written), self.failed, self._job.contents
        by_file: dict[Path, list[Reported]] = {path: [] for path in contents if path not in failed}
        for report in self._reports:
            path = report.finding.span.source.path
            by_file[path if path in by_file else self._versions.parsed[0]].append(report)
        results = {}
        for path, data in contents.items():
            if path in failed:
                results[path] = self._failure(path, data, locator)
            else:
                rest = self._edits_by_file.get(path, ())
                result = locator.result(path, by_file[path], self.maintainer, rest)
                results[path] = replace(
                    result, findings=(*self._why_frozen(path), *result.findings)
                )
        return results

    def _failure(self, path: Path, data: bytes, locator: Locator) -> FileResult:
        member = self._job.members[path]
        if path in self._lost:
            cause, advice = self._lost[path]
            error = input_error(member.name, f"left unchanged: {cause}", advice)
            return FileResult(member.name, data, data, (error,), failed=True)
        error = locator.parse_error(path, self._versions.errors[path])
        if member.optional:
            message = (
                f"left unchanged: nothing includes it, and it does not parse ({error.message})"
            )
            error = replace(error, severity="note", message=message)
        return FileResult(member.name, data, data, (error,), failed=not member.optional)

    def _why_frozen(self, path: Path) -> Iterable[Diagnostic]:
        includer, members = self._versions.frozen.get(path), self._job.members
        if includer is None or members[path].role is not Role.SPARE:
            return ()
        how = "could not be parsed" if includer in self.failed else "does so only under other flags"
        message = f"left unchanged: `{members[includer].name}` includes it, and {how}"
        return (Diagnostic(members[path].name, 1, 1, "note", message, "input"),)


def confined(work: Callable[[Setting], Result], options: Options) -> Result:
    """Does it in a worker. After a crash or a hang it starts again, and those files fail."""

    def attempt(_: int, casualties: Mapping[Path, Casualty], watch: Watch) -> Result:
        with deep_recursion():
            return work(Setting(watch=watch, casualties=casualties, keeps_analyses=True))

    pool = Pool(attempt, 0 if options.in_process else 1, options.time_limit)
    ((_, result),) = pool.run([0], lambda *_: None)
    return result
