// Writes the file from which PyTorch's TunableOp takes its results.

#include <algorithm>

#include "common/support/files.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "interop/blas/vendor_solutions.hpp"

namespace ksweep::interop {
namespace {

using blas::Type;

/// PyTorch's minor versions from which a signature has the leading dimensions, and the activation.
constexpr std::int64_t kWithLeadingDimensions = 7, kWithActivation = 16;

struct TunableLibrary {
  std::string_view name, validator, prefix;
};
constexpr auto kTunableLibraries =
    std::to_array<TunableLibrary>({{"cublaslt", "CUBLASLT_VERSION", "Gemm_Cublaslt_"},
                                   {"hipblaslt", "HIPBLASLT_VERSION", "Gemm_Hipblaslt_"},
                                   {"rocblas", "ROCBLAS_VERSION", "Gemm_Rocblas_"}});

/// The rows by which PyTorch decides whether a file is for its build and its GPU.
class Validators {
 public:
  explicit Validators(const std::string& file) : file_(file) {
    if (file.empty())
      fail(
          "tunableop needs --validators FILE, with the Validator rows of the application's "
          "PyTorch");
    const std::string text = read_file(file);
    for (const std::string_view line : split(text, '\n')) {
      const auto cells = split(trim(line), ',');
      if (cells.size() >= 3 && cells[0] == "Validator")
        rows_.push_back({std::string(cells[1]), std::string(cells[2])});
    }
    if (!is_at_least(kWithLeadingDimensions))
      fail("{}: PyTorch {} is too old; 2.{} or later is needed", file, value("PT_VERSION"),
           kWithLeadingDimensions);
  }

  [[nodiscard]] bool has(std::string_view key) const { return find_named(rows_, key) != nullptr; }

  [[nodiscard]] bool is_at_least(std::int64_t minor) const {
    const auto parts = split(value("PT_VERSION"), '.');
    return parts.size() >= 2 &&
           std::pair(parse_integer(parts[0]).value_or(0), parse_integer(parts[1]).value_or(0)) >=
               std::pair(std::int64_t{2}, minor);
  }

  void require_match(const VendorTrials& trials) const {
    // Releases of PyTorch differ in the marks between a version's parts.
    const auto dotted = [](std::string_view version) {
      std::string text(version);
      std::ranges::replace(text, '-', '.');
      return text;
    };
    for (const auto& [library, version] : trials.versions()) {
      const std::string& own = value(find_named(kTunableLibraries, library)->validator);
      if (dotted(own) != dotted(reported_part(version)))
        fail("{}: this PyTorch has {} {}, and the file was tuned with {}", file_, library, own,
             reported_part(version));
    }
    const DeviceFacts& device = trials.device();
    const bool on_rocm = has("GCN_ARCH_NAME");
    const std::string& own = value(on_rocm ? "GCN_ARCH_NAME" : "CUDA_DEVICE");
    if (on_rocm ? split(own, ':').front() != split(device.arch, ':').front()
                : !own.ends_with(":" + device.name))
      fail("{}: is for {}, and the file was tuned on {}", file_, own, device.model());
  }

  [[nodiscard]] std::string text() const {
    std::string lines;
    for (const auto& [key, value] : rows_) lines += fmt::format("Validator,{},{}\n", key, value);
    return lines;
  }

 private:
  [[nodiscard]] const std::string& value(std::string_view key) const {
    const NamedText* row = find_named(rows_, key);
    if (row == nullptr)
      fail("{}: has no row 'Validator,{}'{}", file_, key,
           key == "CUBLASLT_VERSION" ? ", which builds for CUDA have from PyTorch 2.14 on" : "");
    return row->text;
  }

  std::string file_;
  std::vector<NamedText> rows_;
};

/// As a tensor's type is printed. Empty for those that TunableOp does not take.
std::string_view scalar_type_of(Type type) {
  switch (type) {
    case Type::f16: return "Half";
    case Type::bf16: return "BFloat16";
    case Type::f32: return "Float";
    case Type::f64: return "Double";
    case Type::f8e4m3: return "Float8_e4m3fn";
    case Type::f8e5m2: return "Float8_e5m2";
    case Type::f8e4m3fnuz: return "Float8_e4m3fnuz";
    case Type::f8e5m2fnuz: return "Float8_e5m2fnuz";
    default: return {};
  }
}

/// As an operator's name has it.
std::string element_type_of(Type type) {
  const std::string_view name = scalar_type_of(type);
  return type == Type::f32 || type == Type::f64 ? lower(name) : std::string(name);
}

struct Dialect {
  bool on_rocm, names_activation;
};

/// What follows the sizes in the signature of `torch._scaled_mm`; empty if it makes no such call.
std::string scaled_suffix(const blas::Gemm& g, Dialect dialect) {
  using blas::Scaling;
  if (g.batch > 1 || g.alpha != 1 || g.beta != 0 || g.activation != blas::Activation::none ||
      g.a.scaling == Scaling::none || g.a.scaling != g.b.scaling)
    return {};
  const bool by_row = g.a.scaling == Scaling::row;
  const std::string_view bias = g.has_bias ? scalar_type_of(g.bias_type) : "None";
  if (dialect.on_rocm) return fmt::format("_rw_{:d}_bias_{}", by_row, bias);
  return fmt::format(
      "_a_{0}_b_{1}_c_{2}_as_Float_bs_Float_ast_{3:d}_bst_{3:d}_dscale_0_fast_{4:d}_bias_{5}",
      scalar_type_of(g.a.type), scalar_type_of(g.b.type), scalar_type_of(g.out_type), by_row,
      g.fast_accumulation, bias);
}

/// The operator and its signature, which has no alpha, beta or strides. Empty if TunableOp makes no
/// such call.
std::string tunable_key(const blas::Gemm& g, Dialect dialect) {
  const auto key = [&](std::string_view operation, std::string_view types,
                       std::string_view suffix) {
    const std::string letters{g.a.transposed ? 'T' : 'N', g.b.transposed ? 'T' : 'N'};
    return fmt::format("{}TunableOp_{}_{},{}_{}_{}_{}{}_ld_{}_{}_{}{}", operation, types, letters,
                       lower(letters), g.m, g.n, g.k,
                       g.batch > 1 ? fmt::format("_B_{}", g.batch) : "", g.a.leading_dimension,
                       g.b.leading_dimension, g.ldc, suffix);
  };
  if (is_fp8(g.a.type)) {
    const std::string suffix = scaled_suffix(g, dialect);
    // The types are in the order of PyTorch's arguments, which is the reverse of BLAS's.
    const std::string types = fmt::format("{}_{}_{}", element_type_of(g.b.type),
                                          element_type_of(g.a.type), element_type_of(g.out_type));
    return suffix.empty() ? "" : key("ScaledGemm", types, suffix);
  }
  const std::string type = g.tf32 ? "tf32" : element_type_of(g.a.type);
  if (type.empty() || g.out_type != g.a.type || g.bias_type != g.a.type) return {};
  if (!g.has_bias && g.activation == blas::Activation::none)
    return key(g.batch > 1 ? "GemmStridedBatched" : "Gemm", type, "");
  if (!g.has_bias || g.batch > 1 || g.beta != 0) return {};
  constexpr auto kSuffixes = std::to_array<std::string_view>({"", "_act_RELU", "_act_GELU"});
  return key("GemmAndBias", type,
             dialect.names_activation ? kSuffixes.at(fmt::underlying(g.activation)) : "");
}

bool tunable_op_runs(const blas::Gemm& gemm, const VendorSolution& solution) {
  // Its names for cuBLASLt end with the cluster, and it would ignore any further part.
  const auto parts = split(solution.algorithm, '_');
  if (solution.library == "cublaslt") return parts.size() > 2 && parts.end()[-2] == "cluster";
  // With TF32, its call of rocBLAS fails.
  return solution.index() && !(solution.library == "rocblas" && gemm.tf32);
}

}  // namespace

std::string tunable_op_file(std::string name, std::size_t ordinal) {
  const std::string number = std::to_string(ordinal);
  if (const std::size_t mark = name.find("%d"); mark != std::string::npos)
    return name.replace(mark, 2, number);
  return name.insert(std::min(name.rfind('.'), name.size()), number);
}

void export_tunable_op(ExportRequest& request) {
  const Validators validators(request.validators);
  VendorTrials trials(request, "");
  validators.require_match(trials);
  const Dialect dialect{validators.has("GCN_ARCH_NAME"), validators.is_at_least(kWithActivation)};
  const auto key_of = [&](const blas::Gemm& gemm) { return tunable_key(gemm, dialect); };
  request.write(fmt::format("{}\n{}", kVendorFileMark, validators.text()));
  for (const auto& [gemm, solution, time_us] : trials.choose({"", key_of, tunable_op_runs})) {
    request.write(fmt::format(
        "{},{}{},{:.6g}\n", key_of(gemm), find_named(kTunableLibraries, solution.library)->prefix,
        solution.index() ? std::to_string(*solution.index()) : solution.algorithm, time_us / 1e3));
  }
}

}  // namespace ksweep::interop
