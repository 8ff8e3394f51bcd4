#pragma once

#include <string>
#include <variant>

#include "common/family/scope.hpp"
#include "common/plan/plan.hpp"

namespace ksweep {

/// Why a trial ends before it is built or launched.
struct Refusal {
  Status status;
  std::string message;
};

/// Evaluates a family's buffers and launches for one device.
class Planner {
 public:
  Planner(const Family& family, const DeviceFacts& device);

  /// Refuses a trial that exceeds a limit of the device. Throws if an expression cannot be
  /// evaluated.
  std::variant<Plan, Refusal> plan(const Trial& trial, const Point& reference_config);

  /// Plans a launch by an application, which has no reference and needs no memory for checks.
  std::variant<Plan, Refusal> plan_kernel_alone(const Trial& trial);

  /// Equal for trials that share their binaries.
  std::uint64_t binary_key(const Trial& trial);

 private:
  std::optional<Refusal> broken_constraint();
  std::optional<Refusal> plan_launches(Plan& plan);

  const Family* family_;
  DeviceFacts device_;
  Scope kernel_scope_;
  Scope reference_scope_;
  bool reference_per_config_;
};

/// `Planner::binary_key` for the point that `scope` is at.
std::uint64_t binary_key(const Family& family, Scope& scope);

/// The `#define` lines for the values of these slots at that point.
std::string macro_lines(const Family& family, std::span<const std::size_t> slots, Scope& scope);

/// A buffer that the kernel and the reference share, and whose layout depends on the config; null
/// if there is none.
const BufferSpec* tuned_shared_buffer(const Family& family);

Role parse_role(std::string_view name);
/// The role of an input that the kernel may overwrite.
inline constexpr std::string_view kMutableRole = "mutable";
inline constexpr std::string_view kRoleNames = "in, out, inout, mutable, scratch";
bool is_role(std::string_view name);

}  // namespace ksweep
