"""What the benchmarks with a `prepare` and a `run` step share."""

from __future__ import annotations

import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.cuda import CudaBuilder, find_cuda_device


def on_gpu(step: Callable[[CudaBuilder, Path], list[str]]) -> None:
    """The step gets a scratch folder, and gives what went wrong."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name).resolve()
        with CudaBuilder(find_cuda_device(), scratch) as builder:
            problems = step(builder, scratch)
    if problems:
        raise AnnotateError("\nerror: ".join(problems))


def exit_status(main: Callable[[], None]) -> int:
    try:
        main()
    except (AnnotateError, OSError) as error:
        sys.stdout.flush()
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0
