#pragma once

// For the tests of reference kernels: arrays that are decoded without ksweep's help, and a kernel
// compiled as plain C++.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <memory>
#include <random>
#include <string>
#include <vector>

namespace ksweep::test {

/// An IEEE 754 format, or an integer if it has no fraction.
struct Type {
  std::string_view name;
  std::size_t bytes;
  int fraction_bits;

  [[nodiscard]] int bits() const { return 8 * static_cast<int>(bytes); }
  [[nodiscard]] int exponent_bits() const { return bits() - 1 - fraction_bits; }
  [[nodiscard]] int bias() const { return (1 << (exponent_bits() - 1)) - 1; }
};

inline constexpr Type kF16{"f16", 2, 10};
inline constexpr Type kBf16{"bf16", 2, 7};
inline constexpr Type kF32{"f32", 4, 23};
inline constexpr Type kF64{"f64", 8, 52};
inline constexpr Type kI8{"i8", 1, 0};
inline constexpr Type kI32{"i32", 4, 0};

/// Two's complement wrapping.
inline double wrapped(double value, const Type& type) {
  const double range = std::ldexp(1, type.bits());
  return value - (range * std::floor((value / range) + 0.5));
}

inline double decode(std::uint64_t bits, const Type& type) {
  if (type.fraction_bits == 0) return wrapped(static_cast<double>(bits), type);
  const std::uint64_t one = std::uint64_t{1} << type.fraction_bits;
  const int exponent = static_cast<int>(bits / one % (std::uint64_t{1} << type.exponent_bits()));
  const double size = std::ldexp(static_cast<double>((bits % one) + (exponent == 0 ? 0 : one)),
                                 std::max(exponent, 1) - type.bias() - type.fraction_bits);
  return bits >> (type.bits() - 1) == 0 ? size : -size;
}

/// How far rounding to nearest, subnormal results included, and the order of a sum of doubles can
/// move a real result.
inline double rounding_error(double exact, const Type& type) {
  const double size = std::max(std::abs(exact), std::ldexp(1, 1 - type.bias()));
  return std::ldexp(1.001 * size, -type.fraction_bits - 1) + 1e-11;
}

/// Random elements: any integer, or a real number of either sign from 1/8 to 2.
class Array {
 public:
  Array(const Type& type, std::int64_t size, std::mt19937_64& random) : type_(type) {
    for (std::int64_t i = 0; i < size; ++i) {
      std::uint64_t bits = random();
      if (type.fraction_bits > 0) {
        const std::uint64_t exponent = static_cast<std::uint64_t>(type.bias()) - (random() % 4);
        bits = (bits >> (64 - type.fraction_bits)) | (exponent << type.fraction_bits) |
               ((bits & 1U) << (type.bits() - 1));
      }
      bytes_.resize(bytes_.size() + type.bytes);
      std::memcpy(&bytes_[bytes_.size() - type.bytes], &bits, type.bytes);
    }
  }

  void* data() { return bytes_.data(); }
  double operator[](std::int64_t index) const {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &bytes_.at(static_cast<std::size_t>(index) * type_.bytes), type_.bytes);
    return decode(bits, type_);
  }

 private:
  Type type_;
  std::vector<char> bytes_;
};

using Library = std::unique_ptr<void, int (*)(void*)>;

/// Compiles and loads a source that includes files of a built-in family. Its kernels run as a grid
/// of one thread. Throws if that fails.
Library load_plain_kernels(const std::string& family, const std::string& source);

}  // namespace ksweep::test
