// A stand-in for librocblas 5.2, after its header and its source, for f32. Tensile counts its
// solutions as `product.hpp` does, and rocBLAS's indices run down from -11. Unless it has a batch,
// `fastest` needs atomics. Only `usual` takes a beta, and it is then not listed. With
// ROCBLAS_USE_HIPBLASLT=1, a call is first offered to hipBLASLt.

#include <hipblaslt/hipblaslt.h>
#include <rocblas/rocblas.h>

#include <cstdio>
#include <fstream>

#include "tests/support/stand_in_blas/cells.hpp"
#include "tests/support/stand_in_blas/product.hpp"

#undef rocblas_gemm_ex
#undef rocblas_gemm_strided_batched_ex

struct _rocblas_handle {
  hipStream_t stream = nullptr;
  rocblas_pointer_mode pointer_mode = rocblas_pointer_mode_host;
  rocblas_atomics_mode atomics = rocblas_atomics_allowed;
  rocblas_math_mode math = rocblas_default_math;
  std::vector<char> own_workspace = std::vector<char>(stand_in::kWorkspaceOfFastest);
  void* workspace = own_workspace.data();
  std::size_t workspace_bytes = own_workspace.size();
  bool asks_for_size = false;
};

namespace {

using stand_in::Algorithm;

constexpr int kReserved = 10;

struct Gemm {
  rocblas_handle handle;
  rocblas_operation trans_a, trans_b;
  int m, n, k;
  const void *alpha, *beta;
  stand_in::Matrix a, b, c, d;
  int batch = 1;

  [[nodiscard]] float beta_value() const { return *static_cast<const float*>(beta); }

  [[nodiscard]] bool takes(int number) const {
    const auto algorithm = static_cast<Algorithm>(number);
    if (number < 1 || number > 3 || (number > 1 && beta_value() != 0)) return false;
    return algorithm != Algorithm::fastest ||
           (handle->workspace_bytes >= stand_in::kWorkspaceOfFastest &&
            (batch > 1 || handle->atomics == rocblas_atomics_allowed));
  }

  /// Tensile's choice, which a row of the override file changes if all of its key is equal.
  [[nodiscard]] int best() const {
    const char* const path = std::getenv("ROCBLAS_TENSILE_GEMM_OVERRIDE_PATH");
    std::ifstream file(path == nullptr ? "" : path);
    const std::vector<std::int64_t> sizes{m,
                                          n,
                                          batch,
                                          k,
                                          a.leading_dimension,
                                          b.leading_dimension,
                                          c.leading_dimension,
                                          a.stride,
                                          b.stride,
                                          c.stride};
    for (std::string line; std::getline(file, line);) {
      stand_in::Cells row = stand_in::cells_of(line);
      if (row.size() == 15 && row[4] == "1") row.insert(row.begin() + 11, 3, "1");
      if (row.size() != 18 || row[0] == "transA") continue;
      std::vector<std::int64_t> given;
      for (const std::size_t i : {2U, 3U, 4U, 5U, 8U, 9U, 10U, 11U, 12U, 13U})
        given.push_back(std::stol(row[i]));
      if (given == sizes && (row[0] == "N") == (trans_a == rocblas_operation_none) &&
          (row[1] == "N") == (trans_b == rocblas_operation_none) &&
          std::stof(row[7]) == beta_value() && row[14] == "f32_r" && row[15] == "f32_r" &&
          row[16] == "f32_r" && takes(std::stoi(row[17])))
        return std::stoi(row[17]);
    }
    return 1;
  }

  [[nodiscard]] bool hand_over() const {
    const bool transposed = trans_a != rocblas_operation_none;
    const auto layout = [](int rows, int columns, const stand_in::Matrix& matrix) {
      hipblasLtMatrixLayout_t made = nullptr;
      hipblasLtMatrixLayoutCreate(&made, HIP_R_32F, static_cast<std::uint64_t>(rows),
                                  static_cast<std::uint64_t>(columns), matrix.leading_dimension);
      return std::shared_ptr<hipblasLtMatrixLayoutOpaque_t>(made, hipblasLtMatrixLayoutDestroy);
    };
    hipblasLtMatmulDesc_t operation = nullptr;
    hipblasLtMatmulDescCreate(&operation, HIPBLAS_COMPUTE_32F, HIP_R_32F);
    hipblasLtMatmulDescSetAttribute(operation, HIPBLASLT_MATMUL_DESC_TRANSA, &trans_a, 4);
    const hipblasStatus_t status = hipblasLtMatmul(
        handle, operation, alpha, a.data, layout(transposed ? k : m, transposed ? m : k, a).get(),
        b.data, layout(k, n, b).get(), beta, c.data, layout(m, n, c).get(),
        const_cast<void*>(d.data), layout(m, n, d).get(), nullptr, nullptr, 0, handle->stream);
    hipblasLtMatmulDescDestroy(operation);
    return status == HIPBLAS_STATUS_SUCCESS;
  }

  [[nodiscard]] rocblas_status run(rocblas_gemm_algo algo = {}, int index = 0,
                                   unsigned flags = 0) const {
    if (handle->asks_for_size) return rocblas_status_size_unchanged;
    const bool named = algo == rocblas_gemm_algo_solution_index && index != 0;
    if (!named && std::getenv("ROCBLAS_USE_HIPBLASLT") != nullptr && batch == 1 &&
        trans_b == rocblas_operation_none && hand_over())
      return rocblas_status_success;
    const int number = named ? -index - kReserved : best();
    if (!takes(number)) return rocblas_status_invalid_value;
    if ((flags & rocblas_gemm_flags_check_solution_index) != 0) return rocblas_status_success;
    stand_in::Product p{m, n, k, batch, *static_cast<const float*>(alpha), beta_value(),
                        a, b, c, d};
    p.a.transposed = trans_a != rocblas_operation_none;
    p.b.transposed = trans_b != rocblas_operation_none;
    stand_in::compute(p, static_cast<Algorithm>(number), handle->workspace);
    return rocblas_status_success;
  }

  rocblas_status list(rocblas_int* indices, rocblas_int* count) const {
    if (a.data == nullptr || b.data == nullptr || d.data == nullptr)
      return rocblas_status_invalid_pointer;
    int found = 0;
    for (int number = 1; number <= 3; ++number) {
      if (!takes(number) || beta_value() != 0) continue;
      if (indices != nullptr && found < *count) indices[found] = -number - kReserved;
      ++found;
    }
    if (indices == nullptr) *count = found;
    return rocblas_status_success;
  }
};

stand_in::Matrix floats(const void* data, int pitch, rocblas_stride stride) {
  return {data, stand_in::Element::f32, pitch, stride};
}

template <class Value>
rocblas_status assign(Value& to, Value value) {
  to = value;
  return rocblas_status_success;
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, readability-named-parameter):
// the declarations are AMD's.
#define SHAPE_PARAMETERS \
  rocblas_handle h, rocblas_operation trans_a, rocblas_operation trans_b, int m, int n, int k
#define EX_PARAMETERS                                                                              \
  SHAPE_PARAMETERS, const void *alpha, const void *a, rocblas_datatype type, int lda,              \
      const void *b, rocblas_datatype, int ldb, const void *beta, const void *c, rocblas_datatype, \
      int ldc, void *d, rocblas_datatype, int ldd, rocblas_datatype
#define EX_GEMM                                                                      \
  Gemm {                                                                             \
    h, trans_a, trans_b, m, n, k, alpha, beta, floats(a, lda, 1), floats(b, ldb, 1), \
        floats(c, ldc, 1), floats(d, ldd, 1)                                         \
  }
#define STRIDED_PARAMETERS                                                                        \
  SHAPE_PARAMETERS, const void *alpha, const void *a, rocblas_datatype type, int lda,             \
      rocblas_stride stride_a, const void *b, rocblas_datatype, int ldb, rocblas_stride stride_b, \
      const void *beta, const void *c, rocblas_datatype, int ldc, rocblas_stride stride_c,        \
      void *d, rocblas_datatype, int ldd, rocblas_stride stride_d, int batch, rocblas_datatype
#define STRIDED_GEMM                                                                               \
  Gemm {                                                                                           \
    h, trans_a, trans_b, m, n, k, alpha, beta, floats(a, lda, stride_a), floats(b, ldb, stride_b), \
        floats(c, ldc, stride_c), floats(d, ldd, stride_d), batch                                  \
  }
#define FOR_F32(result) (type == rocblas_datatype_f32_r ? (result) : rocblas_status_not_implemented)

rocblas_status rocblas_get_version_string(char* text, size_t bytes) {
  std::snprintf(text, bytes, "5.2.0.abc%d", stand_in::version_or(1));
  return rocblas_status_success;
}

rocblas_status rocblas_create_handle(rocblas_handle* handle) {
  if (std::getenv("STAND_IN_BLAS_NO_DEVICE") != nullptr) return rocblas_status_internal_error;
  return assign(*handle, new _rocblas_handle);
}
rocblas_status rocblas_destroy_handle(rocblas_handle handle) {
  delete handle;
  return rocblas_status_success;
}

rocblas_status rocblas_set_stream(rocblas_handle h, hipStream_t to) {
  return assign(h->stream, to);
}
rocblas_status rocblas_get_stream(rocblas_handle h, hipStream_t* stream) {
  return h == nullptr ? rocblas_status_invalid_handle : assign(*stream, h->stream);
}
rocblas_status rocblas_set_pointer_mode(rocblas_handle h, rocblas_pointer_mode mode) {
  return assign(h->pointer_mode, mode);
}
rocblas_status rocblas_get_pointer_mode(rocblas_handle h, rocblas_pointer_mode* mode) {
  return assign(*mode, h->pointer_mode);
}
rocblas_status rocblas_set_atomics_mode(rocblas_handle h, rocblas_atomics_mode mode) {
  return assign(h->atomics, mode);
}
rocblas_status rocblas_get_atomics_mode(rocblas_handle h, rocblas_atomics_mode* mode) {
  return assign(*mode, h->atomics);
}
rocblas_status rocblas_set_math_mode(rocblas_handle h, rocblas_math_mode mode) {
  return assign(h->math, mode);
}
rocblas_status rocblas_get_math_mode(rocblas_handle h, rocblas_math_mode* mode) {
  return assign(*mode, h->math);
}
rocblas_status rocblas_get_performance_metric(rocblas_handle, rocblas_performance_metric* metric) {
  return assign(*metric, rocblas_default_performance_metric);
}
rocblas_status rocblas_set_start_stop_events(rocblas_handle, hipEvent_t, hipEvent_t) {
  return rocblas_status_success;
}
rocblas_status rocblas_set_workspace(rocblas_handle h, void* memory, size_t bytes) {
  h->workspace = memory;
  return assign(h->workspace_bytes, memory == nullptr ? 0 : bytes);
}
rocblas_status rocblas_get_device_memory_size(rocblas_handle h, size_t* bytes) {
  return assign(*bytes, h->workspace_bytes);
}
rocblas_status rocblas_start_device_memory_size_query(rocblas_handle h) {
  return assign(h->asks_for_size, true);
}
bool rocblas_is_device_memory_size_query(rocblas_handle h) { return h->asks_for_size; }

rocblas_status rocblas_sgemm(SHAPE_PARAMETERS, const float* alpha, const float* a, int lda,
                             const float* b, int ldb, const float* beta, float* c, int ldc) {
  return Gemm{h,
              trans_a,
              trans_b,
              m,
              n,
              k,
              alpha,
              beta,
              floats(a, lda, 0),
              floats(b, ldb, 0),
              floats(c, ldc, 0),
              floats(c, ldc, 0)}
      .run();
}

rocblas_status rocblas_sgemm_batched(SHAPE_PARAMETERS, const float* alpha, const float* const* a,
                                     int lda, const float* const* b, int ldb, const float* beta,
                                     float* const* c, int ldc, int batch) {
  rocblas_status status = rocblas_status_success;
  for (int i = 0; i < batch && status == rocblas_status_success; ++i)
    status =
        rocblas_sgemm(h, trans_a, trans_b, m, n, k, alpha, a[i], lda, b[i], ldb, beta, c[i], ldc);
  return status;
}

rocblas_status rocblas_gemm_ex(EX_PARAMETERS, rocblas_gemm_algo algo, int32_t index,
                               uint32_t flags) {
  return FOR_F32((EX_GEMM.run(algo, index, flags)));
}
rocblas_status rocblas_gemm_ex_get_solutions(EX_PARAMETERS, rocblas_gemm_algo, uint32_t,
                                             int* indices, int* count) {
  return FOR_F32((EX_GEMM.list(indices, count)));
}
rocblas_status rocblas_gemm_strided_batched_ex(STRIDED_PARAMETERS, rocblas_gemm_algo algo,
                                               int32_t index, uint32_t flags) {
  return FOR_F32((STRIDED_GEMM.run(algo, index, flags)));
}
rocblas_status rocblas_gemm_strided_batched_ex_get_solutions(STRIDED_PARAMETERS, rocblas_gemm_algo,
                                                             uint32_t, int* indices, int* count) {
  return FOR_F32((STRIDED_GEMM.list(indices, count)));
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, readability-named-parameter)
