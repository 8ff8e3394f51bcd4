#include "rank_worker/supervisor/compiler_pool.hpp"

#include "common/support/format.hpp"
#include "common/support/text.hpp"

namespace ksweep::worker {
namespace {

constexpr int kMaxFailedCompilerStarts = 20;

}  // namespace

CompilerPool::CompilerPool(ChildProgram program, double timeout_s, Platform& platform)
    : program_(std::move(program)), timeout_s_(timeout_s), platform_(&platform) {
  Compiler& first = compilers_.emplace_back(Compiler{.greeted = true});
  const std::string greeting =
      platform.await_greeting(first.child, "the " + program_.name + " back end's compiler",
                              [&] { return platform.start_compiler(program_); });
  toolchain_ = wire::decode<Toolchain>(greeting).identity;
}

Builds CompilerPool::step() {
  Builds ended;
  compilers_.remove_if([&](Compiler& compiler) { return !collect(compiler, ended); });
  start_builds();
  return ended;
}

bool CompilerPool::collect(Compiler& compiler, Builds& ended) {
  Channel& channel = compiler.child->channel();
  const auto finish = [&](Binary binary) {
    // A full disk is not the config's fault, so it stops the run.
    for (const char* phrase : {"No space left on device", "Disk quota exceeded"}) {
      if (binary.message.find(phrase) == std::string::npos) continue;
      fail("cannot build in {}: {}; free some space, or set TMPDIR",
           std::filesystem::temp_directory_path().string(), phrase);
    }
    compiler.build->result = std::move(binary);
    ended.push_back(std::move(compiler.build));
  };
  compiler.child->output();
  if (!compiler.greeted) {
    compiler.greeted = channel.receive<Toolchain>(false).has_value();
    if (compiler.greeted) failed_starts_ = 0;
  } else if (auto binary = channel.receive<Binary>(false)) {
    finish(std::move(*binary));
    return ++compiler.builds < kBuildsPerChild;
  }
  const double spent_s = platform_->unsuspended_s() - compiler.started_s;
  const bool late =
      compiler.greeted ? compiler.build && spent_s > timeout_s_ : spent_s > kGreetingLimitS;
  if (!late && !channel.closed()) return true;

  const ExitStatus status = compiler.child->end();
  const std::string printed = sanitize_output(compiler.child->output(), 2000);
  const std::string below = printed.empty() ? "" : "\n" + printed;
  const std::string report = "the compiler " + status.describe() + below;
  if (!compiler.greeted && ++failed_starts_ > kMaxFailedCompilerStarts)
    fail("no compiler starts: {}", report);
  if (!compiler.build) return false;
  if (late) {
    finish({.status = Status::timeout,
            .message = "the build took longer than " + format_duration(timeout_s_) + below,
            .build_s = spent_s});
  } else if (compiler.build->retries.allow(status)) {
    queue_.push_front(compiler.build);
  } else {
    finish({.status = Status::build_error, .message = report, .build_s = spent_s});
  }
  return false;
}

void CompilerPool::start_builds() {
  std::erase_if(queue_, [](const auto& build) { return build.expired(); });
  std::size_t starting = 0;
  for (Compiler& compiler : compilers_) {
    if (!compiler.greeted) ++starting;
    if (!compiler.greeted || compiler.build || queue_.empty()) continue;
    compiler.build = queue_.front().lock();
    queue_.pop_front();
    compiler.started_s = platform_->unsuspended_s();
    compiler.child->forget_output();
    compiler.child->channel().send(compiler.build->request());
  }
  for (; starting < queue_.size() && compilers_.size() < size_; ++starting)
    compilers_.push_back({platform_->start_compiler(program_), platform_->unsuspended_s()});
}

void CompilerPool::place(std::size_t size, const Cores& cores) {
  size_ = size;
  for (const Compiler& compiler : compilers_) bind_to(cores, compiler.child->pid());
}

void CompilerPool::watch(std::vector<pollfd>& descriptors) const {
  for (const Compiler& compiler : compilers_) compiler.child->watch(descriptors);
}

void CompilerPool::retire_all() {
  for (Compiler& compiler : compilers_) {
    if (compiler.greeted && !compiler.build) {
      platform_->retire(compiler.child, compiler.builds);
    } else {
      compiler.child->kill();
    }
  }
  compilers_.clear();
}

}  // namespace ksweep::worker
