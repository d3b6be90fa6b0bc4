"""What a file's suffix says about it."""

from pathlib import Path

CXX_SOURCES = frozenset({".cc", ".cpp", ".cxx", ".c++", ".C"})
CXX_HEADERS = frozenset({".hh", ".hpp", ".hxx"})
CXX_FILES = CXX_SOURCES | CXX_HEADERS
SOURCES = CXX_SOURCES | {".c"}
HEADERS = CXX_HEADERS | {".h"}


def ranges_path(source: Path) -> Path:
    """Where `annotate train` keeps the ranges that it saw in the file's code."""
    return source.with_name(f"{source.name}.ranges.json")


def deltas_path(source: Path) -> Path:
    """Where it keeps the tables that predict the loads of the file's loops."""
    return source.with_name(f"{source.name}.deltas.json")
