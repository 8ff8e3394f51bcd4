#include "interop/blas/blas_logs.hpp"
#include "interop/log_formats.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

using F = BlasField;
using Ending = LineContent::Ending;

/// Reads what follows the sizes in a signature, such as `act_gelu`.
void set_suffixes(BlasCall& call, std::string_view suffixes, bool with_bias) {
  while (!suffixes.empty()) {
    const std::string_view all = suffixes;
    const std::string_view name = take_until(suffixes, '_');
    const std::string_view value = take_until(suffixes, '_');
    if (with_bias && name == "act" && !value.empty()) {
      call.set(F::activation_type, value);
    } else if (with_bias && name == "bias" && value == "none") {
      // The operator adds a whole matrix instead of a bias.
      call.clear(F::bias_vector);
      call.set(F::beta, call.text(F::beta, "1"));
    } else {
      call.leave_untuned(fmt::format("the unknown suffix '_{}'", excerpt(all)));
      return;
    }
  }
}

/// Removes and returns a type or a number. Types such as `float8_e4m3fn` hold underscores.
std::string_view take_value(std::string_view& rest) {
  const std::string_view all = rest;
  std::size_t length = take_until(rest, '_').size();
  if (all.starts_with("float8_") || all.starts_with("float4_"))
    length += 1 + take_until(rest, '_').size();
  if (all.starts_with("float4_") && rest.starts_with("x2"))
    length += 1 + take_until(rest, '_').size();
  return all.substr(0, length);
}

/// Returns false for an unknown name. ROCm's builds write `rw` and `bias`, and CUDA's all but `rw`.
bool set_scaled_suffix(BlasCall& call, std::string_view name, std::string_view value) {
  constexpr auto kPlainFields = std::to_array<std::pair<std::string_view, F>>(
      {{"a", F::a_type}, {"b", F::b_type}, {"c", F::c_type}, {"fast", F::fast_accumulation}});
  for (const auto& [key, field] : kPlainFields) {
    if (name != key) continue;
    call.set(field, value);
    return true;
  }
  if (name == "rw" || name == "ast" || name == "bst") {
    const std::string_view scaling = value == "0" ? "tensor" : value == "1" ? "row" : "blocks";
    if (name != "bst") call.set(F::scale_a, scaling);
    if (name != "ast") call.set(F::scale_b, scaling);
  } else if (name == "as" || name == "bs") {
    if (value != "float") call.leave_untuned("scales that are not in f32");
  } else if (name == "dscale") {
    call.set("scaled", value);  // This is scaleD in lower case.
  } else if (name == "bias") {
    call.set(F::bias_vector, value == "none" ? "false" : "true");
    call.set(F::bias_type, value);
  } else {
    return false;
  }
  return true;
}

/// `types` are those of the operator's name. They are in the order of PyTorch's arguments, which is
/// the reverse of BLAS's.
void set_scaled_fields(BlasCall& call, std::string_view types, std::string_view suffixes) {
  for (const F field : {F::b_type, F::a_type, F::c_type}) {
    const std::string_view type = take_value(types);
    if (type.empty()) fail("the operator's name must have three types");
    call.set(field, type);
  }
  for (const F field : {F::scale_a, F::scale_b}) call.set(field, "tensor");
  while (!suffixes.empty()) {
    const std::string_view all = suffixes;
    const std::string_view name = take_until(suffixes, '_');
    const std::string_view value = take_value(suffixes);
    if (value.empty()) fail("the signature ends inside '_{}'", excerpt(all));
    if (!set_scaled_suffix(call, name, value)) {
      call.leave_untuned(name == "swz" ? "swizzled scales for blocks"
                                       : fmt::format("the unknown suffix '_{}'", excerpt(all)));
      return;
    }
  }
}

}  // namespace

/// A file's name or a line of PyTorch's verbose output may hold the keyword too, and is no record.
std::size_t find_tunable_op(KeywordMatch match) {
  const std::size_t start = match.before.find_last_not_of("abcdefghijklmnopqrstuvwxyz") + 1;
  const std::size_t end = match.after.find_first_of(",;\t( ");
  const bool prose = end != kNotFound && (match.after[end] == '(' || match.after[end] == ' ');
  return prose || !contains(match.before.substr(start), "gemm") ? kNotFound : start;
}

std::size_t find_validator(KeywordMatch match) { return match.before.size() <= 1 ? 0 : kNotFound; }

LineContent read_tunable_op(std::string_view record) {
  const std::size_t mark = record.find_first_of(",;\t");
  const char separator = mark == kNotFound ? ',' : record[mark];
  const std::string_view name = unquoted(take_until(record, separator));
  const std::string_view operation = name.substr(0, name.find("tunableop"));
  const bool scaled = operation == "scaledgemm";
  if (!scaled && operation != "gemm" && operation != "gemmandbias" &&
      operation != "gemmstridedbatched")
    return Unsupported{fmt::format("another operation, {}", excerpt(operation))};
  std::string_view signature = unquoted(take_until(record, separator));
  const std::string_view transposes = take_until(signature, '_');
  if (transposes.size() != 2) fail("expected a signature such as tn_64_64_64");
  BlasCall call;
  // PyTorch records any leading dimension for a matrix with a single row or column.
  call.raises_leading_dimensions = true;
  // BLAS_PARAMS adds the scalars and the strides. Its c_type is the output's, whatever d_type says.
  if (const std::size_t map = record.find('{'); map != kNotFound) {
    set_flow_map(call, record.substr(map), record.find(',', map) == kNotFound ? separator : ',');
    call.clear(F::d_type);
  } else if (contains(record, "blas_params")) {
    fail("BLAS_PARAMS has no value");
  }
  const std::size_t type = name.find('_') + 1;
  const std::string_view types = name.substr(type, name.rfind('_') - type);
  call.set(F::transa, transposes.substr(0, 1));
  call.set(F::transb, transposes.substr(1));
  const auto take = [&](std::initializer_list<F> fields) {
    for (const F field : fields) {
      call.set(field, take_until(signature, '_'));
      if (!call.has(field)) fail("the signature ends before {}", name_of(field));
    }
  };
  take({F::m, F::n, F::k});
  if (operation == "gemmstridedbatched") {
    take_until(signature, '_');
    take({F::batch_count});
  }
  if (signature.starts_with("ld")) {
    take_until(signature, '_');
    take({F::lda, F::ldb, F::ldc});
  }
  if (operation == "gemmandbias") call.set(F::bias_vector, "true");
  if (scaled) {
    set_scaled_fields(call, types, signature);
  } else {
    for (const F field : {F::type, F::a_type, F::b_type}) call.set(field, types);
    set_suffixes(call, signature, operation == "gemmandbias");
  }
  LineContent content = call.content();
  content.ending = record.empty() ? Ending::early : Ending::as_logged;
  return content;
}

}  // namespace ksweep::interop
