"""The command line."""

from __future__ import annotations

import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from typing import NoReturn

from annotator.errors import AnnotateError
from annotator.garbage import collect_rarely

_INTERRUPTED = 130


def run() -> NoReturn:
    """The installed command. It skips the interpreter's teardown, which a hook would wait for."""
    status = main()
    atexit._run_exitfuncs()
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)


def main(arguments: Sequence[str] | None = None) -> int:
    # A stream that the caller has closed is None.
    sys.stdout, sys.stderr = (s or io.TextIOWrapper(io.BytesIO()) for s in (sys.stdout, sys.stderr))
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    collect_rarely()
    try:
        status = _dispatch(list(sys.argv[1:] if arguments is None else arguments))
        sys.stdout.flush()
        return status
    except AnnotateError as error:
        print(f"annotate: error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return _INTERRUPTED
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 1
        where = f"{error.filename}: " if error.filename else ""
        print(f"annotate: error: {where}{error.strerror or error}", file=sys.stderr)
        return 2
    finally:
        gc.freeze()  # spares the collection at exit


def _dispatch(arguments: list[str]) -> int:
    from .arguments import COMMANDS

    is_named = bool(arguments) and arguments[0] in COMMANDS
    command, *rest = arguments if is_named else ["rewrite", *arguments]
    return int(import_module(f"{__name__}.{command}").run(rest))
