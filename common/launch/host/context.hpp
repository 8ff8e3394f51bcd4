#pragma once

// What the host executor and a compiled kernel share. This text starts every host build, so it
// includes nothing.

// NOLINTBEGIN(modernize-avoid-c-arrays)
namespace ksweep::host {

constexpr int kSharedBytes = 65536;
constexpr int kSharedGuardBytes = 256;

struct Index3 {
  unsigned x, y, z;
};

/// What each lane of a wave brought to a shuffle or a vote.
struct Exchange {
  unsigned long long active;  ///< One bit for each lane that came.
  unsigned long long value[64];
};

/// Each binary exports one, as `ksweep_context`.
struct Context {
  Index3 thread, block, block_size, grid_size;
  int wave_size;
  /// Waits for the block; gives how many of its threads passed a true predicate.
  int (*barrier)(int predicate);
  /// Waits for the wave.
  const Exchange* (*exchange)(unsigned long long value);
  long long (*clock)();
  alignas(256) char shared[kSharedBytes + kSharedGuardBytes];
};

/// Each kernel exports one, as `ksweep_entry_NAME`.
struct Entry {
  void (*call)(void** arguments);  ///< Null if the source has no such kernel.
  int parameters;
  const long* parameter_bytes;
};

}  // namespace ksweep::host
// NOLINTEND(modernize-avoid-c-arrays)
