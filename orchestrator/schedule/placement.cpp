#include "orchestrator/schedule/placement.hpp"

#include <algorithm>
#include <numeric>
#include <set>

#include "common/support/error.hpp"
#include "common/support/format.hpp"

namespace ksweep::orchestrator {
namespace {

/// The cores that the rank may use and that lie on the device's NUMA node.
Cores near_cores(const Hello& hello, std::size_t device) {
  Cores near;
  if (device < hello.near_cores.size())
    std::ranges::set_intersection(hello.cores, hello.near_cores[device], std::back_inserter(near));
  return near;
}

/// The rank's devices in order of preference: those near its cores first, then by PCI address.
std::vector<std::size_t> preferred_devices(const Hello& hello) {
  std::vector<std::size_t> order(hello.devices.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t device) {
    return std::pair(near_cores(hello, device).empty(), hello.devices[device].identity());
  });
  return order;
}

/// Divides the GPUs and cores of one node among its ranks.
class NodePlacement {
 public:
  NodePlacement(const std::vector<Hello>& all, std::vector<std::size_t> ranks,
                std::vector<Placement>& placements)
      : all_(&all), ranks_(std::move(ranks)), placements_(&placements) {}

  void assign_devices(bool may_share) {
    std::vector<std::size_t> without_gpu;
    for (const std::size_t rank : ranks_) {
      std::set<std::string> tried;
      if (claim(rank, tried)) continue;
      without_gpu.push_back(rank);
      if (may_share) continue;
      fail(
          "{} on {} can reach only {} between them; start one rank for each GPU, or let them take "
          "turns with --share-gpus",
          pluralize(tried.size() + 1, "rank"), hello(rank).host, pluralize(tried.size(), "GPU"));
    }
    std::map<std::string, std::int64_t> extra_ranks;
    const auto extra_ranks_on = [&](std::size_t rank, std::size_t device) -> std::int64_t& {
      return extra_ranks[hello(rank).devices[device].identity()];
    };
    for (const std::size_t rank : without_gpu) {
      placement(rank).device =
          std::ranges::min(preferred_devices(hello(rank)), {},
                           [&](std::size_t device) { return extra_ranks_on(rank, device); });
      ++extra_ranks_on(rank, placement(rank).device);
    }
    for (const std::size_t rank : ranks_)
      placement(rank).sharers += extra_ranks_on(rank, placement(rank).device);
  }

  /// Gives each core to the ranks whose GPUs are near it or, if there are none, to all ranks that
  /// may use it. A rank gets one compiler for each whole core of its share.
  void share_cores() {
    std::set<std::int64_t> reserved;
    for (const std::size_t rank : ranks_) {
      placement(rank).cores = near_cores(hello(rank), placement(rank).device);
      if (placement(rank).cores.empty()) placement(rank).cores = hello(rank).cores;
      reserved.insert(placement(rank).cores.begin(), placement(rank).cores.end());
    }
    std::map<std::int64_t, double> users;
    for (const std::size_t rank : ranks_) {
      Cores& cores = placement(rank).cores;
      std::ranges::set_difference(hello(rank).cores, reserved, std::back_inserter(cores));
      std::ranges::sort(cores);
      for (const std::int64_t core : cores) ++users[core];
    }
    for (const std::size_t rank : ranks_) {
      double share = 0;
      for (const std::int64_t core : placement(rank).cores) share += 1 / users[core];
      placement(rank).compilers = std::max<std::int64_t>(std::llround(share), 1);
    }
  }

  [[nodiscard]] bool has_single_core_binding() const {
    return std::ranges::any_of(ranks_, [&](std::size_t rank) {
      return hello(rank).cores.size() == 1 && hello(rank).machine_cores >= 2 * std::ssize(ranks_);
    });
  }

 private:
  [[nodiscard]] const Hello& hello(std::size_t rank) const { return (*all_)[rank]; }
  Placement& placement(std::size_t rank) { return (*placements_)[rank]; }

  /// Gives the rank a free device, or else one whose owner can move to another device. This is the
  /// augmenting-path step of bipartite matching.
  bool claim(std::size_t rank, std::set<std::string>& tried) {
    for (const bool evict : {false, true}) {
      for (const std::size_t device : preferred_devices(hello(rank))) {
        const std::string name = hello(rank).devices[device].identity();
        if (owners_.contains(name) &&
            !(evict && tried.insert(name).second && claim(owners_[name], tried)))
          continue;
        owners_[name] = rank;
        placement(rank).device = device;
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
    const std::string& other_backend = ranks[rank].devices.front().backend;
    if (other_backend != backend) {
      fail("rank 0 has the {} back end, but rank {} on {} has {}; choose one with --backend",
           backend, rank, ranks[rank].host, other_backend);
    }
    nodes[ranks[rank].host].push_back(rank);
  }
  std::vector<Placement> placements(ranks.size());
  bool bound = false;
  for (auto& [host, members] : nodes) {
    NodePlacement node(ranks, std::move(members), placements);
    if (!ranks.front().devices.front().address.empty() && !options.build_only)
      node.assign_devices(options.share_gpus);
    node.share_cores();
    bound = bound || node.has_single_core_binding();
  }
  std::set<std::string> models;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (options.compilers > 0) placements[rank].compilers = options.compilers;
    models.insert(ranks[rank].devices[placements[rank].device].model());
  }
  if (bound) {
    warnings.emplace_back(
        "ranks are bound to one core each, so they build slowly; use mpirun --bind-to none, or "
        "srun --cpus-per-task");
  }
  if (models.size() > 1) {
    warnings.push_back(fmt::format(
        "the ranks have {} device models; each trial runs on only one, and each model gets winners "
        "of its own",
        models.size()));
  }
  return placements;
}

}  // namespace ksweep::orchestrator
