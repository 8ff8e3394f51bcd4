#include "common/manifest/manifest.hpp"

#include "common/family/domain_values.hpp"
#include "tests/fuzz/fuzzer.hpp"

/// Also visits the first point of the family's space.
void ksweep::try_input(const std::string& text) {
  const Family family = parse_family({{"kernel.toml", text}, {{"a.hip", "void a(); void b();"}}});
  Scope scope(family, DeviceFacts{});
  for (std::size_t i = 0; i < family.parameters.size(); ++i) {
    const DomainValues choices(family.parameters[i], family.parameters[i].domain, scope);
    if (choices.size() == 0) return;
    scope.set(i, choices.at(0));
  }
  for (const Expression& constraint : family.constraints) scope.holds(constraint);
}
