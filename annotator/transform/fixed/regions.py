"""The text of a converted region, and of the copies of the functions that it calls."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import NamedTuple

from ...analysis.fixed.instances import Instance, Scene
from ...analysis.fixed.machine import whole_numbers
from ...analysis.fixed.passes import first_value, is_result
from ...ir import expressions as e
from ...ir import statements as s
from ...ir import types as t
from ...ir.fixed import Place, is_fixed_hint
from ...ir.printer import Printer
from ...ir.source import Span, decode
from ...ir.walk import declared_variables, mentioned_variables, walk
from ...spelling import fresh_name
from .codes import Code, held_format
from .declarations import Declarations
from .statements import StatementWriter, line_of, uses
from .texts import Change, indented, spliced, wrapped

_ACC_TABLE = "{}#pragma acc declare copyin(\0)\n"
_OMP_TABLE = "#pragma omp declare target\n{}#pragma omp end declare target\n"


class Conversion(NamedTuple):
    changes: list[Change]
    later: list[Change]
    """The copies of functions that are defined further down, each after its original."""


def convert(scene: Scene, declarations: Declarations, level: str) -> Conversion:
    """`level` is one step of indentation. What must come before is left in `declarations`."""
    return _Converter(scene, declarations, level).conversion()


class _Converter:
    def __init__(self, scene: Scene, declarations: Declarations, level: str) -> None:
        self._scene, self._declarations, self._level = scene, declarations, level
        self._coder = declarations.coder
        self._names: dict[object, str] = {}
        self._copies: dict[Instance, str | None] = {}
        self._later: list[Change] = []

    def _writer(self, instance: Instance) -> StatementWriter:
        names = {
            key: name
            for key, name in self._names.items()
            if instance is self._scene.root or isinstance(key, str)
        }
        return StatementWriter(self._scene, instance, self._declarations, names, self._copy_of)

    def _converted(self, instance: Instance) -> str:
        writer, body = self._writer(instance), instance.body
        text = spliced(body.span, writer.changes(body))
        own = (x for x in declared_variables(body) if x.name and x in self._scene.constants.locals)
        writer.unread = frozenset(
            x for x in own if uses(x.name, text) == 1 < uses(x.name, body.span.text)
        )
        return spliced(body.span, writer.changes(body)) if writer.unread else text

    def conversion(self) -> Conversion:
        scene, region = self._scene, self._scene.region
        self._assumptions()
        self._tables()
        before, after = self._shadows()
        text = self._converted(scene.root)
        before += self._unused(text + "".join((*before, *after)))
        span = region.statement.span
        text = self._framed(text, before, after, span)
        lines = (line_of(hint.span) for hint in region.hints if not hint.span.overlaps(span))
        return Conversion([*((line, "") for line in lines), (span, text)], self._later)

    def _assumptions(self) -> None:
        """The ranges hold for the values that the macros have today."""
        scene, start = self._scene, self._scene.region.function.span.start
        for instance in scene.root.family() if not scene.is_in_class else ():
            for node in walk(instance.body):
                if (
                    isinstance(node, e.Constant)
                    and scene.unit.constants.get(node.name, start + 1) <= start
                ):
                    text = f"typedef char \0[({node.name}) == {node.value} ? 1 : -1];\n"
                    self._coder.declared(
                        text,
                        f"{self._coder.prefix}_assumes_{node.name}_is_{node.value}".replace(
                            "-", "minus_"
                        ).replace(":", "_"),
                    )

    def _tables(self) -> None:
        scene, writer = self._scene, self._writer(self._scene.root)
        for variable, listed in scene.tables.items():
            if variable.key not in self._names and writer.is_retyped(variable):
                values = writer.given(
                    variable.type, scene.shape_of(scene.root, variable), listed
                ).text
                text = (
                    wrapped(f"static {writer.variable(variable, chr(0))} = {values};", "", 0) + "\n"
                )
                if scene.has_kernels:
                    acc = bool(self._coder.before_functions)
                    text = (_ACC_TABLE if acc else _OMP_TABLE).format(text)
                self._names[variable.key] = self._coder.declared(text, f"{variable.name}_fx")

    def _shadows(self) -> tuple[list[str], list[str]]:
        """The copies of outer variables: what sets them up, and what writes them back."""
        scene, coder, before, after = self._scene, self._coder, [], []
        for variable in (x for x in scene.outer if scene.is_shadowed(x) and t.is_floating(x.type)):
            slot = scene.shape_of(scene.root, variable).site
            if (format_ := held_format(slot)) is None:
                continue
            name = self._names[variable] = fresh_name(set(self._coder.taken), f"{variable.name}_fx")
            known, value = (
                first_value(scene, variable),
                Code(variable.name, type=variable.type, entry=slot.entry, span=variable.span),
            )
            if known or scene.range_of(Place(variable)):
                start = coder.stored(
                    value._replace(exact=known and known.exact), slot, variable.type
                ).text
            else:
                start = "0"
            const = "const " * (variable not in scene.assigned)
            before.append(f"{const}{coder.type_name(format_)} {name} = {start};")
            if is_result(scene, variable):
                last = coder.floating(Code(name, format=format_), variable.type)
                after.append(f"{variable.name} = {last.text};")
        return before, after

    def _unused(self, text: str) -> list[str]:
        """Compilers would warn of what only the floating-point code named."""
        scene, names = self._scene, []
        for instance in scene.root.family():
            copy = self._copies.get(instance)
            visible = (
                instance.function.span.start < scene.region.function.span.start
                or instance.caller is scene.root
            )
            if (
                copy
                and visible
                and instance.function.name.replace("::", "").isidentifier()
                and not instance.function.external
            ):
                names += [instance.function.name] * (
                    len(scene.program.defines(instance.function.name)) == 1 or not scene.unit.is_cxx
                )
            own = declared_variables(instance.body)
            for variable in (
                x
                for x in mentioned_variables(instance.body)
                if x not in own and t.is_floating(t.innermost(x.type))
            ):
                entry = scene.region.statement.scope.find(variable.name)
                if (
                    (variable.key or instance is scene.root)
                    and entry
                    and entry.variable
                    and Place(entry.variable) == Place(variable)
                ):
                    names += [variable.name] * (
                        not variable.key
                        or (variable.storage is e.Storage.STATIC and scene.is_constant(variable))
                    )
        guarded = bool(scene.guarded)
        unused = [x for x in dict.fromkeys(names) if not uses(x, text) and not guarded]
        return [" ".join(f"(void){name};" for name in unused)] if unused else []

    def _framed(self, text: str, before: list[str], after: list[str], span: Span) -> str:
        scene, level, source = self._scene, self._level, span.source
        is_function = scene.region.is_function
        margin = source.indentation(
            scene.region.function.span.start
            if is_function
            else _first_code(scene.region.statement).start
        )
        inner = margin + level

        def braced(statement: str, first: list[str], last: list[str]) -> str:
            rows = [
                "".join(f"\n{inner}{wrapped(x, inner, len(inner))}" for x in part)
                for part in (first, last)
            ]
            if is_function:
                return "{" + rows[0] + statement[1:]
            return f"{{{rows[0]}\n{inner}{indented(statement, level)}{rows[1]}\n{margin}}}"

        if not scene.guarded:
            return braced(text, before, after) if before or after else text
        tests = []
        for variable, stated in scene.guarded.items():
            low, high = (int(end) for end in whole_numbers(stated, variable.type)[:2])
            label = self._coder.label(stated.span, stated)
            tests.append(f"{self._coder.prefix}_within({variable.name}, {low}, {high}, {label})")
        head = wrapped(f"if ({' && '.join(tests)})", margin, len(inner))
        hints = (
            x.directive.span
            for x in walk(scene.region.statement)
            if isinstance(x, s.Directed) and is_fixed_hint(x.directive)
        )
        original = braced(
            spliced(span, [(line_of(x), "") for x in hints]),
            ["/* Outside the stated ranges, floating point. */"],
            [],
        )
        both = f"{head} {braced(text, before, after)} else {original}"
        return (
            f"{{\n{inner}{indented(both, level)}\n{margin}}}"
            if is_function or _precedes_else(span)
            else both
        )

    def _copy_of(self, instance: Instance) -> str | None:
        if instance not in self._copies:
            self._copies[instance] = None if instance.frozen is not None else self._copy(instance)
        return self._copies[instance]

    def _copy(self, instance: Instance) -> str | None:
        function, declarations, call = instance.function, self._declarations, instance.call
        assert call is not None
        writer, body = self._writer(instance), self._converted(instance)
        result = declarations.type_for(call.type, instance.result)
        if (
            body == function.body.span.text
            and result is call.type
            and not any(map(writer.is_retyped, function.parameters))
        ):
            return None
        parameters = ", ".join(map(writer.variable, function.parameters)) or "void"
        head = "static inline " + Printer().declaration(
            replace(result, const=False), f"\0({parameters})"
        )
        head = self._coder.before_functions + wrapped(head, "", len(function.name))
        wanted = re.sub(r"\W+", "_", function.name.rpartition("::")[2]).strip("_") + "_fx"
        if (
            function.span.source is not self._scene.region.function.span.source
            or function.span.start < self._scene.region.function.span.start
        ) and not any(self._is_later(x) for x in instance.family() if x is not instance):
            return self._coder.declared(f"{head} {body}\n", wanted)
        name, is_new = self._coder.named(f"{head} {body}\n", wanted)
        if is_new:
            self._coder.pending.append(f"{head};\n".replace("\0", name))
            last = max(
                (x.function for x in instance.family() if self._is_later(x)),
                key=lambda x: x.span.end,
            )
            end = last.span._replace(start=last.span.end)
            self._later.append((end, f"\n\n{head} {body}".replace("\0", name)))
        return name

    def _is_later(self, instance: Instance) -> bool:
        own, region = instance.function.span, self._scene.region.function.span
        return own.source is region.source and own.start > region.start


def _first_code(statement: s.Stmt) -> Span:
    while isinstance(statement, s.Directed) and statement.body is not None:
        statement = statement.body
    return statement.span


def _precedes_else(span: Span) -> bool:
    return decode(span.source.data[span.end : span.end + 200]).lstrip().startswith("else")
