#include "orchestrator/search/strategy.hpp"

#include <array>

#include "common/support/text.hpp"

namespace ksweep::orchestrator {
namespace {

template <auto Make>
MakeStrategy plain() {
  return Make;
}

constexpr auto kStrategies = std::to_array<NamedStrategy>({
    {"grid", false, plain<make_grid>},
    {"random", false, plain<make_random>},
    {"model", true, model_maker},
    {"hunt", false, plain<make_hunt>},
});

}  // namespace

const NamedStrategy& find_strategy(const std::string& name) {
  const NamedStrategy* found = find_named(kStrategies, name);
  if (found == nullptr) fail("unknown strategy '{}'; there are {}", name, names_of(kStrategies));
  return *found;
}

}  // namespace ksweep::orchestrator
