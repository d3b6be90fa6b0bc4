"""The data-reuse rule."""

from __future__ import annotations

from ..rule import Rule
from .findings import run
from .retraction import retract

_EXPLANATION = """\
Each kernel copies the arrays in its map clauses to the device and back. Where kernels run in a
loop, or one after another, most of those copies carry values that the other side already has.

The rule keeps such arrays on the device. It puts a `target data` region round the kernels, or
`enter data` and `exit data` where braces do not fit, and a `target update` wherever the host
touches an array in between. It follows aliases, swapped pointers and calls into the other files
of the run. The kernels keep their own clauses, which cost nothing while the data is present.

Every line that it adds ends in `/* annotate: data-reuse */`. The next run plans as if those lines
were absent, so they follow later changes to the code. Delete the comment to take a line over.

Where it cannot show that the program's output stays the same, it leaves that array alone and says
why. `#pragma annotate ignore(data-reuse)` turns it off for the statement or function below.
"""

_EXAMPLE = """\
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  int n = 1000 * argc;
  double *u = calloc(n, sizeof *u);
  for (int step = 0; step < 100; step++) {
    #pragma omp target teams distribute parallel for map(tofrom: u[0:n])
    for (int i = 0; i < n; i++)
      u[i] = 0.5 * u[i] + i;
    if (step % 10 == 0) {
      printf("%g\\n", u[n / 2]);
    }
  }
  printf("%g\\n", u[0] + u[n - 1]);
  free(u);
}
"""

RULE = Rule(
    "data-reuse",
    "Keeps arrays on the device between kernels",
    _EXPLANATION,
    _EXAMPLE,
    run,
    stage=50,
    retract=retract,
)
