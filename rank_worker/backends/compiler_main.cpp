// The `main` of every back end's compiler. It stays alive between builds, since loading a
// compiler's libraries costs as much as a build.

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "common/process/child.hpp"
#include "common/support/clock.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/compiler.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kLogKept = 4000;
/// Compilers run at low priority, so that the rank and the executor never keep the device waiting.
constexpr int kNiceness = 10;

void serve(Channel& channel) {
  [[maybe_unused]] const int niceness = nice(kNiceness);
  const Toolchain toolchain{toolchain_identity()};
  channel.send(toolchain);
  while (const auto bytes = channel.receive_bytes(true)) {
    if (*bytes == wire::encode(StartOver{})) {
      channel.send(toolchain);
      continue;
    }
    const double started_s = now_s();
    auto request = wire::decode<BuildRequest>(*bytes);
    request.source += macro_check(request) + signature_probe(request);
    Binary binary = compile(request);
    if (binary.status == Status::build_error) {
      hint_at_macros(request, binary.message);
      hint_at_standard(binary.message);
    }
    read_parameter_types(request.entries, binary);
    binary.build_s = now_s() - started_s;
    channel.send(binary);
  }
}

}  // namespace

Binary failed_build(std::string_view log) {
  // ptxas and the AMD linker report static shared memory over the device's limit as an error.
  const bool over_limit = log.find("uses too much shared data") != std::string_view::npos ||
                          (log.find("local memory") != std::string_view::npos &&
                           log.find("exceed") != std::string_view::npos);
  // Warnings must not push the first error out of the part that is kept.
  const std::size_t first_error = log.find("error");
  if (first_error != std::string_view::npos) log.remove_prefix(log.rfind('\n', first_error) + 1);
  return {
      over_limit ? Status::invalid : Status::build_error,
      trim(log).empty() ? "the compiler failed without a message" : sanitize_output(log, kLogKept)};
}

}  // namespace ksweep::worker

int main() {
  // The supervisor kills a child whose channel closes, so that must be the last thing to happen.
  ksweep::Channel channel;
  try {
    channel = ksweep::connect_to_supervisor();
    ksweep::worker::serve(channel);
  } catch (const std::exception& error) {
    static_cast<void>(std::fputs(error.what(), stderr));
    std::_Exit(2);
  }
  return 0;
}
