"""What the kernels of one .cu file share: structs, constants and device functions."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import TYPE_CHECKING

from ...analysis.loops.obstacle import Obstacle
from ...analysis.program import Program
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.walk import walk
from .names import Names
from .statements import DevicePrinter
from .types import Types

if TYPE_CHECKING:
    from ..predictions import Predictions

_SYSTEM_MACRO = re.compile(r"_\w*|\w+_(MAX|MIN|BIT|DIG)|EOF|NULL")


class Module:
    def __init__(self, program: Program, predictions: Predictions) -> None:
        self.program = program
        self.predictions = predictions
        self.names = Names()
        self.types = Types(self.names)
        self.constants: dict[object, str] = {}
        self.functions: dict[tuple[str, str], str] = {}
        """Each after those that it calls."""
        self._open: list[s.Function] = []

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A kernel that fails leaves nothing behind."""
        constants, functions = copy(self.constants), copy(self.functions)
        try:
            yield
        except Obstacle:
            self.constants, self.functions, self._open = constants, functions, []
            raise

    def constant(self, constant: e.Constant) -> str:
        type_ = self.types.spell(constant.type)
        value = f"{constant.value}ull" if constant.value >> 63 > 0 else str(constant.value)
        value = f"({constant.value + 1} - 1)" if constant.value == -(1 << 63) else value
        if _SYSTEM_MACRO.fullmatch(constant.name):
            return f"(({type_}){value})"
        key = constant.name, constant.value, type_
        name = self.names.claim(key, constant.name)
        self.constants[key] = f"constexpr {type_} {name} = {value};"
        return name

    def initializer(self, variable: e.Variable, function: s.Function) -> e.Expr | None:
        """Of a static or global constant whose value the compiler can work out."""
        if (
            not variable.key
            or not t.innermost(variable.type).const
            or t.holds_pointers(variable.type)
        ):
            return None
        inner = (d for n in walk(function.body) if isinstance(n, s.Declare) for d in n.declarators)
        known = (*inner, *(d for unit in self.program.units for d in unit.definitions))
        value = variable.value or next((x for v, x in known if v.key == variable.key and x), None)
        for node in walk(value) if value else ():
            if isinstance(node, e.Call | e.Opaque | e.Construct | e.Index | e.Member):
                return None
            if isinstance(node, e.Ref) and self.initializer(node.variable, function) is None:
                return None
        return value

    def table(self, variable: e.Variable, function: s.Function) -> str | None:
        value = self.initializer(variable, function)
        if value is None:
            return None
        name = self.names.claim(variable.key, variable.name)
        if variable.key not in self.constants:
            text = DevicePrinter(self, function).initial(value, variable.type)
            kind = "constexpr" if t.is_scalar(variable.type) else "__device__"
            self.constants[variable.key] = (
                f"{kind} {self.types.spell(variable.type, name)} = {text};"
            )
        return name

    def far_variable(self, variable: e.Variable) -> str:
        """A global that a function reads. Each launcher stores its address first."""
        name = self.names.claim(("far", variable.key), variable.name)
        is_pointer = isinstance(variable.type, t.PointerType)
        type_ = variable.type if is_pointer else t.pointer_to(variable.type)
        self.constants["far", variable.key] = f"__device__ {self.types.spell(type_, name)};"
        return name if is_pointer else f"(*{name})"

    def far_name(self, variable: e.Variable) -> str | None:
        """Of the pointer, if some function uses it."""
        key = "far", variable.key
        return self.names.claim(key, variable.name) if key in self.constants else None

    def function(self, printer: DevicePrinter, result: t.Type) -> str:
        """The name of the printer's function."""
        function = printer.function
        if function in self._open:
            raise Obstacle(f"it calls `{function.name}`, which is recursive")
        key = function.key, printer.variant
        name = self.names.claim(key, "lambda" if function.is_lambda else function.name)
        if key not in self.functions:
            self._open.append(function)
            self.functions[key] = printer.definition(name, result)
            self._open.pop()
        return name

    @property
    def declarations(self) -> list[str]:
        groups = (self.types.declarations, self.types.definitions, self.constants.values())
        return [*filter(None, map("\n".join, groups)), *self.functions.values()]
