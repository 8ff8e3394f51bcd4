/* A plain C program whose step is a few calls of cublasDgemm, as in a blocked solver. It checks
 * samples of each result on the host, and prints a step's median time in microseconds.
 *
 * With the arguments m, n and k, it prints the host's time for one such call instead, in
 * nanoseconds: of cublasDgemm and then of cublasLtMatmul, each first straight from the library and
 * then as it is linked, which a preloaded library may change. The two take turns. */

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define TEXT_OF(words) #words
#define TEXT(macro) TEXT_OF(macro)

enum { kLd = 4096, kShapes = 4, kRounds = 101, kCallsInRound = 100 };
static const int kSizes[kShapes][3] = {
    {96, 96, 2048}, {4000, 4000, 128}, {4096, 48, 4096}, {1000, 1000, 1000}};

static cublasHandle_t handle;
static double *host_a, *host_b, *a, *b, *c;
static const double one = 1, zero = 0;

static void require(int status) {
  if (status == 0) return;
  fprintf(stderr, "a call failed with status %d\n", status);
  exit(1);
}

static double now_us(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return 1e6 * now.tv_sec + 1e-3 * now.tv_nsec;
}

static int before(const void* x, const void* y) { return *(const double*)x > *(const double*)y; }

static double median(double* values) {
  qsort(values, kRounds, sizeof *values, before);
  return values[kRounds / 2];
}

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

static void print_host_times(const int* size) {
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t of_a, of_b, of_c;
  cublasLtMatmulPreference_t preference;
  cublasLtMatmulHeuristicResult_t choice;
  cublasLtHandle_t lt = (cublasLtHandle_t)handle;
  int count;
  require(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_64F, CUDA_R_64F));
  require(cublasLtMatrixLayoutCreate(&of_a, CUDA_R_64F, size[0], size[2], kLd));
  require(cublasLtMatrixLayoutCreate(&of_b, CUDA_R_64F, size[2], size[1], kLd));
  require(cublasLtMatrixLayoutCreate(&of_c, CUDA_R_64F, size[0], size[1], kLd));
  require(cublasLtMatmulPreferenceCreate(&preference));
  require(cublasLtMatmulAlgoGetHeuristic(lt, operation, of_a, of_b, of_c, of_c, preference, 1,
                                         &choice, &count));
  void* const library = dlopen("libcublas.so." TEXT(CUBLAS_VER_MAJOR), RTLD_LAZY);
  __typeof__(&cublasDgemm_v2) dgemm[] = {dlsym(library, "cublasDgemm_v2"), cublasDgemm_v2};
  __typeof__(&cublasLtMatmul) matmul[] = {dlsym(library, "cublasLtMatmul"), cublasLtMatmul};
  double times_ns[4][kRounds];
  for (int round = 0; round < kRounds; ++round) {
    for (int way = 0; way < 4; ++way) {
      require(cudaDeviceSynchronize());
      const double start_us = now_us();
      for (int call = 0; call < kCallsInRound; ++call) {
        require(way < 2 ? dgemm[way](handle, CUBLAS_OP_N, CUBLAS_OP_N, size[0], size[1], size[2],
                                     &one, a, kLd, b, kLd, &zero, c, kLd)
                        : matmul[way - 2](lt, operation, &one, a, of_a, b, of_b, &zero, c, of_c, c,
                                          of_c, &choice.algo, NULL, 0, NULL));
      }
      times_ns[way][round] = 1e3 * (now_us() - start_us) / kCallsInRound;
    }
  }
  for (int way = 0; way < 4; ++way) printf("%.0f\n", median(times_ns[way]));
}

static double* random_matrix(double** on_device) {
  const size_t bytes = sizeof(double) * kLd * kLd;
  double* values = malloc(bytes);
  for (int i = 0; i < kLd * kLd; ++i) values[i] = 2.0 * rand() / RAND_MAX - 1;
  require(cudaMalloc((void**)on_device, bytes));
  require(cudaMemcpy(*on_device, values, bytes, cudaMemcpyHostToDevice));
  return values;
}

int main(int argc, char** argv) {
  require(cublasCreate(&handle));
  host_a = random_matrix(&a);
  host_b = random_matrix(&b);
  require(cudaMalloc((void**)&c, sizeof *c * kLd * kLd));
  if (argc == 4) {
    print_host_times((int[]){atoi(argv[1]), atoi(argv[2]), atoi(argv[3])});
    return 0;
  }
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
