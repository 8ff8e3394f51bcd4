#include "cli/commands.hpp"
#include "cli/output_guard.hpp"
#include "engine/first_manifest.hpp"

namespace ksweep::cli {
namespace {

int init(const Arguments& arguments) {
  const Path source = arguments.operands.front();
  const Path output = arguments.value("output").value_or(source.parent_path() / "kernel.toml");
  const bool printed = is_stream(output);
  const std::string text = engine::first_manifest(source, arguments.value("entry"),
                                                  printed ? Path() : output.parent_path());
  if (!printed && std::filesystem::exists(std::filesystem::symlink_status(output)))
    fail("{}: exists, and may hold your edits; name another file with -o", output.string());
  write_file(output, text);
  if (printed) return kExitDone;
  fmt::print(
      "Wrote {0}. Check the lines that are marked TODO, and then run:\n  ksweep run {0} -o "
      "results.h5\n",
      shell_quote(output.string()));
  return kExitDone;
}

}  // namespace

Command init_command() {
  return {"init",
          "SOURCE",
          "Write a first manifest for a kernel, from its signature.",
          {{"entry", "NAME", "the kernel, if the source has several"},
           {"output,o", "FILE", "the manifest (default: kernel.toml beside the source)"}},
          init};
}

}  // namespace ksweep::cli
