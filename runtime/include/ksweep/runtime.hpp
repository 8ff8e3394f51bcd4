#pragma once

// Launches the tuned kernels of a library that `ksweep library build` has written. It needs C++17.
// Link one of ksweep::runtime_hip, ksweep::runtime_cuda and ksweep::runtime_host.

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

namespace ksweep::runtime {

/// The only exception that this API throws. Its text names the cause.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A parameter of a problem, such as `{"m", 512}` or `{"type", "f16"}`. No text is copied.
struct Parameter {
  template <class T>
  Parameter(std::string_view called, const T& given) : name(called) {
    if constexpr (std::is_same_v<T, bool>) {
      value = given;
    } else if constexpr (std::is_integral_v<T>) {
      value = static_cast<std::int64_t>(given);
    } else if constexpr (std::is_floating_point_v<T>) {
      value = static_cast<double>(given);
    } else {
      value = std::string_view(given);
    }
  }

  std::string_view name;
  std::variant<bool, std::int64_t, double, std::string_view> value;
};

/// Device memory, aligned to 16 bytes, under the name that the family gives the buffer.
struct Buffer {
  std::string_view name;
  const void* data;
};

enum class Match : unsigned char {
  exact,    ///< This problem was tuned.
  nearest,  ///< The closest tuned problem whose kernel can run this one.
  miss,     ///< No kernel of the library can run it.
};

/// What to launch for one problem. Copies are cheap, and may outlive their library.
class Kernel {
 public:
  [[nodiscard]] Match match() const noexcept;
  /// False for a miss.
  explicit operator bool() const noexcept { return match() != Match::miss; }
  /// The tuning parameters, such as `BLOCK_M=64 BLOCK_N=128`.
  [[nodiscard]] std::string config() const;
  /// Whether `tune` measured the vendor's library to be faster on the matched problem.
  [[nodiscard]] bool vendor_is_faster() const noexcept;
  /// The size of the workspace that `launch` needs in device memory. It is often 0.
  [[nodiscard]] std::size_t workspace_bytes() const noexcept;

  /// Queues the kernel on a hipStream_t or cudaStream_t, and does not wait. The host runs it at
  /// once.
  void launch(std::initializer_list<Buffer> buffers, void* workspace = nullptr,
              void* stream = nullptr) const {
    enqueue(buffers.begin(), buffers.size(), workspace, stream);
  }
  void launch(const std::vector<Buffer>& buffers, void* workspace = nullptr,
              void* stream = nullptr) const {
    enqueue(buffers.data(), buffers.size(), workspace, stream);
  }

 private:
  void enqueue(const Buffer* buffers, std::size_t count, void* workspace, void* stream) const;

  friend class Library;
  struct Prepared;
  std::shared_ptr<const Prepared> prepared_;
};

/// The kernels for the calling thread's current device. Threads on that device may share one.
class Library {
 public:
  /// Throws if the library is damaged, or has nothing for this model of device.
  explicit Library(const std::string& folder);

  /// Options that are left out take the family's defaults. Throws on an unknown parameter, and on
  /// a missing size or type.
  [[nodiscard]] Kernel lookup(std::string_view family,
                              std::initializer_list<Parameter> problem) const {
    return find(family, problem.begin(), problem.size());
  }
  [[nodiscard]] Kernel lookup(std::string_view family,
                              const std::vector<Parameter>& problem) const {
    return find(family, problem.data(), problem.size());
  }

 private:
  [[nodiscard]] Kernel find(std::string_view family, const Parameter* problem,
                            std::size_t count) const;

  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace ksweep::runtime
