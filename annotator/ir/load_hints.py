"""What a hint asks of load approximation."""

from __future__ import annotations

from fractions import Fraction
from typing import NamedTuple

from .directives import Directive, Role
from .perforation import decimal, rate_of

WORDS = ("approx_loads", "fraction", "predictor", "retrain")
PREDICTORS = ("last", "linear", "texture")
DEFAULT_FRACTION, DEFAULT_PREDICTOR = Fraction(2, 5), "last"


class Request(NamedTuple):
    arrays: tuple[str, ...]
    """None are named where the choice is left to the tool."""
    fraction: Fraction = DEFAULT_FRACTION
    predictor: str = DEFAULT_PREDICTOR
    retrain: Fraction | None = None
    """The error of the predicted loads above which the table is built again."""

    @property
    def history(self) -> int:
        """The loads that a prediction rests on."""
        return 1 if self.predictor == "last" else 2

    def predicted(self, trips: int) -> int:
        """Of so many iterations."""
        return max(min(int(trips * self.fraction), trips - self.history), 0)

    @property
    def words(self) -> str:
        text = f"approx_loads({', '.join(self.arrays)}) fraction({decimal(self.fraction)})"
        retrain = "" if self.retrain is None else f" retrain({decimal(self.retrain)})"
        return f"{text} predictor({self.predictor}){retrain}"


def request_in(directive: Directive) -> Request | None:
    """The frontend has checked the words."""
    said = {clause.name: clause.words for clause in directive.clauses if clause.name in WORDS}
    if directive.role is not Role.HINT or "approx_loads" not in said:
        return None
    numbers = {name: rate_of(said[name][0]) for name in ("fraction", "retrain") if name in said}
    return Request(
        said["approx_loads"],
        numbers.get("fraction", DEFAULT_FRACTION),
        said.get("predictor", (DEFAULT_PREDICTOR,))[0],
        numbers.get("retrain"),
    )
