#include "common/family/family.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/device/device_facts.hpp"
#include "common/support/error.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {

bool is_given(const Template& file) {
  const auto* first = file.parts.empty() ? nullptr : std::get_if<std::string>(file.parts.data());
  return first != nullptr && *first == kGiven;
}

std::vector<Expression> expressions_of(const Domain& domain) {
  if (const auto* range = std::get_if<RangeSpec>(&domain)) {
    return {range->min, range->max, range->step};
  }
  if (const auto* listed = std::get_if<ListedSpec>(&domain)) return listed->inputs;
  return {std::get<Expression>(domain)};
}

Value Parameter::coerce(const Value& value) const {
  if (value.is_text()) {
    // Text becomes a macro's body, which must stay one line.
    const auto breaks_line = [](unsigned char c) { return std::iscntrl(c) != 0 || c == '\\'; };
    if (std::ranges::any_of(value.text(), breaks_line)) {
      fail("a value of {} holds a control character or a backslash", name);
    }
    if (kind == ValueKind::text || kind == ValueKind::any) return value;
  } else if (value.is_number()) {
    if (kind == ValueKind::any) return value;
    if (kind == ValueKind::real) return value.real();
    if (kind == ValueKind::integer && value.is_whole()) return value.integer();
    if (kind == ValueKind::boolean && (value == 0 || value == 1)) return value.truthy();
  }
  static constexpr std::array kExpected{"numbers or text", "true or false", "integers", "numbers",
                                        "text"};
  fail("{} takes {}, not {}", name, kExpected.at(static_cast<std::size_t>(kind)), value.repr());
}

Value Parameter::parse(std::string_view text) const {
  if (kind != ValueKind::text) {
    std::string digits(text);
    std::erase(digits, '_');
    if (const auto integer = parse_integer(digits)) return coerce(*integer);
    if (const auto real = parse_real(digits)) return coerce(*real);
    if (const auto boolean = parse_boolean(text)) return coerce(*boolean);
  }
  return coerce(std::string(text));
}

std::vector<const LaunchSpec*> Family::all_launches() const {
  std::vector<const LaunchSpec*> all;
  for (const auto* launches : {&implementation.launches, &operation.references}) {
    for (const LaunchSpec& launch : *launches) all.push_back(&launch);
  }
  for (const BufferSpec& buffer : buffers) {
    if (buffer.init_kernel) all.push_back(&*buffer.init_kernel);
  }
  return all;
}

std::string Family::checked_against() const {
  if (implementation.commands) return "command";
  std::vector<std::string> kinds;
  const auto add = [&](const char* kind) {
    if (std::ranges::count(kinds, kind) == 0) kinds.emplace_back(kind);
  };
  for (const LaunchSpec& launch : operation.references)
    add(operation.checks_against_default                           ? "default"
        : launch.library == kPython || launch.library == kCallable ? "python"
                                                                   : "reference");
  for (const BufferSpec& buffer : buffers) {
    if (buffer.expected_file) add(is_given(*buffer.expected_file) ? "given" : "file");
  }
  if (operation.asks_verdict) add("caller");
  return kinds.empty() && !is_recorded() ? "nothing" : join(kinds, "+");
}

std::size_t Family::slot_count() const {
  return device_facts().size() + parameters.size() + derived.size();
}

std::size_t Family::slot_of(std::string_view wanted) const {
  for (std::size_t slot = 0; slot < slot_count(); ++slot) {
    if (name_of(slot) == wanted) return slot;
  }
  if (wanted == "true" || wanted == "false") fail("write True and False with a capital letter");
  if (wanted.starts_with("device.")) {
    fail("unknown name '{}'; there are {}", wanted, names_of(device_facts()));
  }
  fail("unknown name '{}'; there are {}{}{}", wanted, names_of(parameters),
       derived.empty() ? "" : ", ", names_of(derived));
}

std::string_view Family::name_of(std::size_t slot) const {
  if (slot < device_facts().size()) return device_facts()[slot].name;
  slot -= device_facts().size();
  return slot < parameters.size() ? parameters[slot].name : derived[slot - parameters.size()].name;
}

std::size_t Family::parameter_index(std::string_view wanted) const {
  const Parameter* found = find_named(parameters, wanted);
  if (found == nullptr) {
    fail("family '{}' has no parameter '{}'; it has {}", name, wanted, names_of(parameters));
  }
  return static_cast<std::size_t>(found - parameters.data());
}

std::vector<std::size_t> Family::parameters_of(const Expression& expression) const {
  std::vector<std::size_t> found;
  for (const std::size_t slot : expression.slots()) {
    std::ranges::copy(parameters_of(slot), std::back_inserter(found));
  }
  std::ranges::sort(found);
  found.erase(std::ranges::unique(found).begin(), found.end());
  return found;
}

std::vector<std::size_t> Family::parameters_of(std::size_t slot) const {
  if (slot < device_facts().size() || slot >= slot_count()) return {};
  const std::size_t index = slot - device_facts().size();
  return index < parameters.size() ? std::vector{index}
                                   : derived[index - parameters.size()].parameters;
}

bool Family::depends_on_config(const Expression& expression) const {
  const auto needed = parameters_of(expression);
  return !needed.empty() && needed.back() >= problem_size;
}

bool Family::depends_on_device(const Expression& expression) const {
  const std::size_t first_derived = device_facts().size() + parameters.size();
  return std::ranges::any_of(expression.slots(), [&](std::size_t slot) {
    return slot < device_facts().size() ||
           (slot >= first_derived && depends_on_device(derived[slot - first_derived].expression));
  });
}

}  // namespace ksweep
