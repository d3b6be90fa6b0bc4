"""The updates by which all iterations of a parallel loop add to the same place."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.printer import to_c
from ...ir.walk import declared_variables, is_step, mentioned_variables, walk
from .forms import assigned, without_implicit_casts
from .iterations import Iteration, depends, loads
from .obstacle import Obstacle, shown
from .reductions import reductions
from .stores import is_within


class Sums:
    """Raises an `Obstacle` for what is shared, and is neither a sum nor an extreme or a flag."""

    def __init__(self, iteration: Iteration) -> None:
        self._iteration = iteration
        body = iteration.body
        self._reductions = {to_c(found.target): found for found in reductions(body)}
        atomics = [
            node for node in walk(body) if isinstance(node, s.Directed) and _says(node, "atomic")
        ]
        for capture in (x for x in atomics if _says(x, "capture")):
            raise Obstacle("its iterations take turns at a counter, on ", capture.span)
        updates = (x for x in atomics if not (_says(x, "read") or self._is_plain_store(x)))
        self._atomic = {node for update in updates for node in walk(update)}
        self.shared: set[e.Expr] = set()
        """The targets of all reductions."""
        self.updates = list(self._updates())

    def _is_plain_store(self, atomic: s.Directed) -> bool:
        counter = self._iteration.counter
        return _says(atomic, "write") and all(depends(x, counter) for x in assigned(atomic))

    def _updates(self) -> Iterator[e.Expr]:
        iteration, body = self._iteration, self._iteration.body
        inside = {*declared_variables(body), *iteration.private} - {*iteration.reduced}
        whole = {node.expr for node in walk(body) if isinstance(node, s.Evaluate)}
        for update in (n for n in walk(body) if isinstance(n, e.Assign) or is_step(n)):
            target = next(assigned(update))
            if is_within(target, inside) or not self._is_shared(target):
                continue
            self.shared.add(target)
            known = self._reductions.get(to_c(target))
            if isinstance(update, e.Expr) and update in whole and term_of(update):
                yield update
            elif known is None or known.operator in ("+", "*"):
                raise Obstacle(f"{shown(target.span)} is not a plain sum, on ", target.span)

    def _is_shared(self, target: e.Expr) -> bool:
        iteration, counter = self._iteration, self._iteration.counter
        if target in self._atomic or e.root_variable(target) in iteration.reduced:
            if depends(target, counter) and not any(loads(target, counter)):
                raise Obstacle(
                    f"other iterations add to {shown(target.span)} too, on ", target.span
                )
            return True
        steady = iteration.varying.union([counter]).isdisjoint(mentioned_variables(target))
        return to_c(target) in self._reductions and (steady or isinstance(target, e.Ref))


def _says(statement: s.Directed, word: str) -> bool:
    directive = statement.directive
    return word in directive.name.split() or bool(directive.clauses_named(word))


def term_of(update: e.Expr) -> tuple[e.Expr, str, e.Expr] | None:
    """The update as `target += term` or `target -= term`."""
    if isinstance(update, e.Unary) and is_step(update):
        return update.operand, f"{update.operator[0]}=", e.Literal(t.INT, 1, "1")
    if not isinstance(update, e.Assign) or not isinstance(update.target.type, t.ScalarType):
        return None
    if update.operator in ("+=", "-="):
        return update.target, update.operator, update.value
    term = _without(update.value, to_c(update.target)) if update.operator == "=" else None
    return None if term is None else (update.target, "+=", term)


_NOTHING = e.Literal(t.INT, 0, "0")


def _without(value: e.Expr, target: str) -> e.Expr | None:
    """What it adds to the target, if it is a sum that has the target as a term."""
    value = without_implicit_casts(value)
    if to_c(value) == target:
        return _NOTHING
    if not isinstance(value, e.Binary) or value.operator not in ("+", "-"):
        return None
    if left := _without(value.left, target):
        is_alone = left is _NOTHING and value.operator == "+"
        return value.right if is_alone else replace(value, left=left)
    right = _without(value.right, target) if value.operator == "+" else None
    return right and (value.left if right is _NOTHING else replace(value, right=right))
