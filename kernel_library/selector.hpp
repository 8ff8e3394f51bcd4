#pragma once

#include <deque>

#include "common/plan/planner.hpp"
#include "kernel_library/device_library.hpp"

namespace ksweep {

struct Selection {
  enum class Match : unsigned char { exact, nearest, miss };
  Match match = Match::miss;
  std::string why_missed{};
  const DeviceLibrary::Entry* entry = nullptr;
  double distance = 0;  ///< The sum of the sizes' log ratios.
  Trial trial{};        ///< The problem that was asked for, with the entry's config.
  Plan plan{};
  std::vector<const DeviceLibrary::CodeObject*> codes{};  ///< For each of the plan's binaries.

  [[nodiscard]] std::string_view match_name() const;
};

/// Finds the library's nearest entry that can run a problem, and has not failed on it.
class Selector {
 public:
  /// Which parameters a caller may omit. They then take their first value.
  enum class Optional : unsigned char {
    all,
    settled,  ///< Only those that are not sizes and have one value in the manifest.
  };

  /// The library must outlive the selector.
  explicit Selector(const DeviceLibrary& library);

  /// `family` names a family, or an operation for any of its implementations. Throws on a parameter
  /// that is unknown, missing or of the wrong kind.
  Selection select(std::string_view family, std::span<const NamedValue> values,
                   Optional optional = Optional::all);
  /// A miss unless the entry's config is valid for the problem, and its binaries are there.
  Selection apply(const DeviceLibrary::Entry& entry, const Point& problem);

 private:
  Point complete(std::size_t family, std::span<const NamedValue> values, Optional optional);
  std::string other_macros(const DeviceLibrary::Entry& entry, const BinarySpec& wanted);

  const DeviceLibrary* library_;
  std::deque<Planner> planners_;
  std::deque<Scope> scopes_;
};

/// Whether the parameter is a buffer's stride, such as a leading dimension.
bool is_stride(const Family& family, std::size_t parameter);

/// Whether a scalar such as alpha has a value that kernels treat specially.
inline bool is_special(double scalar) { return scalar == 0 || std::abs(scalar) == 1; }

}  // namespace ksweep
