"""What the text and HTML reports share: the blockers in order, and the words for sizes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from annotator.engine.amounts import Place, Term
from annotator.engine.tables import FileSummary, Obstacle

ESTIMATES = "Estimates take 1,000 for each size or count that is known only at run time."
NOT_GIVEN = "included"
STATUSES = {
    "failed": "could not be read or parsed",
    "blocked": "has copies that no region can save",
    "ready": "has changes that annotate would write",
    "migrated": "has its generated directives, and they are up to date",
    "unchanged": "has kernels, and nothing to change",
    NOT_GIVEN: "was not given, but one that was given includes it",
    "no kernels": "holds no kernel",
}
_UNITS = ("B", "kB", "MB", "GB", "TB", "PB", "EB")


class Blocker(NamedTuple):
    """One cause at one place, with all the arrays that it holds up."""

    place: Place
    cause: str
    help: str | None
    obstacles: tuple[Obstacle, ...]

    @property
    def estimate(self) -> int:
        return sum(obstacle.at_stake.estimate for obstacle in self.obstacles)

    @property
    def terms(self) -> list[Term]:
        return list(dict.fromkeys(term for obstacle in self.obstacles for term in obstacle.terms))

    @property
    def kernels(self) -> list[Place]:
        return list(dict.fromkeys(place for entry in self.obstacles for place in entry.kernels))

    @property
    def stakes(self) -> list[tuple[list[str], Obstacle]]:
        """The names of the arrays that have one formula, with the first of them."""
        alike: dict[object, list[Obstacle]] = {}
        for obstacle in self.obstacles:
            alike.setdefault((obstacle.at_stake, obstacle.function), []).append(obstacle)
        return [(list(dict.fromkeys(o.name for o in group)), group[0]) for group in alike.values()]


def blockers(obstacles: Iterable[Obstacle]) -> list[Blocker]:
    groups: dict[tuple[Place, str, str | None], list[Obstacle]] = {}
    for obstacle in obstacles:
        groups.setdefault((obstacle.place, obstacle.cause, obstacle.help), []).append(obstacle)
    found = (Blocker(*key, tuple(group)) for key, group in groups.items())
    return sorted(found, key=lambda blocker: -blocker.estimate)


def by_urgency(files: Iterable[FileSummary]) -> list[FileSummary]:
    order = list(STATUSES)
    return sorted(files, key=lambda f: (-f.at_stake, -f.saved, order.index(f.status), f.path))


def status_counts(files: Sequence[FileSummary]) -> dict[str, int]:
    counts = Counter(file.status for file in files)
    return {status: counts[status] for status in STATUSES if counts[status]}


def byte_size(count: int) -> str:
    """To two digits, as it is an estimate."""
    value = float(f"{min(count, 10**300):.2g}")
    for unit in _UNITS:
        if value < 1000:
            return f"{value:g} {unit}"
        value /= 1000
    return f"over 1000 {_UNITS[-1]}"
