// The part of a BlasCall that says in what types, and with what scales, it computes.

#include "interop/blas/blas_call.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {

using F = BlasField;

namespace {

using NamedType = std::variant<std::string_view, Unsupported>;

NamedType input_type_named(std::string_view spelling) {
  if (is_tf32(spelling)) return "tf32";
  if (const std::string_view fp8 = fp8_type_named(spelling); !fp8.empty()) return fp8;
  NamedType type = type_named(spelling);
  if (auto* lacking = std::get_if<Unsupported>(&type); lacking && lacking->reason == kNarrowFloats)
    lacking->reason = "6-bit or 4-bit floating point, or an unknown form of fp8";
  return type;
}

NamedType output_type_named(std::string_view spelling) {
  NamedType type = type_named(is_tf32(spelling) ? "f32" : spelling);
  if (auto* lacking = std::get_if<Unsupported>(&type); lacking && lacking->reason == kNarrowFloats)
    lacking->reason.insert(0, "an output in ");
  return type;
}

/// The value of `scaling_a` for any library's word; empty for other scales, such as those of
/// blocks.
std::string_view scaling_named(std::string_view word) {
  if (is_off(word)) return "none";
  for (const std::string_view tensor : {"1", "s", "true", "scalar", "tensor"}) {
    if (word == tensor) return "tensor";
  }
  for (const std::string_view row : {"2", "v", "vector", "row"}) {
    if (word == row) return "row";
  }
  return {};
}

}  // namespace

std::string_view BlasCall::input_spelling(F operand) const {
  return text(operand, text(F::type, text(F::a_type, "f32")));
}

bool BlasCall::has_fp8_inputs() const { return !fp8_type_named(input_spelling(F::a_type)).empty(); }

/// Chooses the operation and adds the types, or returns why the call is untuned if no operation has
/// them.
std::optional<Unsupported> BlasCall::add_types(ListedProblem& problem, LineContent& content,
                                               Reasons& reasons) const {
  const std::string_view general = input_spelling(F::type);
  const std::array spellings{input_spelling(F::a_type), input_spelling(F::b_type),
                             text(F::d_type, text(F::c_type, general)),
                             text(F::c_type, text(F::d_type, general))};
  std::array<std::string_view, 4> types;
  for (std::size_t i = 0; i < types.size(); ++i) {
    if (i % 2 == 1 && spellings.at(i) == spellings.at(i - 1)) {
      types.at(i) = types.at(i - 1);
      continue;
    }
    const NamedType named = (i < 2 ? input_type_named : output_type_named)(spellings.at(i));
    if (const auto* unsupported = std::get_if<Unsupported>(&named)) return *unsupported;
    types.at(i) = std::get<std::string_view>(named);
  }
  const std::string_view in = types[0];
  const bool fp8 = in.starts_with("f8") && types[1].starts_with("f8");
  const bool out_given = has(F::c_type) || has(F::d_type);
  const std::string_view out = in == "i8" && !out_given ? "i32" : types[2];
  if (in != types[1] && !fp8) return Unsupported{"operands of two different types"};
  if (in == "i32" || in.starts_with('i') != out.starts_with('i'))
    return Unsupported{"i32 inputs, or integers mixed with floating point"};
  if (fp8 && out == "f64") return Unsupported{"fp8 inputs with an f64 output"};
  // Nothing reads C if beta is 0.
  if (types[2] != types[3] && scalar_class(F::beta, 0) != 0)
    reasons.emplace_back("a C of another type than D (c_type)");
  const std::string_view type = arithmetic_type(in, reasons);
  const bool assumed = !has(F::type) && !has(F::a_type) && type == "f32";
  if (assumed)
    content.notes.emplace_back("no type is given, so it is f32 unless --set type=... names one");
  if (fp8) {
    add_fp8_types(problem, content);
  } else {
    problem.values.push_back({"type", std::string(type), assumed});
  }
  if (!assumed || out_given) problem.values.push_back({"out_type", std::string(out)});
  return std::nullopt;
}

void BlasCall::add_fp8_types(ListedProblem& problem, LineContent& content) const {
  problem.family = "scaled_gemm";
  bool any_vague = false;
  for (const auto& [name, field] : {std::pair("a_type", column_major ? F::b_type : F::a_type),
                                    {"b_type", column_major ? F::a_type : F::b_type}}) {
    const std::string_view spelling = input_spelling(field);
    const bool vague = may_be_fnuz(spelling);
    any_vague = any_vague || vague;
    problem.values.push_back({name, std::string(fp8_type_named(spelling)), vague});
  }
  if (any_vague) {
    content.notes.emplace_back(
        "the log does not say which form of fp8 it means, so it is OCP's unless --set a_type=... "
        "and --set b_type=... name others; MI300 has f8e4m3fnuz and f8e5m2fnuz");
  }
}

/// The input type, or `tf32` if the call allows that for its f32 inputs.
std::string_view BlasCall::arithmetic_type(std::string_view input_type, Reasons& reasons) const {
  const std::string_view compute = text(F::compute_type);
  const std::string_view mode = text(F::math_mode);
  const bool single = input_type == "f32" || input_type == "tf32";
  bool tf32 = single && is_tf32_compute_type(compute);
  if (!tf32 && !compute.empty() && !is_usual_compute_type(compute, input_type)) {
    reasons.push_back(
        fmt::format("{} inputs with the compute_type {}", input_type, excerpt(compute)));
  }
  if (input_type == "f32" && !is_off(mode) && !contains(mode, "default")) {
    tf32 = true;
    if (!is_tf32_math_mode(mode))
      reasons.push_back(fmt::format("{} (math_mode {})", kTf32, excerpt(mode)));
  }
  if (input_type == "i8" && has(F::scale_type) && !contains(text(F::scale_type), "invalid") &&
      !is_usual_compute_type(text(F::scale_type), input_type))
    reasons.emplace_back("integers that are scaled in floating point (scale_type)");
  return tf32 ? "tf32" : input_type;
}

/// A column-major call's scales change places with their matrices.
void BlasCall::add_scales(ListedProblem& problem, Reasons& reasons) const {
  const bool fp8 = problem.family == "scaled_gemm";
  const auto scaling = [&](F field, char matrix) {
    const std::string_view name = scaling_named(text(field));
    if (name.empty()) {
      reasons.push_back(
          fmt::format("scales on {0} for blocks, or of an unknown kind (scale{0} {1})", matrix,
                      excerpt(text(field))));
    } else if (name != "none" && !fp8) {
      reasons.push_back(fmt::format("a scale on {0}, which is not in fp8 (scale{0})", matrix));
    }
    return name;
  };
  std::string_view a = scaling(F::scale_a, 'A');
  std::string_view b = scaling(F::scale_b, 'B');
  const bool fast = is_on(F::fast_accumulation);
  if (!fp8) {
    if (fast) reasons.emplace_back("fast accumulation without fp8");
    return;
  }
  if (column_major) std::swap(a, b);
  problem.values.push_back({"scaling_a", std::string(a)});
  problem.values.push_back({"scaling_b", std::string(b)});
  if (fast) problem.values.push_back({"fast_accumulation", true});
}

}  // namespace ksweep::interop
