#include "orchestrator/space/reference_configs.hpp"

#include "common/formats/sweep_file.hpp"
#include "orchestrator/space/walk.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kMaxKnown = 65536;

}  // namespace

ReferenceConfigs::ReferenceConfigs(const Family& family, const DeviceFacts& device)
    : whole_(whole_sweep(family)), space_(whole_, device) {}

Point ReferenceConfigs::of(const Trial& trial) {
  if (whole_.family.commands) return trial.config;
  if (known_.size() >= kMaxKnown) known_.clear();
  const auto [entry, fresh] = known_.try_emplace(hash_point(trial.problem));
  if (fresh) {
    const Pinned pinned = pin_problem(whole_.family, trial.problem);
    Walk walk(space_, {&pinned, 1}, space_.size());
    if (walk.next()) entry->second = walk.scope().config();
  }
  return entry->second.value_or(trial.config);
}

}  // namespace ksweep
