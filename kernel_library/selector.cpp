#include "kernel_library/selector.hpp"

#include <algorithm>

#include "common/family/domain_values.hpp"
#include "common/support/text.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep {
namespace {

/// How two problems differ. Earlier members count more than later ones.
struct Distance {
  int categorical = 0;  ///< Types, layouts and options that differ.
  double sizes = 0;
  int strides = 0;    ///< Sizes, strides and special scalars that differ.
  int ignorable = 0;  ///< Other scalars, and strides along axes of one element.

  auto operator<=>(const Distance&) const = default;
};

enum class Use : unsigned char { value, stride, unused_stride };

bool is_name_of(const Expression& expression, const Parameter& parameter) {
  return trim(expression.text()) == parameter.name;
}

/// How each problem parameter is used. `scope` holds the problem.
std::vector<Use> uses_in(const Family& family, Scope& scope) {
  const auto is_single = [&](const Expression& size) {
    return !family.depends_on_config(size) && scope.integer(size) == 1;
  };
  std::vector<Use> uses(family.problem_size, Use::value);
  for (const BufferSpec& buffer : family.buffers) {
    for (std::size_t axis = 0; axis < buffer.strides.size(); ++axis) {
      for (std::size_t i = 0; i < uses.size(); ++i) {
        if (uses[i] != Use::stride && is_name_of(buffer.strides[axis], family.parameters[i]))
          uses[i] = is_single(buffer.shape[axis]) ? Use::unused_stride : Use::stride;
      }
    }
  }
  return uses;
}

bool is_quantity(const Value& value) { return value.is_number() && !value.is_bool(); }

Distance distance(const Point& a, const Point& b, const std::vector<Use>& uses) {
  const auto log_of = [](const Value& size) { return std::log(std::max(size.real(), 0.5)); };
  Distance sum;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i] == b[i]) continue;
    if (!is_quantity(a[i]) || !is_quantity(b[i])) {
      ++sum.categorical;
    } else if (uses[i] != Use::value) {
      ++(uses[i] == Use::stride ? sum.strides : sum.ignorable);
    } else if (a[i].is_integer() && b[i].is_integer()) {
      sum.sizes += std::abs(log_of(a[i]) - log_of(b[i]));
      ++sum.strides;
    } else {
      ++(is_special(a[i].real()) || is_special(b[i].real()) ? sum.strides : sum.ignorable);
    }
  }
  return sum;
}

/// Whether the entry's config failed on this problem. A failure on a problem that differs only in
/// ignorable values counts too, unless the entry is a pass on exactly this problem.
bool has_failed(const DeviceLibrary& library, const DeviceLibrary::Entry& entry,
                const Point& problem, const std::vector<Use>& uses) {
  const std::uint64_t config = hash_point(entry.config);
  return std::ranges::any_of(library.failures, [&](const DeviceLibrary::Failures& failures) {
    if (failures.family != entry.family || !failures.configs.contains(config)) return false;
    const Distance apart = distance(problem, failures.problem, uses);
    return apart.categorical + apart.strides == 0 &&
           (apart.ignorable == 0 || entry.problem != problem);
  });
}

/// The parameters that an implementation passes to its kernels, or limits by its own constraints.
std::set<std::size_t> parameters_handled(const Family& family) {
  std::set<std::size_t> handled;
  const auto add = [&](const auto& used) {
    for (const std::size_t parameter : family.parameters_of(used)) handled.insert(parameter);
  };
  std::ranges::for_each(family.implementation.compiled_in, add);
  std::ranges::for_each(std::span(family.constraints).subspan(family.operation.constraints), add);
  for (const LaunchSpec& launch : family.implementation.launches) {
    std::ranges::for_each(launch.grid, add);
    for (const ArgumentSpec& argument : launch.arguments) {
      if (const auto* scalar = std::get_if<ScalarArgumentSpec>(&argument)) add(scalar->value);
      if (const auto* whole = std::get_if<StructArgumentSpec>(&argument)) {
        for (const auto& member : whole->members) {
          if (const auto* scalar = std::get_if<ScalarArgumentSpec>(&member)) add(scalar->value);
        }
      }
      if (const auto* map = std::get_if<TensorMapSpec>(&argument)) {
        std::ranges::for_each(map->shape, add);
        std::ranges::for_each(map->strides, add);
      }
    }
  }
  return handled;
}

/// An operation has parameters that a user's kernel may never have allowed for, and a look-up
/// checks nothing. So such a kernel serves only the types, layouts and options that it passed on,
/// and other numbers only where it is told of them.
bool may_serve(const Family& family, const Point& own, const Point& wanted,
               const std::vector<Use>& uses) {
  if (family.name == family.operation.name || own == wanted) return true;
  const std::set<std::size_t> handled = parameters_handled(family);
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] == wanted[i] || uses[i] == Use::unused_stride) continue;
    if (!is_quantity(own[i]) || !handled.contains(i)) return false;
  }
  return true;
}

std::string describe_categorical_differences(const Family& family, const Point& own,
                                             const Point& wanted) {
  std::string text = "the nearest entry has";
  for (std::size_t i = 0; i < own.size(); ++i) {
    if (own[i] != wanted[i] && !is_quantity(own[i]))
      text += fmt::format(" {}={}", family.parameters[i].name, own[i].str());
  }
  return text;
}

}  // namespace

std::string_view Selection::match_name() const {
  constexpr std::array kNames{"exact", "nearest", "miss"};
  return kNames.at(static_cast<std::size_t>(match));
}

bool is_stride(const Family& family, std::size_t parameter) {
  return std::ranges::any_of(family.buffers, [&](const BufferSpec& buffer) {
    return std::ranges::any_of(buffer.strides, [&](const Expression& stride) {
      return is_name_of(stride, family.parameters[parameter]);
    });
  });
}

Selector::Selector(const DeviceLibrary& library) : library_(&library) {
  for (const Family& family : library.families) {
    planners_.emplace_back(family, library.device);
    scopes_.emplace_back(family, library.device);
  }
}

Point Selector::complete(std::size_t family, std::span<const NamedValue> values,
                         Optional optional) {
  const Family& own = library_->families[family];
  PartialPoint given(own.problem_size);
  for (const NamedValue& value : values) {
    const std::size_t i = own.parameter_index(value.name);
    if (i >= given.size()) fail("{} belongs to the config, not to the problem", value.name);
    given[i] = own.parameters[i].coerce(value.value);
  }
  Scope& scope = scopes_[family];
  for (std::size_t i = 0; i < given.size(); ++i) {
    const Parameter& parameter = own.parameters[i];
    if (!given[i]) {
      const Domain& domain =
          parameter.default_domain ? *parameter.default_domain : parameter.domain;
      const DomainValues usual(parameter, domain, scope);
      const bool settled =
          usual.size() == 1 &&
          std::ranges::count(own.operation.sizes, own.slot_of(parameter.name)) == 0;
      if (usual.size() == 0 || (optional == Optional::settled && !settled))
        fail("a problem of '{}' needs a value of {}", own.name, parameter.name);
      given[i] = usual.at(0);
    }
    scope.set(i, *given[i]);
  }
  return scope.problem();
}

std::string Selector::other_macros(const DeviceLibrary::Entry& entry, const BinarySpec& wanted) {
  Scope& scope = scopes_[entry.family];
  scope.set(entry.problem, entry.config);
  const Family& family = library_->families[entry.family];
  const std::string own = macro_lines(family, family.implementation.macros, scope);
  std::string text;
  for (const std::string_view line : split(wanted.preamble, '\n')) {
    const auto parts = words(line);
    if (parts.size() > 2 && own.find(std::string(line) + "\n") == std::string::npos)
      text += fmt::format("{} {}={}", text.empty() ? " with" : "", parts[1], parts[2]);
  }
  for (const auto* list : {&wanted.entries, &wanted.options}) {
    if (!list->empty()) text += " for " + join(*list, " ");
  }
  return text;
}

Selection Selector::apply(const DeviceLibrary::Entry& entry, const Point& problem) {
  Selection selection{.match = Selection::Match::nearest,
                      .entry = &entry,
                      .trial = make_trial(library_->families[entry.family], problem, entry.config)};
  auto planned = planners_[entry.family].plan_kernel_alone(selection.trial);
  if (const auto* refusal = std::get_if<Refusal>(&planned)) return {.why_missed = refusal->message};
  selection.plan = std::get<Plan>(std::move(planned));
  for (const BinarySpec& spec : selection.plan.binaries) {
    selection.codes.push_back(library_->code_for(entry.family, spec));
    if (selection.codes.back() == nullptr)
      return {.why_missed = "it needs a code object built" + other_macros(entry, spec)};
  }
  return selection;
}

Selection Selector::select(std::string_view family, std::span<const NamedValue> values,
                           Optional optional) {
  std::vector<Point> problems(library_->families.size());
  std::vector<std::vector<Use>> uses(problems.size());
  std::vector<std::pair<Distance, const DeviceLibrary::Entry*>> order;
  std::string objection;
  for (std::size_t index = 0; index < problems.size(); ++index) {
    const Family& candidate = library_->families[index];
    if (candidate.name != family && candidate.operation.name != family) continue;
    // After a merge, another version of the family may have parameters that this one lacks.
    try {
      problems[index] = complete(index, values, optional);
    } catch (const Error& error) {
      objection = error.what();
      continue;
    }
    uses[index] = uses_in(library_->families[index], scopes_[index]);
    for (const DeviceLibrary::Entry& entry : library_->entries) {
      if (entry.family == index &&
          may_serve(candidate, entry.problem, problems[index], uses[index]))
        order.emplace_back(distance(problems[index], entry.problem, uses[index]), &entry);
    }
  }
  if (order.empty() && !objection.empty()) throw Error(objection);
  if (order.empty()) {
    const bool known = std::ranges::any_of(problems, [](const Point& p) { return !p.empty(); });
    return {.why_missed = known ? "no kernel has passed on a problem of this kind"
                                : fmt::format("the library has no '{}'", family)};
  }
  std::ranges::sort(order);
  std::set<std::pair<std::size_t, std::uint64_t>> tried;
  Selection miss;
  for (const auto& [apart, entry] : order) {
    if (!tried.emplace(entry->family, hash_point(entry->config)).second) continue;
    const Point& problem = problems[entry->family];
    Selection selection =
        has_failed(*library_, *entry, problem, uses[entry->family])
            ? Selection{.why_missed = "the nearest entry's config has failed on this problem"}
            : apply(*entry, problem);
    if (selection.entry != nullptr) {
      selection.distance = apart.sizes;
      if (apart.categorical + apart.strides == 0) selection.match = Selection::Match::exact;
      return selection;
    }
    if (tried.size() > 1) continue;
    miss.why_missed = apart.categorical == 0
                          ? selection.why_missed
                          : describe_categorical_differences(library_->families[entry->family],
                                                             entry->problem, problem);
  }
  return miss;
}

}  // namespace ksweep
