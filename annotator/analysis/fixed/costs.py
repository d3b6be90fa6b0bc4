"""Estimates the instructions that a region takes on a 32-bit processor with no FPU."""

from __future__ import annotations

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.arithmetic import COMPARISONS
from ...ir.walk import children
from .functions import mathematical
from .instances import Instance, Scene
from .linking import shape_of

_COSTS = {
    **dict.fromkeys("+-", (45, 2)),
    **dict.fromkeys((*COMPARISONS, "min", "max"), (35, 3)),
    "*": (35, 3),
    "/": (120, 45),
    "abs": (1, 2),
    "sqrt": (300, 40),
    "cast": (20, 2),
}
"""In floating point and in 32-bit integers, as counted on ARMv5."""
_FUNCTION, _TO_FIXED, _TO_FLOATING, _TRIPS = (800, 50), 18, 15, 8
_DOUBLE, _WIDE = 1.6, 4


def gain(scene: Scene) -> float:
    before, after = _cost(scene, scene.root, scene.root.body)
    return before / after if after else 1.0


def _cost(
    scene: Scene, instance: Instance, node: e.Node, *, stored: bool = False
) -> tuple[float, float]:
    if isinstance(node, e.Expr) and scene.constants.of(node):
        return 0.0, 0.0
    target = node.target if isinstance(node, e.Assign) else None
    parts = [_cost(scene, instance, x, stored=x is target) for x in children(node)]
    if isinstance(node, e.Expr):
        parts.append(_own_cost(scene, instance, node, stored))
        if (callee := instance.callees.get(node)) is not None:
            parts.append(_cost(scene, callee, callee.body))
    times = _TRIPS if isinstance(node, s.Loop) else 1
    return times * sum(x[0] for x in parts), times * sum(x[1] for x in parts)


def _own_cost(scene: Scene, instance: Instance, expr: e.Expr, stored: bool) -> tuple[float, float]:
    operands = [x for x in children(expr) if isinstance(x, e.Expr)]
    reals = [x.type for x in (expr, *operands) if t.is_floating(x.type)]
    if not reals:
        return (1.0, 1.0) if operands else (0.0, 0.0)
    if isinstance(expr, e.Ref | e.Index | e.Member) or (
        getattr(expr, "operator", "") == "*" and len(operands) == 1
    ):
        slot = shape_of(scene, instance, expr).site
        converts = slot.floating is not None and (stored or slot.entry.format is not None)
        return 1.0, 1.0 + converts * (_TO_FLOATING if stored else _TO_FIXED)
    name = _name(expr, len(reals))
    if not name:
        return 1.0, 1.0
    before, after = _COSTS.get(name, _FUNCTION)
    slow = before * (_DOUBLE if any((x.size or 0) > 4 for x in reals) else 1)
    simpler = scene.expanded(instance, expr)
    made = [instance.operations.get(x) for x in (instance.parts[expr] if simpler else [expr])]
    sites = [x for x in (*made, instance.comparisons.get(expr)) if x and x.format]
    if not sites:
        return slow, slow
    after = (
        _COSTS["*"][1] if name == "/" and simpler and not isinstance(simpler, e.Assign) else after
    )
    return slow, after * (_WIDE if any(x.bits == 64 for x in sites) else 1)


def _name(expr: e.Expr, reals: int) -> str:
    if isinstance(expr, e.Binary | e.Assign):
        name = expr.operator if isinstance(expr, e.Binary) else expr.operator[:-1]
        return name if name in _COSTS else ""
    return "cast" if isinstance(expr, e.Cast) and reals == 1 else mathematical(expr)
