"""The library functions that CUDA has too."""

from __future__ import annotations

import re

from ...analysis.loops.obstacle import Obstacle
from ...ir import expressions as e
from ...ir import types as t

REDUCERS = {
    "+": "Sum",
    "*": "Product",
    "min": "Least",
    "max": "Greatest",
    "&": "BitAnd",
    "|": "BitOr",
    "^": "BitXor",
    "&&": "All",
    "||": "Any",
}
"""The operators of a reduction, and their names in the runtime's header."""
QUERIES = {
    "omp_get_team_num": ("int(blockIdx.x)",) * 2,
    "omp_get_num_teams": ("int(gridDim.x)",) * 2,
    "omp_get_thread_limit": ("int(blockDim.x)",) * 2,
    "omp_get_max_threads": ("int(blockDim.x)",) * 2,
    "omp_get_thread_num": ("0", "int(threadIdx.x)"),
    "omp_get_num_threads": ("1", "int(blockDim.x)"),
}
"""For a thread that is alone, and for one of the whole block."""
_MATHEMATICS = re.compile(
    r"(a?(sin|cos|tan)h?|atan2|exp(2|10|m1)?|log(2|10|1p|b)?|pow|sqrt|cbrt|hypot|erfc?|[tl]gamma"
    r"|fabs|fmin|fmax|fmod|fma|fdim|copysign|remainder|nextafter|floor|ceil|trunc|round|rint"
    r"|nearbyint)(f?)"
)
_AS_THEY_ARE = re.compile(
    r"l?l?abs|(l?lround|l?lrint|ldexp|scalbn|frexp|modf|sincos)f?|isnan|isinf|isfinite|signbit"
    r"|memcpy|memset|printf"
)
_FIXED_POINT = re.compile(
    r"fx\w*?((32|64)_(sh[lr]|round|mulr?|div|clamp|sqrt|exp|log|a?(sin|cos)|atan2?)"
    r"|((32|64)_(from|to)|_check)_(float|double))"
)
_PLACE = re.compile(r'".+:\d+: .+"')
"""What the function that converts an input is given for a checked build."""
_CLASSIFIES = re.compile(r"isnan|isinf|isfinite|signbit|l?l(round|rint)")
_RENAMED = {
    "popcount": "__popc({})",
    "popcountl": "__popcll({})",
    "popcountll": "__popcll({})",
    "clz": "__clz({})",
    "clzl": "__clzll({})",
    "clzll": "__clzll({})",
    "ctz": "(__ffs({}) - 1)",
    "ctzl": "(__ffsll({}) - 1)",
    "ctzll": "(__ffsll({}) - 1)",
    "expect": "({})",
    "isinf_sign": "annotate::infinite_sign({})",
    "swap": "annotate::swap({}, {})",
    "omp_is_initial_device": "0",
    **dict.fromkeys(("inf", "inff", "huge_val", "huge_valf"), "(({type})INFINITY)"),
    **dict.fromkeys(("nan", "nanf"), "(({type})NAN)"),
    **{
        f"numeric_limits::{name}": f"annotate::Limits<{{type}}>::{name}"
        for name in ("min", "max", "lowest", "epsilon", "infinity")
    },
}


class NeedsThreads(Obstacle):
    """The code counts on OpenMP's teams and threads, and not only on its loops' iterations."""


def bare_name(callee: e.FunctionRef) -> str:
    return re.sub(r"^(std::|__builtin_|__tg_)", "", callee.name)


def is_library_name(name: str) -> bool:
    return bool(_MATHEMATICS.fullmatch(name) or _AS_THEY_ARE.fullmatch(name))


def is_mathematics(callee: e.Expr) -> bool:
    """Whether it is a library function that does nothing but give a number."""
    if not isinstance(callee, e.FunctionRef) or not (callee.system or "__builtin" in callee.name):
        return False
    name = bare_name(callee)
    pure = name in ("min", "max", "abs", "labs", "llabs") or (name in _RENAMED and name != "swap")
    return pure or _MATHEMATICS.fullmatch(name) is not None


def is_arithmetic(call: e.Call) -> bool:
    """Mathematics, or a routine of fixed-point code, which stands for an operator."""
    name = call.callee.name if isinstance(call.callee, e.FunctionRef) else ""
    last = e.without_casts(call.arguments[1]) if len(call.arguments) == 2 else None
    reads = name.startswith("read_") and isinstance(last, e.Literal) and _PLACE.fullmatch(last.text)
    return bool(reads or _FIXED_POINT.fullmatch(name)) or is_mathematics(call.callee)


def is_on_host_too(callee: e.Expr) -> bool:
    """Whether it is mathematics that a launcher may call, as it may not `__clz`."""
    spelled = _RENAMED.get(bare_name(callee), "") if isinstance(callee, e.FunctionRef) else ""
    return is_mathematics(callee) and not re.search("__|infinite_sign", spelled)


def _is_alike(a: t.Type, b: t.Type) -> bool:
    return t.is_floating(a) == t.is_floating(b) and a.size == b.size


def library_call(call: e.Call, arguments: list[str], result: str) -> str:
    """`result` spells the call's type."""
    assert isinstance(call.callee, e.FunctionRef)
    name = bare_name(call.callee)
    if name in _RENAMED:
        return _RENAMED[name].format(*arguments, type=result)
    if name == "abs" and t.is_floating(call.type):
        name = "fabs"
    if found := _MATHEMATICS.fullmatch(name):
        # The precision follows the result, as it does for C++'s overloads and <tgmath.h>.
        # CUDA's own overloads would make `pow(float, int)` a `float`.
        pairs = zip(arguments, call.arguments, strict=True)
        same = (x if _is_alike(given.type, call.type) else f"({result})({x})" for x, given in pairs)
        return f"{found[1]}{'f' * (result == 'float')}({', '.join(same)})"
    if _CLASSIFIES.fullmatch(name) and t.is_integer(call.arguments[0].type):
        return f"{name}((double)({arguments[0]}))"  # CUDA lacks C++'s overloads for integers
    if _AS_THEY_ARE.fullmatch(name) or name.startswith("annotate::"):
        return f"{name}({', '.join(arguments)})"
    if name in QUERIES:
        raise NeedsThreads(f"it calls `{name}`, on ", call.span)
    raise Obstacle(f"it calls `{call.callee.name}`, which CUDA lacks, on ", call.span)
