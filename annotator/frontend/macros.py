"""Macro expansion for the text that libclang does not expand: directives and inactive code."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..ir.source import encode
from .lexer import Token, closing, spell, tokenize

_MOST_TOKENS = 100_000


class Macro(NamedTuple):
    name: str
    parameters: tuple[str, ...] | None
    body: tuple[Token, ...]
    variadic: bool = False

    @staticmethod
    def read(tokens: Sequence[Token]) -> Macro:
        """From the tokens that follow `#define`."""
        name, rest = tokens[0], list(tokens[1:])
        end = closing(rest, 0) if rest and rest[0].text == "(" else None
        if end is None or rest[0].start != name.end:
            return Macro(name.text, None, tuple(rest))
        parameters = [token.text for token in rest[1:end] if token.kind == "name"]
        variadic = rest[end - 1].text == "..."
        if variadic and rest[end - 2].kind != "name":
            parameters.append("__VA_ARGS__")
        return Macro(name.text, tuple(parameters), tuple(rest[end + 1 :]), variadic)

    @property
    def self_contained(self) -> bool:
        """Whether a use means the same whatever operators surround it."""
        body = self.body
        return len(body) == 1 or (bool(body) and closing(body, 0) == len(body) - 1)


class Expander:
    """Expands tokens, leaving the names for which `keep` is true as they are."""

    def __init__(
        self,
        lookup: Callable[[str], Macro | None],
        keep: Callable[[Macro], bool] = lambda macro: False,
    ) -> None:
        self._lookup = lookup
        self._keep = keep
        self.used: set[str] = set()

    def expand(self, tokens: Sequence[Token], hidden: frozenset[str] = frozenset()) -> list[Token]:
        pending = [(token, hidden) for token in reversed(tokens)]
        done: list[Token] = []
        for _ in range(_MOST_TOKENS):
            if not pending:
                break
            token, hide = pending.pop()
            macro = self._lookup(token.text) if token.kind == "name" else None
            if macro is None or token.text in hide or self._keep(macro):
                done.append(token)
                continue
            arguments = [] if macro.parameters is None else _take_arguments(pending, macro)
            if arguments is None:
                done.append(token)
                continue
            self.used.add(macro.name)
            replacement = self._substitute(macro, arguments, hide)
            pending.extend((entry, hide | {macro.name}) for entry in reversed(replacement))
        return done + [token for token, _ in reversed(pending)]

    def _substitute(
        self, macro: Macro, arguments: list[list[Token]], hidden: frozenset[str]
    ) -> list[Token]:
        values = dict(zip(macro.parameters or (), arguments, strict=False))
        texts = ["", *(token.text for token in macro.body), ""]
        result: list[Token] = []
        last_was_empty = False
        for index, token in enumerate(macro.body):
            before, after = texts[index], texts[index + 2]
            if token.text == "##" or (token.text == "#" and after in values):
                continue
            if token.text not in values:
                part = [token]
            elif before == "#":
                text = spell(values[token.text]).replace("\\", "\\\\").replace('"', '\\"')
                part = [token._replace(kind="string", text=f'"{text}"')]
            elif "##" in (before, after):
                part = values[token.text]
            else:
                part = self.expand(values[token.text], hidden)
            if before == "##" and part and result and not last_was_empty:
                part = tokenize(encode(result.pop().text + part[0].text)) + part[1:]
            last_was_empty = not part
            result += part
        return result


def _take_arguments(
    pending: list[tuple[Token, frozenset[str]]], macro: Macro
) -> list[list[Token]] | None:
    if not pending or pending[-1][0].text != "(":
        return None
    wanted = len(macro.parameters or ())
    arguments: list[list[Token]] = [[]]
    depth = 0
    for index in range(len(pending) - 2, -1, -1):
        token = pending[index][0]
        if depth == 0 and token.text == ")":
            del pending[index:]
            return arguments + [[] for _ in range(wanted - len(arguments))]
        depth += (token.text == "(") - (token.text == ")")
        if depth == 0 and token.text == "," and not (macro.variadic and len(arguments) == wanted):
            arguments.append([])
        else:
            arguments[-1].append(token)
    return None


def pragma_operands(tokens: Sequence[Token]) -> list[tuple[int, list[Token]]]:
    """For each `_Pragma("...")`, which is four tokens long: its index and its tokens."""
    found = []
    for index in range(len(tokens) - 3):
        if tokens[index].text == "_Pragma" and tokens[index + 2].kind == "string":
            text = tokens[index + 2].text.partition('"')[2][:-1]
            found.append((index, tokenize(encode(text.replace('\\"', '"').replace("\\\\", "\\")))))
    return found
