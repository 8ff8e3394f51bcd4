#include "orchestrator/search/strategy.hpp"

#include <array>

#include "common/support/text.hpp"

namespace ksweep {
namespace {

struct NamedStrategy {
  std::string_view name;
  MakeStrategy make;
};

constexpr auto kStrategies = std::to_array<NamedStrategy>({
    {"grid", make_grid},
    {"random", make_random},
    {"hunt", make_hunt},
});

}  // namespace

MakeStrategy find_strategy(const std::string& name) {
  const NamedStrategy* found = find_named(kStrategies, name);
  if (found == nullptr) fail("unknown strategy '{}'; there are {}", name, names_of(kStrategies));
  return found->make;
}

}  // namespace ksweep
