"""How each dialect spells the data directives that the rules write."""

from __future__ import annotations

from typing import NamedTuple

from .directives import Direction, Role


class Dialect(NamedTuple):
    directives: dict[Role, str]
    map_clause: str
    update_clause: str

    def clause(self, role: Role, direction: Direction, items: list[str]) -> str:
        form = self.update_clause if role is Role.UPDATE else self.map_clause
        return form.format(direction=direction.value, items=", ".join(items))


OPENMP = Dialect(
    directives={
        Role.REGION: "omp target data",
        Role.ENTER: "omp target enter data",
        Role.EXIT: "omp target exit data",
        Role.UPDATE: "omp target update",
    },
    map_clause="map({direction}: {items})",
    update_clause="{direction}({items})",
)
