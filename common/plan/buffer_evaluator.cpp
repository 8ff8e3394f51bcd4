#include <fmt/ranges.h>

#include <algorithm>

#include "common/family/elements.hpp"
#include "common/family/npy.hpp"
#include "common/plan/evaluator.hpp"
#include "common/plan/tolerance.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr double kMaxElements = 0x1p40;  // The checking kernels pack an index into 40 bits.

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

/// NumPy has no 8-bit reals and no bf16, so files hold those as raw bytes or unsigned integers.
bool holds_type(const ArrayLayout& array, const Buffer& buffer) {
  const std::string wanted = numpy_type(buffer.type, buffer.complex);
  return array.type == wanted ||
         (wanted.starts_with('V') && array.type.substr(1) == wanted.substr(1) &&
          (array.type.starts_with('u') || array.type == "f1"));
}

void check_array(const std::string& file, const ArrayLayout& array, const Buffer& buffer) {
  if (!holds_type(array, buffer)) {
    fail("{} holds {}, but {} needs {}", file, describe_numpy_type(array.type), buffer.name,
         describe_numpy_type(numpy_type(buffer.type, buffer.complex)));
  }
  std::vector<std::int64_t> wanted;
  for (const Axis& axis : buffer.axes) wanted.push_back(axis.size);
  if (buffer.complex) wanted.pop_back();
  std::vector<std::int64_t> own_sides = array.shape;
  std::vector<std::int64_t> wanted_sides = wanted;
  std::erase(own_sides, 1);
  std::erase(wanted_sides, 1);
  // A buffer with a `size`, or a flat array, says nothing about axes.
  const bool flat = wanted.size() < 2 || array.shape.size() < 2;
  if (array.elements() * (buffer.complex ? 2 : 1) != buffer.elements() ||
      (!flat && own_sides != wanted_sides)) {
    fail("{} has the shape ({}), but {} needs ({})", file, fmt::join(array.shape, ", "),
         buffer.name, fmt::join(wanted, ", "));
  }
}

}  // namespace

Buffer BufferEvaluator::buffer(const BufferSpec& spec) {
  Buffer result{.name = spec.name, .present = scope_->holds(spec.when)};
  if (!result.present) return result;
  const BufferType element =
      scope_->evaluate(spec.type, [](const Value& v) { return parse_buffer_type(v.text()); });
  result.type = element.part;
  result.complex = element.complex;
  result.role = scope_->evaluate(spec.role, [](const Value& v) { return parse_role(v.text()); });
  result.may_change =
      scope_->evaluate(spec.role, [](const Value& v) { return v.text() == kMutableRole; });
  result.axes = axes(spec.name, spec.shape, spec.strides);
  if (result.complex) {
    if (result.axes.size() == kMaxAxes)
      fail("{}: a complex buffer has at most {} axes", spec.type.origin(), kMaxAxes - 1);
    for (Axis& axis : result.axes) axis.stride *= 2;
    result.axes.push_back({2, 1});
  }
  if (result.is_output() && overlaps(result.axes)) {
    refuse(Status::invalid, fmt::format("elements of the output {} overlap", spec.name));
  }
  result.init_range = init_range(spec, result);
  result.default_init = !spec.init_min && !spec.init_kernel && result.type != ElementType::boolean;
  result.symbol = spec.symbol;
  return result;
}

void BufferEvaluator::set_content(const BufferSpec& spec, Buffer& buffer) {
  buffer.init_element = spec.init_element;
  if (!spec.init_element.empty()) {
    const Expression formula = element_formula(spec.init_element, spec.type.origin());
    for (const std::int64_t i : {std::int64_t{0}, buffer.elements() - 1})
      make_elements(buffer.type, formula, i, std::min<std::int64_t>(buffer.elements(), 1));
  }
  if (spec.init_file) buffer.init_file = data_id(*spec.init_file, buffer);
  if (spec.expected_file && buffer.is_output())
    buffer.expected_file = data_id(*spec.expected_file, buffer);
}

std::string BufferEvaluator::data_id(const Template& file, const Buffer& buffer) {
  std::string name = file.text(*scope_);
  if (is_given(file)) return name;
  const NamedText* source = find_named(family_->files.sources, name);
  if (source == nullptr) fail("{}: there is no file {}", file.origin, name);
  const DataDescription data = describe_data(source->text);
  const std::int64_t bytes = buffer.elements() * type_info(buffer.type).bytes;
  if (data.array) {
    check_array(name, *data.array, buffer);
  } else if (data.bytes != bytes) {
    fail("{} has {} bytes, but {} needs {}", name, data.bytes, buffer.name, bytes);
  }
  return source->text;
}

void BufferEvaluator::set_tolerance(const ToleranceSpec& spec, Buffer& output,
                                    const std::vector<Buffer>& all) {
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

ElementType BufferEvaluator::type(const Expression& expression) {
  return scope_->evaluate(expression, [](const Value& v) { return parse_element_type(v.text()); });
}

double BufferEvaluator::amount(const Expression& expression) {
  return scope_->evaluate(expression, [](const Value& v) {
    if (v.real() < 0 || !std::isfinite(v.real())) fail("expected 0 or more, not {}", v.str());
    return v.real();
  });
}

std::int64_t BufferEvaluator::count(const Expression& expression) {
  return scope_->evaluate(expression, [](const Value& v) {
    if (v.integer() < 0) fail("expected 0 or more, not {}", v.str());
    return v.integer();
  });
}

std::vector<Axis> BufferEvaluator::axes(const std::string& name, std::span<const Expression> shape,
                                        std::span<const Expression> strides) {
  std::vector<Axis> result(shape.size());
  double elements = 1;
  double span = 1;
  for (std::size_t i = result.size(); i-- > 0;) {
    Axis& axis = result[i];
    axis.size = count(shape[i]);
    axis.stride = strides.empty() ? static_cast<std::int64_t>(elements) : count(strides[i]);
    elements *= static_cast<double>(axis.size);
    span += static_cast<double>(axis.size - 1) * static_cast<double>(axis.stride);
    if (std::max(elements, span) >= kMaxElements) {
      refuse(Status::too_large, fmt::format("{} has more than 2^40 elements", name));
    }
  }
  return result;
}

std::optional<std::array<double, 2>> BufferEvaluator::init_range(const BufferSpec& spec,
                                                                 const Buffer& buffer) {
  const TypeInfo& facts = type_info(buffer.type);
  if (spec.init_min && spec.init_max) {
    const std::array range{scope_->real(*spec.init_min), scope_->real(*spec.init_max)};
    if (facts.lowest > range[0] || range[0] > range[1] || range[1] > facts.highest) {
      fail("{}: {} to {} is not a range of {} values", spec.init_min->origin(), range[0], range[1],
           facts.name);
    }
    return range;
  }
  if (buffer.role == Role::out || buffer.role == Role::scratch) return std::nullopt;
  if (facts.is_real()) return std::array{-1.0, 1.0};
  // Small enough that sums of products stay within 32 bits.
  return facts.lowest < 0 ? std::array{-128.0, 127.0}
                          : std::array{0.0, std::min(facts.highest, 255.0)};
}

}  // namespace ksweep
