// An application of the stand-in rocBLAS and hipBLASLt. Each argument names a step, which makes
// calls and checks their results exactly.

#include <rocblas/rocblas.h>
#include <hipblaslt/hipblaslt-ext.hpp>

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <map>

namespace {

constexpr int kM = 20, kK = 16, kLdc = 24;
constexpr std::size_t kRoom = 1024;
constexpr auto kF32 = rocblas_datatype_f32_r;
constexpr auto kTransposed = rocblas_operation_transpose, kPlain = rocblas_operation_none;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::_Exit(3);
}

/// Each is -1, 0 or 1, so that every type holds them and their sums are exact.
std::vector<float> numbers(std::size_t seed) {
  std::vector<float> all(kRoom);
  for (std::size_t i = 0; i < kRoom; ++i)
    all[i] = static_cast<float>((i * i + seed * i) % 7 % 3) - 1;
  return all;
}

/// C = alpha * A' * B + beta * C + bias, with one A for the batch and gaps between C's columns.
struct Gemm {
  int n = 12, batch = 1;
  float alpha = 1, beta = 0;
  float scale = 1;  ///< That of the operands.
  bool relu = false;
  std::vector<float> a = numbers(1), b = numbers(2), c = numbers(3), bias = std::vector<float>(kM);

  void run(const std::function<int()>& call) {
    std::vector<float> expected = c;
    for (std::size_t at = 0; at < static_cast<std::size_t>(n * batch) * kLdc; ++at) {
      const std::size_t row = at % kLdc;
      if (row >= kM) continue;
      float sum = 0;
      for (std::size_t i = 0; i < kK; ++i) sum += a[(row * kK) + i] * b[(at / kLdc * kK) + i];
      expected[at] = (alpha * scale * sum) + (beta * c[at]) + bias[row];
      if (relu) expected[at] = std::max(expected[at], 0.0F);
    }
    require(call() == 0, "the status");
    require(c == expected, "the result");
  }
};

struct Rocblas {
  Rocblas() { rocblas_create_handle(&own); }
  Rocblas(const Rocblas&) = delete;
  Rocblas& operator=(const Rocblas&) = delete;
  ~Rocblas() { rocblas_destroy_handle(own); }

  [[nodiscard]] rocblas_status call_sgemm(Gemm& g) const {
    return rocblas_sgemm(own, kTransposed, kPlain, kM, g.n, kK, &g.alpha, g.a.data(), kK,
                         g.b.data(), kK, &g.beta, g.c.data(), kLdc);
  }
  void sgemm(Gemm g = {}) const {
    g.run([&] { return call_sgemm(g); });
  }

  void gemm_ex(Gemm g, int solution = 0, unsigned flags = 0, bool in_place = true) const {
    const std::vector<float> other = g.c;
    g.run([&] {
      return rocblas_gemm_ex(own, kTransposed, kPlain, kM, g.n, kK, &g.alpha, g.a.data(), kF32, kK,
                             g.b.data(), kF32, kK, &g.beta, in_place ? g.c.data() : other.data(),
                             kF32, kLdc, g.c.data(), kF32, kLdc, kF32,
                             rocblas_gemm_algo_solution_index, solution, flags);
    });
  }

  rocblas_handle own = nullptr;
};

void batched() {
  const Rocblas handle;
  Gemm g{.batch = 3};
  const rocblas_stride n = g.n;
  g.run([&] {
    return rocblas_gemm_strided_batched_ex(
        handle.own, kTransposed, kPlain, kM, g.n, kK, &g.alpha, g.a.data(), kF32, kK, 0, g.b.data(),
        kF32, kK, n * kK, &g.beta, g.c.data(), kF32, kLdc, n * kLdc, g.c.data(), kF32, kLdc,
        n * kLdc, g.batch, kF32, rocblas_gemm_algo_standard, 0, 0);
  });
}

/// Calls of a tuned size that ask for more than a problem says.
void rocblas_extras() {
  Rocblas().gemm_ex({}, 0, rocblas_gemm_flags_fp16_alt_impl);
  Rocblas().gemm_ex({.beta = 1}, 0, 0, false);
  const Rocblas on_device;
  rocblas_set_pointer_mode(on_device.own, rocblas_pointer_mode_device);
  on_device.sgemm();
  const Rocblas other;
  char event = 0;
  rocblas_set_start_stop_events(other.own, reinterpret_cast<hipEvent_t>(&event), nullptr);
  other.sgemm();
  rocblas_set_start_stop_events(other.own, nullptr, nullptr);
  Gemm g;
  const std::array matrices{g.a.data(), g.b.data(), g.c.data()};
  g.run([&] {
    return rocblas_sgemm_batched(other.own, kTransposed, kPlain, kM, g.n, kK, &g.alpha,
                                 matrices.data(), kK, &matrices[1], kK, &g.beta, &matrices[2], kLdc,
                                 1);
  });
  rocblas_start_device_memory_size_query(other.own);
  require(other.call_sgemm(g) == rocblas_status_size_unchanged, "the answer to a query");
}

class Matmul {
 public:
  explicit Matmul(hipblasComputeType_t compute = HIPBLAS_COMPUTE_32F) {
    hipblasLtCreate(&handle_);
    hipblasLtMatmulDescCreate(&operation, compute, HIP_R_32F);
    set(HIPBLASLT_MATMUL_DESC_TRANSA, HIPBLAS_OP_T);
  }
  Matmul(const Matmul&) = delete;
  Matmul& operator=(const Matmul&) = delete;
  ~Matmul() {
    hipblasLtMatmulDescDestroy(operation);
    hipblasLtDestroy(handle_);
  }

  Matmul& set(int attribute, auto value) {
    require(hipblasLtMatmulDescSetAttribute(
                operation, static_cast<hipblasLtMatmulDescAttributes_t>(attribute),
                static_cast<const void*>(&value), sizeof value) == HIPBLAS_STATUS_SUCCESS,
            "an attribute");
    return *this;
  }

  /// Runs the heuristic's first choice, on f32 or on an fp8 type whose 1 has these bits.
  void run(Gemm g = {}, hipDataType type = HIP_R_32F, std::uint8_t one = 0,
           void* stream = nullptr) const {
    const auto narrow = [&](const std::vector<float>& values) {
      std::vector<std::uint8_t> bytes;
      for (const float value : values)
        bytes.push_back(static_cast<std::uint8_t>(value == 0 ? 0 : value > 0 ? one : one + 128));
      return bytes;
    };
    const auto a = narrow(g.a);
    const auto b = narrow(g.b);
    const auto n = static_cast<std::uint64_t>(g.n);
    std::array<hipblasLtMatrixLayout_t, 3> of{};
    hipblasLtMatrixLayoutCreate(of.data(), type, kK, kM, kK);
    hipblasLtMatrixLayoutCreate(&of[1], type, kK, n, kK);
    hipblasLtMatrixLayoutCreate(&of[2], HIP_R_32F, kM, 1, kLdc);
    hipblasLtMatrixLayoutSetAttribute(of[2], HIPBLASLT_MATRIX_LAYOUT_COLS, &n, sizeof n);
    std::vector<char> workspace(8192);
    const std::uint64_t bytes = workspace.size();
    hipblasLtMatmulPreference_t preference = nullptr;
    hipblasLtMatmulPreferenceCreate(&preference);
    hipblasLtMatmulPreferenceSetAttribute(preference, HIPBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                          &bytes, sizeof bytes);
    hipblasLtMatmulHeuristicResult_t first{};
    int count = 0;
    hipblasLtMatmulAlgoGetHeuristic(handle_, operation, of[0], of[1], of[2], of[2], preference, 1,
                                    &first, &count);
    g.run([&] {
      return hipblasLtMatmul(handle_, operation, &g.alpha,
                             one == 0 ? static_cast<const void*>(g.a.data()) : a.data(), of[0],
                             one == 0 ? static_cast<const void*>(g.b.data()) : b.data(), of[1],
                             &g.beta, g.c.data(), of[2], g.c.data(), of[2], &first.algo,
                             workspace.data(), bytes, static_cast<hipStream_t>(stream));
    });
    hipblasLtMatmulPreferenceDestroy(preference);
    std::ranges::for_each(of, hipblasLtMatrixLayoutDestroy);
  }

  hipblasLtMatmulDesc_t operation = nullptr;

 private:
  hipblasLtHandle_t handle_ = nullptr;
};

void with_bias(bool relu, void* stream = nullptr) {
  const std::vector<float> bias = numbers(4);
  Matmul()
      .set(HIPBLASLT_MATMUL_DESC_EPILOGUE,
           relu ? HIPBLASLT_EPILOGUE_RELU_BIAS : HIPBLASLT_EPILOGUE_BIAS)
      .set(HIPBLASLT_MATMUL_DESC_BIAS_POINTER, bias.data())
      .run({.n = 10, .relu = relu, .bias = bias}, HIP_R_32F, 0, stream);
}

void scaled(hipDataType type, std::uint8_t one, int mode) {
  const std::vector<float> twos(kM, 2);
  Matmul()
      .set(HIPBLASLT_MATMUL_DESC_A_SCALE_POINTER, twos.data())
      .set(HIPBLASLT_MATMUL_DESC_B_SCALE_POINTER, twos.data())
      .set(31, mode)
      .set(32, mode)
      .run({.scale = 4}, type, one);
}

void hipblaslt_extras() {
  const float one = 1;
  Matmul().set(HIPBLASLT_MATMUL_DESC_D_SCALE_POINTER, &one).run();
  Matmul().set(HIPBLASLT_MATMUL_DESC_COMPUTE_INPUT_TYPE_A_EXT, HIP_R_16F).run();
  Matmul(HIPBLAS_COMPUTE_32F_FAST_16F).run();
  const Matmul copy;
  hipblaslt_ext::copyMatmul(Matmul().operation, copy.operation);
  copy.run();
}

void tf32() {
  Matmul(HIPBLAS_COMPUTE_32F_FAST_TF32).run();
  const Rocblas handle;
  rocblas_set_math_mode(handle.own, rocblas_xf32_xdl_math_op);
  rocblas_set_atomics_mode(handle.own, rocblas_atomics_not_allowed);
  handle.gemm_ex({}, -12);
}

void streams() {
  std::array<char, 4> all{};
  for (char& stream : all) with_bias(false, &stream);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, std::function<void()>> steps{
      {"sgemm", [] { Rocblas().sgemm(); }},
      {"batched", batched},
      {"both-betas",
       [] {
         Rocblas().gemm_ex({.n = 8});
         Rocblas().gemm_ex({.n = 8, .beta = 1});
       }},
      {"bias", [] { with_bias(false); }},
      {"relu", [] { with_bias(true); }},
      {"fnuz", [] { scaled(HIP_R_8F_E4M3_FNUZ, 0x40, 3); }},
      {"ocp", [] { scaled(HIP_R_8F_E4M3, 0x38, 0); }},
      {"tf32", tf32},
      {"streams", streams},
      {"rocblas-extras", rocblas_extras},
      {"hipblaslt-extras", hipblaslt_extras}};
  for (int i = 1; i < argc; ++i) steps.at(argv[i])();
}
