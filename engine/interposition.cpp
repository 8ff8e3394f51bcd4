#include "engine/interposition.hpp"

#include <unistd.h>

#include <algorithm>
#include <map>

#include "common/process/child.hpp"
#include "common/support/error.hpp"
#include "common/support/hash.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"
#include "kernel_library/device_library.hpp"
#include "rank_worker/supervisor/binary_cache.hpp"
#include "runtime/interposer/call.hpp"

namespace ksweep::engine {
namespace {

/// Another process builds the library, so that nothing which goes wrong there, or which that sets
/// up, reaches the application. Of tasks that start together, the first to finish wins.
void build_library(const Path& results, const Path& library) {
  std::filesystem::create_directories(library.parent_path());
  const TemporaryFolder draft(library);
  const CommandResult built = run_command(
      {install_prefix() / "bin/ksweep", "library", "build", results, "-o", draft.path()});
  if (built.ending.succeeded()) {
    std::error_code ignored;
    std::filesystem::rename(draft.path(), library, ignored);
    return;
  }
  constexpr std::string_view kError = "ksweep: error: ";
  const std::size_t at = built.output.find(kError);
  if (at == std::string::npos)
    fail("{}: building it {}", results.string(), built.ending.describe());
  throw Error(
      std::string(split(std::string_view(built.output).substr(at + kError.size()), '\n')[0]));
}

/// Reads a result file's library, which is built first unless the cache has a sound one.
std::vector<DeviceLibrary> read_cached_library(const Path& results, const Path& library) {
  if (std::filesystem::exists(library)) {
    try {
      return read_library(library);
    } catch (const Error&) {
      std::filesystem::remove_all(library);
    }
  }
  build_library(results, library);
  return read_library(library);
}

Path cache_path_of(const Path& results) {
  return worker::default_cache_folder() / "libraries-1" / to_hex(hash_bytes(read_file(results)));
}

}  // namespace

std::vector<std::string> Interposition::variables() const {
  const std::string own = install_prefix() / "lib/libksweep_preload.so";
  if (access(own.c_str(), R_OK) != 0) fail_errno(own);
  if (own.find_first_of(" :") != std::string::npos)
    fail("LD_PRELOAD cannot name {}, since the path has a space or a colon", own);
  // A sanitizer's library must stay first.
  std::string preloaded = environment("LD_PRELOAD");
  if (preloaded.find(own) == std::string::npos) preloaded += (preloaded.empty() ? "" : ":") + own;
  return {"LD_PRELOAD=" + preloaded,
          fmt::format("{}={}", interposer::kLibraryVariable, library.string()),
          fmt::format("{}={}", interposer::kOnHostVariable, on_host ? "1" : ""),
          fmt::format("{}={}", interposer::kCheckVariable, check ? "1" : ""),
          fmt::format("{}={}", interposer::kCallsVariable, calls.string())};
}

Interposition serving_from(const Path& file) {
  const bool is_library = std::filesystem::is_directory(file);
  Interposition serving{std::filesystem::absolute(is_library ? file : cache_path_of(file))};
  std::vector<DeviceLibrary> parts =
      is_library ? read_library(serving.library) : read_cached_library(file, serving.library);
  std::erase_if(parts, [](const DeviceLibrary& part) { return part.replacements.empty(); });
  if (parts.empty())
    fail("{}: has no winner that was faster than a vendor's library", file.string());
  serving.on_host = std::ranges::all_of(
      parts, [](const DeviceLibrary& part) { return part.device.backend == "host"; });
  return serving;
}

std::string merged_calls(const Path& folder) {
  // A line that names a library has no count.
  std::map<std::string, std::int64_t> calls;
  for (const auto& file : std::filesystem::directory_iterator(folder)) {
    const std::string text = read_file(file);
    std::vector<std::string_view> lines = split(text, '\n');
    lines.pop_back();  // It is empty, or was cut short by a kill.
    for (const std::string_view line : lines) {
      const std::size_t gap = line.find(' ');
      const auto count = parse_integer(line.substr(0, gap));
      calls[std::string(count ? line.substr(gap + 1) : line)] += count.value_or(0);
    }
  }
  std::vector<std::pair<std::string, std::int64_t>> sorted(calls.begin(), calls.end());
  std::ranges::stable_sort(sorted, std::greater{}, [](const auto& line) {
    return line.second > 0 ? line.second : INT64_MAX;
  });
  std::string text;
  for (const auto& [line, count] : sorted)
    text += count > 0 ? fmt::format("{:7} {}\n", count, line) : line + "\n";
  return text;
}

std::string calls_heading(const std::vector<std::string>& command) {
  std::vector<std::string> quoted;
  std::ranges::transform(command, std::back_inserter(quoted), shell_quote);
  std::string line = join(quoted, " ");
  std::ranges::replace_if(line, [](char c) { return c == '\n' || c == '\r'; }, ' ');
  return fmt::format("{}{}\n", kCallsHeading, line);
}

}  // namespace ksweep::engine
