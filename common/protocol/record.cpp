#include "common/protocol/record.hpp"

#include "common/support/text.hpp"

namespace ksweep {

double Record::measured(std::string_view name) const {
  const Measurement* found = find_named(outcome.measurements, name);
  return found == nullptr ? NAN : found->value;
}

double Record::score() const {
  if (!is_timed(outcome.status) || !(time_us > 0)) return NAN;
  const Measurement* objective = find_named(outcome.measurements, kObjective);
  return objective == nullptr ? time_us : objective->value;
}

FamilyInfo info_of(const Family& family) {
  FamilyInfo info{family.name, {}, {}, family.files};
  for (const Parameter& parameter : family.parameters) {
    (info.problem_names.size() < family.problem_size ? info.problem_names : info.config_names)
        .push_back(parameter.name);
  }
  return info;
}

}  // namespace ksweep
