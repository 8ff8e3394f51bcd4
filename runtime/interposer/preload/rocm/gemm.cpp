// Stands in for rocBLAS's GEMMs.

#include "runtime/interposer/preload/rocm/stand_in.hpp"

// The header wraps these two in macros that drop the arguments of old releases.
#undef rocblas_gemm_ex
#undef rocblas_gemm_strided_batched_ex

namespace ksweep::interposer::rocm {
namespace {

KSWEEP_AMDS(get_stream, rocblas_get_stream);
KSWEEP_AMDS(get_pointer_mode, rocblas_get_pointer_mode);
KSWEEP_AMDS(get_atomics_mode, rocblas_get_atomics_mode);
KSWEEP_AMDS(get_math_mode, rocblas_get_math_mode);
KSWEEP_AMDS(get_metric, rocblas_get_performance_metric);
KSWEEP_AMDS(get_workspace_bytes, rocblas_get_device_memory_size);
KSWEEP_AMDS(is_size_query, rocblas_is_device_memory_size_query);
/// The handles that record events around each kernel.
constinit Notes<bool> timed_handles;

struct Matrix {
  const void* data;
  rocblas_datatype type;
  rocblas_int leading_dimension;
  rocblas_stride stride = 0;

  bool operator==(const Matrix&) const = default;
};

struct GemmArguments {
  rocblas_handle handle;
  rocblas_operation trans_a, trans_b;
  rocblas_int m, n, k;
  const void* alpha;
  Matrix a, b;
  const void* beta;
  Matrix c, d;
  rocblas_datatype compute;
  rocblas_int batch = 1;
  bool has_pointer_arrays = false;
  rocblas_gemm_algo algo = rocblas_gemm_algo_standard;
  std::int32_t solution = 0;
  std::uint32_t flags = rocblas_gemm_flags_none;
};

/// False if the handle is not valid, or if the call only asks for the size of its workspace.
///
/// The call is given no workspace. Libraries that are built on rocBLAS take their own from the
/// handle's, so a part of it may be in use.
bool describe(const GemmArguments& given, Call& call) {
  hipStream_t stream = nullptr;
  if (get_stream(given.handle, &stream) != rocblas_status_success || is_size_query(given.handle))
    return false;
  rocblas_pointer_mode pointer_mode{};
  rocblas_math_mode math_mode{};
  rocblas_performance_metric metric{};
  get_pointer_mode(given.handle, &pointer_mode);
  get_math_mode(given.handle, &math_mode);
  get_metric(given.handle, &metric);
  const auto factor = [&](const Matrix& matrix, rocblas_operation operation) {
    if (operation < rocblas_operation_none || operation > rocblas_operation_conjugate_transpose)
      call.why_no_problem = "an unknown transpose";
    return blas::Factor{blas::rocm::type_of(matrix.type), operation != rocblas_operation_none,
                        matrix.leading_dimension, matrix.stride};
  };
  call.gemm = {.m = given.m,
               .n = given.n,
               .k = given.k,
               .batch = given.batch,
               .a = factor(given.a, given.trans_a),
               .b = factor(given.b, given.trans_b),
               .out_type = blas::rocm::type_of(given.d.type),
               .ldc = given.d.leading_dimension,
               .stride_c = given.d.stride,
               .tf32 = math_mode == rocblas_xf32_xdl_math_op};
  call.operands = {
      .a = given.a.data, .b = given.b.data, .c = const_cast<void*>(given.d.data), .stream = stream};
  if (call.gemm.a.type != blas::Type::other &&
      blas::rocm::type_of(given.compute) != call.gemm.sum_type())
    call.why_no_problem = kOtherComputeType;
  if (math_mode != rocblas_default_math && !call.gemm.tf32)
    call.why_no_problem = "an unknown math mode";
  if (given.flags != rocblas_gemm_flags_none)
    call.why_no_problem = "flags, such as those for another form of f16";
  if (metric == rocblas_cu_efficiency_performance_metric)
    call.why_no_problem = "a wish to use few compute units";
  if (timed_handles.of(given.handle) != nullptr) call.why_no_problem = "events around the kernel";
  if (given.has_pointer_arrays) call.why_no_problem = kPointerBatch;
  read_scalars(given.alpha, given.beta, pointer_mode == rocblas_pointer_mode_host, call);
  if (given.c.type != given.d.type || (call.gemm.beta != 0 && given.c != given.d))
    call.why_no_problem = kNotInPlace;
  call.gemm.normalise();
  return true;
}

const char* name_algorithm(const GemmArguments& given, AlgorithmName& name) {
  rocblas_atomics_mode atomics{};
  std::size_t workspace_bytes = 0;
  get_atomics_mode(given.handle, &atomics);
  get_workspace_bytes(given.handle, &workspace_bytes);
  const int length = given.algo == rocblas_gemm_algo_solution_index && given.solution != 0
                         ? std::snprintf(name.data(), name.size(), "solution_%d", given.solution)
                         : std::snprintf(name.data(), name.size(), "first");
  std::snprintf(name.data() + length, name.size() - static_cast<std::size_t>(length),
                "_atomics_%d_workspace_%zu", static_cast<int>(atomics), workspace_bytes);
  return name.data();
}

template <class Forward>
rocblas_status gemm(const GemmArguments& given, const Forward& forward) {
  const Entry entry(Backend::hip);
  if (entry.core() == nullptr || !entry.core()->wants(given.m, given.n, given.k)) return forward();
  AlgorithmName name;
  const auto succeeds = [&] { return forward() == rocblas_status_success; };
  const auto algorithm = [&] { return name_algorithm(given, name); };
  Call call{{"rocblas", reinterpret_cast<const void*>(get_stream.get())},
            Callback<bool>(&succeeds),
            Callback<const char*>(&algorithm)};
  return describe(given, call) && entry.core()->serve(call) ? rocblas_status_success : forward();
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name): the
// arguments are types, and the declarations are rocBLAS's.
#define SHAPE_PARAMETERS                                                                      \
  rocblas_handle handle, rocblas_operation trans_a, rocblas_operation trans_b, rocblas_int m, \
      rocblas_int n, rocblas_int k
#define SHAPE handle, trans_a, trans_b, m, n, k
#define CHOICE_PARAMETERS rocblas_gemm_algo algo, int32_t solution, uint32_t flags
#define CHOICE algo, solution, flags

KSWEEP_EXPORTED rocblas_status rocblas_set_start_stop_events(rocblas_handle handle,
                                                             hipEvent_t start, hipEvent_t stop) {
  KSWEEP_AMDS(next, rocblas_set_start_stop_events);
  timed_handles.forget(handle);
  if (start != nullptr || stop != nullptr) timed_handles.set(handle, true);
  return next(handle, start, stop);
}

KSWEEP_EXPORTED rocblas_status rocblas_gemm_ex(SHAPE_PARAMETERS, const void* alpha, const void* a,
                                               rocblas_datatype a_type, rocblas_int lda,
                                               const void* b, rocblas_datatype b_type,
                                               rocblas_int ldb, const void* beta, const void* c,
                                               rocblas_datatype c_type, rocblas_int ldc, void* d,
                                               rocblas_datatype d_type, rocblas_int ldd,
                                               rocblas_datatype compute, CHOICE_PARAMETERS) {
  KSWEEP_AMDS(next, rocblas_gemm_ex);
  return gemm({SHAPE,
               alpha,
               {a, a_type, lda},
               {b, b_type, ldb},
               beta,
               {c, c_type, ldc},
               {d, d_type, ldd},
               compute,
               1,
               false,
               CHOICE},
              [&] {
                return next(SHAPE, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, d,
                            d_type, ldd, compute, CHOICE);
              });
}

KSWEEP_EXPORTED rocblas_status rocblas_gemm_strided_batched_ex(
    SHAPE_PARAMETERS, const void* alpha, const void* a, rocblas_datatype a_type, rocblas_int lda,
    rocblas_stride stride_a, const void* b, rocblas_datatype b_type, rocblas_int ldb,
    rocblas_stride stride_b, const void* beta, const void* c, rocblas_datatype c_type,
    rocblas_int ldc, rocblas_stride stride_c, void* d, rocblas_datatype d_type, rocblas_int ldd,
    rocblas_stride stride_d, rocblas_int batch, rocblas_datatype compute, CHOICE_PARAMETERS) {
  KSWEEP_AMDS(next, rocblas_gemm_strided_batched_ex);
  return gemm({SHAPE,
               alpha,
               {a, a_type, lda, stride_a},
               {b, b_type, ldb, stride_b},
               beta,
               {c, c_type, ldc, stride_c},
               {d, d_type, ldd, stride_d},
               compute,
               batch,
               false,
               CHOICE},
              [&] {
                return next(SHAPE, alpha, a, a_type, lda, stride_a, b, b_type, ldb, stride_b, beta,
                            c, c_type, ldc, stride_c, d, d_type, ldd, stride_d, batch, compute,
                            CHOICE);
              });
}

KSWEEP_EXPORTED rocblas_status rocblas_gemm_batched_ex(
    SHAPE_PARAMETERS, const void* alpha, const void* a, rocblas_datatype a_type, rocblas_int lda,
    const void* b, rocblas_datatype b_type, rocblas_int ldb, const void* beta, const void* c,
    rocblas_datatype c_type, rocblas_int ldc, void* d, rocblas_datatype d_type, rocblas_int ldd,
    rocblas_int batch, rocblas_datatype compute, CHOICE_PARAMETERS) {
  KSWEEP_AMDS(next, rocblas_gemm_batched_ex);
  return gemm({SHAPE,
               alpha,
               {a, a_type, lda},
               {b, b_type, ldb},
               beta,
               {c, c_type, ldc},
               {d, d_type, ldd},
               compute,
               batch,
               true,
               CHOICE},
              [&] {
                return next(SHAPE, alpha, a, a_type, lda, b, b_type, ldb, beta, c, c_type, ldc, d,
                            d_type, ldd, batch, compute, CHOICE);
              });
}

/// The three functions for one type. Those that no operation computes are still counted.
#define TYPED_GEMMS(plain, strided, pointers, Element, type)                                     \
  KSWEEP_EXPORTED rocblas_status plain(SHAPE_PARAMETERS, const Element* alpha, const Element* a, \
                                       rocblas_int lda, const Element* b, rocblas_int ldb,       \
                                       const Element* beta, Element* c, rocblas_int ldc) {       \
    KSWEEP_AMDS(next, plain);                                                                    \
    const Matrix output{c, type, ldc};                                                           \
    return gemm({SHAPE, alpha, {a, type, lda}, {b, type, ldb}, beta, output, output, type},      \
                [&] { return next(SHAPE, alpha, a, lda, b, ldb, beta, c, ldc); });               \
  }                                                                                              \
  KSWEEP_EXPORTED rocblas_status strided(                                                        \
      SHAPE_PARAMETERS, const Element* alpha, const Element* a, rocblas_int lda,                 \
      rocblas_stride stride_a, const Element* b, rocblas_int ldb, rocblas_stride stride_b,       \
      const Element* beta, Element* c, rocblas_int ldc, rocblas_stride stride_c,                 \
      rocblas_int batch) {                                                                       \
    KSWEEP_AMDS(next, strided);                                                                  \
    const Matrix output{c, type, ldc, stride_c};                                                 \
    return gemm({SHAPE,                                                                          \
                 alpha,                                                                          \
                 {a, type, lda, stride_a},                                                       \
                 {b, type, ldb, stride_b},                                                       \
                 beta,                                                                           \
                 output,                                                                         \
                 output,                                                                         \
                 type,                                                                           \
                 batch},                                                                         \
                [&] {                                                                            \
                  return next(SHAPE, alpha, a, lda, stride_a, b, ldb, stride_b, beta, c, ldc,    \
                              stride_c, batch);                                                  \
                });                                                                              \
  }                                                                                              \
  KSWEEP_EXPORTED rocblas_status pointers(                                                       \
      SHAPE_PARAMETERS, const Element* alpha, const Element* const* a, rocblas_int lda,          \
      const Element* const* b, rocblas_int ldb, const Element* beta, Element* const* c,          \
      rocblas_int ldc, rocblas_int batch) {                                                      \
    KSWEEP_AMDS(next, pointers);                                                                 \
    const Matrix unread{nullptr, type, 0};                                                       \
    return gemm({SHAPE, alpha, unread, unread, beta, unread, unread, type, batch, true},         \
                [&] { return next(SHAPE, alpha, a, lda, b, ldb, beta, c, ldc, batch); });        \
  }

TYPED_GEMMS(rocblas_hgemm, rocblas_hgemm_strided_batched, rocblas_hgemm_batched, rocblas_half,
            rocblas_datatype_f16_r)
TYPED_GEMMS(rocblas_sgemm, rocblas_sgemm_strided_batched, rocblas_sgemm_batched, float,
            rocblas_datatype_f32_r)
TYPED_GEMMS(rocblas_dgemm, rocblas_dgemm_strided_batched, rocblas_dgemm_batched, double,
            rocblas_datatype_f64_r)
TYPED_GEMMS(rocblas_cgemm, rocblas_cgemm_strided_batched, rocblas_cgemm_batched,
            rocblas_float_complex, rocblas_datatype_f32_c)
TYPED_GEMMS(rocblas_zgemm, rocblas_zgemm_strided_batched, rocblas_zgemm_batched,
            rocblas_double_complex, rocblas_datatype_f64_c)
// NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name)

}  // namespace ksweep::interposer::rocm
