// AMD's rocBLAS. Its algorithms are named:
//
//   first          the library's own choice
//   solution_123   the solution with this index, which may be negative
//
// These run without atomics, and so give the same bits from run to run. A recorded call adds its
// atomics mode and its workspace, as in `first_atomics_1_workspace_1048576`.

#include "blas/open_vendors.hpp"
#include "blas/rocm/support.hpp"

namespace ksweep::blas {
namespace rocm {
namespace {

struct RocblasFunctions {
  LibraryFile file;
  KSWEEP_BLAS_FUNCTION(rocblas_get_version_string);
  KSWEEP_BLAS_FUNCTION(rocblas_create_handle);
  KSWEEP_BLAS_FUNCTION(rocblas_destroy_handle);
  KSWEEP_BLAS_FUNCTION(rocblas_set_stream);
  KSWEEP_BLAS_FUNCTION(rocblas_set_workspace);
  KSWEEP_BLAS_FUNCTION(rocblas_set_atomics_mode);
  KSWEEP_BLAS_FUNCTION(rocblas_set_math_mode);
  KSWEEP_BLAS_FUNCTION(rocblas_gemm_ex);
  KSWEEP_BLAS_FUNCTION(rocblas_gemm_ex_get_solutions);
  KSWEEP_BLAS_FUNCTION(rocblas_gemm_strided_batched_ex);
  KSWEEP_BLAS_FUNCTION(rocblas_gemm_strided_batched_ex_get_solutions);
};

using RocblasHandles = StreamHandles<rocblas_handle>;

void check(rocblas_status status) {
  if (status == rocblas_status_not_implemented || status == rocblas_status_invalid_value ||
      status == rocblas_status_memory_error)
    throw UnsupportedLaunch("rocBLAS does not offer this problem or algorithm");
  if (status != rocblas_status_success)
    fail("rocBLAS failed with status {}", fmt::underlying(status));
}

void require_offered(const Gemm& gemm) {
  const std::int64_t largest = std::max({gemm.m, gemm.n, gemm.k, gemm.batch, gemm.ldc,
                                         gemm.a.leading_dimension, gemm.b.leading_dimension});
  if (largest > INT32_MAX || gemm.has_bias || gemm.activation != Activation::none ||
      is_fp8(gemm.a.type))
    check(rocblas_status_not_implemented);
}

/// For queries, which only want addresses. The workspace decides which solutions fit.
Operands placeholders(const Gemm& gemm) {
  void* const anywhere = const_cast<char*>(&kAnywhere);
  return {.a = anywhere,
          .b = anywhere,
          .c = anywhere,
          .alpha = static_cast<double>(gemm.alpha),
          .beta = static_cast<double>(gemm.beta),
          .workspace = anywhere};
}

/// Calls the function for one matrix or the one for a batch. `rest` follows the compute type.
void call_gemm(auto* single, auto* batched, rocblas_handle handle, const Gemm& g,
               const Operands& given, auto... rest) {
  const Scalar alpha(given.alpha, g.sum_type());
  const Scalar beta(given.beta, g.sum_type());
  const auto size = [](std::int64_t value) { return static_cast<rocblas_int>(value); };
  const auto operation = [](const Factor& factor) {
    return factor.transposed ? rocblas_operation_transpose : rocblas_operation_none;
  };
  const rocblas_datatype in = codes_of(g.a.type).of_rocblas;
  const rocblas_datatype out = codes_of(g.out_type).of_rocblas;
  const rocblas_datatype sums = codes_of(g.sum_type()).of_rocblas;
  const rocblas_int lda = size(g.a.leading_dimension);
  const rocblas_int ldb = size(g.b.leading_dimension);
  const rocblas_int ldc = size(g.ldc);
  check(g.batch == 1 ? single(handle, operation(g.a), operation(g.b), size(g.m), size(g.n),
                              size(g.k), alpha.address(), given.a, in, lda, given.b, in, ldb,
                              beta.address(), given.c, out, ldc, given.c, out, ldc, sums, rest...)
                     : batched(handle, operation(g.a), operation(g.b), size(g.m), size(g.n),
                               size(g.k), alpha.address(), given.a, in, lda, g.a.stride, given.b,
                               in, ldb, g.b.stride, beta.address(), given.c, out, ldc, g.stride_c,
                               given.c, out, ldc, g.stride_c, size(g.batch), sums, rest...));
}

/// rocBLAS does not tell for every type how much workspace a solution needs, so each gets the most.
struct Settings {
  int solution = 0;  ///< 0 leaves the choice to the library.
  rocblas_atomics_mode atomics = rocblas_atomics_not_allowed;
  std::size_t workspace_bytes = kMostWorkspaceBytes;

  void apply(const RocblasFunctions& api, rocblas_handle handle, const Gemm& gemm,
             void* workspace) const {
    check(api.rocblas_set_workspace(handle, workspace, workspace_bytes));
    check(api.rocblas_set_atomics_mode(handle, atomics));
    check(api.rocblas_set_math_mode(handle,
                                    gemm.tf32 ? rocblas_xf32_xdl_math_op : rocblas_default_math));
  }
};

class GemmEx final : public Algorithm {
 public:
  GemmEx(const RocblasFunctions& api, RocblasHandles& handles, const Gemm& gemm, Settings settings)
      : api_(&api), handles_(&handles), gemm_(gemm), settings_(settings) {}

  [[nodiscard]] std::size_t workspace_bytes() const override { return settings_.workspace_bytes; }

  void enqueue(const Operands& given) override {
    rocblas_handle handle = handles_->of(given.stream);
    check(api_->rocblas_set_stream(handle, static_cast<hipStream_t>(given.stream)));
    settings_.apply(*api_, handle, gemm_, given.workspace);
    call_gemm(
        api_->rocblas_gemm_ex, api_->rocblas_gemm_strided_batched_ex, handle, gemm_, given,
        settings_.solution == 0 ? rocblas_gemm_algo_standard : rocblas_gemm_algo_solution_index,
        settings_.solution, rocblas_gemm_flags_none);
  }

 private:
  const RocblasFunctions* api_;
  RocblasHandles* handles_;
  Gemm gemm_;
  Settings settings_;
};

class Rocblas final : public Library {
 public:
  explicit Rocblas(const std::string& path) : api_{LibraryFile(path)} {}

  [[nodiscard]] std::string path() const override { return api_.file.path(); }

  [[nodiscard]] std::string version() const override {
    std::array<char, 256> text{};
    check(api_.rocblas_get_version_string(text.data(), text.size()));
    return version_of_build(text.data(), api_.file, "ROCBLAS_TENSILE_LIBPATH");
  }

  std::unique_ptr<Algorithm> prepare(const Gemm& gemm, std::string_view name) override {
    require_offered(gemm);
    Settings settings;
    if (!name.starts_with(kFirstChoice)) settings.solution = solution_in(name, "rocBLAS");
    if (number_in(name, "atomics") == 1) settings.atomics = rocblas_atomics_allowed;
    const std::optional<std::int64_t> recorded = number_in(name, "workspace");
    // A handle that reports no workspace allocates what it needs.
    if (recorded > 0) settings.workspace_bytes = static_cast<std::size_t>(*recorded);
    // The library may answer an index that does not fit with a solution of its own choice.
    if (!recorded && name != kFirstChoice &&
        std::ranges::count(solutions(gemm), settings.solution) == 0)
      check(rocblas_status_invalid_value);
    return std::make_unique<GemmEx>(api_, handles(), gemm, settings);
  }

  std::vector<std::string> offered(const Gemm& gemm) override {
    require_offered(gemm);
    std::vector<std::string> names;
    for (const rocblas_int index : solutions(gemm)) names.push_back(solution_name(index));
    return names;
  }

 private:
  RocblasHandles& handles() {
    if (handles_) return *handles_;
    return handles_.emplace([&] {
      rocblas_handle handle = nullptr;
      check(api_.rocblas_create_handle(&handle));
      RocblasHandles::Owned owned(handle, api_.rocblas_destroy_handle);
      // This frees the handle's own workspace, which waits for the device.
      check(api_.rocblas_set_workspace(handle, nullptr, 0));
      return owned;
    });
  }

  const std::vector<rocblas_int>& solutions(const Gemm& gemm) {
    if (listed_for_ == gemm) return solutions_;
    listed_for_.reset();
    rocblas_handle handle = handles().any();
    const Operands given = placeholders(gemm);
    Settings().apply(api_, handle, gemm, given.workspace);
    rocblas_int count = 0;
    const auto list = [&](rocblas_int* into) {
      call_gemm(api_.rocblas_gemm_ex_get_solutions,
                api_.rocblas_gemm_strided_batched_ex_get_solutions, handle, gemm, given,
                rocblas_gemm_algo_solution_index, rocblas_gemm_flags_none, into, &count);
    };
    list(nullptr);
    solutions_.assign(static_cast<std::size_t>(count), 0);
    if (count > 0) list(solutions_.data());
    std::erase(solutions_, 0);
    listed_for_ = gemm;
    return solutions_;
  }

  RocblasFunctions api_;
  std::optional<RocblasHandles> handles_;
  std::optional<Gemm> listed_for_;
  std::vector<rocblas_int> solutions_;
};

}  // namespace
}  // namespace rocm

std::unique_ptr<Library> open_rocblas(const std::string& path) {
  return std::make_unique<rocm::Rocblas>(
      path.empty() ? fmt::format("librocblas.so.{}", ROCBLAS_VERSION_MAJOR) : path);
}

}  // namespace ksweep::blas
