"""The variables that the rule introduces: their names, and how their types are spelled."""

from __future__ import annotations

import re
from copy import copy
from dataclasses import replace

from annotator.analysis.loops.paths import Path, steps
from annotator.analysis.program import Program
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir import types as t
from annotator.ir.printer import to_c
from annotator.ir.source import NOWHERE
from annotator.spelling import fresh_name

from ..nests import used_names


class Locals:
    def __init__(self, program: Program, function: s.Function) -> None:
        self._taken = used_names(program, function)
        self._is_cxx = program.unit_of[function].is_cxx

    def inner(self) -> Locals:
        """For one kernel, whose names the next may use again."""
        other = copy(self)
        other._taken = set(self._taken)
        return other

    def fresh(self, wanted: str) -> str:
        return fresh_name(self._taken, wanted)

    def for_element(self, element: e.Expr) -> e.Variable:
        """`c[i][j]` is held in `c_ij`."""
        parts = list(steps(element))
        array = next(part for part in parts if not isinstance(part, e.Index))
        subscripts = (to_c(part.index) for part in reversed(parts) if isinstance(part, e.Index))
        letters = "".join(
            w for text in subscripts for w in _words(text)[:: 2 if "*" in text else 1]
        )
        name = [word for word in _words(to_c(array)) if word != "data"] or ["data"]
        return self._variable(f"{name[-1]}_{letters if 0 < len(letters) < 5 else 'value'}", element)

    def for_path(self, path: Path) -> e.Variable:
        words = _words(to_c(path.expr))
        words = words[:1] + words[1:][-2:]
        if path.reduced or len(words) == 1:
            words.append("total" if path.reduced else "value" if path.is_number else "data")
        return self._variable("_".join(words), path.expr, path.is_number and not path.reduced)

    def _variable(self, name: str, value: e.Expr, constant: bool = False) -> e.Variable:
        type_ = replace(self._type_of(value), const=constant)
        return e.Variable(self.fresh(name), type_, e.Storage.AUTOMATIC, NOWHERE)

    def _type_of(self, value: e.Expr) -> t.Type:
        """Where a macro gave the type, other flags may give another, so it is not spelled out."""
        if self._is_cxx:
            return t.Type(name="auto")
        type_, root = value.type, e.root_variable(value)
        element = t.innermost(t.pointee(type_) or type_)
        owners = (
            t.pointee(x.base.type) or x.base.type for x in steps(value) if isinstance(x, e.Member)
        )
        spans = [owner.record.span for owner in owners if isinstance(owner, t.RecordType)][:1]
        declared = (spans or [root.span if root else NOWHERE])[0]
        line = declared._replace(start=declared.source.line_start(declared.start)).text
        if isinstance(type_, t.ArrayType):
            return t.Type(name=f"__typeof__(&{to_c(value)}[0])")
        if not set(element.name.split()) <= set(re.findall(r"\w+", line)):
            return t.Type(name=f"__typeof__({to_c(value)})")
        return replace(type_, restrict=False) if isinstance(type_, t.PointerType) else type_


def _words(text: str) -> list[str]:
    return [word.strip("_") for word in re.findall(r"[A-Za-z_]\w*", text) if word != e.THIS]
