#include <mpi.h>
#include <unistd.h>

#include <map>

#include "common/support/wire.hpp"
#include "engine/transport/network.hpp"

namespace ksweep {
namespace {

class MpiNetwork final : public Network {
 public:
  using Port = Transport::Port;

  MpiNetwork() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }
  MpiNetwork(const MpiNetwork&) = delete;
  MpiNetwork& operator=(const MpiNetwork&) = delete;

  // NOLINTNEXTLINE(bugprone-exception-escape): a damaged message here should abort the job.
  ~MpiNetwork() override {
    // Until all ranks are here, take in whatever is still on its way, so that no send is left open.
    const auto wait_until = [&](const auto& done) {
      while (!done()) {
        Inbox dropped;
        exchange(Port::orchestrator, dropped);
        exchange(Port::worker, dropped);
        if (dropped[0].empty() && dropped[1].empty()) usleep(1000);
      }
    };
    wait_until([&] { return links_.empty(); });
    MPI_Request barrier = MPI_REQUEST_NULL;
    MPI_Ibarrier(MPI_COMM_WORLD, &barrier);
    wait_until([&] {
      int done = 0;
      MPI_Test(&barrier, &done, MPI_STATUS_IGNORE);
      return done != 0;
    });
    MPI_Finalize();
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void send(int to, Port port, std::string bytes) override {
    Link& link = links_[{to, port}];
    link.waiting.push_back(std::move(bytes));
    if (link.waiting.size() == 1) flush(to, port, link);
  }

  void exchange(Port port, Inbox& inbox) override {
    flush_all();
    start_receiving(port);
    unpack(port, inbox);
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  struct Link {
    std::vector<std::string> waiting;
    std::string sent;
    MPI_Request request = MPI_REQUEST_NULL;
  };
  struct Arriving {
    std::string bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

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
    for (auto link = links_.begin(); link != links_.end();) {
      flush(link->first.first, link->first.second, link->second);
      link = link->second.request == MPI_REQUEST_NULL ? links_.erase(link) : std::next(link);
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
        arriving_.at(static_cast<std::size_t>(port))[status.MPI_SOURCE].emplace_back();
    bundle.bytes.resize(static_cast<std::size_t>(count));
    MPI_Imrecv(bundle.bytes.data(), count, MPI_BYTE, &handle, &bundle.request);
  }

  /// Moves whole bundles to the inbox. It never waits, since a large one needs its sender to go on.
  void unpack(Port port, Inbox& inbox) {
    auto& by_sender = arriving_.at(static_cast<std::size_t>(port));
    for (auto sender = by_sender.begin(); sender != by_sender.end();) {
      std::deque<Arriving>& bundles = sender->second;
      for (int done = 0; !bundles.empty(); bundles.pop_front()) {
        MPI_Test(&bundles.front().request, &done, MPI_STATUS_IGNORE);
        if (done == 0) break;
        for (std::string& bytes : wire::decode<std::vector<std::string>>(bundles.front().bytes))
          inbox.at(static_cast<std::size_t>(port)).push_back({sender->first, std::move(bytes)});
      }
      sender = bundles.empty() ? by_sender.erase(sender) : std::next(sender);
    }
  }

  int rank_ = 0;
  int size_ = 1;
  std::map<std::pair<int, Port>, Link> links_;  ///< Those that have something to send.
  std::array<std::map<int, std::deque<Arriving>>, 2> arriving_;  ///< By port and sender.
};

}  // namespace

std::unique_ptr<Network> join_mpi_job() { return std::make_unique<MpiNetwork>(); }

}  // namespace ksweep
