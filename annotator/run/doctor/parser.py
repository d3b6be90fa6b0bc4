"""Probes of what the analyses need. Each imports its library itself, which may be what fails."""

from __future__ import annotations

from importlib import import_module, metadata
from pathlib import Path

from annotator.frontend.flags import libclang_arguments

from .checks import Check, check

_C = b"#include <math.h>\n#include <omp.h>\n#include <stddef.h>\n#include <stdio.h>\n"
_CXX = b"#include <vector>\n"


def try_libclang() -> Check:
    from annotator.frontend.libclang import Parse

    errors = Parse("/probe.c", ["-x", "c"], {"/probe.c": b"int main(void);\n"}).errors()
    if errors:
        return check("libclang", "broken", errors[0].message)
    return check("libclang", "ok", _version("libclang"))


def try_c_headers() -> Check:
    arguments = libclang_arguments(Path("probe.c"), ())
    if "-resource-dir" in arguments:
        builtin = f"Clang's built-in headers, in {arguments[-1]}"
    else:
        builtin = f"GCC's built-in headers, in {arguments[-1]}"
    return _try_headers("c-headers", "/probe.c", _C, f"with {builtin}")


def try_cxx_headers() -> Check:
    return _try_headers("c++-headers", "/probe.cpp", _CXX, "<vector> parses")


def try_islpy() -> Check:
    import_module("islpy").Set("{ [i] : 0 <= i < 2 }").is_empty()
    return check("islpy", "ok", _version("islpy"))


def _try_headers(name: str, path: str, text: bytes, success: str) -> Check:
    from annotator.frontend.libclang import Parse

    errors = Parse(path, libclang_arguments(Path(path), ()), {path: text}).errors()
    if not errors:
        return check(name, "ok", success)
    problem = errors[0].message
    return check(name, "missing" if "not found" in problem else "broken", problem)


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "of an unknown version"
