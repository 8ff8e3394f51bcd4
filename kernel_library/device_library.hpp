#pragma once

// A kernel library is a folder with a subfolder for each device model. See docs/library.md.

#include <set>

#include "common/protocol/child_messages.hpp"
#include "common/protocol/replacement.hpp"
#include "common/support/files.hpp"

namespace ksweep {

/// The part of a kernel library that is for one device model.
struct DeviceLibrary {
  struct CodeObject {
    std::size_t family = 0;
    BinarySpec spec;
    Binary binary;
  };
  struct Entry {
    std::size_t family = 0;
    Point problem, config;
    double time_us = NAN;
    double default_us = NAN;
    double calls = 1;
    std::string baseline{};
    double baseline_us = NAN;
  };

  /// The configs that failed on one problem.
  struct Failures {
    std::size_t family = 0;
    Point problem;
    std::set<std::uint64_t> configs{};  ///< Their `hash_point` values.
  };

  /// Adds the family unless its files are there, and returns its index. Names may repeat after a
  /// merge.
  std::size_t add(const Family& family);
  /// Null if the library has no such code object.
  [[nodiscard]] const CodeObject* code_for(std::size_t family, const BinarySpec& spec) const;

  DeviceFacts device;
  std::string mode;  ///< The cache mode of the timings: `cold`, `dirty` or `warm`.
  std::vector<Family> families{};
  std::vector<CodeObject> codes{};
  std::vector<Entry> entries{};
  /// They cover configs that no entry has too, since a merge may bring in such entries.
  std::vector<Failures> failures{};
  std::vector<Replacement> replacements{};  ///< The calls that `ksweep exec` serves.
};

/// Reads the part of each model. All readers throw, naming the file, on anything missing or
/// damaged.
std::vector<DeviceLibrary> read_library(const Path& folder);
/// Reads only the part for the first of these models that has one, so other parts may be damaged.
DeviceLibrary read_library_for(const Path& folder, const std::vector<DeviceFacts>& devices);

/// The part that `write_device_library` would replace, if there is one.
std::optional<DeviceLibrary> device_library_at(const Path& root, const DeviceFacts& device);

/// Atomically replaces the part for the library's model, and returns the folder of that part.
Path write_device_library(const DeviceLibrary& library, const Path& root);

}  // namespace ksweep
