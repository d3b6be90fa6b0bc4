"""Prints the expressions of one instance with its formats. What does not change keeps its text."""

from __future__ import annotations

from collections.abc import Callable

from ...analysis.fixed.constants import Reciprocal
from ...analysis.fixed.expansions import passed
from ...analysis.fixed.functions import CURVES, STEPS, mathematical
from ...analysis.fixed.instances import Instance, Scene
from ...analysis.fixed.layouts import Irregular, Listed, holds_reals, placed
from ...analysis.fixed.linking import cleared_by, shape_of
from ...analysis.fixed.machine import whole_numbers
from ...analysis.fixed.shapes import Shape
from ...analysis.fixed.sites import Site
from ...ir import expressions as e
from ...ir import types as t
from ...ir.arithmetic import COMPARISONS
from ...ir.printer import ASSIGNMENT, POSTFIX, PRECEDENCE, PREFIX
from ...ir.walk import is_lvalue
from .codes import Code, held_format
from .declarations import Declarations
from .operations import Operations, infix
from .originals import OriginalPrinter, level_of
from .texts import spliced

_CHOICE = PRECEDENCE["?"]


class ExpressionWriter(OriginalPrinter):
    def __init__(
        self,
        scene: Scene,
        instance: Instance,
        declarations: Declarations,
        names: dict[object, str],
        copy_of: Callable[[Instance], str | None],
    ) -> None:
        """`names` has the variables that are held in copies, the global ones by their keys."""
        super().__init__(instance.body)
        self.scene, self.instance, self.declarations = scene, instance, declarations
        self.coder, self.names, self._copy_of = declarations.coder, names, copy_of
        self.original = OriginalPrinter(instance.body)
        self._operations = Operations(self.coder)
        self._listed: dict[e.Expr, str] = {}

    def shape(self, expr: e.Expr) -> Shape:
        return shape_of(self.scene, self.instance, expr)

    def _site(self, expr: e.Expr, *, comparison: bool = False) -> Site | None:
        """If the operation is done in integers."""
        site = (self.instance.comparisons if comparison else self.instance.operations).get(expr)
        return site if site and site.format and site.floating is None else None

    def expr(self, expr: e.Expr, context: int = 0) -> str:
        if expr in self._listed:
            return self._listed[expr]
        code = self.code(expr)
        return (self.coder.floating(code, expr.type) if t.is_floating(expr.type) else code).at(
            context
        )

    def code(self, expr: e.Expr) -> Code:
        code = self._real(expr) if t.is_floating(expr.type) else self._other(expr)
        if expr in self.instance.held:
            ends = (int(end) for end in self.instance.wholes[expr][:2])
            code = self.coder.call(
                "clamp",
                32 if (expr.type.size or 8) < 4 or expr.type.name == "int" else 64,
                None,
                code,
                *ends,
            )
            code = Code(f"({_plain_name(expr.type)}){code.text}", PREFIX)
        if (stated := self.instance.clamped.get(expr)) is not None:
            low, high = (int(end) for end in whole_numbers(stated, expr.type)[:2])
            text = f"{code.at(ASSIGNMENT)}, {low}, {high}, {self.coder.label(expr.span, stated)}"
            return Code(f"({_plain_name(expr.type)}){self.coder.prefix}_held({text})", PREFIX)
        return code

    def _as_written(self, expr: e.Expr, spelled: tuple[str, int] | None = None) -> Code:
        text, level = spelled or self._spell(expr)
        if expr in self._verbatim and text == self.original._spell(expr)[0]:
            text = expr.span.text
        return Code(text, level, type=expr.type, span=expr.span)

    def _operand_of_implicit_cast(self, operand: e.Expr) -> tuple[str, int]:
        code = self.code(operand)
        return (self.coder.floating(code, operand.type) if t.is_floating(operand.type) else code)[
            :2
        ]

    def place(self, expr: e.Expr) -> Code:
        """An lvalue, whatever its format."""
        match expr:
            case e.Ref() if name := self.names.get(expr.variable.key or expr.variable):
                return Code(name)
            case e.Choice():
                return self._choice(expr, self.place(expr.then), self.place(expr.otherwise))
            case e.Ref() | e.Index() | e.Member() | e.Unary(operator="*"):
                return self._as_written(expr)
        return self.code(expr)

    def effect(self, expr: e.Expr) -> Code:
        """For one whose value is not used."""
        if isinstance(expr, e.Binary) and expr.operator == ",":
            return self._as_written(
                expr,
                (f"{self.effect(expr.left).text}, {self.effect(expr.right).at(ASSIGNMENT)}", 0),
            )
        return self.code(expr)

    def test(self, expr: e.Expr) -> Code:
        if t.is_floating(expr.type) and (site := self._site(expr, comparison=True)) and site.format:
            return infix(self.coder.fixed(self.code(expr), site.format), "!=", Code("0"))
        code = self.code(expr)
        return self.coder.floating(code, expr.type) if t.is_floating(expr.type) else code

    def given(self, type_: t.Type, shape: Shape, value: e.Expr) -> Code:
        """A value on its way into a variable, a parameter or a result."""
        if isinstance(value, e.Initializer) and not value.literal:
            return self._initializer(type_, shape, value)
        if t.is_floating(type_):
            return self.coder.stored(self.code(value), shape.site, type_)
        code = self.code(value)
        if isinstance(type_, t.RecordType) and holds_reals(type_):
            text = self.declarations.copied(
                code.at(ASSIGNMENT), type_, shape, self.shape(value), value.span
            )
            return code if text == code.at(ASSIGNMENT) else Code(text)
        return code

    def _initializer(self, type_: t.Type, shape: Shape, listed: e.Initializer) -> Code:
        try:
            for part, value in placed(type_, listed):
                self._listed[value.operand if isinstance(value, Listed) else value] = self.given(
                    part.type, shape.at(*part.path), value
                ).at(ASSIGNMENT)
        except Irregular:
            pass
        return self._braces(listed)

    def _braces(self, listed: e.Initializer) -> Code:
        entries = []
        for designator, value in zip(listed.designators, listed.values, strict=True):
            nested = isinstance(value, e.Initializer) and not value.literal
            text = (
                self._braces(value).text
                if nested and isinstance(value, e.Initializer)
                else self.expr(value, ASSIGNMENT)
            )
            entries.append(f"{designator} = " * bool(designator) + text)
        type_ = (
            self.declarations.type_for(listed.type, self.shape(listed)) if listed.literal else None
        )
        prefix = f"({self.declaration(type_)})" if type_ else ""
        return self._as_written(listed, (f"{prefix}{{{', '.join(entries)}}}", POSTFIX))

    def _choice(self, expr: e.Choice, then: Code, otherwise: Code) -> Code:
        text = f"{self.test(expr.test).at(_CHOICE + 1)} ? {then.text} : {otherwise.at(_CHOICE)}"
        return self._as_written(expr, (text, _CHOICE))

    def _simpler(self, expr: e.Expr) -> e.Expr | None:
        """Its expansion, if any of that is done in integers."""
        simpler = self.scene.expanded(self.instance, expr)
        if simpler is None:
            return None
        parts = [] if self.scene.constants.of(simpler) else self.instance.parts[expr]
        fixed = any(
            self._site(x)
            or self._site(x, comparison=True)
            or (x is not simpler and self._simpler(x))
            for x in parts
        )
        if isinstance(simpler, e.Assign) and t.is_floating(simpler.type):
            slot = self.shape(simpler.target).site
            fixed = fixed or held_format(slot) is not None or slot.entry.keeps_stores
        is_plain_call = isinstance(expr, e.Unary) and expr.operator == "*"  # `std::min`, by value
        return simpler if fixed or is_plain_call or not parts or self._simpler(simpler) else None

    def _real(self, expr: e.Expr) -> Code:
        if (known := self.scene.constants.of(expr)) is not None:
            return self._constant(expr)._replace(exact=known.exact)
        if (simpler := self._simpler(expr)) is not None:
            return (
                self._assignment(simpler, compound=True)
                if isinstance(simpler, e.Assign)
                else self.code(simpler)
            )
        match expr:
            case e.Ref() | e.Index() | e.Member() | e.Unary(operator="*"):
                return self._held(self.place(expr), expr, self.shape(expr).site)
            case e.Assign() | e.Unary(operator="++" | "--"):
                return self._assignment(expr)
            case e.Call() if expr in self.instance.callees:
                return self._held(self._call(expr), expr, self.shape(expr).site)
            case e.Cast() | e.Unary(operator="+") if t.is_floating(expr.operand.type):
                code = self.code(expr.operand)
                if code.format is not None or (isinstance(expr, e.Cast) and expr.implicit):
                    return code
                return self._as_written(expr)._replace(entry=code.entry)
            case e.Binary(operator=","):
                code = self.code(expr.right)
                return code._replace(
                    text=f"{self.effect(expr.left).text}, {code.at(ASSIGNMENT)}",
                    level=0,
                    exact=None,
                    literal=None,
                )
            case e.Choice():
                slot = self.instance.operations.get(expr) or self.instance.operation(expr)
                arms = (
                    self.coder.stored(self.code(x), slot, expr.type)
                    for x in (expr.then, expr.otherwise)
                )
                return self._held(self._choice(expr, *arms), expr, slot)
            case e.Initializer():
                return self._held(
                    self._initializer(expr.type, self.shape(expr), expr),
                    expr,
                    self.shape(expr).site,
                )
        if (done := self._operation(expr)) is not None:
            return done
        own = self.instance.comparisons.get(expr) if mathematical(expr) in ("min", "max") else None
        return self._as_written(expr)._replace(entry=(own or self.instance.operation(expr)).entry)

    def _constant(self, expr: e.Expr) -> Code:
        text, level = self.original.expr(expr), self.original._spell(expr)[1]
        if isinstance(expr, Reciprocal):
            text, level = f"1 / {self.original.expr(expr.operand, PREFIX)}", PRECEDENCE["/"]
        return Code(text, level, type=expr.type)

    @staticmethod
    def _held(code: Code, expr: e.Expr, slot: Site) -> Code:
        return Code(*code[:2], held_format(slot), None, expr.type, slot.entry, expr.span)

    def _operation(self, expr: e.Expr) -> Code | None:
        make, name, site = self._operations, mathematical(expr), self._site(expr)
        inner = self._site(expr, comparison=True)
        if isinstance(expr, e.Call) and name in ("min", "max") and inner:
            return make.extreme(inner, name, *map(self.code, expr.arguments))
        if site is None:
            return None
        match expr:
            case e.Binary():
                return make.arithmetic(
                    site, expr.operator, self.code(expr.left), self.code(expr.right)
                )
            case e.Unary():
                return make.signed(site, "-", self.code(expr.operand))
            case e.Cast() if t.is_integer(expr.type):
                return make.step(site, "trunc", self.code(expr.operand))
            case e.Cast():
                return make.from_integer(site, self.code(expr.operand), expr.operand.type)
            case e.Call() if name == "atan2" and inner:
                return make.angle(site, inner, *map(self.code, expr.arguments))
            case e.Call(arguments=(argument,)):
                method = (
                    make.curve if name in CURVES else make.step if name in STEPS else make.signed
                )
                return method(site, name, self.code(argument))
        return None

    def _assignment(self, expr: e.Assign | e.Unary, *, compound: bool = False) -> Code:
        target = expr.target if isinstance(expr, e.Assign) else expr.operand
        place, shape = self.place(target), self.shape(target)
        if isinstance(expr, e.Unary):
            text = (
                place.at(POSTFIX) + expr.operator
                if expr.postfix
                else expr.operator + place.at(PREFIX)
            )
            code = self._as_written(expr, (text, POSTFIX if expr.postfix else PREFIX))
        else:
            operator = expr.operator
            value = (
                self.given(target.type, shape, expr.value).at(ASSIGNMENT)
                if operator == "="
                else self.expr(expr.value, ASSIGNMENT)
            )
            for sign in "+-" if compound else "":
                rest = value.removeprefix(f"{place.text} {sign} ")
                if rest != value:
                    operator, value = f"{sign}=", rest
            code = self._as_written(expr, (f"{place.at(PREFIX)} {operator} {value}", ASSIGNMENT))
        return self._held(code, expr, shape.site) if t.is_floating(expr.type) else code

    def _call(self, call: e.Call) -> Code:
        callee = self.instance.callees[call]
        pairs = zip(callee.function.parameters, call.arguments, strict=True)
        given = [
            self.given(x.type, self.scene.shape_of(callee, x), value).at(ASSIGNMENT)
            for x, value in pairs
        ]
        if (name := self._copy_of(callee)) is not None:
            return Code(f"{name}({', '.join(given)})")
        self._listed.update(zip(call.arguments, given, strict=True))
        return self._foreign(call)

    def _foreign(self, call: e.Call) -> Code:
        """C++ has many ways to write a call, so only its arguments' text changes."""
        pairs = [(x, self.expr(x, ASSIGNMENT)) for x in call.arguments]
        changed = [(x, text) for x, text in pairs if text != self.original.expr(x, ASSIGNMENT)]
        if call in self._verbatim and all(
            x in self._verbatim or passed(x) in self._verbatim for x, _ in changed
        ):
            return Code(
                spliced(call.span, [(x.span, text) for x, text in changed]),
                level_of(call),
                type=call.type,
                span=call.span,
            )
        return self._as_written(call)

    def _other(self, expr: e.Expr) -> Code:
        if (simpler := self._simpler(expr)) is not None and isinstance(simpler, e.Assign):
            return self._assignment(simpler)
        match expr:
            case e.Ref():
                return self.place(expr)
            case e.Assign() | e.Unary(operator="++" | "--"):
                return self._assignment(expr)
            case e.Unary(operator="&"):
                return self._address(expr)
            case e.Unary(operator="!"):
                return self._as_written(expr, ("!" + self.test(expr.operand).at(PREFIX), PREFIX))
            case e.Binary(operator="&&" | "||") if t.is_floating(expr.left.type) or t.is_floating(
                expr.right.type
            ):
                left, right = (self.test(x).at(PRECEDENCE["|"]) for x in (expr.left, expr.right))
                return self._as_written(
                    expr, (f"{left} {expr.operator} {right}", PRECEDENCE[expr.operator])
                )
            case e.Binary() if expr.operator in COMPARISONS and (
                site := self._site(expr, comparison=True)
            ):
                return self._operations.comparison(
                    site, expr.operator, self.code(expr.left), self.code(expr.right)
                )
            case e.Binary(operator=","):
                return self._as_written(
                    expr, (f"{self.effect(expr.left).text}, {self.expr(expr.right, ASSIGNMENT)}", 0)
                )
            case e.Cast(type=t.ScalarType(kind=t.Arithmetic.BOOL)) if self._site(
                expr.operand, comparison=True
            ) and t.is_floating(expr.operand.type):
                return self.test(expr.operand)
            case e.Cast() | e.Call() if t.is_integer(expr.type) and (code := self._operation(expr)):
                return Code(
                    f"({_plain_name(expr.type)}){self._operations.whole(code).at(PREFIX)}", PREFIX
                )
            case e.Choice():
                return self._choice(expr, self.code(expr.then), self.code(expr.otherwise))
            case e.Call() if cleared_by(expr):
                return Code(self.original.expr(expr))
            case e.Call():
                return self._call(expr) if expr in self.instance.callees else self._foreign(expr)
            case e.Initializer():
                return self._initializer(expr.type, self.shape(expr), expr)
            case e.SizeOf(operand=e.Expr() as operand) if (
                self.declarations.type_for(operand.type, self.shape(operand)) is not operand.type
            ):
                return Code(f"sizeof({self.original.declaration(expr.of)})", PREFIX)
            case e.SizeOf() | e.BlockExpr() | e.Construct():
                return Code(self.original.expr(expr), self.original._spell(expr)[1])
        return self._as_written(expr)

    def _address(self, expr: e.Unary) -> Code:
        operand = expr.operand
        if not is_lvalue(operand):
            inner = self.given(operand.type, self.shape(operand), operand)
        else:
            inner = self.place(operand)
        if isinstance(expr, e.Binding):
            return inner
        return self._as_written(expr, ("&" + inner.at(PREFIX), PREFIX))


def _plain_name(type_: t.Type) -> str:
    return type_.name.removeprefix("const ")
