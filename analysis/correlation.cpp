#include "analysis/correlation.hpp"

#include <algorithm>
#include <boost/math/statistics/bivariate_statistics.hpp>
#include <numeric>

namespace ksweep {
namespace {

/// An imported speed goes by way of a time, and comes back with other last digits.
bool tied(double a, double b) { return std::abs(a - b) <= 1e-14 * std::abs(a); }

bool varies(const std::vector<double>& values) {
  return std::ranges::adjacent_find(values, std::not_equal_to{}) != values.end();
}

}  // namespace

Ranked::Ranked(std::vector<double> column) : values(std::move(column)) {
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

Correlation correlate(const Ranked& x, const Ranked& y) {
  if (x.ranks.size() != x.values.size() || y.ranks.size() != y.values.size()) {
    std::vector<double> xs;
    std::vector<double> ys;
    for (std::size_t i = 0; i < x.values.size(); ++i) {
      if (!std::isfinite(x.values[i]) || !std::isfinite(y.values[i])) continue;
      xs.push_back(x.values[i]);
      ys.push_back(y.values[i]);
    }
    return correlate(Ranked(std::move(xs)), Ranked(std::move(ys)));
  }
  if (!varies(x.ranks) || !varies(y.ranks)) return {.n = x.values.size()};
  using boost::math::statistics::correlation_coefficient;
  return {correlation_coefficient(x.values, y.values), correlation_coefficient(x.ranks, y.ranks),
          x.values.size()};
}

}  // namespace ksweep
