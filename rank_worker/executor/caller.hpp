#pragma once

// The caller is the Python program that has started the run. It may hold a problem's data, and
// judge or score trials. `python/ksweep/_caller.py` is its side, and describes the messages.

#include "rank_worker/executor/working_buffers.hpp"

namespace ksweep::worker {

/// Copies the caller's data of that name to the device. Throws UnusableSetup if there is none.
void receive_given(Device& device, const std::string& name, char* to, std::size_t bytes);

/// Adds the caller's verdict and score to a timed outcome. If the caller wants to see buffers,
/// `execute` is called first, and must leave one execution's results in `working`.
void ask_caller(const Question& question, const WorkingBuffers& working,
                const std::function<void()>& execute, Outcome& outcome);

}  // namespace ksweep::worker
