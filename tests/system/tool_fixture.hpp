#pragma once

#include "tests/system/system.hpp"

namespace ksweep::test {

/// For command families. Their scratch folders lie under `tmp`, and the stand-ins of
/// `tests/support/tools` are in the PATH and note their arguments in `calls`.
class WithTools : public System {
 protected:
  WithTools() {
    const Path stand_ins = Path(KSWEEP_SOURCE_DIR) / "tests/support/tools";
    std::filesystem::create_directory(path("tmp"));
    std::filesystem::create_directory(path("bin"));
    set_variable("PATH", path("bin").string() + ":" + stand_ins.string() + ":" +
                             (install_prefix() / "bin").string() + ":" + environment("PATH"));
    set_variable("TMPDIR", path("tmp"));
    set_variable("TOOL_LOG", path("calls"));
  }

  [[nodiscard]] std::string calls() const { return read_file(path("calls")); }

  /// The rows by their value of one parameter.
  [[nodiscard]] std::map<std::string, Row> rows_by(const std::string& parameter) const {
    std::map<std::string, Row> found;
    for (const Row& row : rows()) found[row[parameter].str()] = row;
    return found;
  }
};

}  // namespace ksweep::test
