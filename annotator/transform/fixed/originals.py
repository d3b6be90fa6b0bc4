"""Prints code as its author wrote it, also where the IR has operators that C++ only implies."""

from __future__ import annotations

from ...ir import expressions as e
from ...ir.printer import ASSIGNMENT, POSTFIX, Printer


class OriginalPrinter(Printer):
    def _collect(self, node: e.Node) -> None:
        super()._collect(node)
        is_implied = isinstance(node, e.Binding) or is_returned_reference(node)
        if is_implied and isinstance(node, e.Unary) and not node.span.macro:
            self._collect(node.operand)

    def _spell(self, expr: e.Expr) -> tuple[str, int]:
        if isinstance(expr, e.Unary) and is_returned_reference(expr):
            return self.expr(expr.operand), level_of(expr.operand)
        return super()._spell(expr)


def is_returned_reference(node: e.Node) -> bool:
    inner = node.operand if isinstance(node, e.Unary) and node.operator == "*" else None
    return isinstance(inner, e.Call) and inner.span == node.span and not node.span.macro


def level_of(call: e.Expr) -> int:
    """An overloaded operator may bind as loosely as any."""
    name = getattr(call.callee, "name", "") if isinstance(call, e.Call) else ""
    is_infix = "operator" in name and not name.endswith(("()", "[]"))
    return ASSIGNMENT if is_infix else POSTFIX
