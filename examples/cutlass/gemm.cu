// A GEMM through CUTLASS's device API, on the tensor cores of sm_80 and later.

#include <cutlass/gemm/device/gemm.h>

template <int TILE_M, int TILE_N, int STAGES>
cutlass::Status multiply(cutlass::half_t* c, const cutlass::half_t* a, const cutlass::half_t* b,
                         int m, int n, int k, int lda, int ldb, int ldc, cudaStream_t stream) {
  using Half = cutlass::half_t;
  using Rows = cutlass::layout::RowMajor;
  using Gemm = cutlass::gemm::device::Gemm<
      Half, Rows, Half, Rows, Half, Rows, float, cutlass::arch::OpClassTensorOp,
      cutlass::arch::Sm80, cutlass::gemm::GemmShape<TILE_M, TILE_N, 32>,
      cutlass::gemm::GemmShape<TILE_M / 2, TILE_N / 2, 32>, cutlass::gemm::GemmShape<16, 8, 16>,
      cutlass::epilogue::thread::LinearCombination<Half, 8, float, float>,
      cutlass::gemm::threadblock::GemmIdentityThreadblockSwizzle<>, STAGES>;
  const typename Gemm::Arguments arguments{{m, n, k}, {a, lda}, {b, ldb},
                                           {c, ldc},  {c, ldc}, {1.0f, 0.0f}};
  const cutlass::Status status = Gemm::can_implement(arguments);
  return status == cutlass::Status::kSuccess ? Gemm()(arguments, nullptr, stream) : status;
}
