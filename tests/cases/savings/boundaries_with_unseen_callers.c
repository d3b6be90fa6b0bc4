/* The host sets the boundaries of arrays that, for all the function knows, overlap.
 * budget: 33000
 */
void relax(int n, int steps, double *u, double *v) {
  for (int t = 0; t < steps; t++) {
#pragma omp target teams distribute parallel for map(to: u[0:n]) map(tofrom: v[0:n])
    for (int i = 1; i < n - 1; i++) v[i] = (u[i - 1] + u[i + 1]) / 2;
    v[0] = v[1];
#pragma omp target teams distribute parallel for map(to: v[0:n]) map(tofrom: u[0:n])
    for (int i = 1; i < n - 1; i++) u[i] = (v[i - 1] + v[i + 1]) / 2;
    u[n - 1] = u[n - 2];
  }
}
