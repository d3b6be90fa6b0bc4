"""Remembers the result of a job for as long as nothing that it rests on changes.

The key holds the tool, the options, and the text and flags of each file of the job. The entry
lists the other headers that were read, and is good only while they and their rivals stay the same.
"""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from .. import __version__
from ..frontend.flags import toolchain_files
from ..ir.source import decode, encode
from ..suffixes import ranges_path
from .options import Options, wishes
from .project.includes import search_path
from .project.jobs import Job
from .project.members import File, digest
from .project.outline import Outline, outline
from .registry import all_rules
from .results import Diagnostic, FileResult, Outcome, Replacement
from .store import Store

_ENVIRONMENT = ("CC", "CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "SDKROOT",
                "ANNOTATE_BUILTIN_HEADERS")  # fmt: skip
_SMALLEST_STORED_OUTLINE = 8_000
_LONGEST_HEADER_NAME = 4
"""In parts of a path."""
_CLOCK_SLACK_NS = 20_000_000


class Computed(NamedTuple):
    outcome: Outcome
    written: Mapping[Path, bytes]
    headers: frozenset[str]
    """Those that were read and are not part of the job."""
    is_repeatable: bool
    following: Computed | None = None
    """What the same job gives once its changes are written."""


class Cache:
    def __init__(self, folder: Path, options: Options) -> None:
        self._store = Store(folder)
        self._started = time.time_ns() - _CLOCK_SLACK_NS
        self._stamp = cache(_stamp)
        self._digest = cache(digest)
        self._listing = cache(_listing)
        self._search_path = cache(search_path)
        self._standing = cache(self._read_standing)
        self._tool = _key(__version__, sys.version, [(f, _stamp(f)) for f in _tool_files()])
        # The flags are in the job, and the other settings do not bear on its result.
        rules = options.select, options.extend_select, options.ignore
        environment = [os.environ.get(name) for name in _ENVIRONMENT]
        toolchain = [(path, _stamp(path)) for path in toolchain_files()]
        scope = options.itemize, options.changed_since is None, options.force_offload
        settings = rules, options.function_effects, options.unsafe_fixes, wishes(options), scope
        self._run = _key(self._tool, settings, environment, toolchain, os.getcwd())
        self._in_result = options.locate_in_result

    def outline(self, file: File) -> Outline:
        if len(file.data) < _SMALLEST_STORED_OUTLINE:
            return outline(file.data)
        key = _key(self._tool, self._digest(file.data))
        with suppress(TypeError):
            return Outline(*self._store.get(key))
        found = outline(file.data)
        self._store.put(key, found)
        return found

    def _keys(self, job: Job) -> tuple[str, str]:
        """For a result without changes, and for one whose positions depend on being written."""
        files = [(p, self._digest(job.contents[p]), member) for p, member in job.members.items()]
        observed = [_stamp(str(ranges_path(path))) for path in job.members]
        plain = _key(self._run, files, observed)
        return plain, _key(plain, self._in_result)

    def get(self, job: Job) -> Outcome | None:
        for entry in filter(None, map(self._store.get, self._keys(job))):
            with suppress(TypeError, ValueError, KeyError, AttributeError):
                if entry["standing"] == self._standing_of(job, entry["headers"], entry["missing"]):
                    return _decoded(entry, job)
        return None

    def put(self, job: Job, computed: Computed) -> None:
        stamps = filter(None, map(_stamp, computed.headers))
        if not computed.is_repeatable or any(stamp.changed > self._started for stamp in stamps):
            return
        headers, missing = sorted(computed.headers), sorted(_missing_headers(computed.outcome))
        standing = self._standing_of(job, headers, missing)
        entry = {"headers": headers, "missing": missing, "standing": standing}
        self._store.put(self._keys(job)[bool(computed.written)], entry | _encoded(computed.outcome))
        if computed.following is not None:
            after = job._replace(contents={**job.contents, **computed.written})
            self.put(after, computed.following)

    def _standing_of(self, job: Job, headers: list[str], missing: list[str]) -> str:
        builds = {flags for member in job.members.values() for flags in member.builds}
        folders = {folder for flags in builds for folder in self._search_path(flags).folders}
        folders.update(map(os.path.dirname, job.members))
        return self._standing(tuple(headers), job.sought.union(missing), frozenset(folders))

    def _read_standing(
        self, headers: tuple[str, ...], sought: frozenset[str], folders: frozenset[str]
    ) -> str:
        """Changes if a header does, or if a file appears that an `#include` could find instead."""
        names: dict[str, set[str]] = {}
        for name in (*sought, *(name for header in headers for name in _endings(header))):
            names.setdefault(name.partition("/")[0], set()).add(name)
        rivals = {
            os.path.join(folder, name)
            for folder in folders
            for first in names.keys() & self._listing(folder)
            for name in names[first]
        }
        found = ((path, self._stamp(path)) for path in sorted({*headers, *rivals}))
        return _key([pair for pair in found if pair[1]])

    def close(self) -> None:
        self._store.trim()


class _Stamp(NamedTuple):
    size: int
    modified: int
    changed: int


def _stamp(path: str) -> _Stamp | None:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return None
    return _Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns)


def _listing(folder: str) -> frozenset[str]:
    """With the first parts that a relative or absolute name may have."""
    try:
        return frozenset({"", ".", "..", *os.listdir(folder)})
    except OSError:
        return frozenset()


def _endings(path: str) -> Iterator[str]:
    parts = path.split("/")[1:]
    return ("/".join(parts[-count:]) for count in range(1, _LONGEST_HEADER_NAME + 1))


def _key(*parts: object) -> str:
    return digest(ascii(parts).encode())


def _missing_headers(outcome: Outcome) -> set[str]:
    messages = (finding.message for finding in outcome.findings if finding.rule == "input")
    return {
        message.partition("' file not found")[0].rpartition("'")[2]
        for message in messages
        if "' file not found" in message
    }


def _tool_files() -> list[str]:
    """Ours, libclang's bindings, and those of each package that supplies a rule."""
    modules = {getattr(rule.run, "__module__", None) or "" for rule in all_rules().values()}
    packages = {"annotator", "annotator.rules", "clang", *(m.partition(".")[0] for m in modules)}
    return sorted({file for name in filter(None, packages) for file in _package_files(name)})


def _package_files(name: str) -> Iterator[str]:
    module = sys.modules.get(name)
    spec = module.__spec__ if module else find_spec(name)
    yield from filter(None, [getattr(module, "__file__", None)])
    for top in (spec and spec.submodule_search_locations) or ():
        for folder, folders, files in os.walk(top):
            folders[:] = [inner for inner in folders if inner != "__pycache__"]
            yield from (os.path.join(folder, file) for file in files)


def _encoded(outcome: Outcome) -> dict[str, Any]:
    files = [
        {
            "after": decode(file.after) if file.changed else None,
            "failed": file.failed,
            "findings": list(map(_encoded_finding, file.findings)),
        }
        for file in outcome.files
    ]
    return {"files": files, "linked": [sorted(map(str, group)) for group in outcome.linked]}


def _decoded(entry: dict[str, Any], job: Job) -> Outcome:
    given = [path for path, member in job.members.items() if member.given]
    files = []
    for path, file in zip(given, entry["files"], strict=True):
        before = job.contents[path]
        after = before if file["after"] is None else encode(file["after"])
        findings = tuple(map(_decoded_finding, file["findings"]))
        files.append(FileResult(job.members[path].name, before, after, findings, file["failed"]))
    return Outcome(tuple(files), tuple(frozenset(map(Path, group)) for group in entry["linked"]))


def _encoded_finding(finding: Diagnostic) -> dict[str, Any]:
    fix = [[str(part.path), part.start, part.end, part.text] for part in finding.fix]
    return vars(finding) | {"path": str(finding.path), "fix": fix}


def _decoded_finding(fields: dict[str, Any]) -> Diagnostic:
    fix = tuple(Replacement(Path(path), *rest) for path, *rest in fields.pop("fix"))
    return Diagnostic(Path(fields.pop("path")), **fields, fix=fix)
