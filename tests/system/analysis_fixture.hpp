#pragma once

#include <fmt/format.h>

#include "common/json/json.hpp"
#include "tests/system/system.hpp"

namespace ksweep::test {

/// Results of a built-in family with the times that a test gives them.
class MadeUp {
 public:
  explicit MadeUp(const std::string& family, DeviceFacts device = facts_of_architecture("gfx942"));

  /// A pass, whose nine samples lie evenly within `spread` of its time. A parameter that `values`
  /// lacks has its first value.
  Record& add(const Json& values, double time_us, double spread = 0.001);
  Record& fail(const Json& values, Status status, const std::string& message = "it failed");
  void save(const Path& file) const;
  [[nodiscard]] const Family& family() const { return family_; }

  RunInfo run;  ///< The run that is saved, for a test to add to.

 private:
  Family family_;
  DeviceFacts device_;
  std::deque<Record> records_;
};

class Analysis : public System {
 protected:
  /// What a command prints; it must end with this status.
  std::string output(const std::string& arguments, int exit_status = 0);
  Json json(const std::string& arguments, int exit_status = 0);
  Json exported(const std::string& file) { return json("export --format json " + file); }
  /// The command exits 2, and says this.
  ::testing::AssertionResult refuses(const std::string& arguments, const std::string& phrase);
  /// Runs the Python that has pandas and SciPy.
  Finished python(const std::string& arguments);
};

/// The text with a tab for each `|`.
std::string tabbed(std::string text);

}  // namespace ksweep::test
