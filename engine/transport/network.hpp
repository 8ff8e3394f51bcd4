#pragma once

#include <deque>
#include <memory>

#include "engine/transport/transport.hpp"

namespace ksweep {

/// Carries a `Transport`'s messages to and from the other ranks. Its destructor waits for them.
class Network {
 public:
  /// Messages that have arrived whole, by port.
  using Inbox = std::array<std::deque<Transport::Message>, 2>;

  virtual ~Network() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  virtual void send(int to, Transport::Port port, std::string bytes) = 0;
  /// Goes on with the sends, and adds at least this port's new messages to the inbox.
  virtual void exchange(Transport::Port port, Inbox& inbox) = 0;
  /// Ends the other ranks at once.
  virtual void abort(int status) = 0;
};

/// Joins the launcher's job. Gives null if ksweep was built without MPI.
std::unique_ptr<Network> join_mpi_job();

/// Forks this process into that many ranks, which can talk only to rank 0. It returns in each.
std::unique_ptr<Network> fork_ranks(int count);

}  // namespace ksweep
