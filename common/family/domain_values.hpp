#pragma once

#include <cstdint>

#include "common/family/scope.hpp"

namespace ksweep {

/// A parameter's values at one point of the space. A range is never written out.
class DomainValues {
 public:
  DomainValues() = default;
  explicit DomainValues(Value only) : first_(std::move(only)), size_(1) {}
  /// The parameters that the domain depends on must be set in `scope`.
  DomainValues(const Parameter& parameter, const Domain& domain, Scope& scope);

  [[nodiscard]] std::uint64_t size() const { return size_; }
  [[nodiscard]] Value at(std::uint64_t index) const;
  [[nodiscard]] bool contains(const Value& value) const;

  [[nodiscard]] bool is_range() const { return step_ != 0; }
  /// The least value of a range that is `bound` or more, if there is one.
  [[nodiscard]] std::optional<std::int64_t> at_least(std::int64_t bound) const;

 private:
  Value first_;  ///< The list, the only value, or the start of the range.
  std::int64_t step_ = 0;
  std::uint64_t size_ = 0;
};

}  // namespace ksweep
