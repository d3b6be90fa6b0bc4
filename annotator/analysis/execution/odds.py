"""Guesses at how often code runs. They choose between plans that are all correct."""

from __future__ import annotations

from ...ir.polynomial import Poly
from ..sections import Induction

_UNKNOWN_TRIPS = 20.0
_MOST_TRIPS = 50.0
_RARE = 0.02


def likelihood(condition: Poly) -> float:
    """The share of evaluations in which the condition holds."""
    if condition.constant is not None:
        return 1 - _RARE if condition.constant else _RARE
    symbol = condition.canonical().symbol
    if symbol is None:
        return 0.5
    operands = symbol.operands
    match symbol.operator:
        case "!":
            return 1 - likelihood(operands[0])
        case "&&":
            return likelihood(operands[0]) * likelihood(operands[1])
        case "||":
            return 1 - (1 - likelihood(operands[0])) * (1 - likelihood(operands[1]))
        case "==":
            return _chance_of_one_value(operands[0])
        case "!=":
            return 1 - _chance_of_one_value(operands[0])
        case "%":
            return 1 - _chance_of_one_value(condition)
        case "nonnull":
            return 1 - _RARE
    return 0.5


def _chance_of_one_value(value: Poly) -> float:
    symbol = value.canonical().symbol
    if symbol is not None and symbol.operator == "%":
        return 1 / min(max(symbol.operands[1].typical(), 2), 10)
    return 0.5 if symbol is not None and symbol.operator == "&" else 0.2


def trips(induction: Induction | None) -> float:
    if induction is None:
        return _UNKNOWN_TRIPS
    count = ((induction.high - induction.low).typical()) / induction.step + 1
    return min(max(count, 2.0), _MOST_TRIPS)
