"""How long `annotate --diff` takes on a C file, against compiling that file with Clang.

    python -m benchmarks.latency [FILE]

Exits with 1 if the ratio is over the limit. docs/benchmarks.md gives the method.
"""

from __future__ import annotations

import argparse
import os
import platform
import shlex
import shutil
import statistics
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.process import execute
from annotator.run.toolchain import find_compilers

SAMPLE = Path(__file__).resolve().parents[1] / "samples" / "bfs.c"
LIMIT = 4.0
WARM_UP = 3
RUN_SECONDS = 60


# pip compiles the modules that it installs; in a checkout, the warm-up runs must be allowed to.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


def time_once(command: Sequence[str], source: Path, statuses: Sequence[int]) -> float:
    """Time `command` on a copy of `source` in a new folder, where no cache can know it."""
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copy(source, scratch)
        done = execute([*command, source.name], timeout=RUN_SECONDS, folder=Path(scratch))
    # Python also exits with 1 when it crashes; a real difference comes with a diff.
    if done.status not in statuses or (done.status and not done.stdout):
        raise AnnotateError(f"`{shlex.join(command)}` exited with {done.status}:\n{done.stderr}")
    return done.seconds


def compare(source: Path, annotate: str, runs: int) -> float:
    """Print both timings, and return their ratio."""
    clang = next((found for found in find_compilers() if found.family == "clang"), None)
    if clang is None:
        raise AnnotateError("Clang was not found")
    tool, compiler = [annotate, "--diff"], [str(clang.path), "-O2", "-fopenmp", "-c"]
    rounds = [
        (time_once(tool, source, (0, 1)), time_once(compiler, source, (0,)))
        for _ in range(WARM_UP + runs)
    ]
    ours, theirs = zip(*rounds[WARM_UP:], strict=True)
    ratio: float = statistics.median(ours) / statistics.median(theirs)

    lines = len(source.read_bytes().splitlines())
    print(f"{source.name}, {lines} lines; {clang}, Python {platform.python_version()}, ", end="")
    print(f"{os.cpu_count()} {platform.machine()} cores; {runs} alternating runs.\n")
    print("| Command | Median (ms) | Range (ms) |\n| --- | ---: | ---: |")
    for title, times in (("annotate --diff", ours), ("clang -O2 -fopenmp -c", theirs)):
        spread = f"{min(times) * 1e3:.0f} to {max(times) * 1e3:.0f}"
        print(f"| `{title}` | {statistics.median(times) * 1e3:.0f} | {spread} |")
    print(f"\nRatio: {ratio:.2f} (limit {LIMIT:g})")
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("file", nargs="?", type=Path, default=SAMPLE)
    parser.add_argument("--runs", type=int, choices=range(1, 1000), default=20, metavar="N")
    args = parser.parse_args()
    annotate = shutil.which("annotate", path=Path(sys.executable).parent) or "annotate"
    try:
        return 0 if compare(args.file, annotate, args.runs) <= LIMIT else 1
    except (AnnotateError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
