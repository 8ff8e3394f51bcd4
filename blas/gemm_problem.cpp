#include "blas/gemm_problem.hpp"

#include <algorithm>
#include <array>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep::blas {
namespace {

constexpr auto kTypeNames =
    std::to_array<std::string_view>({"other", "f16", "bf16", "f32", "f64", "i8", "i32", "f8e4m3",
                                     "f8e5m2", "f8e4m3fnuz", "f8e5m2fnuz"});
constexpr auto kActivationNames = std::to_array<std::string_view>({"none", "relu", "gelu"});
constexpr auto kScalingNames = std::to_array<std::string_view>({"none", "tensor", "row"});
constexpr auto kInputBuffers = std::to_array<NamedOperand>({{"A", &Operands::b},
                                                            {"B", &Operands::a},
                                                            {"bias", &Operands::bias},
                                                            {"scale_a", &Operands::scale_b},
                                                            {"scale_b", &Operands::scale_a}});

Value named(std::span<const std::string_view> names, auto choice) {
  return std::string(names[static_cast<std::size_t>(choice)]);
}

template <class Enum>
Enum chosen(std::span<const std::string_view> names, const Value& name) {
  const auto found = std::ranges::find(names, name.text());
  if (found == names.end()) fail("a BLAS library has no {}", name.repr());
  return static_cast<Enum>(found - names.begin());
}

bool is_real(Type type) { return type >= Type::f16 && type <= Type::f64; }

bool has_types_of_an_operation(const Gemm& gemm) {
  if (is_fp8(gemm.a.type) && is_fp8(gemm.b.type))
    return is_real(gemm.out_type) && gemm.out_type != Type::f64 && is_real(gemm.bias_type);
  if (gemm.a.type != gemm.b.type) return false;
  if (gemm.a.type == Type::i8)
    return gemm.out_type == Type::i32 && !gemm.has_bias && gemm.activation == Activation::none;
  return is_real(gemm.a.type) && is_real(gemm.out_type) && is_real(gemm.bias_type);
}

}  // namespace

std::string_view name_of(Type type) { return kTypeNames.at(static_cast<std::size_t>(type)); }

std::string_view operation_of(const Gemm& gemm) {
  return is_fp8(gemm.a.type) ? "scaled_gemm" : "gemm";
}

std::span<const NamedOperand> input_buffers() { return kInputBuffers; }

std::string_view why_no_problem(const Gemm& gemm) {
  const auto& [a, b] = std::tie(gemm.a, gemm.b);
  if (!has_types_of_an_operation(gemm)) return "types that no operation has, such as complex ones";
  if (!is_fp8(a.type) && (a.scaling != Scaling::none || b.scaling != Scaling::none))
    return "scales on operands that are not fp8";
  if (std::min({gemm.m, gemm.n, gemm.k, gemm.batch}) < 1 || gemm.alpha == 0)
    return "a product with a size or an alpha of 0";
  if (a.leading_dimension < (a.transposed ? gemm.k : gemm.m) ||
      b.leading_dimension < (b.transposed ? gemm.n : gemm.k) || gemm.ldc < gemm.m ||
      std::min({a.stride, b.stride, gemm.stride_c}) < 0)
    return "a leading dimension that is too small, or a negative stride";
  return {};
}

std::vector<NamedValue> problem_of(const Gemm& gemm) {
  const bool scaled = is_fp8(gemm.a.type);
  std::vector<NamedValue> values;
  const auto add = [&](const char* name, Value value, bool wanted = true) {
    if (wanted) values.push_back({name, std::move(value)});
  };
  add("type", gemm.tf32 ? "tf32" : named(kTypeNames, gemm.a.type), !scaled);
  add("a_type", named(kTypeNames, gemm.b.type), scaled);
  add("b_type", named(kTypeNames, gemm.a.type), scaled);
  add("out_type", named(kTypeNames, gemm.out_type));
  add("trans_a", gemm.b.transposed);
  add("trans_b", gemm.a.transposed);
  add("batch", gemm.batch);
  add("m", gemm.n);
  add("n", gemm.m);
  add("k", gemm.k);
  add("lda", gemm.b.leading_dimension);
  add("ldb", gemm.a.leading_dimension);
  add("ldc", gemm.ldc);
  add("stride_a", gemm.b.stride, gemm.batch > 1);
  add("stride_b", gemm.a.stride, gemm.batch > 1);
  add("stride_c", gemm.stride_c, gemm.batch > 1);
  add("alpha", static_cast<double>(gemm.alpha), gemm.alpha != 1);
  add("beta", static_cast<double>(gemm.beta), gemm.beta != 0);
  add("bias", true, gemm.has_bias);
  add("bias_type", named(kTypeNames, gemm.bias_type), gemm.bias_type != gemm.out_type);
  add("activation", named(kActivationNames, gemm.activation), gemm.activation != Activation::none);
  add("scaling_a", named(kScalingNames, gemm.b.scaling), scaled);
  add("scaling_b", named(kScalingNames, gemm.a.scaling), scaled);
  add("fast_accumulation", gemm.fast_accumulation, scaled);
  return values;
}

Gemm gemm_of(std::span<const NamedValue> problem) {
  const auto value = [&](std::string_view name) -> const Value& {
    const NamedValue* found = find_named(problem, name);
    if (found == nullptr)
      fail(R"(a BLAS library needs operation = "gemm" or "scaled_gemm"; there is no {})", name);
    return found->value;
  };
  const auto type = [&](std::string_view name) {
    return value(name) == "tf32" ? Type::f32 : chosen<Type>(kTypeNames, value(name));
  };
  const bool scaled = find_named(problem, "a_type") != nullptr;
  const auto factor = [&](const std::string& letter) {
    return Factor{
        type(scaled ? letter + "_type" : "type"), value("trans_" + letter).truthy(),
        value("ld" + letter).integer(), value("stride_" + letter).integer(),
        scaled ? chosen<Scaling>(kScalingNames, value("scaling_" + letter)) : Scaling::none};
  };
  Gemm gemm{.m = value("n").integer(),
            .n = value("m").integer(),
            .k = value("k").integer(),
            .batch = value("batch").integer(),
            .a = factor("b"),
            .b = factor("a"),
            .out_type = type("out_type"),
            .ldc = value("ldc").integer(),
            .stride_c = value("stride_c").integer(),
            .alpha = scalar_class(value("alpha").real()),
            .beta = scalar_class(value("beta").real()),
            .has_bias = value("bias").truthy(),
            .bias_type = type("bias_type"),
            .activation = chosen<Activation>(kActivationNames, value("activation")),
            .tf32 = !scaled && value("type") == "tf32",
            .fast_accumulation = scaled && value("fast_accumulation").truthy()};
  gemm.normalise();
  return gemm;
}

}  // namespace ksweep::blas
