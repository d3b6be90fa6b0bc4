"""Counts the instructions of a sample's computation on an ARM with no FPU, under QEMU."""

from __future__ import annotations

import os
import subprocess
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from annotator.errors import AnnotateError

COMPILER = ("arm-linux-gnueabi-gcc", "-O2", "-static", "-mfloat-abi=soft")
_CLOCK = b"gettimeofday"
# QEMU 8.1 renamed the setting.
_ONE_BY_ONE = {"QEMU_SINGLESTEP": "1", "QEMU_ONE_INSN_PER_TB": "1"}


def count_instructions(executable: Path, arguments: Sequence[str]) -> Counter[str]:
    """By function, between the sample's two readings of the clock. QEMU logs a line for each."""
    command = ["qemu-arm", "-d", "exec,nochain", "-D", "/dev/stderr", executable, *arguments]
    counts: Counter[bytes] = Counter()
    readings, reading = 0, False
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, env=os.environ | _ONE_BY_ONE
    ) as process:
        for line in process.stderr or ():
            function = line.rpartition(b" ")[2]
            readings += _CLOCK in function and not reading
            reading = _CLOCK in function or (reading and b"clock" in function)
            if readings == 1 and not reading:
                counts[function] += 1
    if process.returncode or readings != 2:
        raise AnnotateError(f"{executable.name} did not finish its computation under qemu-arm")
    return Counter({function.decode().strip(): count for function, count in counts.items()})
