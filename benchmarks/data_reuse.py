"""The data-reuse table: each sample as written, as rewritten, and with the reference mapping.

    python -m benchmarks.data_reuse prepare FOLDER    rewrite and build; needs no GPU
    python -m benchmarks.data_reuse run FOLDER        run; needs only Python and the NVIDIA driver

docs/benchmarks.md gives the method.
"""

from __future__ import annotations

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from annotator.errors import AnnotateError
from annotator.run.compare import Comparison
from annotator.run.device import Device
from annotator.run.discovery import build_probe, check_probe, gpu_device
from annotator.run.program import Program, Run, build
from annotator.run.toolchain import Compiler, Gpu, find_compilers, find_gpu
from benchmarks.runtime import pack_runtime, unpack_runtime

ROOT = Path(__file__).resolve().parents[1]
VARIANTS = ("original", "annotate", "reference")
ARGUMENTS = {
    "laplace": ("2048", "200"),
    "lud": ("1024",),
    "three_matrices": ("3072",),
    "bfs": ("8000000",),
    "needleman_wunsch": ("1024",),
}
RUN_SECONDS = 120
HEADER = (
    "| Program | Version | Allocations | Frees | Copies to GPU | Copies to host | MB "
    "| Seconds (range) | Speed-up |\n| --- | --- |" + " ---: |" * 7
)


@dataclass(frozen=True)
class Measurement:
    sample: str
    variant: str
    runs: Sequence[Run]

    @property
    def seconds(self) -> float:
        return statistics.median(run.seconds for run in self.runs)


def source_of(sample: str, variant: str) -> bytes:
    if variant == "reference":
        return (ROOT / "benchmarks" / "expert" / f"{sample}.c").read_bytes()
    path = ROOT / "samples" / f"{sample}.c"
    if variant == "original":
        return path.read_bytes()
    from annotator import api  # Needs libclang, which the machine with the GPU may lack.

    (result,) = api.rewrite([path], api.Options()).files
    if result.failed:
        raise AnnotateError("\n".join(map(str, result.findings)))
    return result.after


def prepare(folder: Path, compiler: Compiler, capability: int, variants: Sequence[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / "manifest.json"
    manifest.unlink(missing_ok=True)  # A build that stops half way must not look complete.
    device = gpu_device(Gpu(f"sm_{capability}", capability), compiler, folder)
    probe = build_probe(device, folder)
    for sample in ARGUMENTS:
        for variant in variants:
            print(f"building {sample} ({variant}) with {compiler}", file=sys.stderr)
            source = folder / f"{sample}.{variant}.c"
            source.write_bytes(source_of(sample, variant))
            build(device, [source], source.with_suffix(""))
    pack_runtime(compiler, probe, folder)
    record = {"family": compiler.family, "version": compiler.version, "variants": variants}
    manifest.write_text(json.dumps(record))


def run(folder: Path, repeats: int) -> None:
    gpu = find_gpu()
    if gpu is None:
        raise AnnotateError("no GPU: `nvidia-smi` is missing or lists no card")
    try:
        record = json.loads((folder / "manifest.json").read_text())
    except FileNotFoundError as error:
        raise AnnotateError(f"{folder} holds no builds; run `prepare` first") from error
    compiler = Compiler(Path(record["family"]), record["family"], record["version"])
    with tempfile.TemporaryDirectory() as libraries:
        unpack_runtime(folder, Path(libraries))
        device = Device("gpu", gpu.name, compiler, (), folder / "monitor.so")
        check_probe(device, folder / "probe")
        probes = [Program(folder / "probe", device).run() for _ in range(repeats)]
        start_up = statistics.median(probe.seconds for probe in probes)
        print(f"{device}. Whole processes, median of {repeats}.")
        print(f"A program with one empty kernel takes {start_up:.2f} s.\n\n{HEADER}")
        for sample in ARGUMENTS:
            measurements = measure(folder, device, sample, record["variants"], repeats)
            check_results(measurements)
            for measurement in measurements:
                print(format_row(measurement, measurements[0]), flush=True)
    print("\nEvery run passed its own check and printed the same as the original.\n")


def measure(
    folder: Path, device: Device, sample: str, variants: Sequence[str], repeats: int
) -> list[Measurement]:
    runs: dict[str, list[Run]] = {variant: [] for variant in variants}
    for _ in range(repeats):
        for variant in variants:  # Interleaved, so that drift in the machine is shared out.
            program = Program(folder / f"{sample}.{variant}", device)
            runs[variant].append(program.run(ARGUMENTS[sample], timeout=RUN_SECONDS))
    return [Measurement(sample, variant, runs[variant]) for variant in variants]


def check_results(measurements: Sequence[Measurement]) -> None:
    expected = measurements[0].runs[0]
    for measurement in measurements:
        name = f"{measurement.sample} ({measurement.variant})"
        for each in measurement.runs:
            if each.failure or each.status:
                problem = each.failure or f"exited with status {each.status}"
                raise AnnotateError(f"{name} {problem}\n{each.stdout}{each.stderr}")
            if difference := Comparison().first_difference(expected, each):
                raise AnnotateError(f"{name} differs from the original: {difference}")


def format_row(measurement: Measurement, original: Measurement) -> str:
    counts = measurement.runs[0].counts
    assert counts is not None
    times = [each.seconds for each in measurement.runs]
    calls = (counts.allocations, counts.frees, counts.copies_to_device, counts.copies_to_host)
    command = " ".join([measurement.sample, *ARGUMENTS[measurement.sample]])
    cells = [
        f"`{command}`" if measurement is original else "",
        measurement.variant,
        *(f"{count:,}" for count in calls),
        f"{counts.bytes_moved / 1e6:,.1f}",
        f"{measurement.seconds:.2f} ({min(times):.2f} to {max(times):.2f})",
        f"{original.seconds / measurement.seconds:.1f}",
    ]
    return f"| {' | '.join(cells)} |"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    steps = parser.add_subparsers(dest="step", required=True)
    preparing = steps.add_parser("prepare")
    preparing.add_argument("folder", type=Path)
    preparing.add_argument("--compiler", help="a Clang or GCC that can offload to NVIDIA GPUs")
    preparing.add_argument("--capability", type=int, default=90, help="90 for sm_90, the default")
    preparing.add_argument("--without", choices=VARIANTS[1:], help="leave one version out")
    running = steps.add_parser("run")
    running.add_argument("folder", type=Path)
    running.add_argument("--repeats", type=int, choices=range(1, 100), default=3, metavar="N")
    return parser.parse_args()


def main() -> int:
    args = parse_arguments()
    try:
        if args.step == "run":
            run(args.folder.resolve(), args.repeats)
        elif compiler := next(find_compilers(args.compiler), None):
            variants = [variant for variant in VARIANTS if variant != args.without]
            prepare(args.folder.resolve(), compiler, args.capability, variants)
        else:
            raise AnnotateError("neither Clang nor GCC was found")
    except AnnotateError as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
