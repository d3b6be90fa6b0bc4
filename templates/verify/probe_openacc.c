/* Says where an OpenACC kernel really runs, in the words of probe.c. */
#include <openacc.h>
#include <stdio.h>

int main(void) {
  int on_host = 1, witness[1] = {0};
#pragma acc parallel num_gangs(1) copyout(on_host) copyin(witness)
  {
    on_host = acc_on_device(acc_device_host);
    witness[0] = 1;
  }
  puts(on_host ? "host" : witness[0] ? "shared memory" : "separate memory");
  return 0;
}
