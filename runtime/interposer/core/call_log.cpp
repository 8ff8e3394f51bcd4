#include "runtime/interposer/core/call_log.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace ksweep::interposer {
namespace {

constexpr std::uint64_t kGrowthBetweenWrites = 16;

/// The file is opened for each line, since an application may close or reuse any descriptor.
void append(const Path& path, std::string_view line) {
  write_all(open_file(path, O_WRONLY | O_CREAT | O_APPEND), line, path);
}

std::string line_of(const Call& call, std::string_view why_no_problem, std::string_view algorithm,
                    std::string_view remark) {
  const blas::Gemm& gemm = call.gemm;
  if (!why_no_problem.empty()) {
    double flops = 2;
    for (const std::int64_t size : {gemm.m, gemm.n, gemm.k, gemm.batch})
      flops *= static_cast<double>(std::max<std::int64_t>(size, 0));
    return fmt::format("untuned flops={:.0f} reason={}", flops, why_no_problem);
  }
  return fmt::format("{} ran={}:{}{}{}", problem_line(gemm), call.library.name, algorithm,
                     remark.empty() ? "" : "  # ", remark);
}

}  // namespace

CallLog::CallLog(const Path& folder)
    : path_(folder / fmt::format("{}-{}", host_name(), getpid())) {}

void CallLog::count(const Call& call, std::string_view why_no_problem, std::string_view remark) {
  const std::string_view algorithm = why_no_problem.empty() ? call.algorithm() : why_no_problem;
  const std::scoped_lock lock(mutex_);
  if (libraries_.insert(call.library.address).second) {
    const auto library = open_called(call.library);
    append(path_, fmt::format("blas_library name={} version={} path={}\n", call.library.name,
                              library->version(), library->path()));
  }
  const auto [first, last] = counters_.equal_range(call.gemm);
  auto known = std::find_if(first, last, [&](const auto& entry) {
    return entry.second.algorithm == algorithm && entry.second.remark == remark;
  });
  if (known == last) {
    known = counters_.emplace(call.gemm, Counter{std::string(algorithm), std::string(remark),
                                                 line_of(call, why_no_problem, algorithm, remark)});
  }
  Counter& counter = known->second;
  if (++counter.unwritten > counter.written / kGrowthBetweenWrites || finished_) write(counter);
}

void CallLog::write(Counter& counter) {
  if (counter.unwritten == 0) return;
  counter.written += counter.unwritten;
  append(path_, fmt::format("{} {}\n", std::exchange(counter.unwritten, 0), counter.line));
}

void CallLog::finish() {
  const std::scoped_lock lock(mutex_);
  finished_ = true;
  for (auto& [gemm, counter] : counters_) write(counter);
}

}  // namespace ksweep::interposer
