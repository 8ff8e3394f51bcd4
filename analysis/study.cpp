#include "analysis/study.hpp"

#include <algorithm>

#include "common/family/domain_values.hpp"
#include "common/support/random.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// Of all views together. A correlation over this many is good to about 0.003.
constexpr std::size_t kMostCorrelated = 100'000;

/// As pandas' quantile, `top` interpolates between the speeds.
double slowest_kept_us(const TrialGroup::Problem& problem, const TopTrialFilter& keep) {
  constexpr double kRounding = 1 + 1e-12;
  if (keep.rule != TopTrialFilter::Rule::top)
    return kRounding * problem.best_us / (1 - (keep.percent / 100));
  std::vector<double> speeds;
  speeds.reserve(problem.trials.size());
  for (const TrialGroup::Timed& trial : problem.trials) speeds.push_back(1 / trial.time_us);
  std::ranges::sort(speeds);
  return kRounding / quantile(speeds, 1 - (keep.percent / 100));
}

std::vector<std::uint32_t> kept_rows(const TrialGroup& view, const TopTrialFilter& keep) {
  std::vector<std::uint32_t> rows;
  for (const TrialGroup::Problem& problem : view.problems) {
    const double limit_us = slowest_kept_us(problem, keep);
    for (const TrialGroup::Timed& trial : problem.trials) {
      if (trial.time_us <= limit_us) rows.push_back(trial.row);
    }
  }
  return rows;
}

/// In their order. Every n-th row would fall in step with a parameter of a grid search.
std::vector<std::uint32_t> sample_of(const std::vector<std::uint32_t>& rows, std::size_t most) {
  Random random(0);
  std::vector<std::uint32_t> sample;
  for (std::size_t i = 0; i < rows.size(); ++i) {
    if (random.below(rows.size() - i) < most - sample.size()) sample.push_back(rows[i]);
  }
  return sample;
}

/// One-way analysis of variance for each parameter, less what its number of values explains by
/// chance. Each problem's mean is taken out first.
std::vector<CorrelationReport::Influence> influences_in(const TrialGroup& view) {
  struct Sum {
    double value = 0, count = 0;
  };
  std::vector<Sum> by_config(view.configs.size());
  double squares = 0;
  for (const TrialGroup::Problem& problem : view.problems) {
    if (problem.trials.size() < 2) continue;
    double mean = 0;
    for (const TrialGroup::Timed& trial : problem.trials)
      mean += std::log(trial.time_us) / static_cast<double>(problem.trials.size());
    for (const TrialGroup::Timed& trial : problem.trials) {
      const double deviation = std::log(trial.time_us) - mean;
      squares += deviation * deviation;
      by_config[trial.config].value += deviation;
      ++by_config[trial.config].count;
    }
  }
  std::vector<CorrelationReport::Influence> influences;
  for (const Parameter& parameter :
       std::span(view.family->parameters).subspan(view.family->problem_size)) {
    std::unordered_map<std::string, Sum> by_value;
    bool varies = false;
    for (std::size_t i = 0; i < by_config.size(); ++i) {
      const Value& value = view.configs[i][influences.size()];
      varies =
          varies || (value != view.configs[0][influences.size()] && !is_perf_config(parameter));
      if (by_config[i].count == 0) continue;
      Sum& sum = by_value[value.str()];
      sum = {sum.value + by_config[i].value, sum.count + by_config[i].count};
    }
    double explained = 0;
    double freedom = 0;
    for (const auto& [value, sum] : by_value) {
      explained += sum.value * sum.value / sum.count;
      freedom += sum.count - 1;
    }
    const double chance =
        (static_cast<double>(by_value.size()) - 1) * (squares - explained) / freedom;
    const bool defined = varies && by_value.size() > 1 && freedom > 0 && squares > 0;
    influences.push_back({parameter.name, defined ? (explained - chance) / squares : NAN, varies});
  }
  std::ranges::stable_sort(influences, std::greater{},
                           [](const auto& each) { return std::fmax(each.share, -INFINITY); });
  for (CorrelationReport::Influence& each : influences)
    each.share = std::max(each.share, 0.0);  // A NaN stays.
  return influences;
}

/// Those that the manifest names, or else the problem's numbers.
std::vector<std::size_t> sizes_of(const Family& family) {
  std::vector<std::size_t> slots = family.operation.sizes;
  for (const Parameter& parameter :
       std::span(family.parameters).first(slots.empty() ? family.problem_size : 0)) {
    if (parameter.kind != ValueKind::text && parameter.kind != ValueKind::boolean)
      slots.push_back(family.slot_of(parameter.name));
  }
  return slots;
}

/// An imported config has -1 for a field that its layout lacks.
double number_of(const Value& value, const Family& family) {
  return !value.is_number() || (family.is_recorded() && value == -1) ? NAN : value.real();
}

bool is_computed(const Family& family, std::size_t index, std::span<const Point> problems) {
  const Parameter& parameter = family.parameters[index];
  const auto* expression = std::get_if<Expression>(&parameter.domain);
  if (expression == nullptr || family.parameters_of(*expression).empty()) return false;
  Scope scope(family, {});
  try {
    return std::ranges::all_of(problems, [&](const Point& problem) {
      scope.set(problem, {});
      const DomainValues values(parameter, parameter.domain, scope);
      return values.size() == 1 && values.at(0) == problem[index];
    });
  } catch (const Error&) {
    return false;  // It needs a fact of the device.
  }
}

}  // namespace

std::string TopTrialFilter::describe() const {
  if (rule == Rule::best) return "each problem's best";
  return fmt::format(fmt::runtime(rule == Rule::top ? "each problem's top {}%"
                                                    : "within {}% of each problem's best"),
                     percent);
}

bool is_perf_config(const Parameter& parameter) { return parameter.name == "perfConfig"; }

ProblemParameters::ProblemParameters(const Family& family, std::span<const Point> problems) {
  for (std::size_t i = 0; i < family.problem_size && !problems.empty(); ++i) {
    if (is_computed(family, i, problems)) continue;
    const auto differs = [&](const Point& problem) { return problem[i] != problems[0][i]; };
    (std::ranges::any_of(problems, differs) ? varying : constant).push_back(i);
  }
}

CorrelationReport::Defined CorrelationReport::defined() const {
  const auto known = [](const Correlation& r) { return !std::isnan(r.pearson); };
  Defined found;
  for (std::size_t j = 0; j < settings.size(); ++j) {
    if (std::ranges::any_of(correlations, known, [&](const auto& line) { return line[j]; })) {
      found.settings.push_back(j);
    } else {
      found.others.push_back(settings[j].name);
    }
  }
  for (std::size_t i = 0; i < measures.size(); ++i) {
    if (std::ranges::any_of(correlations[i], known)) {
      found.measures.push_back(i);
    } else {
      found.others.push_back(measures[i].name);
    }
  }
  return found;
}

std::string CorrelationReport::describe_influences() const {
  std::vector<std::string> shares;
  for (const auto& [parameter, share, varies] : influences) {
    if (share >= 0) shares.push_back(fmt::format("{} {:.0f}%", parameter, 100 * share));
  }
  return "What matters most, by its share of the variance in speed over all trials: " +
         (shares.empty() ? "not defined" : join(shares, ", "));
}

std::string TrialGroup::title() const {
  return fmt::format("{}{}{} on {}", family->name, type.empty() ? "" : " ", type, device);
}

TimedTrials::TimedTrials(const Results& results, const std::string& family, const std::string& type)
    : results_(&results), metrics_(results) {
  struct Index {
    TrialGroup* view = nullptr;
    std::unordered_map<std::uint64_t, std::uint32_t> problems, configs;
  };
  std::map<std::array<std::string, 3>, Index> indices;
  std::map<std::pair<std::int64_t, std::int64_t>, std::string> models;
  Record record;
  for (std::size_t row = 0; row < results.size(); ++row) {
    if (!results.competes(row)) continue;
    results.read(row, record);
    const Family& own = metrics_.family(record.family);
    const std::string own_type = type_of(own, record.trial.problem);
    if ((!family.empty() && family != own.name) || (!type.empty() && type != own_type)) continue;
    std::string& model = models[{record.run, record.rank}];
    if (model.empty()) model = results.worker(record).device.model();
    Index& index = indices[{own.name, own_type, model}];
    if (index.view == nullptr) index.view = &views_.emplace_back(TrialGroup{&own, own_type, model});
    TrialGroup& view = *index.view;
    const auto [config, new_config] =
        index.configs.try_emplace(hash_point(record.trial.config), view.configs.size());
    if (new_config) view.configs.push_back(record.trial.config);
    const auto [number, new_problem] =
        index.problems.try_emplace(hash_point(record.trial.problem), view.problems.size());
    TrialGroup::Problem& problem =
        new_problem ? view.problems.emplace_back() : view.problems[number->second];
    problem.trials.push_back({static_cast<std::uint32_t>(row), config->second, record.time_us});
    problem.best_us = std::min(problem.best_us, record.time_us);
    problem.unchecked = record.outcome.status == Status::unchecked;
    ++view.trials;
  }
  std::ranges::sort(views_, {}, [](const TrialGroup& view) {
    return std::tie(view.family->name, view.type, view.device);
  });
}

CorrelationReport TimedTrials::analyze(const TrialGroup& view, const TopTrialFilter& keep) {
  const Family& family = *view.family;
  const std::vector<std::uint32_t> rows = kept_rows(view, keep);
  const std::vector<std::size_t> sizes = sizes_of(family);
  std::vector<std::string> names;
  for (const Derived& metric : family.metrics) names.push_back(metric.name);
  for (const std::size_t slot : sizes) names.emplace_back(family.name_of(slot));
  const std::size_t measures = names.size();
  std::ranges::copy(info_of(family).config_names, std::back_inserter(names));
  names.emplace_back(family.operation.flops ? "tflops" : "calls_per_s");
  std::vector<std::vector<double>> columns(names.size());
  std::vector<std::vector<std::string>> texts(names.size());
  const std::size_t most = std::max(kMostCorrelated / views_.size(), kMostCorrelated / 10);
  Record record;
  for (const std::uint32_t kept : sample_of(rows, most)) {
    results_->read(kept, record);
    std::vector<double> row = metrics_.of(record, sizes);
    for (const Value& value : record.trial.config) {
      if (value.is_text()) texts[row.size()].push_back(value.text());
      row.push_back(number_of(value, family));
    }
    row.push_back(family.operation.flops ? record.flops / record.time_us / 1e6
                                         : 1e6 / record.time_us);
    for (std::size_t column = 0; column < row.size(); ++column)
      columns[column].push_back(row[column]);
  }
  CorrelationReport findings{rows.size(), columns.back().size(), {}, {}, family.metrics.size(),
                             {},          influences_in(view)};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool absent =
        std::ranges::all_of(columns[i], [](double value) { return std::isnan(value); });
    if (i >= measures && absent && texts[i].empty()) continue;
    (i < measures ? findings.measures : findings.settings)
        .push_back({names[i], Ranked(std::move(columns[i])), std::move(texts[i])});
  }
  for (const NamedColumn& measure : findings.measures) {
    auto& line = findings.correlations.emplace_back();
    for (const NamedColumn& setting : findings.settings)
      line.push_back(correlate(measure.column, setting.column));
  }
  return findings;
}

}  // namespace ksweep
