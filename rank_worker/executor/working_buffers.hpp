#pragma once

#include "rank_worker/executor/input_set.hpp"
#include "rank_worker/executor/launcher.hpp"

namespace ksweep::worker {

/// Fills an image's guard bands, and all of it if it has gaps.
void fill_guards(CheckKernels& support, const Buffer& buffer, char* image, std::uint64_t seed);
/// Fills an image as its buffer starts: random values or poison, with guard bands and gaps.
void make_initial_image(CheckKernels& support, const Buffer& buffer, char* image,
                        std::uint64_t seed);

/// The memory that kernels work on. It is shared by all problems and written afresh for each
/// trial, so nothing that one trial does to it can reach the next.
class WorkingBuffers {
 public:
  WorkingBuffers(CheckKernels& support, const Launchers& launchers)
      : support_(&support), launchers_(&launchers) {}

  /// Lays out the program's buffers as they start. The arguments must outlive their use here.
  void set(const Program& program, const RunTrial& job, const InputSet& inputs);
  /// Goes on with other inputs, and leaves the outputs as they are until `rewind`.
  void switch_to(const InputSet& inputs);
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
  /// Each launch finds the pattern in the shared memory that it has not written.
  void execute(device::SharedPattern unwritten);
  void launch(const Launch& launch);

  [[nodiscard]] const Program& program() const { return *program_; }
  [[nodiscard]] char* live(std::size_t buffer) const { return slots_[buffer].live; }
  /// False if it starts as poison.
  [[nodiscard]] bool has_initial_values(std::size_t buffer) const;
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

  CheckKernels* support_;
  const Launchers* launchers_;
  std::vector<Slot> slots_;
  Memory arena_;
  std::size_t moves_ = 0;
  const Program* program_ = nullptr;
  const RunTrial* job_ = nullptr;
  const InputSet* inputs_ = nullptr;
};

}  // namespace ksweep::worker
