#include "common/process/stop_signals.hpp"

#include <unistd.h>

#include <csignal>
#include <initializer_list>

namespace ksweep {
namespace {

volatile std::sig_atomic_t received = 0;
pid_t needed_parent = 0;

extern "C" void remember(int signal) { received = signal; }

}  // namespace

void catch_stop_signals() {
  for (const int signal : {SIGINT, SIGTERM, SIGUSR1})
    static_cast<void>(std::signal(signal, remember));
  for (const int signal : {SIGPIPE, SIGXFSZ}) static_cast<void>(std::signal(signal, SIG_IGN));
}

void stop_without_parent(pid_t parent) { needed_parent = parent; }

int stop_signal() { return needed_parent != 0 && getppid() != needed_parent ? SIGHUP : received; }

}  // namespace ksweep
