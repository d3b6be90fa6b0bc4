"""What a worker does with one job of a rewrite."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from .cache import Computed
from .memo import Memo
from .options import Options
from .pipeline import Pipeline, Setting
from .project.jobs import Job
from .selection import Selection
from .workers import Casualty, Watch


class Rewriter:
    def __init__(self, options: Options, looks_ahead: bool, memo: Memo | None = None) -> None:
        """If it `looks_ahead`, it also works out the run that follows a write, for the cache."""
        self._options = options
        self._looks_ahead = looks_ahead
        self._memo = memo or Memo()

    def __call__(self, job: Job, casualties: Mapping[Path, Casualty], watch: Watch) -> Computed:
        setting = Setting(self._memo, watch, casualties)
        try:
            first = self._rewrite(job, setting)
            if not (self._looks_ahead and first.written and first.is_repeatable):
                return first
            # Once the generated lines are taken out again, the memo knows the rest.
            after = job._replace(contents={**job.contents, **first.written})
            return first._replace(following=self._rewrite(after, setting))
        finally:
            self._memo.findings.clear()

    def _rewrite(self, job: Job, setting: Setting) -> Computed:
        pipeline = Pipeline(job, self._options, setting)
        headers, is_repeatable = set(pipeline.headers_read), pipeline.is_repeatable
        changes, veto = pipeline.changes(), None
        builds = max(len(member.builds) for member in job.members.values()) if changes else 0
        for index in range(1, builds):
            other = _build(job, index)
            check = Pipeline(
                other._replace(contents={**job.contents, **changes}), self._options, setting
            )
            headers |= check.headers_read
            is_repeatable &= check.is_repeatable
            if check.changes() or self._is_broken(check, other, setting):
                veto = "the project also builds it with flags under which the edits would differ"
                break
        selection = Selection(job, pipeline, veto)
        return Computed(selection.outcome(), selection.written, frozenset(headers), is_repeatable)

    def _is_broken(self, check: Pipeline, original: Job, setting: Setting) -> bool:
        """Whether some file parsed before the edits, and does not after them."""
        failed = check.failed
        return bool(failed and failed - Pipeline(original, self._options, setting).failed)


def _build(job: Job, index: int) -> Job:
    """With each file's flags of that rank, or its last."""
    members = {
        path: member._replace(builds=member.builds[index:][:1] or member.builds[-1:])
        for path, member in job.members.items()
    }
    return job._replace(members=members)
