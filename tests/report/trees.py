"""Small programs whose reports are known."""

import subprocess
import sys

HEAT = """\
#include <stdio.h>
#include <stdlib.h>
void log_state(double *values);
void simulate(int n, int steps) {
  double *u = calloc(n, sizeof *u);
  for (int step = 0; step < steps; step++) {
    #pragma omp target teams distribute parallel for map(tofrom: u[0:n])
    for (int i = 0; i < n; i++) u[i] = 0.5 * u[i] + i;
    if (step % 10 == 0) {
      printf("%g\\n", u[n / 2]);
    }
  }
  printf("%g\\n", u[0] + u[n - 1]);
}
"""


def blocked(name, length):
    """Its `b` is copied on every step, because of the call on line 7."""
    return f"""\
void log_state(double *values);
void {name}(int n, int steps, double *b) {{
  for (int step = 0; step < steps; step++) {{
    #pragma omp target teams distribute parallel for map(tofrom: b[0:{length}])
    for (int i = 0; i < {length}; i++)
      b[i] += i;
    for (int k = 0; log_state(b), k < 1; k++) {{}}
  }}
}}
"""


def write_tree(write):
    write("heat.c", HEAT)
    write("a_small.c", blocked("small", "n"))
    write("deep/large.c", blocked("large", "n * n"))
    write("broken.c", "#pragma omp target\nint f( {\n")
    write("plain.c", "int twice(int x) { return 2 * x; }\n")


def report(*arguments, **settings):
    command = [sys.executable, "-m", "annotator", "report", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, **settings)
