#pragma once

namespace ksweep {

/// From now on SIGINT, SIGTERM and SIGUSR1 only set a flag, and SIGPIPE and SIGXFSZ are ignored.
void catch_stop_signals();

/// The last of those signals to arrive, or 0.
int stop_signal();

}  // namespace ksweep
