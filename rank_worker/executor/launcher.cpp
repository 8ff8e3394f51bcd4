#include "rank_worker/executor/launcher.hpp"

#include "rank_worker/implementations/kinds.hpp"

namespace ksweep::worker {

Launchers::Launchers(const Launcher::Context& context) {
  for (MakeLauncher* make : kLaunchers) {
    if (auto launcher = make(context)) all_.push_back(std::move(launcher));
  }
}

Launcher& Launchers::of(const Launch& launch) const {
  for (const auto& launcher : all_) {
    if (launcher->handles(launch)) return *launcher;
  }
  throw UnsupportedLaunch("this back end was built without " + launch.library);
}

}  // namespace ksweep::worker
