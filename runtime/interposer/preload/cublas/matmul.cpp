// Stands in for cublasLtMatmul.

#include "runtime/interposer/preload/cublas/versions.hpp"

namespace ksweep::interposer::cublas {
namespace {

KSWEEP_VENDORS(get_of_layout, "libcublasLt", cublasLtMatrixLayoutGetAttribute);
KSWEEP_VENDORS(get_of_operation, "libcublasLt", cublasLtMatmulDescGetAttribute);
KSWEEP_VENDORS(get_of_algorithm, "libcublasLt", cublasLtMatmulAlgoConfigGetAttribute);

// Headers before CUDA 13 have no name for this.
constexpr auto kBatchMode = static_cast<cublasLtMatrixLayoutAttribute_t>(8);

// An attribute that an older library lacks reads as 0, which is the default of each such one.
template <class Value>
Value read(cublasLtMatrixLayout_t layout, cublasLtMatrixLayoutAttribute_t attribute) {
  Value value{};
  std::size_t written = 0;
  get_of_layout(layout, attribute, &value, sizeof value, &written);
  return value;
}

template <class Value>
Value read(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t attribute) {
  Value value{};
  std::size_t written = 0;
  get_of_operation(operation, attribute, static_cast<void*>(&value), sizeof value, &written);
  return value;
}

Layout layout_of(cublasLtMatrixLayout_t given, bool transposed, Call& call) {
  const auto batch = read<std::int32_t>(given, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT);
  if (read<std::int32_t>(given, CUBLASLT_MATRIX_LAYOUT_ORDER) != CUBLASLT_ORDER_COL)
    call.why_no_problem = kOtherOrder;
  if (read<std::int32_t>(given, kBatchMode) != 0) call.why_no_problem = kPointerBatch;
  const Layout stored{
      {blas::cublas::type_of(read<std::int32_t>(given, CUBLASLT_MATRIX_LAYOUT_TYPE)), false,
       read<std::int64_t>(given, CUBLASLT_MATRIX_LAYOUT_LD),
       batch > 1 ? read<std::int64_t>(given, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET) : 0},
      read<std::int64_t>(given, CUBLASLT_MATRIX_LAYOUT_ROWS),
      read<std::int64_t>(given, CUBLASLT_MATRIX_LAYOUT_COLS),
      batch};
  return stored.as_operand(transposed);
}

void read_epilogue(cublasLtMatmulDesc_t operation, Call& call) {
  blas::Gemm& gemm = call.gemm;
  describe_epilogue(blas::cublas::kEpilogues,
                    read<std::uint32_t>(operation, CUBLASLT_MATMUL_DESC_EPILOGUE), call);
  if (!gemm.has_bias) return;
  call.operands.bias = read<const void*>(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER);
  const auto type = read<std::int32_t>(operation, CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE);
  gemm.bias_type = type < 0 ? blas::usual_bias_type(gemm) : blas::cublas::type_of(type);
  if (gemm.batch > 1 && read<std::int64_t>(operation, CUBLASLT_MATMUL_DESC_BIAS_BATCH_STRIDE) != 0)
    call.why_no_problem = "a bias for each matrix of the batch";
}

void read_scales(cublasLtMatmulDesc_t operation, Call& call) {
  const auto scaling = [&](const void* scale, cublasLtMatmulDescAttributes_t attribute) {
    return scaling_of(scale, read<std::int32_t>(operation, attribute), call);
  };
  blas::Operands& operands = call.operands;
  operands.scale_a = read<const void*>(operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER);
  operands.scale_b = read<const void*>(operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER);
  if (operands.scale_a != nullptr || operands.scale_b != nullptr ||
      blas::is_fp8(call.gemm.a.type)) {
    call.gemm.a.scaling = scaling(operands.scale_a, blas::cublas::kScaleModeOfA);
    call.gemm.b.scaling = scaling(operands.scale_b, blas::cublas::kScaleModeOfB);
    call.gemm.fast_accumulation =
        read<std::int8_t>(operation, CUBLASLT_MATMUL_DESC_FAST_ACCUM) != 0;
  }
  for (const auto attribute :
       {CUBLASLT_MATMUL_DESC_C_SCALE_POINTER, CUBLASLT_MATMUL_DESC_D_SCALE_POINTER,
        CUBLASLT_MATMUL_DESC_AMAX_D_POINTER}) {
    if (read<const void*>(operation, attribute) != nullptr)
      call.why_no_problem = "a scale or an amax of the output";
  }
}

struct Arguments {
  cublasLtMatmulDesc_t operation;
  const void *alpha, *beta, *c;
  cublasLtMatrixLayout_t of_a, of_b, of_c, of_d;
};

void describe(const Arguments& given, Call& call) {
  const auto number = [&](cublasLtMatmulDescAttributes_t attribute) {
    return read<std::int32_t>(given.operation, attribute);
  };
  const Layout a = layout_of(given.of_a, number(CUBLASLT_MATMUL_DESC_TRANSA) != CUBLAS_OP_N, call);
  const Layout b = layout_of(given.of_b, number(CUBLASLT_MATMUL_DESC_TRANSB) != CUBLAS_OP_N, call);
  const Layout d = layout_of(given.of_d, false, call);
  describe_sizes(a, b, d, call);
  blas::Gemm& gemm = call.gemm;
  if (gemm.a.type != blas::Type::other) {
    read_compute_type(static_cast<cublasComputeType_t>(number(CUBLASLT_MATMUL_DESC_COMPUTE_TYPE)),
                      call);
    if (blas::cublas::type_of(number(CUBLASLT_MATMUL_DESC_SCALE_TYPE)) != gemm.sum_type())
      call.why_no_problem = kOtherScalarType;
  }
  if (number(CUBLASLT_MATMUL_DESC_TRANSC) != CUBLAS_OP_N ||
      number(CUBLASLT_MATMUL_DESC_FILL_MODE) != CUBLAS_FILL_MODE_FULL)
    call.why_no_problem = "a transposed or triangular output";
  if (number(CUBLASLT_MATMUL_DESC_SM_COUNT_TARGET) != 0)
    call.why_no_problem = "a limit on the multiprocessors";
  read_epilogue(given.operation, call);
  read_scales(given.operation, call);
  read_scalars(given.alpha, given.beta,
               number(CUBLASLT_MATMUL_DESC_POINTER_MODE) == CUBLASLT_POINTER_MODE_HOST, call);
  if (gemm.beta != 0 && (given.c != call.operands.c ||
                         (given.of_c != given.of_d && layout_of(given.of_c, false, call) != d)))
    call.why_no_problem = kNotInPlace;
  gemm.normalise();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming): cuBLAS's name.
KSWEEP_STAND_IN("libcublasLt",
                cublasLtMatmul)(cublasLtHandle_t handle, cublasLtMatmulDesc_t operation,
                                const void* alpha, const void* a, cublasLtMatrixLayout_t of_a,
                                const void* b, cublasLtMatrixLayout_t of_b, const void* beta,
                                const void* c, cublasLtMatrixLayout_t of_c, void* d,
                                cublasLtMatrixLayout_t of_d, const cublasLtMatmulAlgo_t* chosen,
                                void* workspace, std::size_t workspace_bytes, cudaStream_t stream) {
  KSWEEP_NEXT("libcublasLt", cublasLtMatmul);
  const auto forward = [&] {
    return next(handle, operation, alpha, a, of_a, b, of_b, beta, c, of_c, d, of_d, chosen,
                workspace, workspace_bytes, stream);
  };
  const Entry entry(Backend::cuda);
  if (entry.core() == nullptr || handle == nullptr || operation == nullptr || of_a == nullptr ||
      of_b == nullptr || of_c == nullptr || of_d == nullptr)
    return forward();
  const auto m = read<std::int64_t>(of_d, CUBLASLT_MATRIX_LAYOUT_ROWS);
  // Whether or not A is transposed, its other side is k.
  const std::int64_t k = read<std::int64_t>(of_a, CUBLASLT_MATRIX_LAYOUT_ROWS) +
                         read<std::int64_t>(of_a, CUBLASLT_MATRIX_LAYOUT_COLS) - m;
  if (!entry.core()->wants(m, read<std::int64_t>(of_d, CUBLASLT_MATRIX_LAYOUT_COLS), k))
    return forward();
  blas::cublas::AlgorithmName name;
  const auto succeeds = [&] { return forward() == CUBLAS_STATUS_SUCCESS; };
  const auto algorithm = [&] {
    const blas::cublas::AlgorithmName own =
        chosen == nullptr ? blas::cublas::AlgorithmName{"heuristic"}
                          : blas::cublas::name_of(*chosen, get_of_algorithm.get());
    std::snprintf(name.data(), name.size(), "%.200s_workspace_%zu", own.data(), workspace_bytes);
    return name.data();
  };
  Call call{called_library(), Callback<bool>(&succeeds), Callback<const char*>(&algorithm)};
  call.operands = {.a = a,
                   .b = b,
                   .c = d,
                   .workspace = workspace,
                   .workspace_bytes = workspace == nullptr ? 0 : workspace_bytes,
                   .stream = stream};
  describe({operation, alpha, beta, c, of_a, of_b, of_c, of_d}, call);
  return entry.core()->serve(call) ? CUBLAS_STATUS_SUCCESS : forward();
}

}  // namespace ksweep::interposer::cublas
