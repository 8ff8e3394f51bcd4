#pragma once

#include "tests/support/workspace.hpp"

namespace ksweep::test {

/// Makes the workspace's commands, and all that they start, listen and talk on loopback only.
void keep_to_loopback(Workspace& workspace);

/// A TCP port on which nothing listens, and which no earlier call gave.
int free_port();

}  // namespace ksweep::test
