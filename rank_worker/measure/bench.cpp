#include "rank_worker/measure/bench.hpp"

#include <algorithm>

#include "common/model/elements.hpp"
#include "common/support/clock.hpp"
#include "common/support/error.hpp"
#include "rank_worker/measure/check.hpp"
#include "rank_worker/measure/image.hpp"

namespace ksweep {
namespace {

using Phase = Progress::Phase;

constexpr std::size_t kMaxProblems = 256;
constexpr std::size_t kHostBytesKept = std::size_t{256} << 20U;

}  // namespace

Bench::Bench(Device& device, const DeviceFacts& facts, BinaryKey support,
             const Modules::Fetch& fetch, Announce announce)
    : support_(device, facts, support, fetch),
      modules_(device, fetch),
      stage_(support_, modules_),
      timer_(support_),
      announce_(std::move(announce)) {}

Outcome Bench::run(const Execute& job) try {
  modules_.trim();
  for (const Program* program : {&job.kernel, &job.reference}) {
    if (Outcome refusal = over_limit(*program, job); refusal.status != Status::pass) return refusal;
  }
  for (int round = 0; round < 2; ++round) {
    try {
      Outcome outcome = attempt(job);
      // A wild write, by this trial or an earlier one, may have hit what it was compared with.
      const bool suspect = outcome.status == Status::wrong && !problems_.empty() &&
                           problems_.front().key == job.data_key;
      if (round == 1 || !suspect ||
          checksum(support_, problems_.front()) == problems_.front().checksum)
        return outcome;
    } catch (const OutOfDeviceMemory&) {
      stage_.release_memory();
    }
    problems_.clear();
    announce_({Phase::setup});
  }
  return {Status::too_large, "its buffers do not fit in the device's free memory"};
} catch (const NotOffered& refusal) {
  return {Status::invalid, refusal.what()};
}

Outcome Bench::over_limit(const Program& program, const Execute& job) {
  for (const Launch& launch : program.launches) {
    const std::int64_t most = modules_.kernel(launch, job.binaries).max_block_size();
    if (launch.threads() <= most) continue;
    return {Status::invalid,
            fmt::format("{}: the block's size is {}; its registers and launch bounds allow {}",
                        launch.entry, launch.threads(), most)};
  }
  return {};
}

Outcome Bench::attempt(const Execute& job) {
  const Outcome prepared = prepare(job);
  return prepared.status == Status::pass ? run_kernel(job, problems_.front()) : prepared;
}

Outcome Bench::prepare(const Execute& job) {
  const auto known = std::ranges::find(problems_, job.data_key, &ProblemData::key);
  if (known != problems_.end()) {
    problems_.splice(problems_.begin(), problems_, known);
    return {};
  }
  make_room(job.reference);
  ProblemData data{job.data_key};
  for (const Buffer& buffer : job.reference.buffers) {
    ProblemData::Images& images = data.buffers.emplace_back();
    if (!buffer.present || buffer.is_scratch()) continue;
    images.initial = Memory(support_.device(), image_bytes(buffer));
    if (buffer.is_output()) images.expected = Memory(support_.device(), image_bytes(buffer));
    make_initial_image(support_, buffer, images.initial.data(), job.seed);
    if (!buffer.init_file && buffer.init_element.empty()) continue;
    const std::string content =
        buffer.init_file
            ? modules_.data(job.binaries[*buffer.init_file])
            : make_elements(buffer.type, element_formula(buffer.init_element, buffer.name), 0,
                            buffer.elements());
    support_.device().upload(data_of(images.initial.data()), content.data(), content.size());
  }
  Outcome outcome = run_reference(job, data);
  if (outcome.status == Status::pass) problems_.push_front(std::move(data));
  return outcome;
}

Outcome Bench::run_reference(const Execute& job, ProblemData& data) {
  const auto& buffers = job.reference.buffers;
  Device& device = support_.device();
  stage_.set(job.reference, job, data);
  device.synchronize();
  announce_({Phase::reference});
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const auto& init = buffers[i].init_kernel;
    if (buffers[i].is_scratch() || !init) continue;
    stage_.launch(*init);
    device.copy(stage_.initial(i), stage_.live(i), image_bytes(buffers[i]));
  }
  stage_.set_variables();
  stage_.initialise_scratch();
  stage_.execute();
  device.synchronize();
  announce_({Phase::setup});
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    if (buffers[i].is_output())
      device.copy(data.buffers[i].expected.data(), stage_.live(i), image_bytes(buffers[i]));
  }
  Outcome outcome = check_reference(support_, stage_, data);
  for (std::size_t i = 0; i < buffers.size(); ++i) {
    const Buffer& buffer = buffers[i];
    if (!buffer.is_output() || buffer.init_range || buffer.init_kernel ||
        info(buffer.type).is_real())
      continue;
    const device::View view = view_of(buffer);
    support_.run("ks_poison", view.elements, data_of(stage_.initial(i)), view,
                 data_of(data.buffers[i].expected.data()));
  }
  data.checksum = checksum(support_, data);
  return outcome;
}

Outcome Bench::run_kernel(const Execute& job, const ProblemData& data) {
  stage_.set(job.kernel, job, data);
  stage_.set_variables();
  announce_({Phase::kernel});
  const double started_s = now_s();
  stage_.initialise_scratch();
  stage_.execute();
  support_.device().synchronize();
  const double execution_s = now_s() - started_s;
  announce_({Phase::setup});
  Outcome first = check(support_, stage_, data);
  if (first.status != Status::pass) return first;

  std::vector<float> samples_us = timer_.measure(stage_, job.timing, [&](std::int64_t executions) {
    announce_({Phase::kernel, 2 * execution_s * static_cast<double>(executions)});
  });
  announce_({Phase::setup});
  Outcome last = check(support_, stage_, data);
  if (last.status != Status::pass) {
    last.message = "right in its first execution, but not in a later one: " + last.message;
    return last;
  }
  return {Status::pass,
          {},
          std::move(samples_us),
          std::max(first.max_error, last.max_error),
          std::max(first.error_ratio, last.error_ratio),
          timer_.launch_us()};
}

void Bench::make_room(const Program& program) {
  const DeviceFacts& facts = support_.facts();
  const std::size_t allowed =
      facts.backend == "host" ? kHostBytesKept : static_cast<std::size_t>(facts.memory_bytes / 2);
  std::size_t used = 0;
  for (const Buffer& buffer : program.buffers) {
    if (buffer.present) used += image_bytes(buffer) * (buffer.is_output() ? 2 : 1);
  }
  for (const ProblemData& data : problems_) used += data.bytes();
  while (!problems_.empty() && (used > allowed || problems_.size() >= kMaxProblems)) {
    used -= problems_.back().bytes();
    problems_.pop_back();
  }
}

}  // namespace ksweep
