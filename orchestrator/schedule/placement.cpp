#include "orchestrator/schedule/placement.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

/// The partitions of one card share its address.
std::string identity(const DeviceFacts& device) { return device.address + "/" + device.uuid; }

/// The ranks of one node.
class Node {
 public:
  Node(const std::vector<Hello>& all, std::vector<std::size_t> ranks,
       std::vector<Placement>& placements)
      : all_(&all), ranks_(std::move(ranks)), placements_(&placements) {}

  void assign_devices() {
    for (const std::size_t rank : ranks_) {
      std::set<std::string> tried;
      if (claim(rank, tried)) continue;
      fail("{} on {} can reach only {} between them; start one rank for each GPU",
           counted(tried.size() + 1, "rank"), (*all_)[rank].host, counted(tried.size(), "GPU"));
    }
  }

  void share_cores(std::vector<std::string>& warnings) {
    std::map<std::int64_t, double> users;
    for (const std::size_t rank : ranks_) {
      for (const std::int64_t core : (*all_)[rank].cores) ++users[core];
    }
    for (const std::size_t rank : ranks_) {
      const Hello& hello = (*all_)[rank];
      double share = 0;
      for (const std::int64_t core : hello.cores) share += 1 / users[core];
      (*placements_)[rank].compilers = std::max<std::int64_t>(std::llround(share), 1);
      if (hello.cores.size() == 1 && hello.machine_cores >= 2 * std::ssize(ranks_)) {
        warnings.emplace_back(
            "ranks are bound to one core each, so they build slowly; use mpirun --bind-to none, or "
            "srun --cpus-per-task");
      }
    }
  }

 private:
  /// Takes a free device, or one whose rank can move to another.
  bool claim(std::size_t rank, std::set<std::string>& tried) {
    const auto& devices = (*all_)[rank].devices;
    for (const bool evict : {false, true}) {
      for (std::size_t i = 0; i < devices.size(); ++i) {
        const std::string name = identity(devices[i]);
        if (owners_.contains(name) &&
            !(evict && tried.insert(name).second && claim(owners_[name], tried)))
          continue;
        owners_[name] = rank;
        (*placements_)[rank].device = i;
        return true;
      }
    }
    return false;
  }

  const std::vector<Hello>* all_;
  std::vector<std::size_t> ranks_;
  std::vector<Placement>* placements_;
  std::map<std::string, std::size_t> owners_;
};

}  // namespace

std::vector<Placement> place_ranks(const std::vector<Hello>& ranks, const RunOptions& options,
                                   std::vector<std::string>& warnings) {
  const std::string& backend = ranks.front().devices.front().backend;
  std::map<std::string, std::vector<std::size_t>> nodes;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    const std::string& theirs = ranks[rank].devices.front().backend;
    if (theirs != backend) {
      fail("rank 0 has the {} back end, but rank {} on {} has {}; choose one with --backend",
           backend, rank, ranks[rank].host, theirs);
    }
    nodes[ranks[rank].host].push_back(rank);
  }
  std::vector<Placement> placements(ranks.size());
  for (auto& [host, members] : nodes) {
    Node node(ranks, std::move(members), placements);
    if (!ranks.front().devices.front().address.empty() && !options.build_only)
      node.assign_devices();
    node.share_cores(warnings);
  }
  if (options.compilers > 0) {
    for (Placement& placement : placements) placement.compilers = options.compilers;
  }
  return placements;
}

}  // namespace ksweep
