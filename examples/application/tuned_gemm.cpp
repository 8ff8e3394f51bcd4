// Runs a column-major BLAS call with a tuned kernel, and checks it against a plain loop.
//
//   tuned_gemm LIBRARY f16|bf16|f32|f64 NN|NT|TN|TT M N K [ALPHA BETA [LDA LDB LDC]]

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iostream>
#include <ksweep/runtime.hpp>
#include <random>

#include "device.hpp"

namespace {

namespace ks = ksweep::runtime;

/// C = alpha * op(A) * op(B) + beta * C.
struct Call {
  std::string type;
  bool trans_a = false, trans_b = false;
  std::size_t m = 0, n = 0, k = 0;
  double alpha = 1, beta = 0;
  std::size_t lda = 0, ldb = 0, ldc = 0;
};

/// ksweep is row-major. Read by rows, the same memory holds the transposed matrices, so A and B are
/// swapped, and so are m and n.
ks::Kernel find_kernel(const ks::Library& library, const Call& call) {
  return library.lookup("gemm", {{"type", call.type},
                                 {"trans_a", call.trans_b},
                                 {"trans_b", call.trans_a},
                                 {"m", call.n},
                                 {"n", call.m},
                                 {"k", call.k},
                                 {"lda", call.ldb},
                                 {"ldb", call.lda},
                                 {"ldc", call.ldc},
                                 {"alpha", call.alpha},
                                 {"beta", call.beta}});
}

/// A finite 16-bit floating-point number. Conversion to it truncates.
template <int Fraction>
struct Half {
  static constexpr int kOne = 1 << Fraction;
  static constexpr int kLeastExponent = 2 - (1 << (14 - Fraction));

  Half() = default;
  explicit Half(float value) {
    const int exponent = std::max(std::ilogb(value), kLeastExponent);
    const int digits = static_cast<int>(std::ldexp(std::abs(value), Fraction - exponent));
    bits = static_cast<std::uint16_t>((value < 0 ? 0x8000 : 0) +
                                      ((exponent - kLeastExponent) * kOne) + digits);
  }
  explicit operator double() const {
    const int scale = std::max((bits % 0x8000 / kOne) - 1, 0);
    const double size =
        std::ldexp((bits % 0x8000) - (scale * kOne), scale + kLeastExponent - Fraction);
    return bits < 0x8000 ? size : -size;
  }
  std::uint16_t bits = 0;
};

template <class T>
struct Matrix {
  Matrix(std::size_t pitch, std::size_t columns, unsigned seed, const Handle& stream)
      : ld(pitch), host(pitch * columns), device(allocate(bytes())) {
    std::mt19937 random(seed);
    for (T& item : host) item = T(std::uniform_real_distribution<float>(-1, 1)(random));
    copy(device.get(), host.data(), bytes(), stream);
  }

  [[nodiscard]] std::size_t bytes() const { return host.size() * sizeof(T); }
  [[nodiscard]] double at(std::size_t row, std::size_t column, bool transposed = false) const {
    return static_cast<double>(host[transposed ? column + (row * ld) : row + (column * ld)]);
  }

  std::size_t ld;
  std::vector<T> host;
  Handle device;
};

/// `epsilon` is T's. At most about 10,000 elements are checked.
template <class T>
bool run(const ks::Kernel& kernel, const Call& call, double epsilon) {
  const Handle stream = make_stream();
  const Matrix<T> a(call.lda, call.trans_a ? call.m : call.k, 1, stream);
  const Matrix<T> b(call.ldb, call.trans_b ? call.k : call.n, 2, stream);
  const Matrix<T> before(call.ldc, call.n, 3, stream);
  const Handle workspace = allocate(kernel.workspace_bytes());

  kernel.launch({{"A", b.device.get()}, {"B", a.device.get()}, {"C", before.device.get()}},
                workspace.get(), stream.get());

  Matrix<T> after = before;
  copy(after.host.data(), after.device.get(), after.bytes(), stream);
  for (std::size_t at = 0; at < call.m * call.n; at += (call.m * call.n / 10'000) | 1U) {
    const std::size_t row = at % call.m;
    const std::size_t column = at / call.m;
    double expected = call.beta * before.at(row, column);
    double size = std::abs(expected);
    for (std::size_t i = 0; i < call.k; ++i) {
      const double term = call.alpha * a.at(row, i, call.trans_a) * b.at(i, column, call.trans_b);
      expected += term;
      size += std::abs(term);
    }
    const double allowed =
        (epsilon * (std::abs(expected) + 0x1p-14)) + (std::min(epsilon, 0x1p-23) * 16 * size);
    if (std::abs(after.at(row, column) - expected) <= allowed) continue;
    std::cout << "C(" << row << ", " << column << ") is " << after.at(row, column) << ", not "
              << expected << "\n";
    return false;
  }
  std::cout << "the result agrees with a column-major loop\n";
  return true;
}

template <class Number>
Number read_number(const std::string& word) {
  Number number = 0;
  const char* const end = word.data() + word.size();
  if (const auto read = std::from_chars(word.data(), end, number);
      read.ec != std::errc() || read.ptr != end)
    throw std::runtime_error("'" + word + "' is not the number that is expected there");
  return number;
}

Call read_call(const std::vector<std::string>& words) {
  if ((words.size() != 6 && words.size() != 8 && words.size() != 11) || words[2].size() != 2 ||
      words[2].find_first_not_of("NT") != std::string::npos)
    throw std::runtime_error(
        "usage: tuned_gemm LIBRARY f16|bf16|f32|f64 NN|NT|TN|TT M N K [ALPHA BETA [LDA LDB LDC]]");
  const auto size = [&](std::size_t i, std::size_t otherwise) {
    return i < words.size() ? read_number<std::size_t>(words[i]) : otherwise;
  };
  Call call{words[1], words[2][0] == 'T', words[2][1] == 'T', size(3, 0), size(4, 0), size(5, 0)};
  if (words.size() > 6) call.alpha = read_number<double>(words[6]);
  if (words.size() > 7) call.beta = read_number<double>(words[7]);
  call.lda = size(8, call.trans_a ? call.k : call.m);
  call.ldb = size(9, call.trans_b ? call.n : call.k);
  call.ldc = size(10, call.m);
  return call;
}

}  // namespace

int main(int argc, char** argv) try {
  const Call call = read_call({argv + 1, argv + argc});
  const ks::Library library(argv[1]);
  const ks::Kernel kernel = find_kernel(library, call);
  if (!kernel) {
    std::cout << "miss: an application would call its BLAS here\n";
    return 1;
  }
  std::cout << (kernel.match() == ks::Match::exact ? "exact: " : "nearest: ") << kernel.config()
            << "\n";
  if (call.type == "f32") return run<float>(kernel, call, 0x1p-23) ? 0 : 1;
  if (call.type == "f64") return run<double>(kernel, call, 0x1p-52) ? 0 : 1;
  if (call.type == "f16") return run<Half<10>>(kernel, call, 0x1p-10) ? 0 : 1;
  if (call.type == "bf16") return run<Half<7>>(kernel, call, 0x1p-7) ? 0 : 1;
  throw std::runtime_error("this example has no " + call.type + " matrices");
} catch (const std::exception& error) {
  std::cerr << "tuned_gemm: " << error.what() << "\n";
  return 2;
}
