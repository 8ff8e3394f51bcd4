#include "rank_worker/supervisor/reusing_platform.hpp"

#include "common/protocol/child_messages.hpp"

namespace ksweep::worker {
namespace {

/// An idle executor holds a GPU context, whose memory the user's application may need.
constexpr double kKeptForS = 10;

}  // namespace

void ReusingPlatform::retire(std::unique_ptr<Child>& child, int builds) {
  History& history = histories_.at(child->pid());
  history.builds += builds;
  if (history.started_as.empty() || history.builds >= kBuildsPerChild) {
    child->kill();
    return;
  }
  child->channel().send(StartOver{});
  kept_.push_back({std::move(child), now_s()});
}

void ReusingPlatform::tidy() { end_until(now_s() - kKeptForS); }

void ReusingPlatform::end_until(double time_s) {
  const auto is_due = [&](const Kept& kept) { return kept.since_s < time_s; };
  // Killing all at once is quicker than ending one after another.
  for (const Kept& kept : kept_) {
    if (is_due(kept)) kept.child->kill();
  }
  kept_.remove_if(is_due);
}

std::unique_ptr<Child> ReusingPlatform::start_child(const std::vector<std::string>& command,
                                                    Child::Kind kind,
                                                    const std::vector<std::string>& variables) {
  const std::string wanted =
      kind == Child::Kind::tool_runner ? "" : wire::encode(command, variables);
  const auto found = std::ranges::find_if(kept_, [&](const Kept& kept) {
    return histories_.at(kept.child->pid()).started_as == wanted;
  });
  if (found == kept_.end()) {
    auto child = Platform::start_child(command, kind, variables);
    histories_[child->pid()] = {wanted};
    return child;
  }
  auto child = std::move(found->child);
  kept_.erase(found);
  return child;
}

}  // namespace ksweep::worker
