#include "common/protocol/record.hpp"

namespace ksweep {

FamilyInfo info_of(const Family& family) {
  FamilyInfo info{family.name, {}, {}, family.files};
  for (const Parameter& parameter : family.parameters) {
    (info.problem_names.size() < family.problem_size ? info.problem_names : info.config_names)
        .push_back(parameter.name);
  }
  return info;
}

}  // namespace ksweep
