"""Identifiers that mean in CUDA C++ what the author's did."""

from __future__ import annotations

import re
from collections.abc import Hashable
from itertools import count

from .library import is_library_name

_WORDS = """
alignas alignof and and_eq asm bitand bitor bool catch char8_t char16_t char32_t class compl concept
const_cast consteval constexpr constinit decltype delete dynamic_cast explicit export false friend
mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public
reinterpret_cast requires static_assert static_cast template this thread_local throw true try typeid
typename using virtual wchar_t xor xor_eq
annotate std dim3 threadIdx blockIdx blockDim gridDim warpSize
assert errno linux unix major minor stdin stdout stderr EOF NULL NAN INFINITY HUGE_VAL
BUFSIZ MAXFLOAT BIG_ENDIAN LITTLE_ENDIAN BYTE_ORDER MAX_INPUT NZERO alloca offsetof
THREADS POINTS LANES TEAMS UNROLL ROWS COLUMNS DEPTH OWNED
"""
_RESERVED = frozenset(_WORDS.split())
"""Keywords, the macros of CUDA's headers, and the parameters of the schedules' templates."""
_SYSTEM_MACROS = re.compile(
    r"M_(E|LOG2E|LOG10E|LN2|LN10|PI(_[24])?|[12]_PI|2_SQRTPI|SQRT2|SQRT1_2)|(EXIT|SEEK|FP)_[A-Z]+"
    r"|([SU]?CHAR|U?(SHRT|INT|L?LONG)|RAND|PATH|NAME|LINE|TMP|FILENAME)_(MAX|MIN|BIT)"
)


def identifier(wanted: str) -> str:
    """The templates' own variables end in `_`, so these never do."""
    last = re.sub(r"<.*>", "", wanted).rpartition("::")[2]
    name = re.sub(r"\W+", "_", last, flags=re.ASCII).strip("_") or "unnamed"
    if name == "this":
        return "self"
    taken = name in _RESERVED or _SYSTEM_MACROS.fullmatch(name) or is_library_name(name)
    return f"my_{name}" if taken or name[0].isdigit() else name


class Names:
    def __init__(self, outer: Names | None = None) -> None:
        self._outer = outer
        self._given: dict[Hashable, str] = {}
        self._claimed: set[str] = set()
        self._spellings: dict[str, str] = {}
        self._inner: set[str] = set()
        """Those of inner scopes, which would hide anything that took them later."""

    def _is_claimed(self, name: str) -> bool:
        return name in self._claimed or (self._outer is not None and self._outer._is_claimed(name))

    def _free(self, wanted: str) -> str:
        stem, used = identifier(wanted), self._inner.union(self._spellings.values())
        names = (f"{stem}_{n}" if n > 1 else stem for n in count(1))
        name = next(name for name in names if not self._is_claimed(name) and name not in used)
        if self._outer is not None:
            self._outer._inner.add(name)
        return name

    def claim(self, owner: Hashable, wanted: str) -> str:
        """A name that nothing else has."""
        if owner not in self._given:
            self._given[owner] = self._free(wanted)
            self._claimed.add(self._given[owner])
        return self._given[owner]

    def scoped(self, owner: Hashable, wanted: str) -> str:
        """For a variable that keeps its place, and so may share a name as it did."""
        if not wanted:
            return self.claim(owner, wanted)
        if owner not in self._given and wanted not in self._spellings:
            self._spellings[wanted] = self._free(wanted)
        return self._given.get(owner) or self._spellings[wanted]
