#include "common/process/stop_signals.hpp"

#include <csignal>
#include <initializer_list>

namespace ksweep {
namespace {

volatile std::sig_atomic_t received = 0;

extern "C" void remember(int signal) { received = signal; }

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1})
    static_cast<void>(std::signal(signal, remember));
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

int stop_signal() { return received; }

}  // namespace ksweep
