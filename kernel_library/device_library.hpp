#pragma once

// A kernel library is a folder with a subfolder for each device model: a shelf. See
// docs/library.md.

#include <set>

#include "common/protocol/child_messages.hpp"
#include "common/support/files.hpp"

namespace ksweep {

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
    std::set<std::uint64_t> configs{};  ///< By `hash_point`.
  };

  /// The index of a family with these files. A merged shelf may have several of one name.
  std::size_t add(const Family& family);
  /// Null if it has none.
  [[nodiscard]] const CodeObject* code_for(std::size_t family, const BinarySpec& spec) const;

  DeviceFacts device;
  std::string mode;  ///< Of the timings: `cold` or `warm`.
  std::vector<Family> families{};
  std::vector<CodeObject> codes{};
  std::vector<Entry> entries{};
  /// Also of configs that no entry has, since a merge may bring them.
  std::vector<Failures> failures{};
};

/// Each reader throws an Error that names the file, if anything is missing or damaged.
std::vector<DeviceLibrary> read_library(const Path& folder);
/// Only that of the first of these models that has one, whatever the state of the others.
DeviceLibrary read_shelf_for(const Path& folder, const std::vector<DeviceFacts>& devices);

/// The one that `write_device_library` would replace, if there is one.
std::optional<DeviceLibrary> device_library_at(const Path& root, const DeviceFacts& device);

/// Replaces the shelf of its model, in one step, and leaves the others alone. Returns its folder.
Path write_device_library(const DeviceLibrary& library, const Path& root);

}  // namespace ksweep
