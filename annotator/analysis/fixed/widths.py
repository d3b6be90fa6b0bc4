"""Chooses how many bits each value gets."""

from __future__ import annotations

from collections.abc import Sequence

from ...ir import types as t
from ...ir.fixed import element_of
from ...ir.walk import free_variables
from .instances import Scene
from .noise import shares
from .passes import Pass, all_sites, settle, stored_sites
from .sites import Kind, Site

_SEARCH_WORK, _LEAST_TRIALS, _MOST_TRIALS = 40_000, 4, 120
Widths = dict[Site, int]


def choose(scene: Scene) -> Pass:
    """The result may miss `max_error`, and is then the best that there is."""
    request, found = scene.request, settle(scene)
    search = _Search(scene, found)
    if request.bits is not None:
        wide = search.operations() if request.bits == 64 else []
        return search.settled(
            dict.fromkeys([*search.arrays(), *search.values(), *wide], request.bits)
        )
    if request.max_error is None:
        return search.settled({}) if search.doubles else found
    return search.narrowest(float(request.max_error))


class _Search:
    def __init__(self, scene: Scene, first: Pass) -> None:
        self._scene, self._best = scene, first
        self._widths: Widths = {}
        self._floating = self._count_floating()
        self._trials = min(max(_LEAST_TRIALS, _SEARCH_WORK // max(first.work, 1)), _MOST_TRIALS)
        self._outside: dict[Site, int] = {}
        """The entries of the arrays that a kernel is given, with their widths in floating point."""
        for variable in free_variables(scene.region.statement) if scene.has_kernels else ():
            element = element_of(variable.type)
            if (
                t.pointee(variable.type)
                and t.is_floating(element)
                and not scene.initializer(variable)
            ):
                entry = scene.shape_of(scene.root, variable).site.entry
                self._outside[entry] = 8 * (element.size or 4)
        self.doubles = any(bits > 32 for bits in self._outside.values())

    def _count_floating(self) -> int:
        return sum(bool(site.floating) for site in all_sites(self._scene))

    def arrays(self) -> list[Site]:
        return list(self._outside)

    def values(self) -> list[Site]:
        parts = (x for site in stored_sites(self._scene) for x in site.with_entry())
        return [x for x in parts if x.format and x.floating is None and x not in self._outside]

    def operations(self) -> list[Site]:
        stored = {x for site in stored_sites(self._scene) for x in site.with_entry()}
        own = (x for x in all_sites(self._scene) if x.kind not in (Kind.INTEGER, Kind.COMPARISON))
        return [x for x in own if x not in stored]

    def settled(self, widths: Widths) -> Pass:
        for site in all_sites(self._scene):
            site.chosen_bits = widths.get(site)
            site.keeps_stores = widths.get(site, 32) < self._outside.get(site, 0)
        return settle(self._scene)

    def narrowest(self, limit: float) -> Pass:
        if self._best.bound > limit:
            self._widths = dict.fromkeys([*self.arrays(), *self.values(), *self.operations()], 64)
            self._best = self.settled(self._widths)
            if self._best.bound > limit:
                return self._best
            self._floating = self._count_floating()
        arrays, values = self.arrays(), self.values()
        wide = [x for x in (*arrays, *self.operations(), *values) if x.bits == 64]
        for sites, bits in ((wide, 32), (arrays, 16), (arrays, 8), (values, 16), (values, 8)):
            blame = shares(self._best.error) if self._best.error else {}
            wider = [x for x in sites if self._widths.get(x, 64 if x in wide else 32) == 2 * bits]
            self._narrow(sorted(wider, key=lambda x: blame.get(x, 0.0)), bits, limit)
        return self.settled(self._widths)

    def _narrow(self, sites: Sequence[Site], bits: int, limit: float) -> None:
        """All at once if that will do, or else by halves, those that cost least first."""
        if not sites or self._trials <= 0:
            return
        self._trials -= 1
        widths = self._widths | dict.fromkeys(sites, bits)
        found = self.settled(widths)
        if found.bound <= limit and self._count_floating() <= self._floating:
            self._widths, self._best = widths, found
        elif len(sites) > 1:
            self._narrow(sites[: len(sites) // 2], bits, limit)
            self._narrow(sites[len(sites) // 2 :], bits, limit)
