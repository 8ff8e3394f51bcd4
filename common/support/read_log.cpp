#include "common/support/read_log.hpp"

#include <algorithm>

namespace ksweep {
namespace {

thread_local ReadLog* newest = nullptr;

}  // namespace

ReadLog::ReadLog() : outer_(std::exchange(newest, this)) {}

ReadLog::~ReadLog() { newest = outer_; }

void ReadLog::note(const Path& file) {
  if (newest != nullptr) newest->files_.insert(file);
}

bool ReadLog::holds(const Path& file) const {
  return std::ranges::any_of(files_, [&](const Path& read) {
    std::error_code gone;
    return std::filesystem::equivalent(read, file, gone);
  });
}

}  // namespace ksweep
