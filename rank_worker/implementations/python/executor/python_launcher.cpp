// Runs a reference that is a Python function. The buffers go to a child process and back through a
// file in memory; `call_reference.py` is that child's side, and the trial's payload its command.

#include <fmt/ranges.h>
#include <sys/mman.h>
#include <unistd.h>

#include "common/process/child.hpp"
#include "rank_worker/implementations/kinds.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kTracebackKept = 8000;

std::size_t span_bytes(const Buffer& buffer) {
  return static_cast<std::size_t>(buffer.span() * type_info(buffer.type).bytes);
}

std::string describe_buffer(const Buffer& buffer, bool must_be_returned) {
  std::vector<std::int64_t> sizes;
  std::vector<std::int64_t> strides;
  for (const Axis& axis : buffer.axes) {
    sizes.push_back(axis.size);
    strides.push_back(axis.stride);
  }
  const char* use = !buffer.is_output() ? "input" : must_be_returned ? "output" : "optional";
  return fmt::format("{} {} {} {} {} {}", span_bytes(buffer), use, type_info(buffer.type).name,
                     buffer.complex ? "complex" : "real", fmt::join(sizes, ","),
                     fmt::join(strides, ","));
}

std::string describe_value(const Value& value) {
  const char* kind = value.is_bool()      ? "bool"
                     : value.is_integer() ? "int"
                     : value.is_number()  ? "float"
                                          : "str";
  return fmt::format("{} {}", kind, value.str());
}

class PythonLauncher final : public Launcher {
 public:
  explicit PythonLauncher(Device& device) : device_(&device) {}

  [[nodiscard]] bool handles(const Launch& launch) const override {
    return launch.library == kPython;
  }

  void prepare(const Launch& /*launch*/, const RunTrial& /*trial*/) override {}

  void enqueue(const Launch& launch, const RunTrial& trial, std::span<void* const> addresses,
               Stream /*stream*/) override {
    const Descriptor exchange(memfd_create("buffers", MFD_CLOEXEC));
    const Path path = fmt::format("/proc/{}/fd/{}", getpid(), exchange.get());
    // Each item is three words: its kind, its name and what the child needs to know of it.
    auto command = wire::decode<std::vector<std::string>>(trial.payload);
    command.insert(command.end(), {path, launch.entry});
    const std::vector<Buffer>& buffers = trial.reference.buffers;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      const Buffer& buffer = buffers[i];
      if (!buffer.present) {
        command.insert(command.end(), {"absent", buffer.name, ""});
        continue;
      }
      std::string bytes(span_bytes(buffer), '\0');
      device_->download(bytes.data(), addresses[i], bytes.size());
      write_all(exchange, bytes, path);
      const bool needed = trial.reference.launches.size() == 1 && !buffer.expected_file;
      command.insert(command.end(), {"buffer", buffer.name, describe_buffer(buffer, needed)});
    }
    for (const NamedText& script : launch.scripts) {
      write_all(exchange, script.text, path);
      command.insert(command.end(), {"script", script.name, std::to_string(script.text.size())});
    }
    for (const NamedValue& parameter : launch.keywords)
      command.insert(command.end(), {"value", parameter.name, describe_value(parameter.value)});
    run(command, launch, path);

    const std::string results = read_file(path);
    std::size_t offset = 0;
    for (std::size_t i = 0; i < buffers.size(); ++i) {
      if (buffers[i].is_output())
        device_->upload(addresses[i], &results[offset], span_bytes(buffers[i]));
      offset += buffers[i].present ? span_bytes(buffers[i]) : 0;
    }
  }

 private:
  static void run(const std::vector<std::string>& command, const Launch& launch,
                  const Path& exchange) {
    const auto sent = std::filesystem::file_size(exchange);
    const CommandResult result = run_command(command);
    if (result.ending.succeeded() && std::filesystem::file_size(exchange) > sent) return;
    std::vector<std::string> problem;
    for (const NamedValue& parameter : launch.keywords)
      problem.push_back(fmt::format(" {}={}", parameter.name, parameter.value.str()));
    const std::string_view output = result.output;
    throw UnusableSetup(fmt::format(
        "the reference {}:{} {}{}{}:\n{}", launch.scripts.front().name, launch.entry,
        result.ending.succeeded()   ? "exits without an answer"
        : result.ending.signal == 0 ? "fails"
                                    : result.ending.describe(),
        problem.empty() ? "" : " for", join(problem, ""),
        trim(sanitize_output(output.substr(output.size() - std::min(output.size(), kTracebackKept)),
                             kTracebackKept))));
  }

  Device* device_;
};

}  // namespace

std::unique_ptr<Launcher> python_launcher(const Launcher::Context& context) {
  return std::make_unique<PythonLauncher>(*context.device);
}

}  // namespace ksweep::worker
