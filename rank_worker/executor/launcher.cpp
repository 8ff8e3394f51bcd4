#include "rank_worker/executor/launcher.hpp"

#include <algorithm>

#include "rank_worker/implementations/kinds.hpp"

namespace ksweep::worker {

Launchers::Launchers(const Launcher::Context& context) {
  for (MakeLauncher* make : kLaunchers) all_.push_back(make(context));
}

Launcher& Launchers::of(const Launch& launch) const {
  return **std::ranges::find_if(all_, [&](const auto& kind) { return kind->handles(launch); });
}

}  // namespace ksweep::worker
