#include "analysis/shelving.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// Smaller values, such as those of a filter or a stride, are left as they are.
constexpr std::int64_t kLeastSize = 32;

/// Empty if an application can launch it.
std::string why_unfit(const Family& family, const Plan& plan) {
  const auto calls_library = [](const Launch& launch) { return !launch.library.empty(); };
  if (std::ranges::any_of(plan.kernel.launches, calls_library))
    return family.name + " calls a vendor's library";
  for (const Buffer& buffer : plan.kernel.buffers) {
    if (buffer.is_scratch() &&
        buffer.init_range.value_or(std::array{0.0, 0.0}) != std::array{0.0, 0.0})
      return fmt::format("the scratch {} must start as 0, or be filled by a kernel", buffer.name);
  }
  return {};
}

/// The geometric mean, or without a difference three quarters. It keeps the alignment that the
/// first has, on which a kernel may depend.
Value between(const Value& a, const Value& b, bool same) {
  if (!a.is_integer() || !b.is_integer() || a.is_bool() ||
      std::max(a.integer(), b.integer()) < kLeastSize || a.integer() < 1)
    return a;
  const std::int64_t unit = std::gcd(a.integer(), std::int64_t{16});
  const double size = same ? 0.75 * a.real() : std::sqrt(a.real() * std::abs(b.real()));
  return std::max<std::int64_t>(std::llround(size / static_cast<double>(unit)), 1) * unit;
}

const Shelf::Entry& nearest_other(const Shelf& shelf, Selector& selector,
                                  const Shelf::Entry& entry) {
  const std::vector<bool> follows = selector.followers(entry.family, entry.problem);
  return *std::ranges::min_element(shelf.entries, {}, [&](const Shelf::Entry& other) {
    if (&other == &entry) return 100.0;  // Nearer than one of another type or layout.
    if (other.family != entry.family) return std::numeric_limits<double>::infinity();
    return problem_distance(entry.problem, follows, other.problem,
                            selector.followers(other.family, other.problem));
  });
}

}  // namespace

Shelf shelve(const Tuning::Device& device, const std::string& mode,
             std::vector<std::string>& left_out) {
  Shelf shelf{device.facts, mode};
  for (const TunedProblem& tuned : device.problems) {
    const Family& family = *tuned.family;
    if (!tuned.standing || !tuned.standing->won) {
      left_out.emplace_back("it has no winner");
      continue;
    }
    if (family.launches.empty()) {
      left_out.push_back(family.name + " has no kernel of its own");
      continue;
    }
    const Trial& trial = tuned.standing->record.trial;
    const auto planned = Planner(family, device.facts).plan_kernel_alone(trial);
    const auto* plan = std::get_if<Plan>(&planned);
    if (std::string why =
            plan == nullptr ? std::get<Refusal>(planned).message : why_unfit(family, *plan);
        !why.empty()) {
      left_out.push_back(std::move(why));
      continue;
    }
    const std::size_t index = shelf.add(family);
    shelf.entries.push_back({index, trial.problem, trial.config, tuned.time_us(), tuned.default_us,
                             tuned.calls, tuned.baseline, tuned.baseline_us});
    for (const BinarySpec& spec : std::get<Plan>(planned).binaries) {
      if (shelf.code_for(index, spec) == nullptr) shelf.codes.push_back({index, spec, {}});
    }
  }
  return shelf;
}

Shelf merge_shelves(std::span<const Shelf* const> shelves) {
  struct Choice {
    const Shelf* shelf;
    const Shelf::Entry* entry;
  };
  std::vector<Choice> choices;
  std::map<std::string, std::size_t> positions;
  for (const Shelf* shelf : shelves) {
    if (shelf->mode != shelves.front()->mode)
      fail(
          "the kernels for {} were timed with a {} and with a {} cache, so their times cannot be "
          "compared",
          shelf->device.model(), shelves.front()->mode, shelf->mode);
    for (const Shelf::Entry& entry : shelf->entries) {
      const FamilyInfo family = info_of(shelf->families[entry.family]);
      const auto [known, fresh] = positions.try_emplace(
          family.name + " " + describe(family.problem_names, entry.problem), choices.size());
      if (fresh) choices.push_back({shelf, &entry});
      if (entry.time_us < choices[known->second].entry->time_us)
        choices[known->second] = {shelf, &entry};
    }
  }
  Shelf merged{shelves.front()->device, shelves.front()->mode};
  std::map<const Shelf*, Selector> selectors;
  for (const auto& [shelf, entry] : choices) {
    const std::size_t index = merged.add(shelf->families[entry->family]);
    merged.entries.emplace_back(*entry).family = index;
    for (const Shelf::Code* code :
         selectors.try_emplace(shelf, *shelf).first->second.apply(*entry, entry->problem).codes) {
      if (merged.code_for(index, code->spec) == nullptr)
        merged.codes.push_back({index, code->spec, code->binary});
    }
  }
  return merged;
}

std::vector<Selection> shapes_between(const Shelf& shelf, Selector& selector, std::size_t count) {
  std::vector<Selection> found;
  std::set<std::uint64_t> seen;
  const std::size_t step =
      std::max<std::size_t>(shelf.entries.size() / std::max<std::size_t>(count, 1), 1);
  for (std::size_t i = 0; i < shelf.entries.size() && found.size() < count; i += step) {
    const Shelf::Entry& entry = shelf.entries[i];
    const Family& family = shelf.families[entry.family];
    for (const Shelf::Entry* other : {&nearest_other(shelf, selector, entry), &entry}) {
      std::vector<NamedValue> values;
      for (std::size_t p = 0; p < family.problem_size; ++p) {
        const auto depends = [&](const Expression& e) { return !family.parameters_of(e).empty(); };
        // A leading dimension or a stride must follow its new sizes.
        if (entry.problem[p].is_integer() &&
            std::ranges::any_of(expressions_of(family.parameters[p].domain), depends))
          continue;
        values.push_back({family.parameters[p].name,
                          between(entry.problem[p], other->problem[p], other == &entry)});
      }
      Selection selection = selector.select(family.name, values);
      if (selection.match != Selection::Match::nearest || !seen.insert(selection.trial.id).second)
        continue;
      found.push_back(std::move(selection));
      break;
    }
  }
  return found;
}

}  // namespace ksweep
