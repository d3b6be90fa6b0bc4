#include <heat.h>

/* One time step. The two ends keep their temperatures. */
void relax(const double *restrict u, double *restrict next) {
  #pragma acc parallel loop copyin(u[0:CELLS]) copy(next[0:CELLS])
  for (int i = 1; i < CELLS - 1; i++)
    next[i] = u[i] + RATE * (u[i - 1] - 2 * u[i] + u[i + 1]);
}
