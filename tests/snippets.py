"""Short ways to write the test programs."""

from pathlib import Path

COMMON = (Path(__file__).parent / "cases" / "common.h").read_text()
ARRAY = 8000
"""The bytes of `a`, `b` or `c` in the first run, which has 1000 elements and 20 steps."""


def expand(text):
    """`@` at the start of a directive stands for the usual kernel, and `EACH` for its loop."""
    text = text.replace("@", "#pragma omp target teams distribute parallel for ")
    text = text.replace("STEPS", "for (int t = 0; t < steps; t++)")
    return text.replace("EACH", "for (int i = 0; i < n; i++)")


def program(body, top="", end="show(a, n);"):
    return expand(
        f"{COMMON}\n{top}\nint main(int argc, char **argv) {{\n"
        "  int n = atoi(argv[1]), steps = atoi(argv[2]);\n"
        "  double *a = make(n, 1), *b = make(n, 2), *c = make(n, 3);\n"
        f"{body}\n  {end}\n  return 0;\n}}\n"
    )
