#include "analysis/nights.hpp"

#include <algorithm>

#include "analysis/comparison.hpp"
#include "analysis/summary.hpp"

namespace ksweep {
namespace {

/// How far back a night looks for one to compare its speed with.
constexpr std::size_t kNightsLookedBack = 7;
/// A hunt times its trials roughly, so a few of them say nothing about speed.
constexpr std::size_t kFewestHuntedPairs = 10;

std::vector<std::string> labels_of(const std::vector<Night>& nights) {
  using Form = std::string (*)(const Path&);
  constexpr auto kForms =
      std::to_array<Form>({[](const Path& file) { return file.stem().string(); },
                           [](const Path& file) { return file.parent_path().filename().string(); },
                           [](const Path& file) { return file.string(); }});
  std::vector<std::string> labels;
  for (const Form form : kForms) {
    labels.clear();
    for (const Night& night : nights) labels.push_back(form(night.file));
    const std::set distinct(labels.begin(), labels.end());
    if (distinct.size() == labels.size() && !distinct.contains("")) break;
  }
  return labels;
}

}  // namespace

NightSeries::NightSeries(std::vector<Night> given) : nights(std::move(given)) {
  std::ranges::stable_sort(nights, {},
                           [](const Night& night) { return night.results.runs().front().started; });
  labels = labels_of(nights);
  std::vector<const Results*> files;
  for (const Night& night : nights) files.push_back(&night.results);
  kinds = follow_failures(files);
  for (std::size_t night = 1; night < nights.size(); ++night) {
    for (std::size_t back = 1; back <= std::min(night, kNightsLookedBack); ++back) {
      if (follow_speed(night - back, night)) break;
    }
  }
  std::ranges::stable_sort(steps, std::greater{},
                           [](const Step& step) { return std::abs(std::log(step.gain)); });
}

bool NightSeries::follow_speed(std::size_t earlier, std::size_t night) {
  const RunInfo& then = nights[earlier].results.runs().back();
  const RunInfo& now = nights[night].results.runs().back();
  if (then.mode != now.mode || then.objective != now.objective) return false;
  const Comparison comparison(nights[earlier].results, nights[night].results, Comparison::kNoise,
                              Comparison::kThreshold);
  const bool hunted = is_hunt(nights[earlier].results) || is_hunt(nights[night].results);
  if (comparison.pairs.size() < (hunted ? kFewestHuntedPairs : 1)) return false;
  for (const auto& [name, gain] : comparison.geometric_means()) {
    if (name == "all") continue;
    std::vector<double>& speed = speeds.try_emplace(name, nights.size(), NAN).first->second;
    // After a gap, the line goes on from its last value.
    double base = 1;
    for (const double value : std::span(speed).first(earlier + 1)) base = value > 0 ? value : base;
    speed[earlier] = base;
    speed[night] = base * gain;
  }
  for (const Comparison::Pair& pair : comparison.pairs) {
    if (pair.verdict != Comparison::Verdict::undecided)
      steps.push_back({night, short_form(*pair.family, pair.problem), pair.before_score,
                       pair.after_score, pair.gain(), pair.regression});
  }
  return true;
}

}  // namespace ksweep
