"""Statements, functions and translation units."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from .directives import Directive
from .expressions import Constant, Expr, FunctionRef, Node, Variable
from .source import Source, Span
from .types import Type

if TYPE_CHECKING:
    from .fixed import Request


class Scope(NamedTuple):
    """The names visible at a point, innermost first."""

    name: str
    variable: Variable | None
    """None where the name is taken by something else, such as a type."""
    outer: Scope | None
    certain: bool = True
    """False if only some `#if` settings declare it."""

    def entries(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope is not None:
            yield scope
            scope = scope.outer

    def find(self, name: str) -> Scope | None:
        return next((entry for entry in self.entries() if entry.name == name), None)

    def declare(self, variable: Variable) -> Scope:
        return Scope(variable.name, variable, self)


EMPTY_SCOPE = Scope("", None, None)


@dataclass(frozen=True, eq=False, repr=False)
class Stmt(Node):
    scope: Scope = field(default=EMPTY_SCOPE, kw_only=True)
    """The names visible just before it."""
    exact: bool = field(default=False, kw_only=True)
    """Its span holds this statement and nothing else, so text can go before and after it."""


@dataclass(frozen=True, eq=False, repr=False)
class Block(Stmt):
    statements: tuple[Stmt, ...]
    braced: bool = True
    """False for the statements of an `#if` branch, which open no scope."""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluate(Stmt):
    expr: Expr | None


class Declarator(NamedTuple):
    variable: Variable
    value: Expr | None


@dataclass(frozen=True, eq=False, repr=False)
class Declare(Stmt):
    declarators: tuple[Declarator, ...]
    other_names: tuple[str, ...] = ()
    """The types, enumerators and functions that it declares."""
    cleanups: tuple[Stmt, ...] = ()
    """What runs, last first, when control leaves the enclosing block."""


@dataclass(frozen=True, eq=False, repr=False)
class If(Stmt):
    test: Expr
    then: Stmt
    otherwise: Stmt | None


@dataclass(frozen=True, eq=False, repr=False)
class Loop(Stmt):
    keyword: str
    """`for`, `while` or `do`."""
    start: Stmt | None
    test: Expr | None
    step: Expr | None
    body: Stmt
    plain: bool = field(default=True, kw_only=True)
    """False for a header such as `(i) = 0; (i < n)` or `int i{0}`, which GCC's OpenMP rejects."""


@dataclass(frozen=True, eq=False, repr=False)
class Switch(Stmt):
    value: Expr
    body: Stmt


@dataclass(frozen=True, eq=False, repr=False)
class Labelled(Stmt):
    label: str
    """A name, `case` or `default`."""
    values: tuple[Expr, ...]
    body: Stmt


@dataclass(frozen=True, eq=False, repr=False)
class Jump(Stmt):
    keyword: str
    """`break`, `continue`, `goto`, `return` or `throw`."""
    label: str = ""
    value: Expr | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Try(Stmt):
    body: Block
    handlers: tuple[Block, ...]
    exhaustive: bool
    """It has a `catch (...)`."""


@dataclass(frozen=True, eq=False, repr=False)
class Directed(Stmt):
    """A directive, with the statement that it applies to unless it stands alone."""

    directive: Directive
    body: Stmt | None


@dataclass(frozen=True, eq=False, repr=False)
class Variants(Stmt):
    """Code that depends on the preprocessor's settings: one branch is compiled, any of them."""

    branches: tuple[Block, ...]
    active: int
    """The branch that the given flags select."""


@dataclass(frozen=True, eq=False, repr=False)
class Function:
    name: str
    key: str
    parameters: tuple[Variable, ...]
    body: Block
    span: Span
    external: bool
    hints: tuple[Directive, ...] = ()
    replaceable: bool = False
    """Another `#if` branch gives it another body."""
    unmodelled: str | None = None
    """Why its control flow cannot be followed, if it cannot."""
    owner: str = ""
    """The key of the class whose private members it may name."""
    templates: frozenset[str] = frozenset()
    """The keys of the instantiations whose parameters are in scope."""
    template_arguments: tuple[Constant | Type, ...] = ()
    """Their numbers and types, under the parameters' names."""
    uneditable: str | None = None
    """Why its text may mean more than this run sees, if it may."""
    is_lambda: bool = False
    implicit: bool = False
    """A destructor: one call in the IR runs at each way out of a block."""
    attributes: Request | None = None
    """What TAFFO's attributes say of it, its variables, and the globals and calls in it."""


@dataclass(frozen=True, eq=False, repr=False)
class Unit:
    """One source file with the project headers that it includes."""

    source: Source
    functions: tuple[Function, ...]
    definitions: tuple[Declarator, ...]
    """The file-scope variables that it defines."""
    constants: dict[str, int]
    """For each macro and enumerator with one meaning: the offset from which `source` can use it."""
    exposed: frozenset[str]
    """Keys and names of the functions and variables that code outside `functions` mentions."""
    device_resident: frozenset[str]
    """Names of the variables and functions that are declared to live on the device."""
    unseen_kernels: tuple[Span, ...]
    """Kernel directives in code that is not modelled, such as a template that nothing uses."""
    unseen_transfers: tuple[Span, ...]
    """The same for data directives."""
    generated: tuple[Span, ...]
    """The directives in `source` that carry the marker, inactive ones included."""
    includes: tuple[str, ...]
    """Every file that it includes, system headers too, as the compiler found them."""
    has_hooks: bool
    """It has a function that runs before or after `main`."""
    has_mappers: bool
    shared_memory: bool
    catches: bool
    """It has a `try` or `setjmp`, so calls may end in a jump."""
    is_cxx: bool
    overriders: dict[str, tuple[FunctionRef | None, ...]]
    """For each virtual method, those that override it directly; None for one out of sight."""
    file_hints: tuple[Directive, ...] = ()
    """The `ignore` hints that cover the whole file, or header, that they stand in."""
