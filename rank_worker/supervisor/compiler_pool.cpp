#include "rank_worker/supervisor/compiler_pool.hpp"

#include <algorithm>
#include <csignal>

#include "common/support/clock.hpp"
#include "common/support/format.hpp"
#include "common/support/text.hpp"
#include "rank_worker/supervisor/backend.hpp"

namespace ksweep::worker {
namespace {

constexpr int kBuildsPerChild = 200;  // Compilers leak.
constexpr int kMaxCompilerInterruptions = 2;
constexpr int kMaxFailedCompilerStarts = 20;
constexpr double kStartLimitS = 120;

}  // namespace

CompilerPool::Compiler::Compiler(const std::string& backend)
    : child(start_compiler(backend)), started_s(unsuspended_s()) {}

CompilerPool::CompilerPool(const std::string& backend, double timeout_s)
    : backend_(backend), timeout_s_(timeout_s) {
  const auto start = [&]() -> Child& {
    compilers_.clear();
    return *compilers_.emplace_back(backend_).child;
  };
  toolchain_ =
      wire::decode<Toolchain>(await_greeting(start, "the " + backend + " back end's compiler"))
          .identity;
  compilers_.front().greeted = true;
}

std::vector<std::shared_ptr<Build>> CompilerPool::step() {
  std::vector<std::shared_ptr<Build>> ended;
  compilers_.remove_if([&](Compiler& compiler) { return !collect(compiler, ended); });
  hand_out();
  return ended;
}

bool CompilerPool::collect(Compiler& compiler, std::vector<std::shared_ptr<Build>>& ended) {
  Channel& channel = compiler.child->channel();
  const auto finish = [&](Binary binary) {
    // A full disk is not the config's fault.
    for (const char* sign : {"No space left on device", "Disk quota exceeded"}) {
      if (binary.message.find(sign) == std::string::npos) continue;
      fail("cannot build in {}: {}; free some space, or set TMPDIR",
           std::filesystem::temp_directory_path().string(), sign);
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
  const double spent_s = unsuspended_s() - compiler.started_s;
  const bool late =
      compiler.greeted ? compiler.build && spent_s > timeout_s_ : spent_s > kStartLimitS;
  if (!late && !channel.closed()) return true;

  const ExitStatus ending = compiler.child->end();
  const std::string report = std::string(trim(fmt::format(
      "the compiler {}\n{}", ending.describe(), sanitize_output(compiler.child->output(), 2000))));
  if (!compiler.greeted && ++failed_starts_ > kMaxFailedCompilerStarts)
    fail("no compiler starts: {}", report);
  if (!compiler.build) return false;
  if (late) {
    finish({.status = Status::timeout,
            .message = "the build took longer than " + format_duration(timeout_s_),
            .build_s = spent_s});
  } else if (ending.signal == SIGKILL &&
             compiler.build->interruptions++ < kMaxCompilerInterruptions) {
    queue_.push_front(compiler.build);  // Killed from outside, which says nothing about the source.
  } else {
    finish({.status = Status::build_error, .message = report, .build_s = spent_s});
  }
  return false;
}

void CompilerPool::hand_out() {
  std::erase_if(queue_, [](const auto& build) { return build.expired(); });
  std::size_t starting = 0;
  for (Compiler& compiler : compilers_) {
    if (!compiler.greeted) ++starting;
    if (!compiler.greeted || compiler.build || queue_.empty()) continue;
    compiler.build = queue_.front().lock();
    queue_.pop_front();
    compiler.started_s = unsuspended_s();
    compiler.child->forget_output();
    compiler.child->channel().send(compiler.build->request());
  }
  for (; starting < queue_.size() && compilers_.size() < size_; ++starting)
    compilers_.emplace_back(backend_);
}

void CompilerPool::place(std::size_t size, const Cores& cores) {
  size_ = size;
  for (const Compiler& compiler : compilers_) bind_to(cores, compiler.child->pid());
}

void CompilerPool::watch(std::vector<pollfd>& descriptors) const {
  for (const Compiler& compiler : compilers_) compiler.child->watch(descriptors);
}

void CompilerPool::kill_all() const {
  for (const Compiler& compiler : compilers_) compiler.child->kill();
}

}  // namespace ksweep::worker
