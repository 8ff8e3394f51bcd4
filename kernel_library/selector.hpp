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

/// Finds the nearest entry of a shelf that can run a problem, and has not failed on it.
class Selector {
 public:
  /// What may be left out of a problem, and then takes the manifest's first value.
  enum class Optional : unsigned char {
    all,
    settled,  ///< No size, and nothing of which the manifest has several values.
  };

  /// The shelf must outlive it.
  explicit Selector(const DeviceLibrary& library);

  /// Throws on a parameter that is unknown, missing or of the wrong kind.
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

/// Whether a buffer has this parameter for a stride, as it has a leading dimension.
bool is_stride(const Family& family, std::size_t parameter);

/// Of a real number such as alpha, only these values set a problem apart from the others.
inline bool is_special(double scalar) { return scalar == 0 || std::abs(scalar) == 1; }

}  // namespace ksweep
