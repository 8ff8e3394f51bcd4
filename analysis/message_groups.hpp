#pragma once

#include <vector>

#include "results/results.hpp"

namespace ksweep {

/// Trials with one status and one kind of message.
struct MessageGroup {
  Record example;  ///< The first that is not flaky, if there is one.
  std::vector<std::size_t> rows{};
  std::size_t flaky = 0;
};

/// The status, and the message's first line without its numbers and its example. Equal for
/// failures of the same kind.
std::string message_kind(const Outcome& outcome);

/// Failures first, and larger groups before smaller ones.
std::vector<MessageGroup> group_messages(const Results& results);

}  // namespace ksweep
