"""Makes device code load and store the codes themselves."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from annotator.analysis.narrowing.codes import Code
from annotator.analysis.narrowing.families import Family
from annotator.analysis.narrowing.uses import Conversion, Site
from annotator.edits.findings import Edit
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir import types as t
from annotator.ir.printer import ASSIGNMENT, Printer
from annotator.ir.substitution import substituted
from annotator.ir.walk import has_effects, walk
from annotator.transform.fixed.texts import wrapped


def integer_type(code: Code) -> t.Type:
    kind = t.Arithmetic.SIGNED if code.signed else t.Arithmetic.UNSIGNED
    return t.ScalarType(kind, name=code.integer, size=code.bits // 8)


def pointer_to_codes(array: t.Type, code: Code, *, keeps_const: bool = True) -> t.PointerType:
    """With the rows of the array, or of what the pointer points to."""

    def row(type_: t.Type) -> t.Type:
        if isinstance(type_, t.ArrayType):
            return t.ArrayType(row(type_.element), type_.length)
        return replace(integer_type(code), const=type_.const and keeps_const)

    return t.pointer_to(row(t.pointee(array) or array))


def device_edits(families: Sequence[Family], names: Mapping[Site, str]) -> Iterator[Edit]:
    """`names` has the shadow of each array that a kernel is given."""
    rewriter = _Rewriter(families, names)
    inner = {below for node in rewriter.changed for below in walk(node) if below is not node}
    edits = (rewriter.edit(node) for node in rewriter.changed if node not in inner)
    yield from {edit[:3]: edit for edit in (*edits, *rewriter.parameters)}.values()


class _Rewriter:
    def __init__(self, families: Sequence[Family], names: Mapping[Site, str]) -> None:
        self._roots: dict[e.Node, e.Expr] = {}
        self._conversions: dict[e.Node, tuple[Conversion, Code]] = {}
        self._declared: dict[e.Node, e.Variable] = {}
        self._may_drift: set[e.Node] = set()
        self.changed: list[e.Expr | s.Stmt] = []
        self.parameters: list[Edit] = []
        for family in families:
            assert family.code is not None
            self._may_drift.update(_drifting(family.conversions, family.code))
            for site, uses in family.uses.items():
                type_ = pointer_to_codes(uses.root.type, family.code)
                name = names.get(site, site.name)
                variable = e.Variable(name, type_, e.Storage.AUTOMATIC, uses.root.span)
                self._roots.update(dict.fromkeys(uses.mentions, e.Ref(type_, variable)))
                self._conversions.update((x.node, (x, family.code)) for x in uses.conversions)
                self.changed += [*(x.node for x in uses.conversions), *uses.pointers]
                if isinstance(uses.declaration, s.Declare):
                    self._declared[uses.declaration] = variable
                    self.changed.append(uses.declaration)
                elif uses.declaration:
                    text = Printer().declaration(type_, name)
                    self.parameters.append(Edit(*uses.declaration.span[:3], text))

    def edit(self, node: e.Expr | s.Stmt) -> Edit:
        new, printer = substituted(node, self._change), Printer(node)
        if isinstance(new, s.Stmt):
            return Edit(*node.span[:3], printer.statement(new))
        text = printer.expr(new, ASSIGNMENT)
        text = text if re.search(r"//|#|\\", text) else re.sub(r"\s*\n\s*", " ", text)
        is_operand = isinstance(node, e.Call) and isinstance(new, e.Binary)
        source, start = node.span[:2]
        margin = source.indentation(start)
        text = wrapped(f"({text})" if is_operand else text, margin, source.column(start) + 4)
        return Edit(*node.span[:3], re.sub(r"\r?\n", source.newline(start), text))

    def _change(self, node: e.Node) -> e.Node | None:
        if isinstance(node, s.Declare) and node in self._declared:
            value = node.declarators[0].value
            return s.Declare(
                (s.Declarator(self._declared[node], value and substituted(value, self._change)),)
            )
        if node not in self._conversions:
            return self._roots.get(node)
        conversion, code = self._conversions[node]
        place = substituted(conversion.place, self._change)
        if conversion.value is None:
            return _loaded(place, conversion, code, node in self._may_drift)
        value = substituted(conversion.value, self._change)
        value = _with(value, "*", 1 << code.raw.fraction - conversion.raw.fraction)
        stored = e.Cast(integer_type(code), _with(value, "+", -code.bias))
        return e.Assign(stored.type, "=", place, stored)


def _drifting(conversions: Sequence[Conversion], code: Code) -> Iterator[e.Node]:
    """The loads that may leave their range on the device, where packing cannot check them."""
    every = [conversion.raw.at(code.raw.fraction) for conversion in conversions]
    whole = min(raw.low for raw in every), max(raw.high for raw in every)
    return (x.node for x, raw in zip(conversions, every, strict=True) if raw[1:] != whole)


def _checked(value: e.Expr, load: Conversion) -> e.Expr:
    if load.check is None or has_effects(load.place):
        return value
    step = 2.0**-load.raw.fraction
    scale, low, high = (
        e.Literal(t.DOUBLE, step * x, repr(step * x)) for x in (1, load.raw.low, load.raw.high)
    )
    arguments = e.Binary(t.DOUBLE, "*", value, scale), low, high, load.check.arguments[3]
    return e.Binary(value.type, ",", replace(load.check, arguments=arguments), value)


def _loaded(place: e.Expr, load: Conversion, code: Code, may_drift: bool) -> e.Expr:
    """Rounds by a division of what is not negative, so that nothing negative is shifted."""
    type_, (fraction, low, high) = load.node.type, code.raw
    unit = 1 << fraction - load.raw.fraction
    steps = min(low // unit, 0) if unit > 1 else 0
    offset = code.bias + unit // 2 - steps * unit
    needs_room = (code.bits == 32 and (unit > 1 or code.bias)) or high + abs(offset) >= 2**31
    wide = t.ScalarType(t.Arithmetic.SIGNED, name="int64_t", size=8)
    value: e.Expr = e.Cast(wide if needs_room else type_, place)
    value = _with(_with(_with(value, "+", offset), "/", unit), "+", steps)
    value = e.Cast(type_, value) if needs_room else value
    if load.raw.low * unit <= low and high <= load.raw.high * unit:
        return value
    value = _checked(value, load) if may_drift else value
    clamp = e.FunctionRef(t.Type(), load.clamp, load.clamp)
    return e.Call(type_, clamp, (value, _number(load.raw.low), _number(load.raw.high)))


def _number(value: int) -> e.Expr:
    return e.Literal(t.INT, value, str(value))


def _with(value: e.Expr, operator: str, number: int) -> e.Expr:
    if number == (operator != "+"):
        return value
    return e.Binary(value.type, "-" if number < 0 else operator, value, _number(abs(number)))
