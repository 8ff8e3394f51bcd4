/* A plain C program whose step is a few calls of cublasDgemm, as in a blocked solver. It checks
 * samples of each result on the host, and prints a step's median time in microseconds. */

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <math.h>
#include <stdio.h>

#include "timing.h"

enum { kLd = 4096, kShapes = 4 };
static const int kSizes[kShapes][3] = {
    {96, 96, 2048}, {4000, 4000, 128}, {4096, 48, 4096}, {1000, 1000, 1000}};

static cublasHandle_t handle;
static double *host_a, *host_b, *a, *b, *c;
static const double one = 1, zero = 0;

static void multiply(const int* size) {
  require(cublasDgemm(handle, CUBLAS_OP_N, CUBLAS_OP_N, size[0], size[1], size[2], &one, a, kLd, b,
                      kLd, &zero, c, kLd));
}

static void check(const int* size) {
  require(cudaMemset(c, 0xff, sizeof *c * kLd * kLd));
  multiply(size);
  for (int sample = 0; sample < 200; ++sample) {
    const int row = rand() % size[0], column = rand() % size[1];
    double found, expected = 0;
    require(cudaMemcpy(&found, c + column * kLd + row, sizeof found, cudaMemcpyDeviceToHost));
    for (int i = 0; i < size[2]; ++i) expected += host_a[i * kLd + row] * host_b[column * kLd + i];
    if (fabs(found - expected) <= 1e-11) continue;
    fprintf(stderr, "wrong: %.17g, expected %.17g\n", found, expected);
    exit(1);
  }
}

static double* random_matrix(double** on_device) {
  const size_t bytes = sizeof(double) * kLd * kLd;
  double* values = malloc(bytes);
  for (int i = 0; i < kLd * kLd; ++i) values[i] = 2.0 * rand() / RAND_MAX - 1;
  require(cudaMalloc((void**)on_device, bytes));
  require(cudaMemcpy(*on_device, values, bytes, cudaMemcpyHostToDevice));
  return values;
}

int main(void) {
  require(cublasCreate(&handle));
  host_a = random_matrix(&a);
  host_b = random_matrix(&b);
  require(cudaMalloc((void**)&c, sizeof *c * kLd * kLd));
  for (int i = 0; i < kShapes; ++i) check(kSizes[i]);
  double times_us[kRounds];
  for (int round = 0; round < kRounds; ++round) {
    const double start_us = now_us();
    for (int i = 0; i < kShapes; ++i) multiply(kSizes[i]);
    require(cudaDeviceSynchronize());
    times_us[round] = now_us() - start_us;
  }
  printf("%.1f\n", median(times_us));
  return 0;
}
