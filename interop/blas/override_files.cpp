// Writes the files that HIPBLASLT_TUNING_OVERRIDE_FILE and ROCBLAS_TENSILE_GEMM_OVERRIDE_PATH name.

#include "blas/gemm_problem.hpp"
#include "common/process/child.hpp"
#include "common/support/text.hpp"
#include "interop/blas/vendor_solutions.hpp"

namespace ksweep::interop {
namespace {

/// One of hipBLASLt's parsers wants exactly these cells, and another finds them by their names.
constexpr std::string_view kHipblasLtHeading =
    "transA,transB,grouped_gemm,batch_count,m,n,k,alpha,lda,stride_a,beta,ldb,stride_b,ldc,"
    "stride_c,ldd,stride_d,a_type,b_type,c_type,d_type,compute_type,scaleA,scaleB,scaleC,scaleD,"
    "amaxD,activation_type,bias_vector,bias_type,rotating_buffer,hipblaslt-Gflops,hipblaslt-GB/s,"
    "us,solution_index,gcnArchName,CUs\n";
/// rocBLAS tells its rows by the number of their cells. Some have no strides.
constexpr std::string_view kRocblasHeading =
    "transA,transB,M,N,batch_count,K,alpha,beta,lda,ldb,ldc,stride_a,stride_b,stride_c,input_type,"
    "output_type,compute_type,solution_index\n";

std::string rocm_name_of(blas::Type type) {
  switch (type) {
    case blas::Type::f8e4m3: return "f8_r";
    case blas::Type::f8e5m2: return "bf8_r";
    case blas::Type::f8e4m3fnuz: return "f8_fnuz_r";
    case blas::Type::f8e5m2fnuz: return "bf8_fnuz_r";
    default: return fmt::format("{}_r", blas::name_of(type));
  }
}

std::string transposes_of(const blas::Gemm& gemm) {
  return fmt::format("{},{}", gemm.a.transposed ? 'T' : 'N', gemm.b.transposed ? 'T' : 'N');
}

/// The version that the trials ran. Throws unless the named or installed library has it too.
const std::string& matching_version(const ExportRequest& request, const VendorTrials& trials,
                                    const std::string& library) {
  std::string path;
  for (const std::string& given : request.blas_libraries) {
    const auto named = split_assignment(given);
    if (!named || named->value.empty()) fail("--blas-library {}: expected NAME=PATH", given);
    if (named->name == library) path = std::filesystem::absolute(named->value);
  }
  const CommandResult probe =
      run_command({install_prefix() / "libexec/ksweep/ksweep-vendor-probe", library, path});
  const std::string_view answer = split(trim(probe.output), '\n').back();
  if (!probe.ending.succeeded())
    fail("{0} cannot be loaded to compare its version: {1}; name it with --blas-library {0}=PATH",
         library, answer);
  const std::size_t gap = answer.find(' ');
  const std::string& tuned = trials.versions().at(library);
  if (answer.substr(0, gap) != tuned)
    fail(
        "the file was tuned with {} {}, and {} is {}; tune again, or name the application's "
        "library with --blas-library",
        library, tuned, answer.substr(gap + 1), answer.substr(0, gap));
  return tuned;
}

/// One parser takes TF32 for f32, so the key does too.
std::string hipblaslt_key(const blas::Gemm& g) {
  return fmt::format("{},{},{},{},{},{},{},{}", transposes_of(g), g.batch, g.m, g.n, g.k,
                     rocm_name_of(g.a.type), rocm_name_of(g.b.type), rocm_name_of(g.out_type));
}

std::string hipblaslt_row(const ChosenSolution& chosen, const DeviceFacts& device) {
  constexpr auto kActivations = std::to_array<std::string_view>({"none", "relu", "gelu"});
  const blas::Gemm& g = chosen.gemm;
  const double flops = 2 * static_cast<double>(g.batch * g.m) * static_cast<double>(g.n * g.k);
  return fmt::format("{},0,{},{},{},{},{},{},{},{},{},{},", transposes_of(g), g.batch, g.m, g.n,
                     g.k, g.alpha, g.a.leading_dimension, g.a.stride, g.beta, g.b.leading_dimension,
                     g.b.stride) +
         fmt::format("{0},{1},{0},{1},{2},{3},{4},{4},{5},", g.ldc, g.stride_c,
                     rocm_name_of(g.a.type), rocm_name_of(g.b.type), rocm_name_of(g.out_type),
                     g.tf32 ? "xf32_r" : rocm_name_of(g.sum_type())) +
         fmt::format("{},{},0,0,0,{},{:d},{},0,{:.6g},0,{:.6g},{},{},{}\n",
                     fmt::underlying(g.a.scaling), fmt::underlying(g.b.scaling),
                     kActivations.at(fmt::underlying(g.activation)), g.has_bias,
                     rocm_name_of(g.bias_type), flops / chosen.time_us / 1e3, chosen.time_us,
                     *chosen.solution.index(), device.arch, device.compute_units);
}

/// `strides` is empty, or ends in a comma.
std::string rocblas_cells(const blas::Gemm& g, int alpha, std::string_view strides) {
  return fmt::format("{},{},{},{},{},{},{},{},{},{},{}{},{},{}", transposes_of(g), g.m, g.n,
                     g.batch, g.k, alpha, g.beta, g.a.leading_dimension, g.b.leading_dimension,
                     g.ldc, strides, rocm_name_of(g.a.type), rocm_name_of(g.out_type),
                     rocm_name_of(g.sum_type()));
}

std::string strides_of(const blas::Gemm& gemm) {
  return fmt::format("{},{},{},", gemm.a.stride, gemm.b.stride, gemm.stride_c);
}

/// It has neither alpha nor the math mode.
std::string rocblas_key(const blas::Gemm& gemm) {
  if (gemm.has_bias || gemm.activation != blas::Activation::none || is_fp8(gemm.a.type)) return {};
  return rocblas_cells(gemm, 1, strides_of(gemm));
}

/// The file counts Tensile's solutions from 1, as rocBLAS 4 does. In rocBLAS 5 those run down from
/// -11, and a positive index may be hipBLASLt's. The ten below 0 are rocBLAS's own kernels.
std::optional<std::int64_t> tensile_index(const VendorSolution& solution,
                                          std::string_view version) {
  constexpr std::int64_t kOwnKernels = 10;
  const std::int64_t index = solution.index().value_or(0);
  if (index < -kOwnKernels) return -index - kOwnKernels;
  return index > 0 && version.starts_with("4.") ? std::optional(index) : std::nullopt;
}

}  // namespace

void export_hipblaslt_overrides(ExportRequest& request) {
  VendorTrials trials(request, "hipblaslt");
  const std::string_view version = reported_part(matching_version(request, trials, "hipblaslt"));
  request.write(
      fmt::format("Git Version: {}\n{}\n", version.substr(version.find('-') + 1), kVendorFileMark));
  const auto can_name = [](const blas::Gemm&, const VendorSolution& own) {
    return own.index() > 0;
  };
  for (const ChosenSolution& chosen : trials.choose({"hipblaslt", hipblaslt_key, can_name})) {
    request.write(kHipblasLtHeading);
    request.write(hipblaslt_row(chosen, trials.device()));
  }
}

void export_rocblas_overrides(ExportRequest& request) {
  VendorTrials trials(request, "rocblas");
  const std::string& version = matching_version(request, trials, "rocblas");
  request.write(fmt::format("{} for rocBLAS {}\n{}", kVendorFileMark, version, kRocblasHeading));
  const auto can_name = [&](const blas::Gemm&, const VendorSolution& own) {
    return tensile_index(own, version).has_value();
  };
  for (const ChosenSolution& chosen : trials.choose({"rocblas", rocblas_key, can_name})) {
    const blas::Gemm& gemm = chosen.gemm;
    const auto write_row = [&](std::string_view strides) {
      request.write(fmt::format("{},{}\n", rocblas_cells(gemm, gemm.alpha, strides),
                                *tensile_index(chosen.solution, version)));
    };
    // For one matrix, gemm_ex has strides of 1, as a short row has. sgemm and dgemm have 0.
    if (gemm.batch == 1) write_row("");
    if (gemm.batch > 1 || gemm.a.type == gemm.sum_type()) write_row(strides_of(gemm));
  }
}

}  // namespace ksweep::interop
