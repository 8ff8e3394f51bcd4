#include "orchestrator/publisher.hpp"

#include <algorithm>

namespace ksweep::orchestrator {
namespace {

constexpr double kShortestPublishIntervalS = 2;

}  // namespace

void Publisher::assume_duration(double duration_s) {
  duration_s_ = duration_s;
  due_s_ = duration_s / kBookkeepingShare;
}

void Publisher::step(Results& results) {
  if (writing_.valid() && writing_.wait_for(std::chrono::seconds(0)) != std::future_status::ready)
    return;
  wait();
  if (!changed_ || elapsed_s_() < due_s_) return;
  changed_ = false;
  due_s_ = INFINITY;
  results.last_run().elapsed_s = started_s_ = elapsed_s_();
  snapshot_ = results.snapshot();
  writing_ = std::async(std::launch::async, [this] { store_->publish(*snapshot_); });
}

void Publisher::wait() {
  if (!writing_.valid()) return;
  writing_.get();
  snapshot_.reset();
  published_ = true;
  duration_s_ = elapsed_s_() - started_s_;
  const double interval_s = std::max(kShortestPublishIntervalS, duration_s_ / kBookkeepingShare);
  due_s_ = std::min(due_s_, started_s_ + interval_s);
}

void Publisher::publish_now(Results& results) {
  wait();
  results.last_run().elapsed_s = elapsed_s_();
  store_->publish(results);
  changed_ = false;
}

}  // namespace ksweep::orchestrator
