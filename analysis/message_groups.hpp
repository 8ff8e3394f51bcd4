#pragma once

#include <vector>

#include "common/model/results.hpp"

namespace ksweep {

/// Trials with one status whose messages differ only in their numbers.
struct MessageGroup {
  Record example;
  std::size_t count = 0;
};

/// Failures first, and larger groups before smaller ones.
std::vector<MessageGroup> group_messages(const Results& results);

}  // namespace ksweep
