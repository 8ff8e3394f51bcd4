#pragma once

// A vendor's BLAS library, as the executor and the interposer use it. It is loaded at run time, so
// ksweep runs where it is not installed, and can use the very file that an application does.

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "blas/gemm.hpp"
#include "common/launch/kernel.hpp"
#include "common/support/random.hpp"

namespace ksweep::blas {

/// The tuning parameter of a vendor's family. Its values are the names of algorithms.
inline constexpr std::string_view kAlgorithmParameter = "ALGORITHM";
/// The algorithm that every library has: its own first choice among those of full precision.
inline constexpr std::string_view kFirstChoice = "first";
/// The most workspace that an algorithm may ask for. NVIDIA recommends this much for Hopper.
inline constexpr std::size_t kMostWorkspaceBytes = std::size_t{32} << 20U;
/// Algorithms and kernels may assume this alignment of every matrix.
inline constexpr std::size_t kOperandAlignment = 16;
/// Stands for an operand in a query that wants an address, but does not read from it.
alignas(kOperandAlignment) inline constexpr char kAnywhere = 0;

/// An algorithm that is ready for one problem. One thread may use it at a time.
class Algorithm {
 public:
  virtual ~Algorithm() = default;
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
  /// Throws if the library refuses the call.
  virtual void enqueue(const Operands& operands) = 0;
};

/// All but `path` and `version` work on the device that was current when the first was called.
class Library {
 public:
  virtual ~Library() = default;

  [[nodiscard]] virtual std::string path() const = 0;
  /// One word, which differs between any two builds whose algorithms may differ. It is what the
  /// library reports, and then perhaps a `+` and more.
  [[nodiscard]] virtual std::string version() const = 0;

  /// The library must outlive the result. Throws UnsupportedLaunch if the algorithm is unknown or
  /// cannot run the problem.
  virtual std::unique_ptr<Algorithm> prepare(const Gemm& gemm, std::string_view algorithm) = 0;
  /// The algorithms that the library offers for the problem at full precision, likeliest first.
  virtual std::vector<std::string> offered(const Gemm& gemm) = 0;
  /// A random change to an algorithm, if that gives another valid one of full precision.
  virtual std::optional<std::string> vary(const Gemm& /*gemm*/, std::string_view /*algorithm*/,
                                          Random& /*random*/) {
    return std::nullopt;
  }
};

struct Vendor {
  std::string_view name;
  std::string_view backend;
  /// Loads the file at `path`, or the usual one if that is empty. Null if ksweep was built without
  /// the library's headers.
  std::unique_ptr<Library> (*open)(const std::string& path);
};
std::span<const Vendor> vendors();

/// Throws UnsupportedLaunch, with the cause, if the library cannot be loaded.
std::unique_ptr<Library> open_library(std::string_view name, const std::string& path);

}  // namespace ksweep::blas
