#pragma once

#include <vector>

#include "results/results.hpp"

namespace ksweep {

/// The trials of a family that have the same `message_kind`.
struct MessageGroup {
  Record example;  ///< The first trial that is not flaky, if there is one.
  std::vector<std::size_t> rows{};
  std::size_t flaky = 0;
};

/// The status, and the message's first line without its numbers and its example element. It is the
/// same for failures that are alike.
std::string message_kind(const Outcome& outcome);

/// Groups of failures come first, and larger groups come before smaller ones.
std::vector<MessageGroup> group_messages(const Results& results);

}  // namespace ksweep
