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

/// Makes a folder whose name is this path with six random characters after it.
Path make_unique_folder(const Path& start) {
  std::string name = std::filesystem::absolute(start).string() + "XXXXXX";
  if (mkdtemp(name.data()) == nullptr) fail_errno("cannot write beside " + start.string());
  return name;
}

/// Another process builds the library, so that nothing which goes wrong there, or which that sets
/// up, reaches the application. Of tasks that start together, the first to finish wins.
Path cached_library_of(const Path& results) {
  namespace fs = std::filesystem;
  const Path cache = worker::default_cache_folder() / "libraries-1";
  Path library = cache / to_hex(hash_bytes(read_file(results)));
  if (fs::exists(library)) {
    try {
      read_library(library);
      return library;
    } catch (const Error&) {
      fs::remove_all(library);
    }
  }
  fs::create_directories(cache);
  const Path draft = make_unique_folder(library);
  const CommandResult built =
      run_command({install_prefix() / "bin/ksweep", "library", "build", results, "-o", draft});
  std::error_code ignored;
  if (built.ending.succeeded()) fs::rename(draft, library, ignored);
  fs::remove_all(draft, ignored);
  if (built.ending.succeeded()) return library;
  constexpr std::string_view kError = "ksweep: error: ";
  const std::size_t at = built.output.find(kError);
  if (at == std::string::npos)
    fail("{}: building it {}", results.string(), built.ending.describe());
  throw Error(
      std::string(split(std::string_view(built.output).substr(at + kError.size()), '\n')[0]));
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
  Interposition serving{std::filesystem::absolute(
      std::filesystem::is_directory(file) ? file : cached_library_of(file))};
  std::vector<DeviceLibrary> parts = read_library(serving.library);
  std::erase_if(parts, [](const DeviceLibrary& part) { return part.replacements.empty(); });
  if (parts.empty())
    fail("{}: has no winner that was faster than a vendor's library", file.string());
  serving.on_host = std::ranges::all_of(
      parts, [](const DeviceLibrary& part) { return part.device.backend == "host"; });
  return serving;
}

CallFolder::CallFolder(const Path& beside) : path_(make_unique_folder(beside.string() + ".")) {}

CallFolder::~CallFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string CallFolder::merged() const {
  // A line that names a library has no count.
  std::map<std::string, std::int64_t> calls;
  for (const auto& file : std::filesystem::directory_iterator(path_)) {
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
