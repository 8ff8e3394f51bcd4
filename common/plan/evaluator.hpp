#pragma once

// The planner's parts, which evaluate a family's specs at one point of its space.

#include "common/plan/planner.hpp"

namespace ksweep {

/// Thrown to stop planning a trial, from any depth.
struct Refused : std::exception {
  explicit Refused(Refusal why) : refusal(std::move(why)) {}
  Refusal refusal;
};

[[noreturn]] inline void refuse(Status status, std::string message) {
  throw Refused({status, std::move(message)});
}

class BufferEvaluator {
 public:
  BufferEvaluator(const Family& family, Scope& scope) : family_(&family), scope_(&scope) {}

  Buffer buffer(const BufferSpec& spec);
  /// Gives the buffer the formula or the files that its elements come from.
  void set_content(const BufferSpec& spec, Buffer& buffer);
  void set_tolerance(const ToleranceSpec& spec, Buffer& output, const std::vector<Buffer>& all);

  ElementType type(const Expression& expression);
  std::int64_t count(const Expression& expression);
  /// The sizes and strides of a buffer or a tensor map.
  std::vector<Axis> axes(const std::string& name, std::span<const Expression> shape,
                         std::span<const Expression> strides);

 private:
  double amount(const Expression& expression);
  std::optional<std::array<double, 2>> init_range(const BufferSpec& spec, const Buffer& buffer);
  std::string data_id(const Template& file, const Buffer& buffer);

  const Family* family_;
  Scope* scope_;
};

/// The names and values of the family's first parameters.
std::vector<NamedValue> named_parameters(const Family& family, Scope& scope, std::size_t count);

/// Also adds the binaries that the launches need to the plan.
class LaunchEvaluator {
 public:
  /// `specs` are the program's launches, and `macros` the slots that their sources see.
  LaunchEvaluator(const Family& family, const DeviceFacts& device, Scope& scope, Plan& plan,
                  std::span<const LaunchSpec> specs, std::span<const std::size_t> macros);

  std::vector<Launch> launches();
  std::optional<Launch> init_kernel(const BufferSpec& spec);

 private:
  Launch launch(const LaunchSpec& spec);
  void check_limits(const Launch& launch) const;
  void add_python(const LaunchSpec& spec, Launch& launch);
  std::string preamble(const LaunchSpec& spec);
  std::size_t binary(const LaunchSpec& spec);

  BufferArgument evaluate(const BufferArgumentSpec& spec);
  ScalarArgument evaluate(const ScalarArgumentSpec& spec);
  TensorMap evaluate(const TensorMapSpec& spec);
  StructArgument evaluate(const StructArgumentSpec& spec);
  static StreamArgument evaluate(const StreamArgumentSpec& /*spec*/) { return {}; }
  std::size_t alignment(const StructArgumentSpec& spec);

  const Family* family_;
  const DeviceFacts* device_;
  Scope* scope_;
  Plan* plan_;
  BufferEvaluator buffers_;
  std::span<const LaunchSpec> specs_;
  std::string preamble_;
};

}  // namespace ksweep
