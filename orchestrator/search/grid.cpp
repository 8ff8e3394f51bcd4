// Grid search: every valid point, in the manifest's order.

#include "orchestrator/search/strategy.hpp"
#include "orchestrator/space/space_iterator.hpp"

namespace ksweep::orchestrator {
namespace {

class Grid final : public Strategy {
 public:
  Grid(const Space& space, std::span<const PartialPoint> problems, std::uint64_t /*seed*/)
      : iterator_(space, problems, space.size()) {}

  std::optional<Trial> ask() override {
    if (!iterator_.next()) return std::nullopt;
    return iterator_.scope().trial();
  }

 private:
  SpaceIterator iterator_;
};

}  // namespace

StrategyFactory grid_factory() { return factory_of<Grid>(); }

}  // namespace ksweep::orchestrator
