#pragma once

// What some tests need, and skip without.

#include <gtest/gtest.h>

#include "common/support/files.hpp"

namespace ksweep::test {

/// Public files that are not part of ksweep. The folder may be absent.
inline Path corpus_folder() {
  const std::string given = environment("KSWEEP_CORPUS");
  return given.empty() ? Path(KSWEEP_SOURCE_DIR) / "../shared/corpus" : Path(given);
}

/// Also fails the test if the back end was not built, but KSWEEP_REQUIRE_BACKENDS names it.
inline bool has_compiler(const std::string& backend) {
  if (std::filesystem::exists(install_prefix() /
                              ("libexec/ksweep/ksweep-" + backend + "-compiler")))
    return true;
  EXPECT_EQ(environment("KSWEEP_REQUIRE_BACKENDS").find(backend), std::string::npos)
      << "the " << backend << " back end is required";
  return false;
}

}  // namespace ksweep::test
