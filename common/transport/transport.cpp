#include "common/transport/transport.hpp"

#include <mpi.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <deque>
#include <list>

#include "common/support/error.hpp"
#include "common/support/files.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

std::optional<int> launcher_variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (const auto value = parse_integer(environment(name))) return static_cast<int>(*value);
  }
  return std::nullopt;
}

std::optional<int> mpi_launcher_rank() {
  return launcher_variable({"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"});
}

}  // namespace

struct Transport::State {
  struct Sending {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  bool uses_mpi = false;
  pid_t parent = getppid();
  int rank = 0;
  int size = 1;
  std::array<std::deque<std::string>, 2> local;
  std::list<Sending> sending;

  void forget_sent() {
    sending.remove_if([](Sending& message) {
      int done = 0;
      MPI_Test(&message.request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    });
  }
};

Transport::Transport() : state_(std::make_unique<State>()) {
  if (mpi_launcher_rank()) {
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

Transport::~Transport() {
  if (!state_->uses_mpi) return;
  // Until all ranks are here, take in whatever is still on its way, so that no send is left open.
  const auto wait_until = [&](const auto& done) {
    while (!done()) {
      if (!receive(Port::orchestrator) && !receive(Port::worker)) usleep(1000);
    }
  };
  wait_until([&] { return state_->sending.empty(); });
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
    state_->local.at(static_cast<std::size_t>(port)).push_back(std::move(bytes));
    return;
  }
  State::Sending& message = state_->sending.emplace_back(State::Sending{std::move(bytes)});
  MPI_Isend(message.bytes.data(), static_cast<int>(message.bytes.size()), MPI_BYTE, to,
            static_cast<int>(port), MPI_COMM_WORLD, &message.request);
}

std::optional<Transport::Message> Transport::receive(Port port) {
  auto& local = state_->local.at(static_cast<std::size_t>(port));
  if (!local.empty()) {
    Message message{rank(), std::move(local.front())};
    local.pop_front();
    return message;
  }
  if (size() == 1) return std::nullopt;
  int arrived = 0;
  MPI_Message handle = MPI_MESSAGE_NULL;
  MPI_Status status;
  // Open MPI looks for a match before it makes progress, so a first probe can miss a message.
  for (int probe = 0; probe < 2 && arrived == 0; ++probe) {
    MPI_Improbe(MPI_ANY_SOURCE, static_cast<int>(port), MPI_COMM_WORLD, &arrived, &handle, &status);
  }
  if (arrived == 0) {
    state_->forget_sent();
    return std::nullopt;
  }
  int count = 0;
  MPI_Get_count(&status, MPI_BYTE, &count);
  Message message{status.MPI_SOURCE, std::string(static_cast<std::size_t>(count), '\0')};
  MPI_Mrecv(message.bytes.data(), count, MPI_BYTE, &handle, MPI_STATUS_IGNORE);
  return message;
}

bool Transport::has_local_message() const {
  return !state_->local[0].empty() || !state_->local[1].empty();
}

bool Transport::orphaned() const { return state_->uses_mpi && getppid() != state_->parent; }

void Transport::abort(int status) {
  if (state_->uses_mpi && !orphaned()) MPI_Abort(MPI_COMM_WORLD, status);
  std::_Exit(status);
}

int launcher_rank() { return mpi_launcher_rank().value_or(0); }

}  // namespace ksweep
