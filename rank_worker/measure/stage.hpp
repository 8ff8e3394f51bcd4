#pragma once

#include "common/model/tolerance.hpp"
#include "rank_worker/measure/support.hpp"

namespace ksweep {

/// A problem's data, made once and never handed to a kernel under test. By buffer; scratch has
/// none.
struct ProblemData {
  struct Images {
    Memory initial;
    Memory expected;  ///< Of an output.
    Tolerance tolerance;
  };
  std::uint64_t key = 0;
  std::vector<Images> buffers{};
  std::uint64_t checksum = 0;  ///< Of all the images.

  [[nodiscard]] std::size_t bytes() const;
};

/// Fills an image as its buffer starts: random values or poison, with guard bands and gaps.
void make_initial_image(Support& support, const Buffer& buffer, char* image, std::uint64_t seed);

/// The memory that kernels work on. It is shared by all problems and written afresh for each
/// trial, so nothing that one trial does to it can reach the next.
class Stage {
 public:
  Stage(Support& support, Modules& modules) : support_(&support), modules_(&modules) {}

  /// Lays out the program's buffers as they start. The arguments must outlive their use here.
  void set(const Program& program, const Execute& job, const ProblemData& data);
  /// Runs the kernels that give scratch its initial values; due after `set`.
  void initialise_scratch();
  /// Copies the buffers that have a `symbol` into the kernels' modules; due once they are filled.
  void set_variables();
  /// Returns to their start the buffers that the last execution has used up. Outputs that are
  /// only written are left alone unless `outputs_too`.
  void rewind(bool outputs_too);

  /// Moves small buffers, as they are, to other addresses.
  void relocate();

  void execute();
  void launch(const Launch& launch);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] char* live(std::size_t buffer) const { return slots_[buffer].live; }
  [[nodiscard]] char* initial(std::size_t buffer) const;

  void release_memory() {
    slots_.clear();
    arena_ = Memory();
  }

 private:
  struct Slot {
    Memory home;
    char* live = nullptr;  ///< At home, or in the arena.
    Memory initial;        ///< For scratch, which is no part of a problem's data.
  };

  void restore(std::size_t buffer);

  Support* support_;
  Modules* modules_;
  std::vector<Slot> slots_;
  Memory arena_;
  std::size_t moves_ = 0;
  const Program* program_ = nullptr;
  const Execute* job_ = nullptr;
  const ProblemData* data_ = nullptr;
};

}  // namespace ksweep
