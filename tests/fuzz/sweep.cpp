#include "common/support/files.hpp"
#include "engine/load_sweep.hpp"
#include "tests/fuzz/fuzzer.hpp"

void ksweep::try_input(const std::string& text) {
  // A sweep names other files, and they must lie in its own folder.
  if (text.find_first_of("/\\") != std::string::npos) return;
  static const TemporaryFolder folder;
  write_file(folder.path() / "k.toml",
             "name = 'k'\nrecorded_by = 'none'\nflops = 'm'\n"
             "[problem]\nm = 1\ntype = 'f16'\n[tune]\nA = [1, 2]\nB = 0.5\n");
  write_file(folder.path() / "s.toml", text);
  load_sweep(folder.path() / "s.toml", {}, RequiredPart::space);
}
