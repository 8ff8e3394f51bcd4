// Hopper's TMA copies, and the mbarriers through which a producer thread hands stages to consumer
// warps.
#pragma once

#include "cluster.h"
#include "wgmma.h"

#ifdef KS_HOPPER
namespace ks {

// An entry of the manifest's [tensor_maps], passed as a `const __grid_constant__` parameter. Here a
// tiled map has three axes, and an im2col map five.
struct alignas(128) TensorMap {
  char opaque[128];

  KS_INLINE void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this)); }
};

// An mbarrier in shared memory. A phase ends once all arrivals and announced bytes have come.
class PhaseBarrier {
 public:
  KS_INLINE void set_up(u32 arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address()), "r"(arrivals));
  }
  KS_INLINE void announce(u32 bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address()),
                 "r"(bytes)
                 : "memory");
  }
  KS_INLINE void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address()) : "memory");
  }
  KS_INLINE void arrive_in_block(u32 rank) {
    asm volatile(
        "{.reg .b32 at; mapa.shared::cluster.u32 at, %0, %1;"
        "mbarrier.arrive.shared::cluster.b64 _, [at];}" ::"r"(address()),
        "r"(rank)
        : "memory");
  }
  // Waiting for parity 1 during the first phase returns at once.
  KS_INLINE void await(u32 parity) const {
    asm volatile(
        "{.reg .pred ended; again: mbarrier.try_wait.parity.shared::cta.b64 ended, [%0], %1;"
        "@!ended bra again;}" ::"r"(address()),
        "r"(parity)
        : "memory");
  }
  KS_INLINE u32 address() const { return shared_address(this); }

 private:
  u64 state_;
};

// Call this after `set_up`, and before the block's or cluster's barrier.
KS_INLINE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  publish_shared();
}

// A ring buffer of stages, shared by `Blocks` blocks that multicast to each other.
template <int Stages, int Blocks = 1>
struct Ring {
  // The position of the producer or of a consumer.
  struct Turn {
    u32 stage = 0, parity = 0;

    KS_INLINE void advance() {
      if (++stage < Stages) return;
      stage = 0;
      parity ^= 1;
    }
  };

  PhaseBarrier full[Stages], empty[Stages];

  KS_INLINE void set_up(u32 reading_waves) {
#pragma unroll
    for (int i = 0; i < Stages; ++i) {
      full[i].set_up(1);
      empty[i].set_up(Blocks * reading_waves);
    }
  }

  // Waits until the stage is free, and gives the barrier for its copies.
  KS_INLINE PhaseBarrier& claim(const Turn& turn, u32 bytes) {
    empty[turn.stage].await(turn.parity ^ 1);
    full[turn.stage].announce(bytes);
    return full[turn.stage];
  }

  // The producer calls this after its last claim. A block must outlive the other blocks' releases,
  // which a relaxed cluster barrier can overtake.
  KS_INLINE void await_readers(Turn turn) const {
#pragma unroll 1
    for (int i = 0; i < Stages; ++i, turn.advance()) empty[turn.stage].await(turn.parity ^ 1);
  }

  KS_INLINE void await(const Turn& turn) const { full[turn.stage].await(turn.parity); }

  // Every lane of a warp calls this after reading the stage.
  KS_INLINE void release(u32 stage) {
    const u32 lane = threadIdx.x % 32;
    if (lane >= Blocks) return;
    if constexpr (Blocks == 1) {
      empty[stage].arrive();
    } else {
      empty[stage].arrive_in_block(lane);
    }
  }
};

// Starts a TMA load of a PanelLayout from row or column `first` and from `k`, with zeros past the
// edges. The map's box is one panel; if `Blocks` blocks share the stage, it is one block's part of
// a panel's lines, which that block multicasts.
template <class Layout, int Blocks = 1>
KS_INLINE void copy_stage(char* stage, const TensorMap& map, i32 first, i32 k, i32 matrix,
                          PhaseBarrier& done) {
  const u32 own = Blocks == 1 ? 0 : cluster_rank() * (Layout::kLines / Blocks);
  const i32 line = (Layout::kKMajor ? first : k) + own;
#pragma unroll
  for (int panel = 0; panel < Layout::kPanels; ++panel) {
    const u32 to = shared_address(stage) + panel * Layout::kPanelBytes + own * Layout::kPitch;
    const i32 item =
        (Layout::kKMajor ? k : first) + panel * (Layout::kLineLength / Layout::kPanels);
    if constexpr (Blocks == 1) {
      asm volatile(
          "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
          " [%0], [%1, {%2, %3, %4}], [%5];" ::"r"(to),
          "l"(&map), "r"(item), "r"(line), "r"(matrix), "r"(done.address())
          : "memory");
    } else {
      asm volatile(
          "cp.async.bulk.tensor.3d.shared::cluster.global.mbarrier::complete_tx::bytes"
          ".multicast::cluster [%0], [%1, {%2, %3, %4}], [%5], %6;" ::"r"(to),
          "l"(&map), "r"(item), "r"(line), "r"(matrix), "r"(done.address()),
          "h"(u16{(1 << Blocks) - 1})
          : "memory");
    }
  }
}

// Starts an im2col load of one panel, with a line for each filter position from `corner` of `image`
// on. A line holds the channels from `channel` on, of the pixel at offset `tap`. Both arrays are
// ordered width, height, depth.
KS_INLINE void copy_windows(char* panel, const TensorMap& map, i32 channel, const u32 (&corner)[3],
                            i32 image, const u32 (&tap)[3], PhaseBarrier& done) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], {%8, %9, %10};" ::"r"(shared_address(panel)),
      "l"(&map), "r"(channel), "r"(corner[0]), "r"(corner[1]), "r"(corner[2]), "r"(image),
      "r"(done.address()), "h"(u16(tap[0])), "h"(u16(tap[1])), "h"(u16(tap[2]))
      : "memory");
}

// Starts a TMA store of one box, clipped at the edges. A row ends on a multiple of 16 bytes.
KS_INLINE void store_box(const TensorMap& map, const char* box, i32 item, i32 line, i32 matrix) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(item), "r"(line), "r"(matrix), "r"(shared_address(box))
      : "memory");
}

// Waits until this thread's stores, except the last `Pending`, have left shared memory.
template <int Pending>
KS_INLINE void await_boxes() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace ks
#endif
