#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "common/expr/value.hpp"

namespace ksweep {

struct Family;

/// One value for each parameter of a problem or a config, in the manifest's order.
using Point = std::vector<Value>;
using TrialId = std::uint64_t;

struct Trial {
  TrialId id = 0;
  Point problem;
  Point config;

  static auto fields(auto& s) { return std::tie(s.id, s.problem, s.config); }
};

struct NamedValue {
  std::string name;
  Value value;
  bool assumed = false;  ///< The log does not give it, so a value that the sweep sets wins over it.

  static auto fields(auto& s) { return std::tie(s.name, s.value, s.assumed); }
};

/// The id is a hash of the family's name and of the parameters' names and values.
Trial make_trial(const Family& family, Point problem, Point config);

/// Equal for points that compare equal, whatever the kinds of their numbers.
std::uint64_t hash_point(const Point& point);

/// `m=64 n=128`.
std::string describe(std::span<const std::string> names, const Point& point);

/// How a trial ended. Journals store these numbers, so the order must not change.
enum class Status : std::uint8_t {
  pass,
  built,
  invalid,
  too_large,
  build_error,
  crash,
  timeout,
  wrong,
  unchecked  ///< It ran and was timed, but the check of its problem proves nothing.
};
inline constexpr std::size_t kStatusCount = 9;

std::string_view name_of(Status status);
Status parse_status(std::string_view name);
inline bool is_failure(Status status) {
  return status >= Status::build_error && status <= Status::wrong;
}
/// Whether the trial ran to its end without a failure, and so has timings.
inline bool is_timed(Status status) {
  return status == Status::pass || status == Status::unchecked;
}
/// Whether the trial was attempted, and not ruled out as invalid or too large.
inline bool counts_as_trial(Status status) {
  return status != Status::invalid && status != Status::too_large;
}

}  // namespace ksweep
