"""The samples, their inputs, and the settings that are measured."""

from __future__ import annotations

from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "samples" / "loads"
PHOTOGRAPHS = {"blur": ("astronaut.ppm", "coffee.ppm"), "temporal": ("astronaut.ppm",)}
PREDICTORS = ("last", "linear", "texture")
FRACTIONS = ("0.2", "0.4", "0.6")
RETRAINING = "retrain(0.02)"


def setting(predictor: str, fraction: str = "0.4") -> str:
    return f"fraction({fraction}) predictor({predictor})"


SETTINGS = [
    *(setting(predictor, fraction) for predictor in PREDICTORS for fraction in FRACTIONS),
    f"{setting('texture')} {RETRAINING}",
]


def arguments(name: str, *more: object) -> tuple[str, ...]:
    return tuple(map(str, (*(FOLDER / each for each in PHOTOGRAPHS[name]), *more)))
