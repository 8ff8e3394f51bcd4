#pragma once

#include <sys/types.h>

namespace ksweep {

/// From now on SIGINT, SIGTERM and SIGUSR1 only set a flag, and SIGPIPE and SIGXFSZ are ignored.
void catch_stop_signals();

/// The last of those signals to arrive, or 0.
int stop_signal();
/// From now on, the end of this parent process counts as SIGHUP. The kernel's own parent-death
/// signal would already come when the parent's starting thread ends.
void stop_without_parent(pid_t parent);

}  // namespace ksweep
