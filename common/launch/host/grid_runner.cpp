// A block's threads are fibers, made only when needed: one fiber runs thread after thread until
// one of them must wait, so a kernel without barriers never switches. Each wave runs as far as it
// can before the next one starts, which makes a missing barrier show.

#include "common/launch/host/grid_runner.hpp"

#include <algorithm>
#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <vector>

#include "common/support/clock.hpp"
#include "common/support/error.hpp"

namespace ksweep::host {
namespace {

using boost::context::fiber;

constexpr std::size_t kStackBytes = std::size_t{512} * 1024;
constexpr double kCyclesPerSecond = 2e9;
/// These bytes are NaN in every floating-point type, so unwritten shared memory spoils a result.
constexpr char kUnwritten = '\xff';

class BlockRunner {
 public:
  void run(Context& context, const Entry& entry, void** arguments) {
    context_ = &context;
    entry_ = &entry;
    arguments_ = arguments;
    const std::size_t count =
        std::size_t{context.block_size.x} * context.block_size.y * context.block_size.z;
    const auto wave = static_cast<std::size_t>(context.wave_size);
    threads_.resize(count);
    for (std::size_t first = 0; first < count; first += wave) {
      next_ = first;
      end_ = std::min(first + wave, count);
      while (next_ < end_) start_threads();
      settle(first, end_);
    }
    while (at_barrier_ > 0) {
      at_barrier_ = 0;
      released_votes_ = std::exchange(votes_, 0);
      for (std::size_t first = 0; first < count; first += wave) {
        const std::size_t end = std::min(first + wave, count);
        for (std::size_t thread = first; thread < end; ++thread) resume_if(Wait::barrier, thread);
        settle(first, end);
      }
    }
  }

  int barrier(int predicate) {
    ++at_barrier_;
    votes_ += predicate;
    suspend(Wait::barrier);
    return released_votes_;
  }

  const Exchange* exchange(std::uint64_t value) {
    const std::size_t lane = current_ % static_cast<std::size_t>(context_->wave_size);
    arriving_.active |= std::uint64_t{1} << lane;
    arriving_.value[lane] = value;
    suspend(Wait::wave);
    return &released_;
  }

 private:
  enum class Wait : unsigned char { nothing, barrier, wave };
  struct Thread {
    fiber suspended;
    Wait wait = Wait::nothing;
    Index3 index{};
  };

  void suspend(Wait wait) {
    threads_[current_].wait = wait;
    threads_[current_].index = context_->thread;
    scheduler_ = std::move(scheduler_).resume();
  }

  /// Runs a fiber until its thread waits, or until there is no thread left to start.
  void switch_to(fiber target) {
    fiber back = std::move(target).resume();
    if (threads_[current_].wait == Wait::nothing) {
      idle_.push_back(std::move(back));
    } else {
      threads_[current_].suspended = std::move(back);
    }
  }

  void resume_if(Wait wait, std::size_t thread) {
    if (threads_[thread].wait != wait) return;
    threads_[thread].wait = Wait::nothing;
    current_ = thread;
    context_->thread = threads_[thread].index;
    switch_to(std::move(threads_[thread].suspended));
  }

  /// Releases the wave's shuffles until each of its lanes is at a barrier or has ended.
  void settle(std::size_t first, std::size_t end) {
    while (arriving_.active != 0) {
      released_ = arriving_;
      arriving_.active = 0;
      for (std::size_t thread = first; thread < end; ++thread) resume_if(Wait::wave, thread);
    }
  }

  void start_threads() {
    if (idle_.empty()) {
      idle_.emplace_back(std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes),
                         [this](fiber&& caller) -> fiber { serve(std::move(caller)); });
    }
    fiber next = std::move(idle_.back());
    idle_.pop_back();
    switch_to(std::move(next));
  }

  [[noreturn]] void serve(fiber caller) {
    scheduler_ = std::move(caller);
    while (true) {
      while (next_ < end_) {
        current_ = next_++;
        const auto linear = static_cast<unsigned>(current_);
        const Index3& size = context_->block_size;
        context_->thread = {linear % size.x, linear / size.x % size.y, linear / size.x / size.y};
        entry_->call(arguments_);
      }
      scheduler_ = std::move(scheduler_).resume();
    }
  }

  Context* context_ = nullptr;
  const Entry* entry_ = nullptr;
  void** arguments_ = nullptr;
  std::vector<Thread> threads_;
  std::vector<fiber> idle_;
  fiber scheduler_;
  std::size_t current_ = 0;
  std::size_t next_ = 0;  ///< The threads from here to `end_` are still to be started.
  std::size_t end_ = 0;
  int at_barrier_ = 0;
  int votes_ = 0;
  int released_votes_ = 0;
  Exchange arriving_{};
  Exchange released_{};
};

/// Kernels call back through plain function pointers, so there is one runner for the process.
BlockRunner& runner() {
  static BlockRunner instance;
  return instance;
}

/// Poisons shared memory before each block.
class SharedPoison {
 public:
  void set(std::uint32_t word) {
    for (std::size_t at = 0; at < bytes_.size(); at += sizeof word)
      std::memcpy(&bytes_[at], &word, sizeof word);
  }

  void fill(std::span<char> memory) const {
    for (std::size_t at = 0; at < memory.size(); at += bytes_.size())
      std::memcpy(&memory[at], bytes_.data(), std::min(bytes_.size(), memory.size() - at));
  }

  /// The part of filled memory that has been written, to within a chunk.
  [[nodiscard]] std::span<char> written(std::span<char> memory) const {
    std::size_t first = memory.size();
    std::size_t end = 0;
    for (std::size_t at = 0; at < memory.size(); at += bytes_.size()) {
      const std::size_t size = std::min(bytes_.size(), memory.size() - at);
      if (std::memcmp(&memory[at], bytes_.data(), size) == 0) continue;
      first = std::min(first, at);
      end = at + size;
    }
    return first < end ? memory.subspan(first, end - first) : std::span<char>();
  }

 private:
  std::vector<char> bytes_ = std::vector<char>(1024, kUnwritten);
};

SharedPoison& shared_poison() {
  static SharedPoison instance;
  return instance;
}

}  // namespace

void set_unwritten_shared_memory(std::uint32_t word) { shared_poison().set(word); }

void run_grid(Context& context, const Entry& entry, void** arguments, int shared_bytes,
              std::span<char> static_shared) {
  context.barrier = [](int predicate) { return runner().barrier(predicate); };
  context.exchange = [](auto value) { return runner().exchange(value); };
  context.clock = []() -> decltype(context.clock()) {
    return static_cast<std::int64_t>(now_s() * kCyclesPerSecond);
  };
  char* const guard = context.shared + shared_bytes;
  std::memset(guard, kUnwritten, kSharedGuardBytes);
  const SharedPoison& poison = shared_poison();
  poison.fill(static_shared);
  // The variables of the binary's other kernels need no new poison, and may be much larger.
  std::span<char> in_use;
  std::uint64_t blocks = 0;
  for (unsigned z = 0; z < context.grid_size.z; ++z) {
    for (unsigned y = 0; y < context.grid_size.y; ++y) {
      for (unsigned x = 0; x < context.grid_size.x; ++x) {
        context.block = {x, y, z};
        poison.fill({context.shared, static_cast<std::size_t>(shared_bytes)});
        poison.fill(in_use);
        runner().run(context, entry, arguments);
        if (!std::has_single_bit(++blocks)) continue;
        in_use =
            std::ranges::max(in_use, poison.written(static_shared), {}, &std::span<char>::size);
      }
    }
  }
  if (std::count(guard, guard + kSharedGuardBytes, kUnwritten) != kSharedGuardBytes) {
    fail("a block wrote past its {} bytes of dynamic shared memory", shared_bytes);
  }
}

}  // namespace ksweep::host
