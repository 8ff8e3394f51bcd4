#include "results/untuned_share.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr const char* kInputName = "--untuned";

double share(double part, double rest) { return part > 0 ? part / (part + rest) : 0; }

/// A sum may be too large for an integer.
Json count_json(double count) {
  return count < 0x1p63 ? Json(static_cast<std::int64_t>(count)) : Json(count);
}

Json counts_json(const UntunedCalls& group) {
  return {{"calls", count_json(group.calls)},
          {"flops", count_json(group.flops)},
          {"calls_of_unknown_flops", count_json(group.unsized_calls)}};
}

}  // namespace

void UntunedCalls::add(double more_calls, double their_flops) {
  calls += more_calls;
  if (std::isnan(their_flops)) {
    unsized_calls += more_calls;
  } else {
    flops += their_flops;
  }
}

UntunedShare::UntunedShare(std::vector<UntunedCalls> skipped) : groups_(std::move(skipped)) {}

void UntunedShare::add_problem(double calls, double flops, const std::string& why_untuned) {
  if (why_untuned.empty()) {
    tuned_.add(calls, flops);
    return;
  }
  auto group = std::ranges::find(groups_, why_untuned, &UntunedCalls::reason);
  if (group == groups_.end()) group = groups_.insert(group, {why_untuned});
  group->add(calls, flops);
}

UntunedCalls UntunedShare::untuned() const {
  UntunedCalls sum;
  for (const UntunedCalls& group : groups_) {
    sum.calls += group.calls;
    sum.flops += group.flops;
    sum.unsized_calls += group.unsized_calls;
  }
  return sum;
}

std::string UntunedShare::headline() const {
  const UntunedCalls sum = untuned();
  std::string line =
      fmt::format("Not tuned: {:.0f} of {:.0f} calls ({:.1f}%), {:.1f}% of the FLOPs", sum.calls,
                  sum.calls + tuned_.calls, 100 * share(sum.calls, tuned_.calls),
                  100 * share(sum.flops, tuned_.flops));
  if (sum.unsized_calls > 0)
    line += fmt::format(", besides the unknown FLOPs of {:.0f} of those calls", sum.unsized_calls);
  return line;
}

std::string UntunedShare::text() const {
  if (empty()) return {};
  const double all_flops = untuned().flops + tuned_.flops;
  std::vector<UntunedCalls> sorted = groups_;
  std::ranges::stable_sort(sorted, std::greater{}, [](const UntunedCalls& group) {
    return std::pair(group.flops, group.calls);
  });
  std::vector<std::vector<std::string>> rows{{"share", "calls", "reason"}};
  for (const UntunedCalls& group : sorted) {
    rows.push_back({group.flops > 0 ? fmt::format("{:.1f}%", 100 * group.flops / all_flops) : "-",
                    fmt::format("{:.0f}", group.calls),
                    group.origin.empty() ? group.reason : "skipped: " + group.reason});
  }
  return fmt::format("\n{}\n{}", headline(), format_table(rows));
}

Json UntunedShare::json() const {
  const UntunedCalls sum = untuned();
  Json json = counts_json(sum);
  json.update({{"all_calls", count_json(sum.calls + tuned_.calls)},
               {"all_flops", count_json(sum.flops + tuned_.flops)},
               {"share_of_calls", share(sum.calls, tuned_.calls)},
               {"share_of_flops", share(sum.flops, tuned_.flops)},
               {"reasons", Json::array()}});
  for (const UntunedCalls& group : groups_) {
    json["reasons"]
        .emplace_back(Json{{"reason", group.reason}, {"first_at", group.origin}})
        .update(counts_json(group));
  }
  return json;
}

NamedText UntunedShare::as_input() const { return {kInputName, json_text(json()["reasons"])}; }

std::optional<UntunedShare> UntunedShare::from_inputs(const std::vector<NamedText>& inputs) try {
  const NamedText* input = find_named(inputs, kInputName);
  if (input == nullptr) return std::nullopt;
  std::vector<UntunedCalls> groups;
  for (const Json& group : parse_json(input->text, kInputName)) {
    groups.push_back({group.at("reason"), group.at("first_at"), group.at("calls"),
                      group.at("flops"), group.at("calls_of_unknown_flops")});
  }
  return UntunedShare(std::move(groups));
} catch (const Json::exception& error) {
  fail("the result file's list of untuned calls is damaged: {}", error.what());
}

}  // namespace ksweep
