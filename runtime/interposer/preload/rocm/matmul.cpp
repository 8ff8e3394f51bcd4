// Stands in for hipblasLtMatmul. hipBLASLt cannot be asked for a descriptor's compute type, nor in
// every release for a matrix's sizes. So this also stands in for the functions that make and change
// descriptors, and takes notes.

#include <algorithm>
#include <cstdlib>

#include "runtime/interposer/preload/rocm/stand_in.hpp"

namespace ksweep::interposer::rocm {
namespace {

constexpr const char* kUnknownAttribute = "an attribute that no operation has";

struct LayoutNote {
  Layout layout{};
  std::int32_t order = HIPBLASLT_ORDER_COL;
  bool has_unknown = false;
};

struct OperationNote {
  hipblasComputeType_t compute{};
  blas::Type scalars{};
  bool transposes_a = false, transposes_b = false;
  bool names_bias_type = false;
  blas::Type bias_type{};
  std::uint32_t epilogue = 0;
  std::int32_t pointer_mode = HIPBLASLT_POINTER_MODE_HOST;
  std::int32_t scale_mode_a = 0, scale_mode_b = 0;
  const void *bias = nullptr, *scale_a = nullptr, *scale_b = nullptr;
  const void *scale_c = nullptr, *scale_d = nullptr, *amax = nullptr;
  bool has_unknown = false;
};

constinit Notes<LayoutNote> layouts;
constinit Notes<OperationNote> operations;

/// The value of an attribute that the library has accepted, and that so has at least its size.
class Given {
 public:
  explicit Given(const void* data) : data_(data) {}

  template <class Value>
  [[nodiscard]] Value as() const {
    Value value{};
    std::memcpy(static_cast<void*>(&value), data_, sizeof value);
    return value;
  }
  template <class Value>
  void into(Value& value) const {
    value = as<Value>();
  }

 private:
  const void* data_;
};

void take_note(LayoutNote& note, hipblasLtMatrixLayoutAttribute_t attribute, Given given) {
  Layout& layout = note.layout;
  switch (attribute) {
    case HIPBLASLT_MATRIX_LAYOUT_BATCH_COUNT: layout.batch = given.as<std::int32_t>(); break;
    case HIPBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET: given.into(layout.factor.stride); break;
    case HIPBLASLT_MATRIX_LAYOUT_ORDER: given.into(note.order); break;
    case HIPBLASLT_MATRIX_LAYOUT_ROWS: given.into(layout.rows); break;
    case HIPBLASLT_MATRIX_LAYOUT_COLS: given.into(layout.columns); break;
    case HIPBLASLT_MATRIX_LAYOUT_LD: given.into(layout.factor.leading_dimension); break;
    case HIPBLASLT_MATRIX_LAYOUT_TYPE:
      layout.factor.type = blas::rocm::type_of(given.as<hipDataType>());
      break;
    default: note.has_unknown = true;
  }
}

void take_note(OperationNote& note, hipblasLtMatmulDescAttributes_t attribute, Given given) {
  switch (static_cast<int>(attribute)) {
    case HIPBLASLT_MATMUL_DESC_TRANSA: note.transposes_a = given.as<int>() != HIPBLAS_OP_N; break;
    case HIPBLASLT_MATMUL_DESC_TRANSB: note.transposes_b = given.as<int>() != HIPBLAS_OP_N; break;
    case HIPBLASLT_MATMUL_DESC_EPILOGUE: given.into(note.epilogue); break;
    case HIPBLASLT_MATMUL_DESC_POINTER_MODE: given.into(note.pointer_mode); break;
    case HIPBLASLT_MATMUL_DESC_BIAS_POINTER: given.into(note.bias); break;
    case HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER: given.into(note.scale_a); break;
    case HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER: given.into(note.scale_b); break;
    case HIPBLASLT_MATMUL_DESC_C_SCALE_POINTER: given.into(note.scale_c); break;
    case HIPBLASLT_MATMUL_DESC_D_SCALE_POINTER: given.into(note.scale_d); break;
    case HIPBLASLT_MATMUL_DESC_AMAX_D_POINTER: given.into(note.amax); break;
    case blas::rocm::kScaleModeOfA: given.into(note.scale_mode_a); break;
    case blas::rocm::kScaleModeOfB: given.into(note.scale_mode_b); break;
    case HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE:
      note.names_bias_type = given.as<hipDataType>() != HIPBLASLT_DATATYPE_INVALID;
      note.bias_type = blas::rocm::type_of(given.as<hipDataType>());
      break;
    default: note.has_unknown = true;
  }
}

Layout layout_of(const LayoutNote& note, bool transposed, Call& call) {
  if (note.order != HIPBLASLT_ORDER_COL) call.why_no_problem = kOtherOrder;
  if (note.has_unknown) call.why_no_problem = kUnknownAttribute;
  return note.layout.as_operand(transposed);
}

void describe_operation(const OperationNote& note, Call& call) {
  blas::Gemm& gemm = call.gemm;
  gemm.tf32 = note.compute == HIPBLAS_COMPUTE_32F_FAST_TF32 && gemm.a.type == blas::Type::f32;
  if (gemm.a.type != blas::Type::other) {
    if (note.compute != blas::rocm::compute_type_of(gemm)) call.why_no_problem = kOtherComputeType;
    if (note.scalars != gemm.sum_type()) call.why_no_problem = kOtherScalarType;
  }
  if (gemm.tf32 && std::getenv("HIPBLASLT_OVERRIDE_COMPUTE_TYPE_XF32") != nullptr)
    call.why_no_problem = "a compute type that the environment overrides";
  describe_epilogue(blas::rocm::kEpilogues, note.epilogue, call);
  gemm.bias_type = note.names_bias_type ? note.bias_type : blas::usual_bias_type(gemm);
  gemm.a.scaling = scaling_of(note.scale_a, note.scale_mode_a, call);
  gemm.b.scaling = scaling_of(note.scale_b, note.scale_mode_b, call);
  call.operands.bias = gemm.has_bias ? note.bias : nullptr;
  call.operands.scale_a = note.scale_a;
  call.operands.scale_b = note.scale_b;
  if (note.scale_c != nullptr || note.scale_d != nullptr || note.amax != nullptr)
    call.why_no_problem = "a scale or an amax of the output";
  if (note.has_unknown) call.why_no_problem = kUnknownAttribute;
}

struct MatmulArguments {
  const OperationNote* operation;
  const void *alpha, *beta, *c;
  const LayoutNote *of_a, *of_b, *of_c, *of_d;
};

void describe(const MatmulArguments& given, Call& call) {
  if (given.operation == nullptr || given.of_a == nullptr || given.of_b == nullptr ||
      given.of_c == nullptr || given.of_d == nullptr) {
    call.why_no_problem = "descriptors that were not seen being made";
    return;
  }
  const Layout a = layout_of(*given.of_a, given.operation->transposes_a, call);
  const Layout b = layout_of(*given.of_b, given.operation->transposes_b, call);
  const Layout d = layout_of(*given.of_d, false, call);
  describe_sizes(a, b, d, call);
  describe_operation(*given.operation, call);
  read_scalars(given.alpha, given.beta,
               given.operation->pointer_mode == HIPBLASLT_POINTER_MODE_HOST, call);
  if (call.gemm.beta != 0 &&
      (given.c != call.operands.c || layout_of(*given.of_c, false, call) != d))
    call.why_no_problem = kNotInPlace;
  call.gemm.normalise();
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name):
// the declarations are hipBLASLt's.
KSWEEP_EXPORTED hipblasStatus_t hipblasLtMatrixLayoutCreate(hipblasLtMatrixLayout_t* layout,
                                                            hipDataType type, uint64_t rows,
                                                            uint64_t columns, int64_t pitch) {
  KSWEEP_AMDS(next, hipblasLtMatrixLayoutCreate);
  const hipblasStatus_t status = next(layout, type, rows, columns, pitch);
  if (status == HIPBLAS_STATUS_SUCCESS) {
    layouts.set(*layout, {{{blas::rocm::type_of(type), false, pitch},
                           static_cast<std::int64_t>(rows),
                           static_cast<std::int64_t>(columns),
                           1}});
  }
  return status;
}

KSWEEP_EXPORTED hipblasStatus_t hipblasLtMatrixLayoutSetAttribute(
    hipblasLtMatrixLayout_t layout, hipblasLtMatrixLayoutAttribute_t attribute, const void* data,
    size_t bytes) {
  KSWEEP_AMDS(next, hipblasLtMatrixLayoutSetAttribute);
  const hipblasStatus_t status = next(layout, attribute, data, bytes);
  LayoutNote* const note = layouts.of(layout);
  if (status == HIPBLAS_STATUS_SUCCESS && note != nullptr) take_note(*note, attribute, Given(data));
  return status;
}

KSWEEP_EXPORTED hipblasStatus_t hipblasLtMatrixLayoutDestroy(hipblasLtMatrixLayout_t layout) {
  KSWEEP_AMDS(next, hipblasLtMatrixLayoutDestroy);
  layouts.forget(layout);
  return next(layout);
}

KSWEEP_EXPORTED hipblasStatus_t hipblasLtMatmulDescCreate(hipblasLtMatmulDesc_t* operation,
                                                          hipblasComputeType_t compute,
                                                          hipDataType scalars) {
  KSWEEP_AMDS(next, hipblasLtMatmulDescCreate);
  const hipblasStatus_t status = next(operation, compute, scalars);
  if (status == HIPBLAS_STATUS_SUCCESS) {
    operations.set(*operation, {.compute = compute,
                                .scalars = blas::rocm::type_of(scalars),
                                .epilogue = HIPBLASLT_EPILOGUE_DEFAULT});
  }
  return status;
}

KSWEEP_EXPORTED hipblasStatus_t hipblasLtMatmulDescSetAttribute(
    hipblasLtMatmulDesc_t operation, hipblasLtMatmulDescAttributes_t attribute, const void* data,
    size_t bytes) {
  KSWEEP_AMDS(next, hipblasLtMatmulDescSetAttribute);
  const hipblasStatus_t status = next(operation, attribute, data, bytes);
  OperationNote* const note = operations.of(operation);
  if (status == HIPBLAS_STATUS_SUCCESS && note != nullptr) take_note(*note, attribute, Given(data));
  return status;
}

KSWEEP_EXPORTED hipblasStatus_t hipblasLtMatmulDescDestroy(hipblasLtMatmulDesc_t operation) {
  KSWEEP_AMDS(next, hipblasLtMatmulDescDestroy);
  operations.forget(operation);
  return next(operation);
}

/// This is `hipblaslt_ext::copyMatmul`. What it copies differs between releases, so calls with the
/// copy are passed on.
#define COPY_MATMUL "_ZN13hipblaslt_ext10copyMatmulEP27hipblasLtMatmulDescOpaque_tS1_"
KSWEEP_EXPORTED hipblasStatus_t copy_matmul(hipblasLtMatmulDesc_t from,
                                            hipblasLtMatmulDesc_t to) asm(COPY_MATMUL);
hipblasStatus_t copy_matmul(hipblasLtMatmulDesc_t from, hipblasLtMatmulDesc_t to) {
  static constinit Next<decltype(copy_matmul)> next(COPY_MATMUL, nullptr);
  operations.forget(to);
  return next(from, to);
}

KSWEEP_EXPORTED hipblasStatus_t hipblasLtMatmul(
    hipblasLtHandle_t handle, hipblasLtMatmulDesc_t operation, const void* alpha, const void* a,
    hipblasLtMatrixLayout_t of_a, const void* b, hipblasLtMatrixLayout_t of_b, const void* beta,
    const void* c, hipblasLtMatrixLayout_t of_c, void* d, hipblasLtMatrixLayout_t of_d,
    const hipblasLtMatmulAlgo_t* chosen, void* workspace, size_t workspace_bytes,
    hipStream_t stream) {
  KSWEEP_AMDS(next, hipblasLtMatmul);
  const auto forward = [&] {
    return next(handle, operation, alpha, a, of_a, b, of_b, beta, c, of_c, d, of_d, chosen,
                workspace, workspace_bytes, stream);
  };
  const Entry entry(Backend::hip);
  if (entry.core() == nullptr || handle == nullptr) return forward();
  const auto sizes_of = [](hipblasLtMatrixLayout_t layout) {
    const LayoutNote* const note = layouts.of(layout);
    return note == nullptr ? Layout{} : note->layout;
  };
  const Layout factor = sizes_of(of_a);
  const Layout output = sizes_of(of_d);
  // Whether or not A is transposed, its other side is k.
  const std::int64_t k = factor.rows + factor.columns - output.rows;
  if (!entry.core()->wants(output.rows, output.columns, k)) return forward();
  AlgorithmName name;
  const auto succeeds = [&] { return forward() == HIPBLAS_STATUS_SUCCESS; };
  const auto algorithm = [&] {
    if (chosen == nullptr) {
      std::snprintf(name.data(), name.size(), "heuristic_workspace_%zu", workspace_bytes);
    } else {
      std::snprintf(name.data(), name.size(), "solution_%d_workspace_%zu",
                    blas::rocm::index_of(*chosen),
                    std::min(workspace_bytes, chosen->max_workspace_bytes));
    }
    return name.data();
  };
  Call call{{"hipblaslt", reinterpret_cast<const void*>(next.get())},
            Callback<bool>(&succeeds),
            Callback<const char*>(&algorithm)};
  call.operands = {.a = a,
                   .b = b,
                   .c = d,
                   .workspace = workspace,
                   .workspace_bytes = workspace == nullptr ? 0 : workspace_bytes,
                   .stream = stream};
  describe({operations.of(operation), alpha, beta, c, layouts.of(of_a), layouts.of(of_b),
            layouts.of(of_c), layouts.of(of_d)},
           call);
  return entry.core()->serve(call) ? HIPBLAS_STATUS_SUCCESS : forward();
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)

}  // namespace ksweep::interposer::rocm
