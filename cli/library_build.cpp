// `library build` and `library merge`, the commands that write a library.

#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "common/support/format.hpp"
#include "engine/libraries.hpp"
#include "results/result_store.hpp"

namespace ksweep::cli {
namespace {

int write_libraries(const std::vector<DeviceLibrary>& libraries, const Path& root) {
  for (const DeviceLibrary& library : libraries) {
    fmt::print("{}: {} and {} for {}\n", write_device_library(library, root).string(),
               pluralize(library.entries.size(), "problem"),
               pluralize(library.codes.size(), "code object"), library.device.model());
  }
  return kExitDone;
}

int build(const Arguments& arguments) {
  const std::string& file = arguments.operands.front();
  const Path root = arguments.output();
  OutputGuard::check_folder(root);
  RunOptions options;
  options.binary_cache = arguments.value("binary-cache").value_or("");
  const auto libraries = engine::build_libraries(read_results(file), root, options, print_warning);
  if (libraries.empty()) fail("{}: has no winner to put in a library", file);
  return write_libraries(libraries, root);
}

int merge(const Arguments& arguments) {
  const Path root = arguments.output();
  OutputGuard::check_folder(root);
  return write_libraries(engine::merge_libraries(arguments.operands, root), root);
}

}  // namespace

Command library_build_command() {
  return {"library build",
          "OUT.h5 -o DIR",
          "Write the winners' code objects and their index.",
          {{"output,o", "DIR", "the library; what it holds for these device models is replaced"},
           run_option("binary-cache")},
          build};
}

Command library_merge_command() {
  return {"library merge",
          "DIR... -o DIR",
          "Join libraries, and keep each problem's faster entry.",
          {{"output,o", "DIR", "the library to add them to"}},
          merge};
}

}  // namespace ksweep::cli
