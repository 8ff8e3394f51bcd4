#include "interop/blas/blas_call.hpp"

#include "common/support/hash.hpp"
#include "common/support/id_index.hpp"
#include "common/support/parse.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

/// One entry for each `BlasField`: its name, followed by its other spellings.
constexpr auto kFieldNames = std::to_array<std::string_view>({
    // clang-format off
    "function f rocblas_function", "transa transposea", "transb transposeb",
    "m sizem", "n sizen", "k sizek", "alpha", "lda", "stride_a bsa", "ldb", "stride_b bsb", "beta",
    "ldc", "stride_c bsc", "ldd", "stride_d", "batch_count batch",
    "type r precision", "a_type", "b_type", "c_type", "d_type", "compute_type computetype",
    "scale_type scaletype", "math_mode", "bias_vector", "bias_type biastype biasdatatype",
    "bias_stride biasbatchstride", "activation_type activation", "scalea", "scaleb",
    "fast_accumulation fastaccumulationflag", "grouped_gemm", "api_method",
    "yaml data", "iters i", "call_count",
    // clang-format on
});
static_assert(kFieldNames.size() == static_cast<std::size_t>(BlasField::other));

/// The fields that never change a product.
constexpr auto kHarmless = std::to_array<std::string_view>({
    // These choose the vendor's kernel, or the API that reaches it.
    "algo algo_method solution_index solution_name kernel_name requested_solution "
    "requested_solution_num splitk wgm gsu_vector wgm_vector skip_slow_solution_ratio "
    "smcounttarget sm_count_target streamk_tile_scheduling hybrid_assignment_policy "
    "uniform_summation_order atomics_mode atomics_allowed atomics_not_allowed api fortran "
    "use_hipblaslt use_ext use_ext_setproblem use_user_args pointer_mode_host "
    "pointer_mode_device graph_test",
    // These say where the data is, or how it is initialised.
    "a b c d biaspointer stream streams threads device devices parallel_devices hmm workspace "
    "workspace_size workspacesizeinbytes user_allocated_workspace outofplace c_equal_d c_noalias_d "
    "any_stride pad initialization cleanup",
    // These control the bench program's timing, checks and output.
    "cold_iters j rotating flush flush_batch_count flush_memory_size use_gpu_timer timing verify v "
    "test t norm_check norm_check_assert unit_check res_check allclose_check repeatability_check "
    "print_kernel_info print_solution_found dump_matrix log_function_name log_datatype name "
    "category known_bug_platforms os_flags gpu_arch function_filter name_filter z ulp "
    "cotenant-cus cotenant-max-occupancy adaptive adaptive_warmup_time adaptive_sample_time "
    "adaptive_measure_time adaptive_max_measure_time adaptive_min_iters adaptive_max_iters "
    "adaptive_noise_threshold adaptive_stability_threshold adaptive_stability_window "
    "adaptive_stability_interval",
    // These belong to other operations.
    "kl ku incx incy stride_x stride_y side uplo diag geam_op geam_ex_op",
    // These only describe something that a field of `kUnsupportedFields` turns on.
    "int4_encoding lde stride_e aux_type epilogueauxld epilogueauxbatchstride epilogueauxdatatype "
    "scaleablockrowsize scaleablockcolsize scalebblockrowsize scalebblockcolsize",
});

/// A field that no operation has a parameter for.
struct UnsupportedField {
  std::string_view spellings;  ///< As the libraries write them.
  std::string_view effect;
  std::string_view neutral{};  ///< The values without effect, besides those that mean off.
};

constexpr std::string_view kNoType = "invalid hipblaslt_datatype_invalid -1";

constexpr auto kUnsupportedFields = std::to_array<UnsupportedField>({
    {"amaxScaleA amaxScaleB", "a scale from an input's largest magnitude"},
    {"scaleC cScalePointer", "a scale on C"},
    {"scaleD dScalePointer dOutScalePointer", "a scale on D"},
    {"scaleE epilogueAuxScalePointer", "a scale on the second output"},
    {"cScaleMode dScaleMode dOutScaleMode epilogueAuxScaleMode", "scales for blocks or rows",
     "scalar_32f"},
    {"amaxD amaxDPointer epilogueAuxAmaxPointer", "an output's largest magnitude"},
    {"swizzleA swizzle_a", "a swizzled A"},
    {"swizzleB swizzle_b", "a swizzled B"},
    {"scaleAlpha_vector alphaVector", "a vector of alphas"},
    {"pointerMode", "a vector of alphas",
     "mode_host mode_device pointer_mode_host pointer_mode_device"},
    {"alphai betai", "an imaginary scalar"},
    {"gradient", "a gradient in the epilogue"},
    {"use_e epilogueAuxPointer", "a second output in the epilogue"},
    {"bias_source", "a bias that belongs to A or B", "d"},
    {"activation_arg1", "an argument of the activation"},
    {"activation_arg2", "an argument of the activation", "inf .inf"},
    {"compute_input_typeA compute_input_typeB composite_compute_type",
     "inputs that are rounded to another type", kNoType},
    // rocBLAS's flags 2 and 8 only choose a kernel. The others round differently, or pack int8.
    {"flags", "another rounding or packing", "2 8 10 use_cu_efficiency check_solution_index"},
    {"stochastic_rounding emulationDesc", "another rounding"},
    {"transc", "a transposed C", "op_n"},
    {"fillMode", "a triangular output", "mode_full fill_mode_full"},
    {"batch_mode batchMode", "a batch of pointers", "strided"},
    {"planeOffsetBytes", "a planar complex layout"},
});

constexpr auto kTypeNames = std::to_array<std::string_view>({
    "f16 f16_r h half fp16 float16 r_16f 16f",
    "bf16 bf16_r b bfloat16 bfp16 r_16bf",
    "f32 f32_r s float single fp32 float32 r_32f 32f",
    "f64 f64_r d double fp64 float64 r_64f 64f",
    "i8 i8_r int8 s8 r_8i",
    "i32 i32_r i_r32 int32 int s32 r_32i 32i",
});

constexpr auto kFp8Names = std::to_array<std::string_view>({
    "f8e4m3 f8e4m3fn e4m3 e4m3fn fe4m3 fp8_e4m3 fp8e4m3 float8_e4m3fn r_8f_e4m3 f8_ocp_r f8_r f8 "
    "fp8 float8",
    "f8e5m2 e5m2 fe5m2 fp8_e5m2 fp8e5m2 float8_e5m2 r_8f_e5m2 bf8_ocp_r bf8_r bf8",
    "f8e4m3fnuz e4m3fnuz fp8_e4m3fnuz float8_e4m3fnuz r_8f_e4m3_fnuz f8_fnuz_r",
    "f8e5m2fnuz e5m2fnuz fp8_e5m2fnuz float8_e5m2fnuz r_8f_e5m2_fnuz bf8_fnuz_r",
});

constexpr std::string_view kTf32ComputeTypes = "x xf32_r 32xf 32f_fast_tf32 tf32";

/// Compute types that round their inputs: the input types that stay exact, and then the names.
constexpr auto kRoundingComputeTypes =
    std::to_array<std::pair<std::string_view, std::string_view>>({
        {"f16", "f32_f16_r f32_fast_f16_r 32f_fast_16f 32f_16f"},
        {"bf16", "f32_bf16_r f32_fast_bf16_r 32f_fast_16bf 32f_16bf"},
        {"f16 bf16", kTf32ComputeTypes},
    });

/// Finds the row of a table by any of its space-separated spellings, in lower case.
class SpellingIndex {
 public:
  template <class Rows, class Text = std::identity>
  explicit SpellingIndex(const Rows& rows, Text text = {}) {
    for (std::size_t row = 0; row < rows.size(); ++row) {
      for (const std::string_view spelling : words(std::invoke(text, rows.at(row)))) {
        if (index_.insert(hash_bytes(lower(spelling))).second) found_.push_back({row, spelling});
      }
    }
  }

  struct Found {
    std::size_t row;
    std::string_view spelling;  ///< In the table's letter case.
  };

  /// Null if no row has it.
  [[nodiscard]] const Found* find(std::string_view lowered) const {
    const auto number = index_.find(hash_bytes(lowered));
    return number ? &found_[*number] : nullptr;
  }

 private:
  IdIndex index_;
  std::vector<Found> found_;
};

std::string_view first_word(std::string_view text) { return text.substr(0, text.find(' ')); }

bool has_word(std::string_view list, std::string_view word) {
  return std::ranges::count(words(list), word) > 0;
}

const SpellingIndex::Found* find_unsupported(std::string_view name) {
  static const SpellingIndex spellings(kUnsupportedFields, &UnsupportedField::spellings);
  return spellings.find(name);
}

/// The family's name for a type; empty if it has no such type.
std::string_view plain_type(std::string_view spelling) {
  static const SpellingIndex spellings(kTypeNames);
  const auto* found = spellings.find(spelling);
  return found == nullptr ? "" : first_word(kTypeNames.at(found->row));
}

std::string_view bare_type(std::string_view spelling) {
  for (const char* prefix : {"torch.", "cuda_", "hip_"}) take_prefix(spelling, prefix);
  return spelling;
}

std::string_view bare_compute_type(std::string_view spelling) {
  for (const char* prefix : {"torch.", "cublas_", "hipblas_", "compute_", "c_"})
    take_prefix(spelling, prefix);
  return spelling;
}

}  // namespace

BlasField blas_field(std::string_view name) {
  static const SpellingIndex spellings(kFieldNames);
  const auto* found = spellings.find(name);
  return found == nullptr ? BlasField::other : static_cast<BlasField>(found->row);
}

std::string_view name_of(BlasField field) {
  return first_word(kFieldNames.at(static_cast<std::size_t>(field)));
}

std::optional<std::string> effect_of(std::string_view name, std::string_view value) {
  static const SpellingIndex harmless(kHarmless);
  if (harmless.find(name) != nullptr) return std::nullopt;
  const auto* found = find_unsupported(name);
  if (found == nullptr) return fmt::format("the unknown field '{}'", excerpt(name));
  const UnsupportedField& extra = kUnsupportedFields.at(found->row);
  if (is_off(value) || has_word(extra.neutral, value)) return std::nullopt;
  return fmt::format("{} ({})", extra.effect, found->spelling);
}

bool may_change_result(std::string_view name) { return find_unsupported(name) != nullptr; }

bool is_off(std::string_view value) {
  for (const std::string_view word : {"", "0", "false", "none", "no", "off", "null", "0x0", "-"}) {
    if (value == word) return true;
  }
  return parse_real(value) == 0.0;
}

std::variant<std::string_view, Unsupported> type_named(std::string_view spelling) {
  spelling = bare_type(spelling);
  if (const std::string_view type = plain_type(spelling); !type.empty()) return type;
  const auto has = [&](std::string_view part) { return contains(spelling, part); };
  if (has("tf32") || has("xf32")) return Unsupported{kTf32};
  if (has_word("c z cf32 cf64", spelling) || spelling.ends_with("_c") ||
      spelling.starts_with("c_") || has("complex"))
    return Unsupported{kComplexNumbers};
  if (std::ranges::any_of(words("f8 fp8 8f float8 e4m3 e5m2 f6_ 6f_ f4 fp4 4f_ float4 e2m1"), has))
    return Unsupported{kNarrowFloats};
  if (has("uint") || spelling.starts_with("u8") || spelling.starts_with("u32") ||
      spelling == "r_8u")
    return Unsupported{"unsigned integers"};
  if (has_word("int4 i4 s4 u4 r_4i", spelling)) return Unsupported{"4-bit integers"};
  fail("unknown type '{}'", excerpt(spelling));
}

std::string_view fp8_type_named(std::string_view spelling) {
  static const SpellingIndex spellings(kFp8Names);
  const auto* found = spellings.find(bare_type(spelling));
  return found == nullptr ? "" : first_word(kFp8Names.at(found->row));
}

bool may_be_fnuz(std::string_view spelling) {
  return has_word("f8_r f8 fp8 float8 bf8_r bf8", spelling);
}

bool is_tf32(std::string_view spelling) {
  return spelling == "tf32" || spelling == "xf32" || spelling == "xf32_r";
}

bool is_tf32_compute_type(std::string_view spelling) {
  return has_word(kTf32ComputeTypes, bare_compute_type(spelling));
}

bool is_tf32_math_mode(std::string_view spelling) {
  // 3xTF32 takes three products to keep the precision of f32.
  if (contains(spelling, "3xtf32") || contains(spelling, "tf32x3")) return false;
  return spelling == "1" || contains(spelling, "tf32") || contains(spelling, "xf32");
}

bool is_usual_compute_type(std::string_view spelling, std::string_view input_type) {
  std::string name(bare_compute_type(spelling));
  constexpr std::string_view kPedantic = "_pedantic";
  if (const std::size_t at = name.find(kPedantic); at != kNotFound)
    name.erase(at, kPedantic.size());
  if (const std::string_view sums = plain_type(name); !sums.empty())
    return sums == (input_type == "i8" ? "i32" : input_type == "f64" ? "f64" : "f32");
  return std::ranges::any_of(kRoundingComputeTypes, [&](const auto& rounding) {
    return has_word(rounding.first, input_type) && has_word(rounding.second, name);
  });
}

}  // namespace ksweep::interop
