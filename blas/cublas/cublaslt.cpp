// NVIDIA's cuBLASLt. Its algorithms are named:
//
//   first                     the heuristic's first choice among those of full precision
//   id_6_tile_20_...          the one that these numbers make up; see `names.hpp`
//   heuristic                 what cublasLtMatmul chooses when it is given no algorithm
//   gemm_ex_math_3            what cublasGemmEx chooses in this math mode
//
// A recorded call adds its workspace, as in `heuristic_workspace_1048576`.

#include <algorithm>

#include "blas/algorithm_name.hpp"
#include "blas/cublas/gemm_ex.hpp"
#include "blas/lt_problem.hpp"
#include "blas/open_vendors.hpp"

namespace ksweep::blas {
namespace cublas {
namespace {

constexpr int kMostOffered = 64;
constexpr std::uint64_t kMostSplits = 16;

struct LtFunctions {
  LibraryFile file;
  KSWEEP_LT_INTERFACE(cublas, CUBLAS);
  KSWEEP_BLAS_FUNCTION(cublasLtGetVersion);
  KSWEEP_BLAS_FUNCTION(cublasLtCreate);
  KSWEEP_BLAS_FUNCTION(cublasLtDestroy);
  KSWEEP_BLAS_FUNCTION(cublasLtMatmulAlgoInit);
  KSWEEP_BLAS_FUNCTION(cublasLtMatmulAlgoCheck);
  KSWEEP_BLAS_FUNCTION(cublasLtMatmulAlgoCapGetAttribute);
  KSWEEP_BLAS_FUNCTION(cublasLtMatmulAlgoConfigGetAttribute);
  KSWEEP_BLAS_FUNCTION(cublasLtMatmulAlgoConfigSetAttribute);

  using Stream = cudaStream_t;
  static constexpr auto kEpilogues = cublas::kEpilogues;
  static void check(cublasStatus_t status) { cublas::check(status); }
  static auto code_of(Type type) { return cublas::code_of(type); }
  static auto compute_type_of(const Gemm& gemm) { return cublas::compute_type_of(gemm); }
};

class Problem : public LtProblem<LtFunctions> {
 public:
  Problem(const LtFunctions& api, cublasLtHandle_t handle, const Gemm& gemm)
      : LtProblem(api, gemm), handle_(handle) {
    if (gemm.has_bias && gemm.bias_type != usual_bias_type(gemm))
      set(CUBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, code_of(gemm.bias_type));
    if (gemm.a.scaling == Scaling::row) set(kScaleModeOfA, kScaleForEachRow);
    if (gemm.b.scaling == Scaling::row) set(kScaleModeOfB, kScaleForEachRow);
    if (gemm.fast_accumulation) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
  }

  [[nodiscard]] cublasLtHandle_t handle() const { return handle_; }

  /// The heuristic's algorithms that add up partial sums at full precision.
  [[nodiscard]] std::vector<cublasLtMatmulHeuristicResult_t> heuristic(int most) const {
    return ask_heuristic(handle_, most, [&](const auto& prefer) {
      if (gemm_.out_type != gemm_.sum_type())
        prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE);
    });
  }

  /// Makes the algorithm of an `id_...` name, which may not suit the problem.
  [[nodiscard]] cublasLtMatmulAlgo_t named(std::string_view name) const {
    cublasLtMatmulAlgo_t algorithm{};
    for (const auto& [word, attribute, bytes, optional] : kAlgorithmParts) {
      const std::optional<std::int64_t> given = number_in(name, word);
      if (!given && optional) continue;
      if (!given) throw UnsupportedLaunch(fmt::format("cuBLASLt has no algorithm '{}'", name));
      const auto number = static_cast<std::int32_t>(*given);
      const cudaDataType_t out = code_of(gemm_.out_type);
      check(
          attribute == CUBLASLT_ALGO_CONFIG_ID
              ? api_->cublasLtMatmulAlgoInit(handle_, compute_type_of(gemm_),
                                             code_of(gemm_.sum_type()), code_of(gemm_.a.type),
                                             code_of(gemm_.b.type), out, out, number, &algorithm)
              : api_->cublasLtMatmulAlgoConfigSetAttribute(&algorithm, attribute, &number, bytes));
    }
    return algorithm;
  }

  /// The workspace that the algorithm needs; nothing if it cannot run the problem.
  [[nodiscard]] std::optional<std::size_t> workspace_of(const cublasLtMatmulAlgo_t& algo) const {
    cublasLtMatmulHeuristicResult_t result{};
    const cublasStatus_t status = api_->cublasLtMatmulAlgoCheck(
        handle_, operation_.get(), a_.get(), b_.get(), c_.get(), c_.get(), &algo, &result);
    return status == CUBLAS_STATUS_SUCCESS ? std::optional(result.workspaceSize) : std::nullopt;
  }

 private:
  cublasLtHandle_t handle_;
};

class Matmul final : public Algorithm {
 public:
  Matmul(std::shared_ptr<Problem> problem, std::optional<cublasLtMatmulAlgo_t> algorithm,
         std::size_t workspace_bytes)
      : problem_(std::move(problem)), algorithm_(algorithm), workspace_bytes_(workspace_bytes) {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_bytes_; }
  void enqueue(const Operands& operands) override {
    problem_->enqueue(problem_->handle(), algorithm_ ? &*algorithm_ : nullptr, operands,
                      workspace_bytes_);
  }

 private:
  std::shared_ptr<Problem> problem_;
  std::optional<cublasLtMatmulAlgo_t> algorithm_;
  std::size_t workspace_bytes_;
};

class CublasLt final : public Library {
 public:
  explicit CublasLt(const std::string& path) : api_{LibraryFile(path)} {}

  [[nodiscard]] std::string path() const override { return api_.file.path(); }
  [[nodiscard]] std::string version() const override {
    return std::to_string(api_.cublasLtGetVersion());
  }

  std::unique_ptr<Algorithm> prepare(const Gemm& gemm, std::string_view name) override {
    const auto workspace = static_cast<std::size_t>(number_in(name, "workspace").value_or(0));
    if (name.starts_with("gemm_ex"))
      return classic().prepare(gemm, static_cast<int>(number_in(name, "math").value_or(0)),
                               workspace);
    const std::shared_ptr<Problem> problem = problem_for(gemm);
    if (name.starts_with("heuristic"))
      return std::make_unique<Matmul>(problem, std::nullopt, workspace);
    if (name == kFirstChoice) {
      const auto found = problem->heuristic(1);
      if (found.empty()) check(CUBLAS_STATUS_NOT_SUPPORTED);
      return std::make_unique<Matmul>(problem, found.front().algo, kMostWorkspaceBytes);
    }
    const cublasLtMatmulAlgo_t algorithm = problem->named(name);
    const std::optional<std::size_t> needed = problem->workspace_of(algorithm);
    if (!needed) check(CUBLAS_STATUS_NOT_SUPPORTED);
    return std::make_unique<Matmul>(problem, algorithm, std::max(*needed, workspace));
  }

  std::vector<std::string> offered(const Gemm& gemm) override {
    std::vector<std::string> names;
    for (const auto& found : problem_for(gemm)->heuristic(kMostOffered))
      names.emplace_back(name_of(found.algo, api_.cublasLtMatmulAlgoConfigGetAttribute).data());
    return names;
  }

  std::optional<std::string> vary(const Gemm& gemm, std::string_view name,
                                  Random& random) override {
    const std::shared_ptr<Problem> problem = problem_for(gemm);
    cublasLtMatmulAlgo_t algorithm = problem->named(name);
    change(algorithm, random);
    if (problem->workspace_of(algorithm).value_or(SIZE_MAX) > kMostWorkspaceBytes)
      return std::nullopt;
    return name_of(algorithm, api_.cublasLtMatmulAlgoConfigGetAttribute).data();
  }

 private:
  std::shared_ptr<Problem> problem_for(const Gemm& gemm) {
    if (!handle_) {
      cublasLtHandle_t handle = nullptr;
      check(api_.cublasLtCreate(&handle));
      handle_.reset(handle, api_.cublasLtDestroy);
    }
    if (!last_ || last_->gemm() != gemm)
      last_ = std::make_shared<Problem>(api_, handle_.get(), gemm);
    return last_;
  }

  ClassicInterface& classic() {
    const std::string file = fmt::format("libcublas.so.{}", api_.cublasLtGetVersion() / 10000);
    return classic_ ? *classic_ : classic_.emplace(api_.file.path().replace_filename(file));
  }

  /// The values of a capability, or one 0 if it has none.
  [[nodiscard]] std::vector<std::uint32_t> capability(
      const cublasLtMatmulAlgo_t& algorithm, cublasLtMatmulAlgoCapAttributes_t which) const {
    std::size_t bytes = 0;
    api_.cublasLtMatmulAlgoCapGetAttribute(&algorithm, which, nullptr, 0, &bytes);
    std::vector<std::uint32_t> values(std::max<std::size_t>(bytes / sizeof(std::uint32_t), 1));
    api_.cublasLtMatmulAlgoCapGetAttribute(&algorithm, which, values.data(),
                                           values.size() * sizeof(std::uint32_t), &bytes);
    return values;
  }

  /// Draws some of the algorithm's numbers again.
  void change(cublasLtMatmulAlgo_t& algorithm, Random& random) const {
    const auto set = [&](cublasLtMatmulAlgoConfigAttributes_t attribute, std::uint64_t number) {
      const auto* const part =
          std::ranges::find(kAlgorithmParts, attribute, &AlgorithmPart::attribute);
      api_.cublasLtMatmulAlgoConfigSetAttribute(&algorithm, attribute, &number, part->bytes);
    };
    const auto one_of = [&](cublasLtMatmulAlgoCapAttributes_t which) {
      const std::vector<std::uint32_t> values = capability(algorithm, which);
      return values[random.below(values.size())];
    };
    const auto once_in = [&](std::uint64_t times) { return random.below(times) == 0; };
    // Small clusters and few splits are the likelier winners, and have the lower numbers.
    const auto mostly_small = [&](std::uint64_t end) {
      return random.below(1 + random.below(end));
    };
    if (once_in(2)) set(CUBLASLT_ALGO_CONFIG_TILE_ID, one_of(CUBLASLT_ALGO_CAP_TILE_IDS));
    if (once_in(4)) set(CUBLASLT_ALGO_CONFIG_STAGES_ID, one_of(CUBLASLT_ALGO_CAP_STAGES_IDS));
    if (once_in(2))
      set(CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, mostly_small(CUBLASLT_CLUSTER_SHAPE_16x1x1));
    if (once_in(3))
      set(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION,
          random.below(1 + one_of(CUBLASLT_ALGO_CAP_CUSTOM_OPTION_MAX)));
    if (once_in(4))
      set(CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING,
          random.below(1 + one_of(CUBLASLT_ALGO_CAP_CTA_SWIZZLING_SUPPORT)));
    if (once_in(3)) {
      const std::uint64_t splits = 1 + mostly_small(kMostSplits);
      set(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, splits);
      set(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME,
          splits > 1 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_NONE);
    }
  }

  LtFunctions api_;
  std::shared_ptr<cublasLtContext> handle_;
  std::shared_ptr<Problem> last_;
  std::optional<ClassicInterface> classic_;
};

}  // namespace
}  // namespace cublas

std::unique_ptr<Library> open_cublaslt(const std::string& path) {
  return std::make_unique<cublas::CublasLt>(
      path.empty() ? fmt::format("libcublasLt.so.{}", CUBLAS_VER_MAJOR) : path);
}

}  // namespace ksweep::blas
