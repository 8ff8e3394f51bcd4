#include "common/plan/planner.hpp"

#include <algorithm>

#include "common/plan/evaluator.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"

namespace ksweep {
namespace {

constexpr std::array<std::string_view, 4> kRoles{"in", "out", "inout", "scratch"};

void plan_kernel(const Family& family, const DeviceFacts& device, Scope& scope, Plan& plan) {
  const Implementation& own = family.implementation;
  LaunchEvaluator launches(family, device, scope, plan, own.launches, own.macros);
  BufferEvaluator evaluator(family, scope);
  Program& program = plan.kernel;
  program.launches = launches.launches();
  if (std::ranges::none_of(program.launches, &Launch::timed))
    fail("{}: no launch is timed", own.launches.front().timed.origin());
  for (const BufferSpec& spec : family.buffers) {
    Buffer& buffer = program.buffers.emplace_back(evaluator.buffer(spec));
    if (buffer.is_scratch()) buffer.init_kernel = launches.init_kernel(spec);
  }
  bool has_results = false;
  for (std::size_t i = 0; i < family.buffers.size(); ++i) {
    Buffer& buffer = program.buffers[i];
    has_results = has_results || buffer.may_change;
    if (!buffer.is_output()) continue;
    evaluator.set_tolerance(family.buffers[i].tolerance, buffer, program.buffers);
    has_results = has_results || buffer.elements() > 0;
  }
  if (!has_results) refuse(Status::invalid, "there is no output element to check");
  if (const Operation& asked = family.operation; asked.asks_verdict || asked.asks_score) {
    program.question = {asked.asks_verdict, asked.asks_score,
                        named_parameters(family, scope, family.parameters.size())};
  }
  plan.kernel_binaries = plan.binaries.size();
}

/// The reference has the same inputs and outputs as the kernel, but its own scratch. Its program
/// also says how the inputs are filled.
void plan_reference(const Family& family, const DeviceFacts& device, Scope& scope, Plan& plan) {
  const Operation& operation = family.operation;
  LaunchEvaluator launches(family, device, scope, plan, operation.references, operation.macros);
  BufferEvaluator evaluator(family, scope);
  Program& program = plan.reference;
  program.launches = launches.launches();
  for (std::size_t i = 0; i < family.buffers.size(); ++i) {
    const BufferSpec& spec = family.buffers[i];
    Buffer buffer = plan.kernel.buffers[i];
    if (!buffer.present || buffer.is_scratch()) {
      const bool used =
          std::ranges::any_of(program.launches, [&](const Launch& l) { return l.uses(i); });
      if (used) buffer = evaluator.buffer(spec);
      if (!used || !buffer.is_scratch()) buffer = {.name = spec.name};
    }
    if (buffer.present) {
      buffer.init_kernel = launches.init_kernel(spec);
      evaluator.set_content(spec, buffer);
    }
    program.buffers.push_back(std::move(buffer));
  }
}

/// The executor holds each buffer's initial content and a working copy, and for an output also the
/// reference's result.
void check_memory(const Program& program, const DeviceFacts& device) {
  double bytes = 0;
  for (const Buffer& buffer : program.buffers) {
    if (!buffer.present) continue;
    bytes += static_cast<double>(buffer.span() * type_info(buffer.type).bytes) *
             (buffer.is_output() ? 3 : 2);
  }
  if (bytes <= static_cast<double>(device.memory_bytes)) return;
  refuse(Status::too_large,
         fmt::format("checking it needs {}; the device has {}", format_bytes(bytes),
                     format_bytes(static_cast<double>(device.memory_bytes))));
}

}  // namespace

const BufferSpec* tuned_shared_buffer(const Family& family) {
  Scope scope(family, {});
  const auto tuned = [&](const Expression& part) { return family.depends_on_config(part); };
  const auto is_scratch = [](const Value& role) { return role == "scratch"; };
  const auto found = std::ranges::find_if(family.buffers, [&](const BufferSpec& spec) {
    if (spec.role.slots().empty() && scope.evaluate(spec.role, is_scratch)) return false;
    return tuned(spec.when) || tuned(spec.type) || std::ranges::any_of(spec.shape, tuned) ||
           std::ranges::any_of(spec.strides, tuned);
  });
  return found == family.buffers.end() ? nullptr : &*found;
}

Planner::Planner(const Family& family, const DeviceFacts& device)
    : family_(&family),
      device_(device),
      kernel_scope_(family, device),
      reference_scope_(family, device),
      reference_per_config_(tuned_shared_buffer(family) != nullptr) {}

std::variant<Plan, Refusal> Planner::plan(const Trial& trial, const Point& reference_config) {
  kernel_scope_.set(trial.problem, trial.config);
  reference_scope_.set(trial.problem, reference_per_config_ ? trial.config : reference_config);
  // The space was cut for rank 0's device, which may be of another model.
  if (auto refusal = broken_constraint()) return *refusal;
  Plan plan;
  if (const auto& commands = family_->implementation.commands) {
    plan.scripts = {commands->applies.evaluate(kernel_scope_),
                    commands->build.evaluate(kernel_scope_), commands->run.evaluate(kernel_scope_)};
  } else if (auto refusal = plan_launches(plan)) {
    return *refusal;
  }
  plan.flops = kernel_scope_.flops();
  return plan;
}

std::variant<Plan, Refusal> Planner::plan_kernel_alone(const Trial& trial) {
  kernel_scope_.set(trial.problem, trial.config);
  if (auto refusal = broken_constraint()) return *refusal;
  Plan plan;
  try {
    plan_kernel(*family_, device_, kernel_scope_, plan);
  } catch (const Refused& refused) {
    return refused.refusal;
  }
  return plan;
}

std::optional<Refusal> Planner::broken_constraint() {
  for (const Expression& constraint : family_->constraints) {
    if (!kernel_scope_.holds(constraint))
      return Refusal{Status::invalid, "on this device, \"" + constraint.text() + "\" is false"};
  }
  return std::nullopt;
}

std::optional<Refusal> Planner::plan_launches(Plan& plan) {
  try {
    plan_kernel(*family_, device_, kernel_scope_, plan);
    check_memory(plan.kernel, device_);
  } catch (const Refused& refused) {
    return refused.refusal;
  }
  try {
    plan_reference(*family_, device_, reference_scope_, plan);
  } catch (const Refused& refused) {
    return Refusal{refused.refusal.status, in_the_reference(refused.refusal.message)};
  }
  return std::nullopt;
}

std::uint64_t Planner::binary_key(const Trial& trial) {
  kernel_scope_.set(trial.problem, trial.config);
  return ksweep::binary_key(*family_, kernel_scope_);
}

std::uint64_t binary_key(const Family& family, Scope& scope) {
  Point values;
  values.reserve(family.implementation.compiled_in.size());
  for (const std::size_t slot : family.implementation.compiled_in)
    values.push_back(scope.lookup(slot));
  return hash_point(values);
}

bool is_role(std::string_view name) {
  return name == kMutableRole || std::ranges::count(kRoles, name) != 0;
}

Role parse_role(std::string_view name) {
  if (!is_role(name)) fail("unknown role '{}'; there are {}", name, kRoleNames);
  if (name == kMutableRole) return Role::in;
  return static_cast<Role>(std::ranges::find(kRoles, name) - kRoles.begin());
}

}  // namespace ksweep
