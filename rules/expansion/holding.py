"""The data region round a kernel and the one that mends it, so that the second copies nothing."""

from __future__ import annotations

import re
from dataclasses import replace

from annotator.analysis.loops.obstacle import Obstacle
from annotator.ir import expressions as e
from annotator.ir import statements as s
from annotator.ir import types as t
from annotator.ir.clause_text import clause_texts
from annotator.ir.dialects import SPELLINGS
from annotator.ir.directives import Clause, Directive, Item, Role
from annotator.ir.printer import to_c
from annotator.transform.perforation.sieve import Fresh, declare, new_variable

_COPIES = ("copy", "copyin", "copyout", "create")
_DATA_CLAUSES = {"map", "device"}.union(
    prefix + name for prefix in ("", "p", "present_or_") for name in _COPIES
)
_HEAD = re.compile(r"\w+\s*\((?:[\w\s,]*:(?!:)\s*)?")


def data_clauses(kernel: Directive) -> list[str]:
    return [text for name, text in clause_texts(kernel.text) if name in _DATA_CLAUSES]


def with_data_held(kernel: Directive, both: s.Block, fresh: Fresh) -> s.Stmt:
    texts = data_clauses(kernel)
    if kernel.role is not Role.KERNEL or all(text.startswith("device") for text in texts):
        return both
    clauses = [clause for clause in kernel.clauses if clause.name in _DATA_CLAUSES]
    pointers = _Pointers(clauses, fresh)
    if len(clauses) == len(texts):  # a macro may stand for a whole clause
        texts = list(filter(None, map(pointers.respelled, clauses, texts)))
    test = [f"if({to_c(kernel.condition)})"] if kernel.condition else []
    text = " ".join([SPELLINGS[kernel.dialect].directives[Role.REGION], *texts, *test])
    region = s.Directed(replace(kernel, role=Role.REGION, text=text), both)
    return s.Block((*pointers.declarations, region)) if pointers.declarations else region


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
