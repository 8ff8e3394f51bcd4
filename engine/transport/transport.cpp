#include "engine/transport/transport.hpp"

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <map>

#include "common/support/error.hpp"
#include "common/support/files.hpp"
#include "common/support/parse.hpp"
#include "common/support/wire.hpp"

namespace ksweep {
namespace {

std::optional<int> launcher_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = parse_integer(environment(name))) return static_cast<int>(*value);
  }
  return std::nullopt;
}

}  // namespace

struct Transport::State {
  struct Link {
    std::vector<std::string> waiting;
    std::string sent;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct Arriving {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  bool uses_mpi = false;
  pid_t parent = getppid();
  int rank = 0;
  int size = 1;
  std::map<std::pair<int, Port>, Link> links;  ///< Those that have something to send.
  std::array<std::map<int, std::deque<Arriving>>, 2> arriving;  ///< By port and sender.
  std::array<std::deque<Message>, 2> arrived;                   ///< By port.

  /// Hands the link's messages to MPI as one, unless its last ones are still on their way. Open MPI
  /// slows down with the square of the sends that wait for a busy receiver.
  static void flush(int to, Port port, Link& link) {
    int done = 0;
    MPI_Test(&link.request, &done, MPI_STATUS_IGNORE);
    if (done == 0 || link.waiting.empty()) return;
    link.sent = wire::encode(std::exchange(link.waiting, {}));
    MPI_Isend(link.sent.data(), static_cast<int>(link.sent.size()), MPI_BYTE, to,
              static_cast<int>(port), MPI_COMM_WORLD, &link.request);
  }

  void flush_all() {
    for (auto link = links.begin(); link != links.end();) {
      flush(link->first.first, link->first.second, link->second);
      link = link->second.request == MPI_REQUEST_NULL ? links.erase(link) : std::next(link);
    }
  }

  void start_receiving(Port port) {
    int found = 0;
    MPI_Message handle = MPI_MESSAGE_NULL;
    MPI_Status status;
    // Open MPI looks for a match before it makes progress, so a first probe can miss a message.
    for (int probe = 0; probe < 2 && found == 0; ++probe)
      MPI_Improbe(MPI_ANY_SOURCE, static_cast<int>(port), MPI_COMM_WORLD, &found, &handle, &status);
    if (found == 0) return;
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    Arriving& bundle =
        arriving.at(static_cast<std::size_t>(port))[status.MPI_SOURCE].emplace_back();
    bundle.bytes.resize(static_cast<std::size_t>(count));
    MPI_Imrecv(bundle.bytes.data(), count, MPI_BYTE, &handle, &bundle.request);
  }

  /// Moves whole bundles to `arrived`. It never waits, since a large one needs its sender to go on.
  void unpack(Port port) {
    auto& by_sender = arriving.at(static_cast<std::size_t>(port));
    for (auto sender = by_sender.begin(); sender != by_sender.end();) {
      std::deque<Arriving>& bundles = sender->second;
      for (int done = 0; !bundles.empty(); bundles.pop_front()) {
        MPI_Test(&bundles.front().request, &done, MPI_STATUS_IGNORE);
        if (done == 0) break;
        for (std::string& bytes : wire::decode<std::vector<std::string>>(bundles.front().bytes))
          arrived.at(static_cast<std::size_t>(port)).push_back({sender->first, std::move(bytes)});
      }
      sender = bundles.empty() ? by_sender.erase(sender) : std::next(sender);
    }
  }
};

Transport::Transport() : state_(std::make_unique<State>()) {
  if (launcher_variable({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"})) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    state_->uses_mpi = true;
    MPI_Comm_rank(MPI_COMM_WORLD, &state_->rank);
    MPI_Comm_size(MPI_COMM_WORLD, &state_->size);
  }
  // mpirun starts its own daemons as a Slurm step, so that step says nothing about its ranks.
  const int tasks = launcher_variable({"OMPI_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS"}).value_or(1);
  if (tasks > 1 && state_->size == 1) {
    fail(
        "the job has {} tasks, but MPI does not connect them; start it with srun --mpi=pmix or "
        "with the mpirun of the MPI that ksweep was built with",
        tasks);
  }
}

// NOLINTNEXTLINE(bugprone-exception-escape): a damaged message here should abort the job.
Transport::~Transport() {
  if (!state_->uses_mpi) return;
  // Until all ranks are here, take in whatever is still on its way, so that no send is left open.
  const auto wait_until = [&](const auto& done) {
    while (!done()) {
      if (!receive(Port::orchestrator) && !receive(Port::worker)) usleep(1000);
    }
  };
  wait_until([&] { return state_->links.empty(); });
  MPI_Request barrier = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
  wait_until([&] {
    int done = 0;
    MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
    return done != 0;
  });
  MPI_Finalize();
}

int Transport::rank() const { return state_->rank; }
int Transport::size() const { return state_->size; }

void Transport::send(int to, Port port, std::string bytes) {
  if (to == rank()) {
    state_->arrived.at(static_cast<std::size_t>(port)).push_back({to, std::move(bytes)});
    return;
  }
  State::Link& link = state_->links[{to, port}];
  link.waiting.push_back(std::move(bytes));
  if (link.waiting.size() == 1) State::flush(to, port, link);
}

std::optional<Transport::Message> Transport::receive(Port port) {
  auto& arrived = state_->arrived.at(static_cast<std::size_t>(port));
  if (arrived.empty() && size() > 1) {
    state_->flush_all();
    state_->start_receiving(port);
    state_->unpack(port);
  }
  if (arrived.empty()) return std::nullopt;
  Message message = std::move(arrived.front());
  arrived.pop_front();
  return message;
}

bool Transport::has_message() const {
  return !state_->arrived[0].empty() || !state_->arrived[1].empty();
}

bool Transport::orphaned() const { return state_->uses_mpi && getppid() != state_->parent; }

void Transport::abort(int status) {
  if (state_->uses_mpi && !orphaned()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

}  // namespace ksweep
