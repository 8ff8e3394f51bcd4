#include "rank_worker/executor/caller.hpp"

#include <sys/socket.h>
#include <sys/un.h>

#include "common/json/json.hpp"
#include "common/support/files.hpp"
#include "common/support/statistics.hpp"
#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {
namespace {

constexpr std::size_t kChunkBytes = std::size_t{4} << 20U;

class CallerConnection {
 public:
  explicit CallerConnection(Device& device)
      : device_(&device), socket_(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    // The socket is an abstract one, whose name starts with a zero byte and is no file.
    sockaddr_un address{AF_UNIX, {}};
    const std::size_t length =
        environment("KSWEEP_CALLER").copy(&address.sun_path[1], sizeof address.sun_path - 1);
    const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + 1 + length);
    if (length == 0 || connect(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0)
      throw UnusableSetup(
          "these trials get their data or verdict from the Python program that started their "
          "sweep, so only that program can run them");
  }

  void send(const Json& message) { send_bytes(json_text(message, -1) + "\n"); }

  Json receive() {
    std::string line;
    for (char next = 0; receive_bytes({&next, 1}), next != '\n';) line += next;
    return Json::parse(line);
  }

  void send_from_device(const char* from, std::size_t bytes) {
    std::string chunk;
    for (std::size_t done = 0; done < bytes; done += chunk.size()) {
      chunk.resize(std::min(kChunkBytes, bytes - done));
      device_->download(chunk.data(), from + done, chunk.size());
      send_bytes(chunk);
    }
  }

  void receive_to_device(char* to, std::size_t bytes) {
    std::string chunk;
    for (std::size_t done = 0; done < bytes; done += chunk.size()) {
      chunk.resize(std::min(kChunkBytes, bytes - done));
      receive_bytes(chunk);
      device_->upload(to + done, chunk.data(), chunk.size());
    }
  }

 private:
  /// The caller may have been interrupted, and then its signal to stop is on its way.
  static std::size_t moved(ssize_t count) {
    if (count > 0 || (count < 0 && errno == EINTR))
      return static_cast<std::size_t>(std::max<ssize_t>(count, 0));
    throw UnusableSetup("the Python program that started the sweep no longer answers");
  }

  void send_bytes(std::string_view rest) {
    while (!rest.empty())
      rest.remove_prefix(moved(::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL)));
  }

  void receive_bytes(std::span<char> rest) {
    while (!rest.empty())
      rest = rest.subspan(moved(recv(socket_.get(), rest.data(), rest.size(), MSG_WAITALL)));
  }

  Device* device_;
  Descriptor socket_;
};

}  // namespace

void receive_given(Device& device, const std::string& name, char* to, std::size_t bytes) {
  CallerConnection caller(device);
  caller.send({{"give", name}, {"bytes", bytes}});
  caller.receive_to_device(to, bytes);
}

void ask_caller(const Question& question, const WorkingBuffers& working,
                const std::function<void()>& execute, Outcome& outcome) {
  Json parameters = Json::object();
  for (const NamedValue& parameter : question.parameters)
    parameters[parameter.name] = to_json(parameter.value);
  CallerConnection caller(working.kernels().device());
  caller.send({{"judge", parameters}, {"time_us", summarise(outcome.samples_us).median}});
  Json answer = caller.receive();
  if (answer.contains("read")) execute();
  for (const auto& buffers = working.program().buffers; answer.contains("read");
       answer = caller.receive()) {
    const Buffer* buffer = find_named(buffers, answer.at("read").get<std::string>());
    if (buffer == nullptr || !buffer->present) fail("the caller asks for an absent buffer");
    caller.send_from_device(
        data_of(working.current(static_cast<std::size_t>(buffer - buffers.data()))),
        static_cast<std::size_t>(buffer->span() * type_info(buffer->type).bytes));
  }
  if (question.score && answer.at("score").is_number())
    outcome.measurements.push_back({"callers_score", answer.at("score").get<double>()});
  if (!question.verdict) return;
  const std::string objection = answer.at("objection");
  if (!objection.empty()) {
    outcome = {Status::wrong, objection};
  } else if (outcome.status == Status::unchecked) {
    outcome.status = Status::pass;
  }
}

}  // namespace ksweep::worker
