#pragma once

#include <map>
#include <string>

#include "common/family/domain_values.hpp"

namespace ksweep::test {

using GivenValues = std::map<std::string, Value>;

/// A point at which the parameters that are not given have their first values.
inline Scope scope_with(const Family& family, const DeviceFacts& device, const GivenValues& given) {
  Scope scope(family, device);
  for (std::size_t i = 0; i < family.parameters.size(); ++i) {
    const Parameter& parameter = family.parameters[i];
    scope.set(i, given.contains(parameter.name)
                     ? given.at(parameter.name)
                     : DomainValues(parameter, parameter.domain, scope).at(0));
  }
  return scope;
}

}  // namespace ksweep::test
