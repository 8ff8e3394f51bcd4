#include "common/plan/planner.hpp"

#include <algorithm>

#include "common/family/elements.hpp"
#include "common/plan/tensor_map.hpp"
#include "common/plan/tolerance.hpp"
#include "common/support/format.hpp"
#include "common/support/hash.hpp"

namespace ksweep {
namespace {

constexpr std::array<std::string_view, 4> kRoles{"in", "out", "inout", "scratch"};
constexpr Extent kMaxGrid{INT32_MAX, 65535, 65535};
constexpr double kMaxElements = 0x1p40;  // The checking kernels pack an index into 40 bits.

/// Thrown to stop planning a trial, from any depth.
struct Refused : std::exception {
  explicit Refused(Refusal why) : refusal(std::move(why)) {}
  Refusal refusal;
};

[[noreturn]] void refuse(Status status, std::string message) {
  throw Refused({status, std::move(message)});
}

std::string macro_body(const Value& value) {
  if (value.is_text()) return value.text();
  if (value.is_integer()) return std::to_string(value.integer());
  return fmt::format("{:#}", value.real());
}

std::string scalar_bytes(ElementType type, const Value& value) {
  if (auto bytes = element_bytes(type, value)) return std::move(*bytes);
  refuse(Status::invalid,
         fmt::format("the argument {} does not fit in {}", value.str(), type_info(type).name));
}

/// Two elements of an output must not share an address.
bool overlaps(std::vector<Axis> axes) {
  std::ranges::sort(axes, {}, &Axis::stride);
  std::int64_t covered = 1;
  for (const Axis& axis : axes) {
    if (axis.size <= 1) continue;
    if (axis.stride < covered) return true;
    covered += (axis.size - 1) * axis.stride;
  }
  return false;
}

/// Evaluates specs under one config, and adds the binaries that they need to the plan.
class Evaluator {
 public:
  Evaluator(const Family& family, const DeviceFacts& device, Scope& scope, Plan& plan,
            std::span<const std::size_t> macros)
      : family_(&family),
        device_(&device),
        scope_(&scope),
        plan_(&plan),
        preamble_(macro_lines(family, macros, scope)) {}

  std::vector<Launch> launches(const std::vector<LaunchSpec>& specs) {
    std::vector<Launch> result;
    for (const LaunchSpec& spec : specs) {
      if (scope_->holds(spec.when)) result.push_back(launch(spec));
    }
    if (result.empty()) {
      fail("{}: the 'when' of every launch is false", specs.front().when.origin());
    }
    return result;
  }

  std::optional<Launch> init_kernel(const BufferSpec& spec) {
    if (!spec.init_kernel || !scope_->holds(spec.init_kernel->when)) return std::nullopt;
    return launch(*spec.init_kernel);
  }

  Buffer buffer(const BufferSpec& spec) {
    Buffer result{.name = spec.name, .present = scope_->holds(spec.when)};
    if (!result.present) return result;
    result.type = type(spec.type);
    result.role = scope_->evaluate(spec.role, [](const Value& v) { return parse_role(v.text()); });
    result.axes = axes(spec);
    if (result.is_output() && overlaps(result.axes)) {
      refuse(Status::invalid, fmt::format("elements of the output {} overlap", spec.name));
    }
    result.init_range = init_range(spec, result);
    result.default_init = !spec.init_min && !spec.init_kernel;
    result.symbol = spec.symbol;
    return result;
  }

  /// Gives the buffer the formula or the file that its elements come from.
  void set_content(const BufferSpec& spec, Buffer& buffer) {
    buffer.init_element = spec.init_element;
    if (!spec.init_element.empty()) {
      const Expression formula = element_formula(spec.init_element, spec.type.origin());
      for (const std::int64_t i : {std::int64_t{0}, buffer.elements() - 1})
        make_elements(buffer.type, formula, i, std::min<std::int64_t>(buffer.elements(), 1));
    }
    if (!spec.init_file) return;
    const NamedText& file = family_->files.sources[*spec.init_file];
    const std::int64_t bytes = buffer.elements() * type_info(buffer.type).bytes;
    const std::string stored =
        file.text.substr(file.text.rfind('-') + 1);  // The id ends in the size.
    if (stored != std::to_string(bytes))
      fail("{} has {} bytes, but {} needs {}", file.name, stored, spec.name, bytes);
    buffer.init_file = file.text;
  }

  void set_tolerance(const ToleranceSpec& spec, Buffer& output, const std::vector<Buffer>& all) {
    ToleranceKeys keys;
    if (spec.absolute) keys.absolute = amount(*spec.absolute);
    if (spec.relative) keys.relative = amount(*spec.relative);
    if (spec.scale) keys.scale = amount(*spec.scale);
    if (spec.reduction) keys.reduction = amount(*spec.reduction);
    if (spec.precision) {
      keys.precision = scope_->evaluate(*spec.precision,
                                        [](const Value& v) { return rounding_error_of(v.text()); });
    }
    if (spec.accumulate) {
      const ElementType sum = type(*spec.accumulate);
      if (type_info(output.type).is_real() && !type_info(sum).is_real())
        fail("{}: {} is real, so 'accumulate' must be too", spec.accumulate->origin(), output.name);
      keys.accumulate = sum;
    }
    output.tolerance = tolerance_rule(keys, output, all);
  }

 private:
  ElementType type(const Expression& expression) {
    return scope_->evaluate(expression,
                            [](const Value& v) { return parse_element_type(v.text()); });
  }

  double amount(const Expression& expression) {
    return scope_->evaluate(expression, [](const Value& v) {
      if (v.real() < 0 || !std::isfinite(v.real())) fail("expected 0 or more, not {}", v.str());
      return v.real();
    });
  }

  std::int64_t count(const Expression& expression) {
    return scope_->evaluate(expression, [](const Value& v) {
      if (v.integer() < 0) fail("expected 0 or more, not {}", v.str());
      return v.integer();
    });
  }

  /// The sizes and strides of a buffer or a tensor map.
  std::vector<Axis> axes(const auto& spec) {
    std::vector<Axis> result(spec.shape.size());
    double elements = 1;
    double span = 1;
    for (std::size_t i = result.size(); i-- > 0;) {
      Axis& axis = result[i];
      axis.size = count(spec.shape[i]);
      axis.stride =
          spec.strides.empty() ? static_cast<std::int64_t>(elements) : count(spec.strides[i]);
      elements *= static_cast<double>(axis.size);
      span += static_cast<double>(axis.size - 1) * static_cast<double>(axis.stride);
      if (std::max(elements, span) >= kMaxElements) {
        refuse(Status::too_large, fmt::format("{} has more than 2^40 elements", spec.name));
      }
    }
    return result;
  }

  std::optional<std::array<double, 2>> init_range(const BufferSpec& spec, const Buffer& buffer) {
    const TypeInfo& facts = type_info(buffer.type);
    if (spec.init_min && spec.init_max) {
      const std::array range{scope_->real(*spec.init_min), scope_->real(*spec.init_max)};
      if (facts.lowest > range[0] || range[0] > range[1] || range[1] > facts.highest) {
        fail("{}: {} to {} is not a range of {} values", spec.init_min->origin(), range[0],
             range[1], facts.name);
      }
      return range;
    }
    if (buffer.role == Role::out || buffer.role == Role::scratch) return std::nullopt;
    if (facts.is_real()) return std::array{-1.0, 1.0};
    // Small enough that sums of products stay within 32 bits.
    return facts.lowest < 0 ? std::array{-128.0, 127.0} : std::array{0.0, 255.0};
  }

  Launch launch(const LaunchSpec& spec) {
    Launch result{
        .entry = spec.entry, .shared_bytes = count(spec.shared_bytes), .library = spec.library};
    for (std::size_t i = 0; i < spec.grid.size(); ++i) result.grid.at(i) = count(spec.grid[i]);
    for (std::size_t i = 0; i < spec.block.size(); ++i) result.block.at(i) = count(spec.block[i]);
    check_limits(result);
    for (const ArgumentSpec& argument : spec.arguments) {
      if (const auto* scalar = std::get_if<ScalarArgumentSpec>(&argument)) {
        const ElementType as = type(scalar->type);
        result.arguments.emplace_back(ScalarArgument{
            scope_->evaluate(scalar->value, [&](const Value& v) { return scalar_bytes(as, v); }),
            as});
      } else if (const auto* map = std::get_if<TensorMapSpec>(&argument)) {
        result.arguments.emplace_back(tensor_map(*map));
      } else {
        result.arguments.emplace_back(
            BufferArgument{std::get<BufferArgumentSpec>(argument).buffer});
      }
    }
    if (spec.library.empty()) result.binary = binary({spec.source, preamble_});
    return result;
  }

  TensorMap tensor_map(const TensorMapSpec& spec) {
    const BufferSpec& buffer = family_->buffers[spec.buffer];
    if (!scope_->holds(buffer.when))
      fail("{}: the buffer {} is absent", spec.box.front().origin(), buffer.name);
    TensorMap map{
        spec.buffer, type_info(type(buffer.type)).bytes, axes(spec), {}, count(spec.swizzle)};
    for (const Expression& side : spec.box) map.box.push_back(count(side));
    for (std::size_t i = 0; i < spec.steps.size(); ++i) {
      map.windows.push_back({scope_->integer(spec.lower_corner[i]),
                             scope_->integer(spec.upper_corner[i]), count(spec.steps[i])});
    }
    if (const auto flaw = validate_tensor_map(map, *device_))
      refuse(Status::invalid, fmt::format("the tensor map {}: {}", spec.name, *flaw));
    return map;
  }

  std::size_t binary(BinarySpec spec) {
    auto& binaries = plan_->binaries;
    const auto index =
        static_cast<std::size_t>(std::ranges::find(binaries, spec) - binaries.begin());
    if (index == binaries.size()) binaries.push_back(std::move(spec));
    return index;
  }

  void check_limits(const Launch& launch) const {
    const auto require = [&](std::string_view what, std::int64_t value, std::int64_t least,
                             std::int64_t most) {
      if (value >= least && value <= most) return;
      refuse(Status::invalid, fmt::format("{}: {} is {}; the device allows {} to {}", launch.entry,
                                          what, value, least, most));
    };
    for (std::size_t i = 0; i < 3; ++i) {
      const bool shallow = i == 2 && device_->backend == "cuda";
      require("a side of the block", launch.block.at(i), 1, shallow ? 64 : device_->max_block_size);
      // HIP counts a grid's side in threads, in 32 bits.
      const std::int64_t most =
          device_->backend == "hip" ? UINT32_MAX / launch.block.at(i) : INT32_MAX;
      require("a side of the grid", launch.grid.at(i), 1, std::min(kMaxGrid.at(i), most));
    }
    require("the block's size", launch.threads(), 1, device_->max_block_size);
    require("shared memory", launch.shared_bytes, 0, device_->max_shared_bytes);
  }

  const Family* family_;
  const DeviceFacts* device_;
  Scope* scope_;
  Plan* plan_;
  std::string preamble_;
};

bool uses(const Launch& launch, std::size_t buffer) {
  return std::ranges::any_of(launch.arguments, [&](const Argument& argument) {
    const auto* pointer = std::get_if<BufferArgument>(&argument);
    const auto* map = std::get_if<TensorMap>(&argument);
    return (pointer != nullptr && pointer->buffer == buffer) ||
           (map != nullptr && map->buffer == buffer);
  });
}

void plan_kernel(const Family& family, Evaluator& evaluator, Program& program) {
  program.launches = evaluator.launches(family.implementation.launches);
  for (const BufferSpec& spec : family.buffers) {
    Buffer& buffer = program.buffers.emplace_back(evaluator.buffer(spec));
    if (buffer.is_scratch()) buffer.init_kernel = evaluator.init_kernel(spec);
  }
  bool checks_something = false;
  for (std::size_t i = 0; i < family.buffers.size(); ++i) {
    Buffer& buffer = program.buffers[i];
    if (!buffer.is_output()) continue;
    evaluator.set_tolerance(family.buffers[i].tolerance, buffer, program.buffers);
    checks_something = checks_something || buffer.elements() > 0;
  }
  if (!checks_something) refuse(Status::invalid, "there is no output element to check");
}

/// The reference has the same inputs and outputs as the kernel, but its own scratch. Its program
/// also says how the inputs are filled.
void plan_reference(const Family& family, Evaluator& evaluator, Plan& plan) {
  Program& program = plan.reference;
  program.launches = evaluator.launches(family.operation.references);
  for (std::size_t i = 0; i < family.buffers.size(); ++i) {
    const BufferSpec& spec = family.buffers[i];
    Buffer buffer = plan.kernel.buffers[i];
    if (!buffer.present || buffer.is_scratch()) {
      const bool used =
          std::ranges::any_of(program.launches, [&](const Launch& l) { return uses(l, i); });
      if (used) buffer = evaluator.buffer(spec);
      if (!used || !buffer.is_scratch()) buffer = {.name = spec.name};
    }
    if (buffer.present) {
      buffer.init_kernel = evaluator.init_kernel(spec);
      evaluator.set_content(spec, buffer);
    }
    program.buffers.push_back(std::move(buffer));
  }
}

/// Whether the layout of a buffer that the kernel and the reference share depends on the config.
bool shares_tuned_buffer(const Family& family, Scope& scope) {
  const auto tuned = [&](const Expression& part) { return family.depends_on_config(part); };
  const auto is_scratch = [](const Value& role) { return role == "scratch"; };
  return std::ranges::any_of(family.buffers, [&](const BufferSpec& spec) {
    if (spec.role.slots().empty() && scope.evaluate(spec.role, is_scratch)) return false;
    return tuned(spec.when) || tuned(spec.type) || std::ranges::any_of(spec.shape, tuned) ||
           std::ranges::any_of(spec.strides, tuned);
  });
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

Planner::Planner(const Family& family, const DeviceFacts& device)
    : family_(&family),
      device_(device),
      kernel_scope_(family, device),
      reference_scope_(family, device),
      reference_per_config_(shares_tuned_buffer(family, kernel_scope_)) {}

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
    Evaluator kernel(*family_, device_, kernel_scope_, plan, family_->implementation.macros);
    plan_kernel(*family_, kernel, plan.kernel);
  } catch (const Refused& refused) {
    return refused.refusal;
  }
  plan.kernel_binaries = plan.binaries.size();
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
    Evaluator kernel(*family_, device_, kernel_scope_, plan, family_->implementation.macros);
    plan_kernel(*family_, kernel, plan.kernel);
    plan.kernel_binaries = plan.binaries.size();
    check_memory(plan.kernel, device_);
    Evaluator reference(*family_, device_, reference_scope_, plan, family_->operation.macros);
    plan_reference(*family_, reference, plan);
  } catch (const Refused& refused) {
    return refused.refusal;
  }
  return std::nullopt;
}

std::uint64_t Planner::binary_key(const Trial& trial) {
  kernel_scope_.set(trial.problem, trial.config);
  return ksweep::binary_key(*family_, kernel_scope_);
}

std::uint64_t binary_key(const Family& family, Scope& scope) {
  Point values;
  values.reserve(family.implementation.macros.size());
  for (const std::size_t slot : family.implementation.macros) values.push_back(scope.lookup(slot));
  return hash_point(values);
}

std::string macro_lines(const Family& family, std::span<const std::size_t> slots, Scope& scope) {
  std::string text;
  for (const std::size_t slot : slots)
    text += fmt::format("#define {} {}\n", family.name_of(slot), macro_body(scope.lookup(slot)));
  return text;
}

bool is_role(std::string_view name) { return std::ranges::count(kRoles, name) != 0; }

Role parse_role(std::string_view name) {
  if (!is_role(name)) fail("unknown role '{}'; there are in, out, inout, scratch", name);
  return static_cast<Role>(std::ranges::find(kRoles, name) - kRoles.begin());
}

}  // namespace ksweep
