#include "common/protocol/measured.hpp"

#include <algorithm>
#include <deque>

#include "common/support/text.hpp"

namespace ksweep {
namespace {

double known(std::int64_t resource) { return resource < 0 ? NAN : static_cast<double>(resource); }

struct Quantity {
  std::string_view name;
  double (*of)(const Record&);
};

constexpr auto kQuantities = std::to_array<Quantity>({
    {"time_us", [](const Record& r) { return r.time_us; }},
    {"tflops", [](const Record& r) { return r.flops / r.time_us / 1e6; }},
    {"gbps", [](const Record& r) { return r.measured("bytes") / r.time_us / 1e3; }},
    {"energy_j", [](const Record& r) { return r.measured("energy_j"); }},
    {"power_w", [](const Record& r) { return r.measured("power_w"); }},
    {"callers_score", [](const Record& r) { return r.measured("callers_score"); }},
    {"spread", [](const Record& r) { return r.spread; }},
    {"max_error", [](const Record& r) { return r.outcome.max_error; }},
    {"registers", [](const Record& r) { return known(r.resources.registers); }},
    {"spill_bytes", [](const Record& r) { return known(r.resources.spill_bytes); }},
    {"shared_bytes", [](const Record& r) { return known(r.resources.shared_bytes); }},
    {"build_s", [](const Record& r) { return r.build_s; }},
});

class MeasuredValues final : public Bindings {
 public:
  MeasuredValues(const Family& family, Scope& scope, const Record& record)
      : family_(&family), scope_(&scope), record_(&record) {}

  const Value& lookup(std::size_t slot) override {
    if (slot < family_->slot_count()) return scope_->lookup(slot);
    slot -= family_->slot_count();
    if (slot >= kQuantities.size())
      return values_.emplace_back(
          family_->metrics[slot - kQuantities.size()].expression.evaluate(*this));
    const double value = kQuantities.at(slot).of(*record_);
    if (std::isnan(value)) fail("{} was not measured", kQuantities.at(slot).name);
    return values_.emplace_back(value);
  }

 private:
  const Family* family_;
  Scope* scope_;
  const Record* record_;
  std::deque<Value> values_;
};

void set_measurement(Record& record, const std::string& name, double value) {
  std::erase_if(record.outcome.measurements,
                [&](const Measurement& old) { return old.name == name; });
  record.outcome.measurements.push_back({name, value});
}

}  // namespace

Expression measured_expression(const Family& family, std::string text, std::string origin) {
  const auto slot_of = [&](std::string_view name) {
    const bool own = find_named(family.parameters, name) != nullptr ||
                     find_named(family.derived, name) != nullptr || !is_identifier(name);
    if (own) return family.slot_of(name);
    if (const Derived* metric = find_named(family.metrics, name))
      return family.slot_count() + kQuantities.size() +
             static_cast<std::size_t>(metric - family.metrics.data());
    if (name == "tflops" && !family.operation.flops) fail("tflops needs the manifest's 'flops'");
    if (name == "gbps" && !family.operation.bytes) fail("gbps needs the manifest's 'bytes'");
    if (const Quantity* quantity = find_named(kQuantities, name))
      return family.slot_count() + static_cast<std::size_t>(quantity - kQuantities.data());
    try {
      return family.slot_of(name);
    } catch (const Error& error) {
      fail("{}; and of the measurements, {}{}{}", error.what(), names_of(kQuantities),
           family.metrics.empty() ? "" : ", ", names_of(family.metrics));
    }
  };
  return {std::move(text), std::move(origin), slot_of};
}

bool needs_energy(const Family& family, const Expression& expression) {
  return std::ranges::any_of(expression.slots(), [&](std::size_t slot) {
    if (slot < family.slot_count()) return false;
    slot -= family.slot_count();
    if (slot >= kQuantities.size())
      return needs_energy(family, family.metrics[slot - kQuantities.size()].expression);
    return kQuantities.at(slot).name == "energy_j" || kQuantities.at(slot).name == "power_w";
  });
}

double evaluate_measured(const Expression& expression, const Family& family, Scope& scope,
                         const Record& record) try {
  MeasuredValues values(family, scope, record);
  const double number = expression.evaluate(values).real();
  return std::isfinite(number) ? number : NAN;
} catch (const Error&) {
  return NAN;
}

Objective::Objective(const Family& family, const DeviceFacts& device, const std::string& text)
    : family_(&family), scope_(family, device) {
  if (!text.empty()) expression_ = measured_expression(family, text, "--objective");
  if (expression_ && expression_->slots().empty())
    fail("--objective: {} names no measurement or parameter, so all trials would tie", text);
  needs_energy_ = (expression_ && ksweep::needs_energy(family, *expression_)) ||
                  std::ranges::any_of(family.metrics, [&](const Derived& metric) {
                    return ksweep::needs_energy(family, metric.expression);
                  });
  if (needs_energy_ && family.implementation.commands)
    fail("energy_j and power_w are measured for kernels, and {} runs commands", family.name);
}

void Objective::complete(Record& record) {
  if (!is_timed(record.outcome.status)) return;
  if (!expression_)
    std::erase_if(record.outcome.measurements,
                  [](const Measurement& old) { return old.name == kObjective; });
  if (!expression_ && !family_->operation.bytes) return;
  scope_.set(record.trial.problem, record.trial.config);
  if (const auto& bytes = family_->operation.bytes) {
    const double count = scope_.evaluate(*bytes, [](const Value& value) {
      if (!(value.real() >= 0)) fail("expected 0 or more, not {}", value.str());
      return value.real();
    });
    set_measurement(record, "bytes", count);
    set_measurement(record, "gbps", count / record.time_us / 1e3);
  }
  if (expression_)
    set_measurement(record, std::string(kObjective),
                    evaluate_measured(*expression_, *family_, scope_, record));
}

}  // namespace ksweep
