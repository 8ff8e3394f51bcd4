// An application of the stand-in cuBLAS. Each argument names a step, which makes calls and checks
// their results exactly. It is also built as a module, which `load_module.cpp` runs as Python
// would.

#include <cublasLt.h>
#include <cublas_v2.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr int kM = 20, kN = 12, kK = 16, kLdc = 24;
constexpr std::size_t kRoom = 2048;

thread_local std::uint64_t context = 0;
char captured_stream;

void require(bool holds, const char* what) {
  if (holds) return;
  std::fprintf(stderr, "wrong: %s\n", what);
  std::_Exit(3);
}

/// Small whole numbers, whose sums are exact.
std::vector<float> numbers(std::size_t seed) {
  std::vector<float> all(kRoom);
  for (std::size_t i = 0; i < kRoom; ++i) all[i] = static_cast<float>((i * i + seed * i) % 7) - 3;
  return all;
}

/// C = alpha * A' * B + beta * C + bias for each matrix of a batch, with gaps between C's columns.
struct Gemm {
  float alpha = 1, beta = 0;
  int batch = 1;
  std::size_t offset = 0;  ///< Of A, in elements.
  std::vector<float> a = numbers(1), b = numbers(2), c = numbers(3), bias = std::vector<float>(kM);

  void run(const std::function<cublasStatus_t()>& call) {
    std::vector<float> expected = c;
    for (std::size_t at = 0; at < std::size_t{kLdc} * kN * static_cast<std::size_t>(batch); ++at) {
      const std::size_t row = at % kLdc;
      if (row >= kM) continue;
      float sum = 0;
      for (std::size_t i = 0; i < kK; ++i)
        sum += a[offset + (row * kK) + i] * b[(at / kLdc * kK) + i];
      expected[at] = (alpha * sum) + (beta * c[at]) + bias[row];
    }
    require(call() == CUBLAS_STATUS_SUCCESS, "the status");
    require(c == expected, "the result");
  }
};

struct Handle {
  Handle() { cublasCreate(&own); }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { cublasDestroy(own); }

  void sgemm(Gemm g = {}) const {
    g.run([&] {
      return cublasSgemm(own, CUBLAS_OP_T, CUBLAS_OP_N, kM, kN, kK, &g.alpha, &g.a[g.offset], kK,
                         g.b.data(), kK, &g.beta, g.c.data(), kLdc);
    });
  }

  cublasHandle_t own = nullptr;
};

void batched() {
  const Handle handle;
  Gemm g{.batch = 3};
  g.run([&] {
    return cublasGemmStridedBatchedEx(
        handle.own, CUBLAS_OP_T, CUBLAS_OP_N, kM, kN, kK, &g.alpha, g.a.data(), CUDA_R_32F, kK, 0,
        g.b.data(), CUDA_R_32F, kK, 1LL * kK * kN, &g.beta, g.c.data(), CUDA_R_32F, kLdc,
        1LL * kLdc * kN, g.batch, CUBLAS_COMPUTE_32F, CUBLAS_GEMM_DEFAULT);
  });
}

/// Calls cuBLASLt with its heuristic's first choice, after `adjust` has seen the descriptor.
cublasStatus_t matmul(cudaDataType type, const void* a, const void* b, Gemm& g,
                      const std::function<void(cublasLtMatmulDesc_t)>& adjust) {
  cublasLtHandle_t handle = nullptr;
  cublasLtMatmulDesc_t operation = nullptr;
  std::array<cublasLtMatrixLayout_t, 3> of{};
  cublasLtCreate(&handle);
  cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F);
  const cublasOperation_t transposed = CUBLAS_OP_T;
  cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_TRANSA, &transposed, 4);
  adjust(operation);
  cublasLtMatrixLayoutCreate(&of.at(0), type, kK, kM, kK);
  cublasLtMatrixLayoutCreate(&of.at(1), type, kK, kN, kK);
  cublasLtMatrixLayoutCreate(&of.at(2), CUDA_R_32F, kM, kN, kLdc);
  cublasLtMatmulHeuristicResult_t found{};
  int count = 0;
  cublasLtMatmulAlgoGetHeuristic(handle, operation, of[0], of[1], of[2], of[2], nullptr, 1, &found,
                                 &count);
  alignas(256) std::array<char, 1024> workspace{};
  return cublasLtMatmul(handle, operation, &g.alpha, a, of[0], b, of[1], &g.beta, g.c.data(), of[2],
                        g.c.data(), of[2], &found.algo, workspace.data(), workspace.size(),
                        nullptr);
}

void point_to(cublasLtMatmulDesc_t operation, cublasLtMatmulDescAttributes_t which,
              const void* at) {
  cublasLtMatmulDescSetAttribute(operation, which, static_cast<const void*>(&at), sizeof at);
}

void with_bias() {
  Gemm g{.bias = numbers(4)};
  g.run([&] {
    return matmul(CUDA_R_32F, g.a.data(), g.b.data(), g, [&](cublasLtMatmulDesc_t operation) {
      const cublasLtEpilogue_t epilogue = CUBLASLT_EPILOGUE_BIAS;
      cublasLtMatmulDescSetAttribute(operation, CUBLASLT_MATMUL_DESC_EPILOGUE, &epilogue, 4);
      point_to(operation, CUBLASLT_MATMUL_DESC_BIAS_POINTER, g.bias.data());
    });
  });
}

/// A has a scale for each row, and B one in all.
void in_fp8() {
  Gemm g;
  const auto narrow = [](const std::vector<float>& wide) {
    constexpr std::array<std::uint8_t, 7> kFromMinus3{0xc4, 0xc0, 0xb8, 0, 0x38, 0x40, 0x44};
    std::vector<std::uint8_t> bytes;
    for (const float number : wide)
      bytes.push_back(kFromMinus3.at(static_cast<std::size_t>(number + 3)));
    return bytes;
  };
  const auto a = narrow(g.a);
  const auto b = narrow(g.b);
  const std::vector<float> of_rows = numbers(5);
  const std::vector<float> of_b{2};
  for (std::size_t i = 0; i < kRoom; ++i) g.a[i] *= of_rows[i / kK] * of_b[0];
  g.run([&] {
    return matmul(CUDA_R_8F_E4M3, a.data(), b.data(), g, [&](cublasLtMatmulDesc_t operation) {
      const int for_each_row = 3;
      cublasLtMatmulDescSetAttribute(operation, static_cast<cublasLtMatmulDescAttributes_t>(31),
                                     &for_each_row, 4);
      point_to(operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, of_rows.data());
      point_to(operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, of_b.data());
    });
  });
}

void captured(bool has_workspace) {
  const Handle handle;
  alignas(256) static std::array<char, 8192> workspace;
  workspace = {};
  cublasSetStream(handle.own, reinterpret_cast<cudaStream_t>(&captured_stream));
  if (has_workspace) cublasSetWorkspace(handle.own, workspace.data(), workspace.size());
  handle.sgemm();
  std::printf("workspace %s\n", workspace[0] != 0 ? "used" : "unused");
}

void threads() {
  std::vector<std::jthread> all;
  for (std::uint64_t i = 0; i < 6; ++i) {
    all.emplace_back([i] {
      context = i % 2;
      const Handle handle;
      for (int call = 0; call < 10; ++call) handle.sgemm();
    });
  }
}

void forked() {
  const pid_t child = fork();
  if (child == 0) {
    for (int call = 0; call < 3; ++call) Handle().sgemm();
    std::_Exit(0);
  }
  int status = 1;
  waitpid(child, &status, 0);
  require(status == 0, "the child");
}

void invalid() {
  Gemm g;
  const auto call = [&](cublasHandle_t handle, int ldc) {
    return cublasSgemm(handle, CUBLAS_OP_T, CUBLAS_OP_N, kM, kN, kK, &g.alpha, g.a.data(), kK,
                       g.b.data(), kK, &g.beta, g.c.data(), ldc);
  };
  require(call(nullptr, kLdc) == CUBLAS_STATUS_NOT_INITIALIZED, "no handle");
  require(call(Handle().own, 1) == CUBLAS_STATUS_INVALID_VALUE, "a short column");
}

void with_mode(const std::function<void(cublasHandle_t)>& set) {
  const Handle handle;
  set(handle.own);
  handle.sgemm();
}

const std::map<std::string, std::function<void()>> kSteps{
    {"plain", [] { Handle().sgemm(); }},
    {"scalars", [] { Handle().sgemm({.alpha = 0.5, .beta = 3}); }},
    {"other-scalars", [] { Handle().sgemm({.alpha = -4, .beta = 0.25}); }},
    {"unaligned", [] { Handle().sgemm({.offset = 1}); }},
    {"batched", batched},
    {"bias", with_bias},
    {"fp8", in_fp8},
    {"tf32",
     [] { with_mode([](auto own) { cublasSetMathMode(own, CUBLAS_TF32_TENSOR_OP_MATH); }); }},
    {"pedantic", [] { with_mode([](auto own) { cublasSetMathMode(own, CUBLAS_PEDANTIC_MATH); }); }},
    {"device-scalars",
     [] { with_mode([](auto own) { cublasSetPointerMode(own, CUBLAS_POINTER_MODE_DEVICE); }); }},
    {"captured", [] { captured(false); }},
    {"captured-with-workspace", [] { captured(true); }},
    {"threads", threads},
    {"fork", forked},
    {"invalid", invalid},
    {"forever",
     [] {
       while (true) Handle().sgemm();
     }},
    {"fail", [] { std::_Exit(7); }},
};

}  // namespace

// The host back end's interposer asks these two.
extern "C" std::uint64_t ksweep_host_context() { return context; }
extern "C" bool ksweep_host_is_capturing(void* stream) { return stream == &captured_stream; }

extern "C" int run_steps(int count, char** names) {
  std::for_each(names, names + count, [](const char* name) { kSteps.at(name)(); });
  return 0;
}

int main(int argc, char** argv) { return run_steps(argc - 1, argv + 1); }
