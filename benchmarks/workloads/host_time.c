/* `host_time M N K` prints the host's time for one call of a bf16 linear layer, in nanoseconds: of
 * cublasGemmEx and then of cublasLtMatmul, each first straight from the library and then as it is
 * linked, which a preloaded library may change. The four take turns. The sizes are row-major. */

#include <cublasLt.h>
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <dlfcn.h>

#include "timing.h"

#define TEXT_OF(words) #words
#define TEXT(macro) TEXT_OF(macro)

enum { kWays = 4, kCallsInRound = 50 };
/* As PyTorch gives them. */
static const size_t kHandleWorkspaceBytes = 32 << 20, kWorkspaceBytes = 1 << 20;

static void* zeros(size_t bytes) {
  void* data;
  require(cudaMalloc(&data, bytes));
  require(cudaMemset(data, 0, bytes));
  return data;
}

int main(int argc, char** argv) {
  require(argc != 4);
  const int m = atoi(argv[1]), n = atoi(argv[2]), k = atoi(argv[3]);
  const float one = 1, zero = 0;
  const cudaDataType type = CUDA_R_16BF;
  const cublasOperation_t transposed = CUBLAS_OP_T;
  void *x = zeros(2ul * m * k), *weights = zeros(2ul * n * k), *y = zeros(2ul * m * n);
  void* const workspace = zeros(kHandleWorkspaceBytes);
  cublasHandle_t handle;
  require(cublasCreate(&handle));
  require(cublasSetWorkspace(handle, workspace, kHandleWorkspaceBytes));

  const cublasLtHandle_t lt = (cublasLtHandle_t)handle;
  cublasLtMatmulDesc_t operation;
  cublasLtMatrixLayout_t of_weights, of_x, of_y;
  cublasLtMatmulPreference_t preference;
  cublasLtMatmulHeuristicResult_t choice;
  int count;
  require(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
  require(cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed,
                                         sizeof transposed));
  require(cublasLtMatrixLayoutCreate(&of_weights, type, k, n, k));
  require(cublasLtMatrixLayoutCreate(&of_x, type, k, m, k));
  require(cublasLtMatrixLayoutCreate(&of_y, type, n, m, n));
  require(cublasLtMatmulPreferenceCreate(&preference));
  require(cublasLtMatmulPreferenceSetAttribute(preference, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                               &kWorkspaceBytes, sizeof kWorkspaceBytes));
  require(cublasLtMatmulAlgoGetHeuristic(lt, operation, of_weights, of_x, of_y, of_y, preference, 1,
                                         &choice, &count));

  void* const library = dlopen("libcublas.so." TEXT(CUBLAS_VER_MAJOR), RTLD_LAZY);
  __typeof__(&cublasGemmEx) gemm[] = {dlsym(library, "cublasGemmEx"), cublasGemmEx};
  __typeof__(&cublasLtMatmul) matmul[] = {dlsym(library, "cublasLtMatmul"), cublasLtMatmul};
  double times_ns[kWays][kRounds];
  for (int round = 0; round < kRounds; ++round) {
    for (int way = 0; way < kWays; ++way) {
      require(cudaDeviceSynchronize());
      const double start_us = now_us();
      for (int call = 0; call < kCallsInRound; ++call) {
        require(way < 2 ? gemm[way](handle, transposed, CUBLAS_OP_N, n, m, k, &one, weights, type,
                                    k, x, type, k, &zero, y, type, n, CUBLAS_COMPUTE_32F,
                                    CUBLAS_GEMM_DEFAULT_TENSOR_OP)
                        : matmul[way - 2](lt, operation, &one, weights, of_weights, x, of_x, &zero,
                                          y, of_y, y, of_y, &choice.algo, workspace,
                                          kWorkspaceBytes, NULL));
      }
      times_ns[way][round] = 1e3 * (now_us() - start_us) / kCallsInRound;
    }
  }
  for (int way = 0; way < kWays; ++way) printf("%.0f\n", median(times_ns[way]));
  return 0;
}
