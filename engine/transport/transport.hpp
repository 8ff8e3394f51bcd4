#pragma once

#include <memory>
#include <optional>
#include <string>

namespace ksweep {

/// Messages between the ranks of a job. Nothing blocks: Open MPI spins in a blocking call, and
/// large blocking sends in both directions can deadlock. Messages between two ranks keep their
/// order. Without a launcher there is one rank, and MPI is not started.
class Transport {
 public:
  enum class Port : unsigned char { orchestrator, worker };
  struct Message {
    int from;
    std::string bytes;
  };

  Transport();
  Transport(const Transport&) = delete;
  Transport& operator=(const Transport&) = delete;
  /// Waits for what is still being sent, and for the other ranks.
  ~Transport();

  [[nodiscard]] int rank() const;
  [[nodiscard]] int size() const;

  void send(int to, Port port, std::string bytes);
  std::optional<Message> receive(Port port);

  /// Whether a message is waiting that no longer depends on MPI.
  [[nodiscard]] bool has_message() const;

  /// Whether the launcher has died. MPI is slow to notice that, and must not be called afterwards.
  [[nodiscard]] bool orphaned() const;

  /// Ends every rank at once.
  [[noreturn]] void abort(int status);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace ksweep
