#include <algorithm>
#include <bit>

#include "common/family/elements.hpp"
#include "common/plan/evaluator.hpp"
#include "common/plan/tensor_map.hpp"
#include "common/support/overloaded.hpp"

namespace ksweep {
namespace {

constexpr Extent kMaxGrid{INT32_MAX, 65535, 65535};
/// An H100 allows this many blocks in a cluster. The executor refuses what another GPU does not.
constexpr std::int64_t kMaxClusterSize = 16;
constexpr std::int64_t kMaxAlignment = TensorMap::kBytes;

std::string macro_body(const Value& value) {
  if (value.is_text()) return value.text();
  if (value.is_integer()) return std::to_string(value.integer());
  return fmt::format("{:#}", value.real());
}

void pad_to(std::string& bytes, std::size_t alignment) {
  bytes.resize((bytes.size() + alignment - 1) / alignment * alignment);
}

}  // namespace

std::string macro_lines(const Family& family, std::span<const std::size_t> slots, Scope& scope) {
  std::string text;
  for (const std::size_t slot : slots)
    text += fmt::format("#define {} {}\n", family.name_of(slot), macro_body(scope.lookup(slot)));
  return text;
}

std::vector<NamedValue> named_parameters(const Family& family, Scope& scope, std::size_t count) {
  std::vector<NamedValue> values;
  values.reserve(count);
  for (std::size_t i = 0; i < count; ++i)
    values.push_back({family.parameters[i].name, scope.parameter(i)});
  return values;
}

LaunchEvaluator::LaunchEvaluator(const Family& family, const DeviceFacts& device, Scope& scope,
                                 Plan& plan, std::span<const LaunchSpec> specs,
                                 std::span<const std::size_t> macros)
    : family_(&family),
      device_(&device),
      scope_(&scope),
      plan_(&plan),
      buffers_(family, scope),
      specs_(specs),
      preamble_(macro_lines(family, macros, scope)) {}

std::vector<Launch> LaunchEvaluator::launches() {
  std::vector<Launch> result;
  for (const LaunchSpec& spec : specs_) {
    if (!scope_->holds(spec.when)) continue;
    result.push_back(launch(spec));
    // A launch without an entry copies what the function has returned into the outputs.
    if (spec.library == kCallable && result.back().timed)
      result.push_back({.library = spec.library, .timed = false});
  }
  if (result.empty() && !specs_.empty())
    fail("{}: the 'when' of every launch is false", specs_.front().when.origin());
  return result;
}

std::optional<Launch> LaunchEvaluator::init_kernel(const BufferSpec& spec) {
  if (!spec.init_kernel || !scope_->holds(spec.init_kernel->when)) return std::nullopt;
  return launch(*spec.init_kernel);
}

Launch LaunchEvaluator::launch(const LaunchSpec& spec) {
  Launch result{.entry = spec.entry_expression ? spec.entry_expression->text(*scope_) : spec.entry,
                .shared_bytes = buffers_.count(spec.shared_bytes),
                .library = spec.library,
                .cooperative = scope_->holds(spec.cooperative),
                .timed = scope_->holds(spec.timed)};
  const auto set = [&](Extent& extent, const std::vector<Expression>& sides) {
    for (std::size_t i = 0; i < sides.size(); ++i) extent.at(i) = buffers_.count(sides[i]);
  };
  set(result.grid, spec.grid);
  set(result.block, spec.block);
  set(result.cluster, spec.cluster);
  check_limits(result);
  for (const ArgumentSpec& argument : spec.arguments) {
    result.arguments.push_back(
        std::visit([&](const auto& each) -> Argument { return evaluate(each); }, argument));
    // Triton's compiler decides what becomes of a descriptor.
    const auto* map = std::get_if<TensorMapSpec>(&argument);
    if (map == nullptr || spec.library == kTriton) continue;
    if (const auto flaw =
            validate_tensor_map(std::get<TensorMap>(result.arguments.back()), *device_))
      refuse(Status::invalid, fmt::format("the tensor map {}: {}", map->name, *flaw));
  }
  if (spec.library.empty()) {
    result.binary = binary(spec);
  } else if (spec.library == kPython || spec.library == kCallable || spec.library == kTriton) {
    add_python(spec, result);
  } else {
    result.keywords = named_parameters(*family_, *scope_, family_->parameters.size());
  }
  return result;
}

void LaunchEvaluator::check_limits(const Launch& launch) const {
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
  require("the cluster's size", launch.cluster_size(), 1,
          device_->compute_capability >= 90 ? kMaxClusterSize : 1);
  for (std::size_t i = 0; i < 3; ++i) {
    if (launch.grid.at(i) % launch.cluster.at(i) != 0)
      refuse(Status::invalid, launch.entry + ": the grid is not a whole number of clusters");
  }
}

void LaunchEvaluator::add_python(const LaunchSpec& spec, Launch& launch) {
  launch.scripts = {family_->files.sources[spec.source]};
  for (const std::size_t module : spec.modules)
    launch.scripts.push_back(family_->files.sources[module]);
  if (spec.library != kTriton) {
    launch.keywords = named_parameters(
        *family_, *scope_,
        spec.library == kPython ? family_->problem_size : family_->parameters.size());
    return;
  }
  for (const auto& [name, value] : spec.macros)
    launch.keywords.push_back({name, scope_->evaluate(value, std::identity())});
  // On the host, Triton's interpreter runs the kernel.
  if (device_->backend == "host") return;
  launch.binary = plan_->binaries.size();
  plan_->binaries.push_back({spec.source, {}, {spec.entry}});
}

std::string LaunchEvaluator::preamble(const LaunchSpec& spec) {
  std::string text = preamble_;
  for (const auto& [name, value] : spec.macros)
    text += fmt::format("#undef {0}\n#define {0} {1}\n", name, scope_->evaluate(value, macro_body));
  return text;
}

std::size_t LaunchEvaluator::binary(const LaunchSpec& spec) {
  BinarySpec wanted{spec.source, preamble(spec), {}, {}, spec.host_function};
  // Launches of one source share a binary, and with it the source's global variables.
  const auto add_entry = [&](const LaunchSpec& other) {
    if (!other.entry_expression || other.source != spec.source ||
        other.host_function != spec.host_function || !scope_->holds(other.when) ||
        preamble(other) != wanted.preamble)
      return;
    std::string entry = other.entry_expression->text(*scope_);
    if (std::ranges::count(wanted.entries, entry) == 0) wanted.entries.push_back(std::move(entry));
  };
  std::ranges::for_each(specs_, add_entry);
  add_entry(spec);
  for (const CompilerFlag& flag : family_->implementation.flags) {
    if (flag.text.constant() || !family_->gets_flag(spec.source, flag, device_->backend)) continue;
    for (const Word& word : flag.text.words(*scope_, {})) {
      if (!word.shown().empty()) wanted.options.push_back(word.shown());
    }
  }
  auto& binaries = plan_->binaries;
  const auto index =
      static_cast<std::size_t>(std::ranges::find(binaries, wanted) - binaries.begin());
  if (index == binaries.size()) binaries.push_back(std::move(wanted));
  return index;
}

BufferArgument LaunchEvaluator::evaluate(const BufferArgumentSpec& spec) {
  const std::int64_t offset = buffers_.count(spec.offset);
  if (offset == 0) return {spec.buffer};
  const Buffer buffer = buffers_.buffer(family_->buffers[spec.buffer]);
  if (!buffer.present) return {spec.buffer};
  const std::int64_t parts = buffer.complex ? 2 : 1;
  if (offset > buffer.span() / parts) {
    refuse(Status::invalid, fmt::format("{} + {} lies outside the buffer, which spans {}",
                                        buffer.name, offset, buffer.span() / parts));
  }
  return {spec.buffer, offset * parts * type_info(buffer.type).bytes};
}

ScalarArgument LaunchEvaluator::evaluate(const ScalarArgumentSpec& spec) {
  const ElementType type = buffers_.type(spec.type);
  const auto encode = [&](const Value& value) {
    if (auto bytes = element_bytes(type, value)) return std::move(*bytes);
    refuse(Status::invalid,
           fmt::format("the argument {} does not fit in {}", value.str(), type_info(type).name));
  };
  return {scope_->evaluate(spec.value, encode), type};
}

std::size_t LaunchEvaluator::alignment(const StructArgumentSpec& spec) {
  auto most = static_cast<std::size_t>(scope_->evaluate(spec.alignment, [](const Value& value) {
    const std::int64_t bytes = value.integer();
    if (bytes < 1 || bytes > kMaxAlignment || !std::has_single_bit(static_cast<unsigned>(bytes)))
      fail("expected a power of two up to {}, not {}", kMaxAlignment, bytes);
    return bytes;
  }));
  const Overloaded of_member{
      [](const BufferArgumentSpec&) { return BufferArgument::kBytes; },
      [&](const ScalarArgumentSpec& scalar) {
        return static_cast<std::size_t>(type_info(buffers_.type(scalar.type)).bytes);
      },
      [&](const StructArgumentSpec& inner) { return alignment(inner); }};
  for (const auto& member : spec.members) most = std::max(most, std::visit(of_member, member));
  return most;
}

StructArgument LaunchEvaluator::evaluate(const StructArgumentSpec& spec) {
  StructArgument whole;
  const Overloaded append{[&](const BufferArgumentSpec& pointer) {
                            pad_to(whole.bytes, BufferArgument::kBytes);
                            whole.pointers.push_back({whole.bytes.size(), evaluate(pointer)});
                            whole.bytes.append(BufferArgument::kBytes, 0);
                          },
                          [&](const ScalarArgumentSpec& scalar) {
                            const std::string bytes = evaluate(scalar).bytes;
                            pad_to(whole.bytes, bytes.size());
                            whole.bytes += bytes;
                          },
                          [&](const StructArgumentSpec& inner_spec) {
                            const StructArgument inner = evaluate(inner_spec);
                            pad_to(whole.bytes, alignment(inner_spec));
                            for (const auto& [at, to] : inner.pointers)
                              whole.pointers.push_back({whole.bytes.size() + at, to});
                            whole.bytes += inner.bytes;
                          }};
  for (const auto& member : spec.members) std::visit(append, member);
  if (whole.bytes.empty()) whole.bytes.resize(1);  // C++ gives an empty struct one byte.
  pad_to(whole.bytes, alignment(spec));
  return whole;
}

TensorMap LaunchEvaluator::evaluate(const TensorMapSpec& spec) {
  const BufferSpec& buffer = family_->buffers[spec.buffer];
  if (!scope_->holds(buffer.when))
    fail("{}: the buffer {} is absent", spec.box.front().origin(), buffer.name);
  TensorMap map{spec.buffer,
                type_info(buffers_.type(buffer.type)).bytes,
                buffers_.axes(spec.name, spec.shape, spec.strides),
                {},
                buffers_.count(spec.swizzle)};
  for (const Expression& side : spec.box) map.box.push_back(buffers_.count(side));
  for (std::size_t i = 0; i < spec.steps.size(); ++i) {
    map.windows.push_back({scope_->integer(spec.lower_corner[i]),
                           scope_->integer(spec.upper_corner[i]), buffers_.count(spec.steps[i])});
  }
  map.offset_bytes = evaluate(BufferArgumentSpec{spec.buffer, spec.offset}).offset_bytes;
  map.rounds_to_tf32 = scope_->holds(spec.round_to_tf32);
  if (map.rounds_to_tf32 && buffers_.type(buffer.type) != ElementType::f32)
    fail("{}: only a buffer of f32 can be rounded to TF32", spec.round_to_tf32.origin());
  return map;
}

}  // namespace ksweep
