// Fails unless a kernel runs: nvcc may be newer than the driver, or older than the card.
#include <stdio.h>

__global__ void answer(int *value) { *value = 42; }

int main() {
  int *device = nullptr, value = 0;
  cudaError_t error = cudaMalloc((void **)&device, sizeof value);
  if (error == cudaSuccess) {
    answer<<<1, 1>>>(device);
    error = cudaGetLastError();
  }
  if (error == cudaSuccess) error = cudaMemcpy(&value, device, sizeof value, cudaMemcpyDeviceToHost);
  if (error == cudaSuccess) error = cudaFree(device);
  if (error != cudaSuccess) fprintf(stderr, "a test kernel failed: %s\n", cudaGetErrorString(error));
  return error != cudaSuccess || value != 42;
}
