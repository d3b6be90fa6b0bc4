/* Says where a kernel really runs: offloading runtimes fall back to the host in silence. */
#include <omp.h>
#include <stdio.h>

int main(void) {
  int on_host = 1, witness[1] = {0};
#pragma omp target map(from: on_host) map(to: witness)
  {
    on_host = omp_is_initial_device();
    witness[0] = 1;
  }
  puts(on_host ? "host" : witness[0] ? "shared memory" : "separate memory");
  return 0;
}
