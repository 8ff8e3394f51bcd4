// Every point, in the manifest's order.

#include "orchestrator/search/strategy.hpp"
#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

class Grid final : public Strategy {
 public:
  Grid(const Space& space, std::span<const PartialPoint> problems)
      : walk_(space, problems, space.size()) {}

  std::optional<Trial> ask() override {
    if (!walk_.next()) return std::nullopt;
    return walk_.scope().trial();
  }

 private:
  SpaceIterator walk_;
};

}  // namespace

std::unique_ptr<Strategy> make_grid(const Space& space, std::span<const PartialPoint> problems,
                                    std::uint64_t /*seed*/) {
  return std::make_unique<Grid>(space, problems);
}

}  // namespace ksweep::orchestrator
