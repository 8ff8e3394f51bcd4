#include "kernel_library/build/library_builder.hpp"

#include <algorithm>

#include "analysis/families.hpp"
#include "common/manifest/family_version.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// Smaller values, such as those of a filter or its step, are left as they are.
constexpr std::int64_t kLeastSize = 8;
/// A size that keeps its remainder by this keeps its alignment.
constexpr std::int64_t kAlignment = 16;

/// Says why an application cannot launch this plan; empty if it can.
std::string why_not_launchable(const Family& family, const Plan& plan) {
  const auto calls_library = [](const Launch& launch) { return !launch.library.empty(); };
  if (std::ranges::any_of(plan.kernel.launches, calls_library))
    return family.name + (plan.kernel.calls(kTriton) || plan.kernel.calls(kCallable)
                              ? " runs Python code"
                              : " calls a vendor's library");
  if (std::ranges::any_of(plan.binaries, &BinarySpec::host_functions))
    return family.name + " calls a host function, which an application can call by itself";
  for (const Buffer& buffer : plan.kernel.buffers) {
    if (buffer.is_scratch() &&
        buffer.init_range.value_or(std::array{0.0, 0.0}) != std::array{0.0, 0.0})
      return fmt::format("the scratch {} must start as 0, or be filled by a kernel", buffer.name);
  }
  return {};
}

/// The geometric mean of the entry's size and the library's next smaller size, or half of the
/// entry's size if there is none.
std::int64_t size_below(const DeviceLibrary& library, const DeviceLibrary::Entry& entry,
                        std::size_t parameter) {
  const std::int64_t own = entry.problem[parameter].integer();
  std::int64_t next = 0;
  for (const DeviceLibrary::Entry& other : library.entries) {
    if (other.family != entry.family || !other.problem[parameter].is_integer()) continue;
    if (const std::int64_t size = other.problem[parameter].integer(); size < own)
      next = std::max(next, size);
  }
  const auto real = static_cast<double>(own);
  return std::llround(std::sqrt(real * (next > 0 ? static_cast<double>(next) : real / 2)));
}

/// Makes a smaller problem that the entry's kernel accepts. An odd size is tried first, as it
/// leaves partial tiles. The strides stay, so the problem is a block of the entry's own.
Point problem_below(const DeviceLibrary& library, Selector& selector,
                    const DeviceLibrary::Entry& entry) {
  Point problem = entry.problem;
  for (std::size_t i = 0; i < problem.size(); ++i) {
    const Value& own = entry.problem[i];
    if (!own.is_number() || own.is_bool() || is_stride(library.families[entry.family], i)) continue;
    std::vector<Value> candidates;
    if (!own.is_integer() && is_special(own.real())) candidates.emplace_back(2.0);
    if (own.is_integer() && own.integer() >= kLeastSize) {
      const std::int64_t size = size_below(library, entry, i);
      const std::int64_t steps = std::max<std::int64_t>((own.integer() - size) / kAlignment, 1);
      candidates.emplace_back((size - 1) | 1);
      if (own.integer() > kAlignment) candidates.emplace_back(own.integer() - (steps * kAlignment));
    }
    candidates.push_back(own);
    for (const Value& candidate : candidates) {
      problem[i] = candidate;
      if (selector.apply(entry, problem).entry != nullptr) break;
    }
  }
  return problem;
}

/// Gathers failures into one item for each family and problem.
class FailureList {
 public:
  explicit FailureList(DeviceLibrary& library) : all_(&library.failures) {}

  std::set<std::uint64_t>& configs(std::size_t family, const Point& problem) {
    const auto [known, fresh] = positions_.try_emplace({family, hash_point(problem)}, all_->size());
    if (fresh) all_->push_back({family, problem});
    return (*all_)[known->second].configs;
  }

 private:
  std::vector<DeviceLibrary::Failures>* all_;
  std::map<std::pair<std::size_t, std::uint64_t>, std::size_t> positions_;
};

void add_failures(const Results& results, DeviceLibrary& library) {
  FailureList list(library);
  Record record;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!is_failure(results.status_at(row))) continue;
    results.read(row, record);
    if (results.worker(record).device.model() != library.device.model()) continue;
    for (std::size_t family = 0; family < library.families.size(); ++family) {
      if (library.families[family].name == record.family)
        list.configs(family, record.trial.problem).insert(hash_point(record.trial.config));
    }
  }
}

/// A family in one of the libraries that are merged.
struct Version {
  const DeviceLibrary* library;
  std::size_t index;

  [[nodiscard]] const Family& family() const { return library->families[index]; }
  auto operator<=>(const Version&) const = default;
};

/// The same sources give other code with another compiler, or with other headers from outside.
bool same_code(const Version& a, const Version& b) {
  const auto agrees = [&](const DeviceLibrary::CodeObject& code) {
    const DeviceLibrary::CodeObject* other =
        code.family == a.index ? b.library->code_for(b.index, code.spec) : nullptr;
    return other == nullptr || other->binary.code == code.binary.code;
  };
  return family_version(a.family().files) == family_version(b.family().files) &&
         std::ranges::all_of(a.library->codes, agrees);
}

/// For each version, the failures that any library records for the same code.
std::map<Version, std::vector<const DeviceLibrary::Failures*>> failures_by_version(
    std::span<const DeviceLibrary* const> libraries) {
  std::map<Version, std::vector<const DeviceLibrary::Failures*>> found;
  for (const DeviceLibrary* library : libraries) {
    for (std::size_t index = 0; index < library->families.size(); ++index) found[{library, index}];
  }
  for (auto& [version, against] : found) {
    for (const DeviceLibrary* library : libraries) {
      std::map<std::size_t, bool> applies;
      for (const DeviceLibrary::Failures& failures : library->failures) {
        const auto [known, fresh] = applies.try_emplace(failures.family);
        if (fresh) known->second = same_code(version, {library, failures.family});
        if (known->second) against.push_back(&failures);
      }
    }
  }
  return found;
}

/// The version's index among the merged library's families. Only versions with the same code share
/// an index.
std::size_t merged_index(const Version& version, DeviceLibrary& merged,
                         std::map<Version, std::size_t>& merged_indices) {
  if (merged_indices.contains(version)) return merged_indices.at(version);
  const auto fits = [&](std::size_t index) {
    return merged.families[index].files.manifest.text == version.family().files.manifest.text &&
           std::ranges::all_of(merged_indices, [&](const auto& known) {
             return known.second != index || same_code(version, known.first);
           });
  };
  std::size_t index = 0;
  while (index < merged.families.size() && !fits(index)) ++index;
  if (index == merged.families.size()) merged.families.push_back(version.family());
  return merged_indices[version] = index;
}

/// Keeps the fastest replacement of each call. One by a kernel needs an entry that is as fast.
void merge_replacements(std::span<const DeviceLibrary* const> libraries, DeviceLibrary& merged) {
  const auto problem_of = [](const Replacement& replacement) {
    Point problem;
    for (const NamedValue& given : replacement.problem) problem.push_back(given.value);
    return problem;
  };
  std::map<std::uint64_t, double> kernel_us;
  for (const DeviceLibrary::Entry& entry : merged.entries)
    kernel_us[hash_point(entry.problem)] = entry.time_us;
  std::map<std::tuple<std::uint64_t, std::string, std::string>, const Replacement*> fastest;
  for (const DeviceLibrary* library : libraries) {
    for (const Replacement& each : library->replacements) {
      const std::uint64_t problem = hash_point(problem_of(each));
      const auto kernel = kernel_us.find(problem);
      if (each.by.name.empty() && (kernel == kernel_us.end() || kernel->second > each.time_us))
        continue;
      const Replacement*& known = fastest[{problem, each.called.name, each.called.version}];
      if (known == nullptr || each.time_us < known->time_us) known = &each;
    }
  }
  for (const auto& [call, replacement] : fastest) merged.replacements.push_back(*replacement);
}

}  // namespace

DeviceLibrary library_from_results(const Results& results, const TuneSummary::Device& device,
                                   std::vector<std::string>& left_out) {
  DeviceLibrary library{device.facts, results.runs().back().mode};
  const std::map<std::string, Family> latest = families_of(results);
  std::map<const FamilyInfo*, Family> versions;
  for (const TunedProblem& tuned : device.problems) {
    if (tuned.replacement && !tuned.replacement->by.name.empty())
      library.replacements.push_back(*tuned.replacement);
    if (!tuned.summary || !tuned.summary->won) {
      left_out.emplace_back("there is no winner");
      continue;
    }
    if (const Outcome& outcome = tuned.summary->record.outcome; outcome.status != Status::pass) {
      left_out.push_back(
          fmt::format("its winner is unchecked: {}", split(outcome.message, '\n').front()));
      continue;
    }
    const FamilyInfo& checked = results.family(tuned.summary->record);
    if (!versions.contains(&checked)) {
      // A later manifest of the same version may have constraints that the earlier one lacked.
      const Family& now = latest.at(checked.name);
      const bool same = family_version(now.files) == family_version(checked.files);
      versions.emplace(&checked, same ? now : parse_family(checked.files));
    }
    const Family& family = versions.at(&checked);
    if (family.implementation.launches.empty()) {
      left_out.push_back(family.name + " has no kernel of its own");
      continue;
    }
    const Trial& trial = tuned.summary->record.trial;
    const auto planned = Planner(family, device.facts).plan_kernel_alone(trial);
    const auto* plan = std::get_if<Plan>(&planned);
    if (std::string why = plan == nullptr ? std::get<Refusal>(planned).message
                                          : why_not_launchable(family, *plan);
        !why.empty()) {
      left_out.push_back(std::move(why));
      continue;
    }
    const std::size_t index = library.add(family);
    library.entries.push_back({index, trial.problem, trial.config, tuned.time_us(),
                               tuned.default_us, tuned.calls, tuned.baseline, tuned.baseline_us});
    if (tuned.replacement && tuned.replacement->by.name.empty())
      library.replacements.push_back(*tuned.replacement);
    for (const BinarySpec& spec : std::get<Plan>(planned).binaries) {
      if (library.code_for(index, spec) == nullptr) library.codes.push_back({index, spec, {}});
    }
  }
  add_failures(results, library);
  return library;
}

DeviceLibrary merge_device_libraries(std::span<const DeviceLibrary* const> libraries) {
  struct Choice {
    const DeviceLibrary* library;
    const DeviceLibrary::Entry* entry;
  };
  const auto failures = failures_by_version(libraries);
  std::vector<Choice> choices;
  std::map<std::string, std::size_t> positions;
  for (const DeviceLibrary* library : libraries) {
    if (library->mode != libraries.front()->mode)
      fail(
          "the kernels for {} were timed with a {} and with a {} cache, so their times cannot be "
          "compared",
          library->device.model(), libraries.front()->mode, library->mode);
    for (const DeviceLibrary::Entry& entry : library->entries) {
      const auto rules_out = [&](const DeviceLibrary::Failures* failed) {
        return failed->problem == entry.problem &&
               failed->configs.contains(hash_point(entry.config));
      };
      if (std::ranges::any_of(failures.at({library, entry.family}), rules_out)) continue;
      const Family& family = library->families[entry.family];
      const auto [known, fresh] = positions.try_emplace(
          family.operation.name + " " + describe(info_of(family).problem_names, entry.problem),
          choices.size());
      if (fresh) choices.push_back({library, &entry});
      if (entry.time_us < choices[known->second].entry->time_us)
        choices[known->second] = {library, &entry};
    }
  }
  DeviceLibrary merged{libraries.front()->device, libraries.front()->mode};
  std::map<const DeviceLibrary*, Selector> selectors;
  std::map<Version, std::size_t> merged_indices;
  for (const auto& [library, entry] : choices) {
    const std::size_t index = merged_index({library, entry->family}, merged, merged_indices);
    merged.entries.emplace_back(*entry).family = index;
    for (const DeviceLibrary::CodeObject* code : selectors.try_emplace(library, *library)
                                                     .first->second.apply(*entry, entry->problem)
                                                     .codes) {
      if (merged.code_for(index, code->spec) == nullptr)
        merged.codes.push_back({index, code->spec, code->binary});
    }
  }
  merge_replacements(libraries, merged);
  if (merged.entries.empty() && merged.replacements.empty())
    fail("each kernel for {} has failed in another of the libraries", merged.device.model());
  FailureList list(merged);
  for (const auto& [version, index] : merged_indices) {
    for (const DeviceLibrary::Failures* failed : failures.at(version))
      list.configs(index, failed->problem).insert(failed->configs.begin(), failed->configs.end());
  }
  return merged;
}

std::vector<Selection> shapes_between(const DeviceLibrary& library, Selector& selector,
                                      std::size_t count) {
  std::vector<Selection> found;
  std::set<std::uint64_t> seen;
  const std::size_t entries = library.entries.size();
  count = std::min(count, entries);
  for (std::size_t i = 0; i < count; ++i) {
    const DeviceLibrary::Entry& entry = library.entries[i * entries / count];
    const Family& family = library.families[entry.family];
    // Data files exist only for the problems that were tuned.
    if (std::ranges::any_of(family.buffers, [](const BufferSpec& buffer) {
          return buffer.init_file || buffer.expected_file;
        }))
      continue;
    std::vector<NamedValue> values;
    for (Value& value : problem_below(library, selector, entry))
      values.push_back({family.parameters[values.size()].name, std::move(value)});
    Selection selection = selector.select(family.operation.name, values);
    if (selection.match == Selection::Match::nearest && seen.insert(selection.trial.id).second)
      found.push_back(std::move(selection));
  }
  return found;
}

}  // namespace ksweep
