// AMD's hipBLASLt. Its algorithms are named:
//
//   first          the heuristic's first choice
//   solution_123   the solution with this index
//   heuristic      what hipblasLtMatmul chooses when it is given no algorithm
//
// A recorded call adds its workspace, as in `solution_123_workspace_1048576`.

#include <hipblaslt/hipblaslt-ext.hpp>

#include "blas/lt_problem.hpp"
#include "blas/open_vendors.hpp"
#include "blas/rocm/support.hpp"

namespace ksweep::blas {
namespace rocm {
namespace {

/// When the heuristic runs out of choices, it goes on with every other solution that fits.
constexpr int kMostSolutions = 16384;

struct LtFunctions {
  LibraryFile file;
  KSWEEP_LT_INTERFACE(hipblas, HIPBLAS);
  KSWEEP_BLAS_FUNCTION(hipblasLtGetVersion);
  KSWEEP_BLAS_FUNCTION(hipblasLtGetGitRevision);
  KSWEEP_BLAS_FUNCTION(hipblasLtCreate);
  KSWEEP_BLAS_FUNCTION(hipblasLtDestroy);
  // Only the C++ interface finds a solution by its index.
  decltype(&hipblaslt_ext::getAlgosFromIndex) from_index = reinterpret_cast<decltype(from_index)>(
      file.symbol("_ZN13hipblaslt_ext17getAlgosFromIndexEPvRSt6vectorIiSaIiEERS1_I33_"
                  "hipblasLtMatmulHeuristicResult_tSaIS5_EE"));
  decltype(&hipblaslt_ext::matmulIsAlgoSupported) is_supported =
      reinterpret_cast<decltype(is_supported)>(file.symbol(
          "_ZN13hipblaslt_ext21matmulIsAlgoSupportedEPvP27hipblasLtMatmulDescOpaque_tPKvP29"
          "hipblasLtMatrixLayoutOpaque_tS6_S4_S6_S6_R22_hipblasLtMatmulAlgo_tRm"));

  using Stream = hipStream_t;
  static constexpr auto kEpilogues = rocm::kEpilogues;
  static void check(hipblasStatus_t status) {
    if (status == HIPBLAS_STATUS_NOT_SUPPORTED || status == HIPBLAS_STATUS_INVALID_VALUE)
      throw UnsupportedLaunch("hipBLASLt does not offer this problem or algorithm");
    if (status != HIPBLAS_STATUS_SUCCESS)
      fail("hipBLASLt failed with status {}", fmt::underlying(status));
  }
  static auto code_of(Type type) { return codes_of(type).of_hipblaslt; }
  static auto compute_type_of(const Gemm& gemm) { return rocm::compute_type_of(gemm); }
};

using LtHandles = StreamHandles<hipblasLtHandle_t>;

/// hipBLASLt has no fast accumulation, so a problem that allows it runs at full precision.
class Problem : public LtProblem<LtFunctions> {
 public:
  Problem(const LtFunctions& api, LtHandles& handles, const Gemm& gemm)
      : LtProblem(api, gemm), handles_(&handles) {
    if (gemm.has_bias)
      set(HIPBLASLT_MATMUL_DESC_BIAS_DATA_TYPE, LtFunctions::code_of(gemm.bias_type));
    if (gemm.a.scaling == Scaling::row) set(kScaleModeOfA, kScaleForEachRow);
    if (gemm.b.scaling == Scaling::row) set(kScaleModeOfB, kScaleForEachRow);
  }

  [[nodiscard]] hipblasLtHandle_t handle_of(const void* stream) { return handles_->of(stream); }

  [[nodiscard]] std::vector<hipblasLtMatmulHeuristicResult_t> heuristic(int most) const {
    return ask_heuristic(handles_->any(), most, [](const auto& /*prefer*/) {});
  }

  /// The solution, with the workspace that it needs if it may have this much.
  [[nodiscard]] hipblasLtMatmulHeuristicResult_t solution(int index, std::size_t most_bytes) const {
    std::vector<int> indices{index};
    std::vector<hipblasLtMatmulHeuristicResult_t> found;
    if (index >= 0) LtFunctions::check(api_->from_index(handles_->any(), indices, found));
    if (found.empty()) LtFunctions::check(HIPBLAS_STATUS_NOT_SUPPORTED);
    hipblasLtMatmulHeuristicResult_t& result = found.front();
    result.algo.max_workspace_bytes = most_bytes;
    LtFunctions::check(api_->is_supported(handles_->any(), operation_.get(),
                                          Scalar(gemm_.alpha, gemm_.sum_type()).address(), a_.get(),
                                          b_.get(), Scalar(gemm_.beta, gemm_.sum_type()).address(),
                                          c_.get(), c_.get(), result.algo, result.workspaceSize));
    return result;
  }

 private:
  LtHandles* handles_;
};

class Matmul final : public Algorithm {
 public:
  Matmul(std::shared_ptr<Problem> problem, std::optional<hipblasLtMatmulAlgo_t> algorithm,
         std::size_t workspace_bytes)
      : problem_(std::move(problem)), algorithm_(algorithm), workspace_bytes_(workspace_bytes) {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return workspace_bytes_; }
  void enqueue(const Operands& operands) override {
    problem_->enqueue(problem_->handle_of(operands.stream), algorithm_ ? &*algorithm_ : nullptr,
                      operands, workspace_bytes_);
  }

 private:
  std::shared_ptr<Problem> problem_;
  std::optional<hipblasLtMatmulAlgo_t> algorithm_;
  std::size_t workspace_bytes_;
};

class HipblasLt final : public Library {
 public:
  explicit HipblasLt(const std::string& path) : api_{LibraryFile(path)} {}

  [[nodiscard]] std::string path() const override { return api_.file.path(); }

  [[nodiscard]] std::string version() const override {
    // These refuse a null handle, but do not read it. Making a real one ends a process that has no
    // GPU.
    char handle = 0;
    int number = 0;
    std::array<char, 256> revision{};
    LtFunctions::check(api_.hipblasLtGetVersion(&handle, &number));
    LtFunctions::check(api_.hipblasLtGetGitRevision(&handle, revision.data()));
    return version_of_build(fmt::format("{}-{}", number, revision.data()), api_.file,
                            "HIPBLASLT_TENSILE_LIBPATH");
  }

  std::unique_ptr<Algorithm> prepare(const Gemm& gemm, std::string_view name) override {
    const std::optional<std::int64_t> recorded = number_in(name, "workspace");
    const std::size_t most = recorded ? static_cast<std::size_t>(*recorded) : kMostWorkspaceBytes;
    const std::shared_ptr<Problem> problem = problem_for(gemm);
    if (name.starts_with("heuristic")) return std::make_unique<Matmul>(problem, std::nullopt, most);
    if (name == kFirstChoice) {
      const auto found = problem->heuristic(1);
      if (found.empty()) LtFunctions::check(HIPBLAS_STATUS_NOT_SUPPORTED);
      return std::make_unique<Matmul>(problem, found.front().algo, most);
    }
    const auto found = problem->solution(solution_in(name, "hipBLASLt"), most);
    if (found.workspaceSize > most) LtFunctions::check(HIPBLAS_STATUS_NOT_SUPPORTED);
    return std::make_unique<Matmul>(problem, found.algo, recorded ? most : found.workspaceSize);
  }

  std::vector<std::string> offered(const Gemm& gemm) override {
    std::vector<std::string> names;
    for (const auto& found : problem_for(gemm)->heuristic(kMostSolutions))
      names.push_back(solution_name(index_of(found.algo)));
    return names;
  }

 private:
  std::shared_ptr<Problem> problem_for(const Gemm& gemm) {
    if (!handles_) {
      handles_.emplace([&] {
        hipblasLtHandle_t handle = nullptr;
        LtFunctions::check(api_.hipblasLtCreate(&handle));
        return LtHandles::Owned(handle, api_.hipblasLtDestroy);
      });
    }
    if (!last_ || last_->gemm() != gemm) last_ = std::make_shared<Problem>(api_, *handles_, gemm);
    return last_;
  }

  LtFunctions api_;
  std::optional<LtHandles> handles_;
  std::shared_ptr<Problem> last_;
};

}  // namespace
}  // namespace rocm

std::unique_ptr<Library> open_hipblaslt(const std::string& path) {
  return std::make_unique<rocm::HipblasLt>(
      path.empty() ? fmt::format("libhipblaslt.so.{}", HIPBLASLT_VERSION_MAJOR) : path);
}

}  // namespace ksweep::blas
