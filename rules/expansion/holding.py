"""The data region round a kernel and the one that mends it, so that the second copies nothing."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace

from annotator.analysis.loops.obstacle import Obstacle
from annotator.analysis.program import Program
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir import types as t
from annotator.ir.clause_text import clause_texts, respelled
from annotator.ir.dialects import SPELLINGS
from annotator.ir.directives import Clause, Dialect, Directive, Item, Role
from annotator.ir.printer import to_c
from annotator.ir.walk import directives, free_variables
from annotator.transform.perforation.sieve import Fresh, declare, new_variable

_COPIES = ("copy", "copyin", "copyout", "create")
_DATA_CLAUSES = {"map", "device"}.union(
    prefix + name for prefix in ("", "p", "present_or_") for name in _COPIES
)
_ALWAYS = re.compile(r"^(map\s*\([\w\s,]*?)\balways\b\s*,?\s*(?=[\w\s,]+:(?!:))")
_HEAD = re.compile(r"\w+\s*\((?:[\w\s,]*:(?!:)\s*)?")


def data_clauses(kernel: Directive) -> list[str]:
    return [text for name, text in clause_texts(kernel.text) if name in _DATA_CLAUSES]


def with_data_held(
    program: Program, kernel: Directive, computing: s.Stmt, mending: s.Stmt, fresh: Fresh
) -> s.Stmt:
    if kernel.role is not Role.KERNEL or kernel.clauses_named("async"):
        return s.Block((computing, mending))
    texts, implied = data_clauses(kernel), list(_implied(program, kernel, mending))
    if not implied and all(text.startswith("device") for text in texts):
        return s.Block((computing, mending))
    both = s.Block((_without_always(computing), _without_always(mending)))
    clauses = [clause for clause in kernel.clauses if clause.name in _DATA_CLAUSES]
    pointers = _Pointers(clauses, fresh)
    if len(clauses) == len(texts):  # a macro may stand for a whole clause
        texts = list(filter(None, map(pointers.respelled, clauses, texts)))
    if implied:
        head = "map(tofrom: " if kernel.dialect is Dialect.OPENMP else "copy("
        texts.append(f"{head}{', '.join(implied)})")
    test = [f"if({to_c(kernel.condition)})"] if kernel.condition else []
    text = " ".join([SPELLINGS[kernel.dialect].directives[Role.REGION], *texts, *test])
    region = s.Directed(replace(kernel, role=Role.REGION, text=text), both)
    return s.Block((*pointers.declarations, region)) if pointers.declarations else region


def _without_always(kernel: s.Stmt) -> s.Stmt:
    """The region makes those copies. Between the kernels they would undo the first one's work."""
    assert isinstance(kernel, s.Directed)
    directive = respelled(kernel.directive, lambda _, text: _ALWAYS.sub(r"\1", text))
    return replace(kernel, directive=directive)


def _implied(program: Program, kernel: Directive, mending: s.Stmt) -> Iterator[str]:
    """The arrays that both kernels copy with no clause, unless a part may be on the device."""
    if kernel.clauses_named("default") or kernel.clauses_named("defaultmap"):
        return
    every = (d for function in program.unit_of for d in directives(function.body))
    named = {v.name for d in every if d.role is not Role.KERNEL for v in d.mentions}
    named.update(variable.name for variable in kernel.mentions)
    for variable in free_variables(mending):
        is_seen = variable.storage is not e.Storage.EXTERNAL or program.defines("main")
        is_array = isinstance(variable.type, t.ArrayType) and variable.type.length is not None
        if is_array and is_seen and variable.nameable and variable.name not in named:
            yield variable.name


class _Pointers:
    """The region holds what members point to, and leaves their objects to the kernels.

    By naming a member it would hold a part of an object, of which a kernel then maps more.
    """

    def __init__(self, clauses: list[Clause], fresh: Fresh) -> None:
        self._fresh = fresh
        items = [item for clause in clauses for item in clause.items]
        members = (x.base for x in items if isinstance(x.base, e.Member) and _is_pointee(x))
        self._owners = {to_c(member.base) for member in members}
        self._whole = {to_c(item.base) for item in items} - self._owners
        self.declarations: list[s.Stmt] = []

    def respelled(self, clause: Clause, text: str) -> str:
        held = (item for item in clause.items if to_c(item.base) not in self._owners)
        items, head = tuple(map(self._held, held)), _HEAD.match(text)
        if head is None or items == clause.items:
            return text
        return f"{head[0]}{', '.join(map(to_c, items))})" if items else ""

    def _held(self, item: Item) -> Item:
        member = item.base
        if not isinstance(member, e.Member) or to_c(member.base) in self._whole:
            return item
        if not _is_pointee(item):
            cause = f"no data region could hold `{to_c(member)}` for the fix-up's kernel"
            raise Obstacle(cause, advice="map the whole object, or use `fixup(copy)`")
        pointer = new_variable(self._fresh(f"{member.field.name}_held"), member.type)
        self.declarations.append(declare(pointer, member))
        return item._replace(base=pointer)


def _is_pointee(item: Item) -> bool:
    return isinstance(item.base.type, t.PointerType) and bool(item.bounds)
