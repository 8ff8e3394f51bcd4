#include "analysis/correlation.hpp"

#include <algorithm>
#include <boost/math/statistics/bivariate_statistics.hpp>
#include <numeric>

#include "common/support/random.hpp"
#include "common/support/statistics.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// Nearly equal values tie, since converting an imported speed to a time and back rounds it.
bool tied(double a, double b) { return std::abs(a - b) <= 1e-14 * std::abs(a); }

bool has_several_values(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end();
}

/// Leaves out the rows in which either column is not finite.
Correlation correlate(const RankedColumn& x, const RankedColumn& y) {
  if (x.ranks.size() != x.values.size() || y.ranks.size() != y.values.size()) {
    std::vector<double> xs;
    std::vector<double> ys;
    for (std::size_t i = 0; i < x.values.size(); ++i) {
      if (!std::isfinite(x.values[i]) || !std::isfinite(y.values[i])) continue;
      xs.push_back(x.values[i]);
      ys.push_back(y.values[i]);
    }
    return correlate({x.name, std::move(xs)}, {y.name, std::move(ys)});
  }
  if (!has_several_values(x.ranks) || !has_several_values(y.ranks)) return {.n = x.values.size()};
  using boost::math::statistics::correlation_coefficient;
  return {correlation_coefficient(x.values, y.values), correlation_coefficient(x.ranks, y.ranks),
          x.values.size()};
}

/// The limit for all groups together. A correlation over this many rows is good to about 0.003.
constexpr std::size_t kMaxRowsCorrelated = 100'000;

/// The rule `top` interpolates between the speeds, as pandas' quantile does.
double slowest_kept_us(const TrialGroup::Problem& problem, const TopTrialFilter& filter) {
  constexpr double kRounding = 1 + 1e-12;
  if (filter.rule != TopTrialFilter::Rule::top)
    return kRounding * problem.best_us / (1 - (filter.percent / 100));
  std::vector<double> speeds;
  for (const TrialGroup::Timed& trial : problem.trials) speeds.push_back(1 / trial.time_us);
  std::ranges::sort(speeds);
  return kRounding / quantile(speeds, 1 - (filter.percent / 100));
}

std::vector<std::uint32_t> kept_rows(const TrialGroup& group, const TopTrialFilter& filter) {
  std::vector<std::uint32_t> rows;
  for (const TrialGroup::Problem& problem : group.problems) {
    const double limit_us = slowest_kept_us(problem, filter);
    for (const TrialGroup::Timed& trial : problem.trials) {
      if (trial.time_us <= limit_us) rows.push_back(trial.row);
    }
  }
  return rows;
}

/// A random sample, in order. Taking every n-th row would alias with a parameter of a grid search.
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
std::vector<CorrelationReport::Importance> importances_in(const TrialGroup& group) {
  struct Sum {
    double value = 0, count = 0;
  };
  std::vector<Sum> by_config(group.configs.size());
  double squares = 0;
  for (const TrialGroup::Problem& problem : group.problems) {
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
  std::vector<CorrelationReport::Importance> importances;
  for (const Parameter& parameter :
       std::span(group.family->parameters).subspan(group.family->problem_size)) {
    std::unordered_map<std::string, Sum> by_value;
    bool varies = false;
    for (std::size_t i = 0; i < by_config.size(); ++i) {
      const Value& value = group.configs[i][importances.size()];
      varies =
          varies || (value != group.configs[0][importances.size()] && !is_perf_config(parameter));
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
    importances.push_back({parameter.name, defined ? (explained - chance) / squares : NAN, varies});
  }
  std::ranges::stable_sort(importances, std::greater{},
                           [](const auto& each) { return std::fmax(each.share, -INFINITY); });
  for (CorrelationReport::Importance& each : importances)
    each.share = std::max(each.share, 0.0);  // A NaN stays.
  return importances;
}

/// The slots of the sizes that the manifest names, or else of the numeric problem parameters.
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

}  // namespace

RankedColumn::RankedColumn(std::string called, std::vector<double> column)
    : name(std::move(called)), values(std::move(column)) {
  if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) return;
  std::vector<std::size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t i) { return values[i]; });
  ranks.resize(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && tied(values[order[end]], values[order[first]])) ++end;
    for (std::size_t i = first; i < end; ++i)
      ranks[order[i]] = static_cast<double>(first + end + 1) / 2;
  }
}

std::string TopTrialFilter::describe() const {
  if (rule == Rule::best) return "each problem's best";
  return fmt::format(fmt::runtime(rule == Rule::top ? "each problem's top {}%"
                                                    : "within {}% of each problem's best"),
                     percent);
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

std::string CorrelationReport::describe_importances() const {
  std::vector<std::string> shares;
  for (const auto& [parameter, share, varies] : importances) {
    if (share >= 0) shares.push_back(fmt::format("{} {:.0f}%", parameter, 100 * share));
  }
  return "What matters most, by its share of the variance in speed over all trials: " +
         (shares.empty() ? "not defined" : join(shares, ", "));
}

CorrelationReport analyze_group(TimedTrials& timed, const TrialGroup& group,
                                const TopTrialFilter& filter) {
  const Family& family = *group.family;
  const std::vector<std::uint32_t> rows = kept_rows(group, filter);
  const std::vector<std::size_t> sizes = sizes_of(family);
  std::vector<std::string> names;
  for (const Derived& metric : family.metrics) names.push_back(metric.name);
  for (const std::size_t slot : sizes) names.emplace_back(family.name_of(slot));
  const std::size_t measures = names.size();
  std::ranges::copy(info_of(family).config_names, std::back_inserter(names));
  names.emplace_back(family.operation.flops ? "tflops" : "calls_per_s");
  std::vector<std::vector<double>> columns(names.size());
  std::vector<std::vector<std::string>> texts(names.size());
  const std::size_t most =
      std::max(kMaxRowsCorrelated / timed.groups.size(), kMaxRowsCorrelated / 10);
  Record record;
  for (const std::uint32_t kept : sample_of(rows, most)) {
    timed.results.read(kept, record);
    std::vector<double> row = timed.metrics.of(record, sizes);
    for (const Value& value : record.trial.config) {
      if (value.is_text()) texts[row.size()].push_back(value.text());
      row.push_back(number_of(value, family));
    }
    row.push_back(family.operation.flops ? record.flops / record.time_us / 1e6
                                         : 1e6 / record.time_us);
    for (std::size_t column = 0; column < row.size(); ++column)
      columns[column].push_back(row[column]);
  }
  CorrelationReport report{rows.size(), columns.back().size(), {}, {}, family.metrics.size(),
                           {},          importances_in(group)};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const bool absent =
        std::ranges::all_of(columns[i], [](double value) { return std::isnan(value); });
    if (i >= measures && absent && texts[i].empty()) continue;
    auto& list = i < measures ? report.measures : report.settings;
    list.emplace_back(names[i], std::move(columns[i])).texts = std::move(texts[i]);
  }
  for (const RankedColumn& measure : report.measures) {
    auto& line = report.correlations.emplace_back();
    for (const RankedColumn& setting : report.settings) line.push_back(correlate(measure, setting));
  }
  return report;
}

}  // namespace ksweep
