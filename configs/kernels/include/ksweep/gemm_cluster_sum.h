// Split-K within a cluster. Each block adds up a part of the tile, and the others write their sums
// of that part straight into its shared memory. So the sums cross once, and nobody waits for a
// fence or for a reply.
#pragma once

#include "bulk_copy.h"

#ifdef KS_HOPPER
namespace ks {

// The tile has up to `Runs` runs of four sums. They are dealt to the blocks in units of 32.
template <class Sum, int Runs, int Blocks>
class ClusterSum {
 public:
  using Run = Pack<Sum, 4>;
  static constexpr int kOwnUnits = (Runs + 32 * Blocks - 1) / (32 * Blocks);
  static constexpr int kSlotBytes = kOwnUnits * Blocks * 32 * sizeof(Run);
  static constexpr int kSharedBytes = kSlotBytes + 16;

  // By the whole block. Only the first `runs` are added. The slots may still be in other use.
  KS_INLINE ClusterSum(char* shared, u32 runs)
      : slots_(reinterpret_cast<Run*>(shared)),
        filled_(*reinterpret_cast<PhaseBarrier*>(shared + kSlotBytes)),
        runs_(runs) {
    if (threadIdx.x == 0) {
      const i32 rest = runs % (32 * Blocks) - 32 * cluster_rank();
      const u32 own = runs / (32 * Blocks) * 32 + max(0, min(rest, 32));
      filled_.set_up(1);
      filled_.announce(own * Blocks * sizeof(Run));
      asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
    }
  }

  // By the whole block: the first once the slots are free, and the second before it sends.
  KS_INLINE void offer_room() const {
    asm volatile("barrier.cluster.arrive.relaxed;" ::: "memory");
  }
  KS_INLINE void await_room() const { asm volatile("barrier.cluster.wait;" ::: "memory"); }

  KS_INLINE u32 runs() const { return runs_; }

  // Each block must send each of those runs once.
  KS_INLINE void send(u32 unit, u32 place, const Run& run) const {
    const u32 owner = unit % Blocks;
    const u32 to = in(owner, slots_ + (unit - owner + cluster_rank()) * 32 + place);
    const auto words = bit_cast<Pack<u32, sizeof(Run) / 4>>(run);
#pragma unroll
    for (int i = 0; i < sizeof(Run) / 4; i += 4) {
      asm volatile(
          "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.v4.b32"
          " [%0], {%1, %2, %3, %4}, [%5];" ::"r"(to + 4 * i),
          "r"(words.item[i]), "r"(words.item[i + 1]), "r"(words.item[i + 2]),
          "r"(words.item[i + 3]), "r"(in(owner, &filled_))
          : "memory");
    }
  }

  // By the whole block, which thus outlives what is sent to it. A wave calls `take(unit, total,
  // room)` for each of its units, with a run in each lane, added in a fixed order, and room for 32.
  template <class Take>
  KS_INLINE void receive(Take take) const {
    filled_.await(0);
    const u32 lane = threadIdx.x % 32, rank = cluster_rank();
#pragma unroll 1
    for (u32 first = threadIdx.x / 32 * Blocks; (first + rank) * 32 + lane < runs_;
         first += blockDim.x / 32 * Blocks) {
      Run* const slots = slots_ + first * 32;
      Run total = slots[lane];
#pragma unroll
      for (int block = 1; block < Blocks; ++block) {
        const Run part = slots[block * 32 + lane];
#pragma unroll
        for (int i = 0; i < 4; ++i) total.item[i] += part.item[i];
      }
      take(first + rank, total, slots);
    }
  }

 private:
  static KS_INLINE u32 in(u32 block, const void* own) {
    u32 address;
    asm("mapa.shared::cluster.u32 %0, %1, %2;"
        : "=r"(address)
        : "r"(shared_address(own)), "r"(block));
    return address;
  }

  Run* slots_;
  PhaseBarrier& filled_;
  u32 runs_;
};

}  // namespace ks
#endif
