#include "orchestrator/search/prospects.hpp"

#include <algorithm>

#include "common/protocol/measured.hpp"

namespace ksweep::orchestrator {
namespace {

/// The score assumed for a problem whose default config failed, so that it still gets trials.
constexpr double kAssumedScore = 1e4;
/// What a trial is taken to cost until some have been measured, and the least that it can.
constexpr double kAssumedTrialS = 0.01, kShortestTrialS = 0.001;
/// A score must be better by this ratio to count as a gain. Less may be noise.
constexpr double kGainRatio = 1.01;
/// After n trials, a search is taken to be within about this, over n, of its best possible time.
constexpr double kHeadroom = 4;
/// A search that leads its problem is settled after this many trials without a gain.
constexpr double kPatience = 1000;

}  // namespace

void Prospects::start(double survey_s) {
  in_flight_ = {in_flight_.trials + 1, in_flight_.survey_s + survey_s};
}

void Prospects::finish(const Record& record, double survey_s) {
  in_flight_ = {in_flight_.trials - 1, in_flight_.survey_s - survey_s};
  const double surveyed_s = record.run_s - own_run_s(record);
  // The first trial also makes the problem's inputs and runs its reference.
  if (finished_.trials > 0) trials_s_ += own_run_s(record);
  finished_ = {finished_.trials + 1, finished_.survey_s + surveyed_s};
  if (counts_as_trial(record.outcome.status))
    fruitless_ = {fruitless_.trials + 1, fruitless_.survey_s + surveyed_s};
  const double score = record.score();
  if (std::isnan(score)) return;
  best_ = std::fmin(best_, score);
  add_score_of_any(score);
  if (std::isnan(last_gain_) || score_ratio(last_gain_, score) > kGainRatio) {
    last_gain_ = score;
    fruitless_ = {};
  }
}

void Prospects::add_earlier(const Record& record) {
  start(0);
  finish(record, 0);
  fruitless_ = {};
}

void Prospects::add_score_of_any(double score) { best_of_all_ = std::fmin(best_of_all_, score); }

double Prospects::trial_s() const {
  return std::max((kAssumedTrialS + trials_s_) / std::max(finished_.trials, 1.0), kShortestTrialS);
}

double Prospects::in_trials(const Effort& effort) const {
  return effort.trials + (effort.survey_s / trial_s());
}

/// A gap matters little while the headroom is large, as it is for a default config, and ever more
/// as the headroom shrinks.
double Prospects::with_handicap(double effort) const {
  const double gap = best_ > best_of_all_ ? std::log(score_ratio(best_, best_of_all_)) : 0;
  return effort > 0 ? effort * (1 + (gap * effort / kHeadroom)) : 0;
}

/// The gain from one more trial falls roughly with the square of the effort so far. A problem's
/// trials thus grow with the square root of its share of the application's time. Those since the
/// last gain count twice, so a search that improves gets ahead.
double Prospects::gain_per_s() const {
  const double effort =
      with_handicap(in_trials(in_flight_) + in_trials(finished_) + in_trials(fruitless_));
  const double best = best_of_all_ > 0 ? best_of_all_ : kAssumedScore;
  return calls * best / (effort * effort * trial_s());
}

double Prospects::gain_of(double score) const {
  return score * kGainRatio < best_of_all_ ? calls * (best_of_all_ - score) : 0;
}

bool Prospects::is_settled() const { return with_handicap(in_trials(fruitless_)) >= kPatience; }

}  // namespace ksweep::orchestrator
