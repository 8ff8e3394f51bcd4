// A line holds `name=value` words. The value of a descriptor is more such words, in brackets:
//
//   A=0X7F Adesc=[type=R_16F rows=64 cols=16 ld=64] ... computeDesc=[transa=OP_T] beta=0

#include "interop/blas/blas_logs.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

using F = BlasField;

/// Calls `take(name, value)` for each word. A value comes without its brackets.
template <class Take>
void for_each_field(std::string_view text, Take take) {
  for (std::size_t equals = 0; (equals = text.find('=')) != kNotFound;) {
    const std::size_t first = text.find_last_of(" ]", equals) + 1;
    const std::string_view name = text.substr(first, equals - first);
    text.remove_prefix(equals + 1);
    const bool nested = text.starts_with('[');
    std::size_t end = nested ? 1 : std::min(text.find(' '), text.size());
    for (int depth = nested ? 1 : 0; depth > 0; ++end) {
      if (end == text.size()) fail("a closing bracket is missing");
      if (text[end] == '[') ++depth;
      if (text[end] == ']') --depth;
    }
    take(name, nested ? text.substr(1, end - 2) : text.substr(0, end));
    text.remove_prefix(end);
  }
}

struct Matrix {
  std::string_view name;
  F type, pitch, stride;
  bool given = false, by_rows = false;
  std::string_view rows{}, columns{}, batch{};

  void read(std::string_view descriptor, BlasCall& call) {
    given = true;
    call.set(stride, "0");
    for_each_field(descriptor, [&](std::string_view key, std::string_view value) {
      if (key == "type" || key == "ld") {
        call.set(key == "type" ? type : pitch, value);
      } else if (key == "rows" || key == "cols") {
        (key == "rows" ? rows : columns) = value;
      } else if (key == "batchcount" || key == "batch_count") {
        batch = value;
      } else if (key == "stridedbatchoffset" || key == "batch_stride") {
        call.set(stride, value);
      } else if (key == "order") {
        by_rows = value.ends_with("row");
        if (!by_rows && !value.ends_with("col")) call.leave_untuned("a tiled matrix layout");
      } else {
        call.set(key, value);
      }
    });
  }
};

void set_epilogue(BlasCall& call, std::string_view epilogue) {
  epilogue.remove_prefix(epilogue.find('_') + 1);
  if (epilogue == "bias" || epilogue == "relu_bias" || epilogue == "gelu_bias") {
    call.set(F::bias_vector, "true");
    epilogue = epilogue.substr(0, epilogue == "bias" ? 0 : 4);
  }
  if (epilogue != "default") call.set(F::activation_type, epilogue);
}

/// An operand's scale has a pointer, and a mode that is logged only if it is not the scalar one.
struct ScaleAttributes {
  std::string_view pointer{}, mode{};

  [[nodiscard]] std::string_view scaling() const {
    if (mode.ends_with("outer_vec_32f")) return "row";
    if (!is_off(mode) && mode != "scalar_32f") return mode;
    return is_off(pointer) ? "none" : "tensor";
  }
};

void read_operation(std::string_view descriptor, BlasCall& call) {
  ScaleAttributes a;
  ScaleAttributes b;
  for_each_field(descriptor, [&](std::string_view key, std::string_view value) {
    if (key == "epilogue") {
      set_epilogue(call, value);
    } else if (key == "ascalepointer" || key == "bscalepointer") {
      (key[0] == 'a' ? a : b).pointer = value;
    } else if (key == "ascalemode" || key == "bscalemode") {
      (key[0] == 'a' ? a : b).mode = value;
    } else {
      call.set(key, value);
    }
  });
  call.set(F::scale_a, a.scaling());
  call.set(F::scale_b, b.scaling());
  if (!call.text(F::bias_type).starts_with("r_")) call.clear(F::bias_type);
}

/// hipBLASLt leaves out the scales, has no name for i32, and prints the first four bytes of any
/// scalar as a float.
void fix_hipblaslt_fields(BlasCall& call) {
  if (call.has_fp8_inputs() && is_off(call.text(F::scale_a)) && is_off(call.text(F::scale_b))) {
    for (const F field : {F::scale_a, F::scale_b}) call.set(field, "tensor");
    call.notes.emplace_back("hipBLASLt's trace gives no scales, so A and B each get one");
  }
  if (call.text(F::a_type) == "r_64f" && call.text(F::alpha) == "0")
    call.leave_untuned("f64 scalars, which hipBLASLt's trace does not give (alpha, beta)");
  if (call.text(F::a_type) != "r_8i") return;
  for (const F field : {F::c_type, F::d_type}) {
    if (call.text(field) == "invalid") call.set(field, "i32");
  }
  for (const F field : {F::alpha, F::beta}) {
    if (call.text(field) == "1.4013e-45") call.set(field, "1");
  }
}

}  // namespace

std::size_t find_blaslt_trace(KeywordMatch match) {
  return take_until(match.after, ']').ends_with("matmul") ? match.before.size() : kNotFound;
}

LineContent read_blaslt_trace(std::string_view record) {
  std::array<Matrix, 4> matrices{{{"adesc", F::a_type, F::lda, F::stride_a},
                                  {"bdesc", F::b_type, F::ldb, F::stride_b},
                                  {"cdesc", F::c_type, F::ldc, F::stride_c},
                                  {"ddesc", F::d_type, F::ldd, F::stride_d}}};
  BlasCall call;
  bool has_operation = false;
  for_each_field(record, [&](std::string_view name, std::string_view value) {
    auto* const matrix = std::ranges::find(matrices, name, &Matrix::name);
    if (matrix != matrices.end()) {
      matrix->read(value, call);
    } else if (name == "computedesc") {
      has_operation = !value.empty() || contains(record, "computedesc=[");
      read_operation(value, call);
    } else {
      call.set(name, value);
    }
  });
  for (const Matrix& matrix : matrices) {
    if (!matrix.given) fail("{} is missing", matrix.name);
  }
  if (!has_operation) fail("computedesc is missing");
  if (record.starts_with("[trace][rocblaslt")) {
    fix_hipblaslt_fields(call);
  } else if (call.has_fp8_inputs() && call.text(F::d_type) == "r_32f") {
    // cuBLASLt's fp8 kernels take no bias in f32.
    call.set(F::bias_type, call.text(F::bias_type, "bf16"));
  }

  const auto& [a, b, c, d] = matrices;
  call.column_major = !d.by_rows;
  const bool trans_a = call.text(F::transa, "op_n") != "op_n";
  const bool trans_b = call.text(F::transb, "op_n") != "op_n";
  call.set(F::transa, trans_a != (a.by_rows != d.by_rows) ? "t" : "n");
  call.set(F::transb, trans_b != (b.by_rows != d.by_rows) ? "t" : "n");
  call.set(F::m, d.rows);
  call.set(F::n, d.columns);
  call.set(F::k, trans_a ? a.rows : a.columns);
  call.set(F::batch_count, d.batch);
  if (c.by_rows != d.by_rows) {
    call.clear(F::ldc);
    if (!is_off(call.text(F::beta))) call.leave_untuned("a C in another order than D (order)");
  }
  if (d.by_rows && call.has(F::bias_vector))
    call.leave_untuned("a bias on the rows of a row-major output");
  LineContent content = call.content();
  content.ending = call.has(F::beta) ? LineContent::Ending::as_logged : LineContent::Ending::early;
  return content;
}

}  // namespace ksweep::interop
