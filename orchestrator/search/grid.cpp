// Every point, in the manifest's order.

#include "orchestrator/search/strategy.hpp"
#include "orchestrator/space/walk.hpp"

namespace ksweep {
namespace {

class Grid final : public Strategy {
 public:
  Grid(const Space& space, std::span<const Pinned> problems)
      : walk_(space, problems, space.size()) {}

  std::optional<Trial> ask() override {
    if (!walk_.next()) return std::nullopt;
    return walk_.scope().trial();
  }

 private:
  Walk walk_;
};

}  // namespace

std::unique_ptr<Strategy> make_grid(const Space& space, std::span<const Pinned> problems,
                                    std::uint64_t /*seed*/) {
  return std::make_unique<Grid>(space, problems);
}

}  // namespace ksweep
