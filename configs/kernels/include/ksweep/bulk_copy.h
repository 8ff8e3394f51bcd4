// Hopper's copy engine, and the barriers through which one thread that starts copies hands stages
// to the waves that multiply them.
#pragma once

#include "cluster.h"
#include "wgmma.h"

#ifdef KS_HOPPER
namespace ks {

// An entry of the manifest's [tensor_maps]. A kernel takes it as a `const __grid_constant__`
// parameter. A map of boxes has three axes here, and a map of windows five.
struct alignas(128) TensorMap {
  char opaque[128];

  KS_INLINE void prefetch() const { asm volatile("prefetch.tensormap [%0];" ::"l"(this)); }
};

// In shared memory. A phase ends once its arrivals have come, and the bytes that they announced.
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
  // Phase 0 is the first. A wait for parity 1 before it has ended passes at once.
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

// Whether this is its wave's first lane. With a plain test, the compiler cannot tell that only one
// lane goes on, and puts a loop over the lanes around each copy.
KS_INLINE bool is_first_lane() {
  if (threadIdx.x % 32 != 0) return false;
  u32 elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 1; selp.u32 %0, 1, 0, p;}" : "=r"(elected));
  return elected != 0;
}

// A barrier for `Threads` of the block's threads. `__syncthreads` has the number 0.
template <int Threads>
KS_INLINE void sync_some(u32 number) {
  asm volatile("bar.sync %0, %1;" ::"r"(number), "n"(Threads) : "memory");
}

// Counts the wave at that barrier, and goes on.
template <int Threads>
KS_INLINE void pass_some(u32 number) {
  asm volatile("bar.arrive %0, %1;" ::"r"(number), "n"(Threads) : "memory");
}

// By a whole group of four waves, to give up all but `Count` registers of each thread.
template <int Count>
KS_INLINE void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}

// By a whole group, which waits until other groups have given up enough.
template <int Count>
KS_INLINE void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

// To be called after `set_up`, and before the block's or the cluster's barrier.
KS_INLINE void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
  publish_shared();
}

// Stages that are filled and read in turn, by `Blocks` blocks that copy for each other.
template <int Stages, int Blocks = 1>
struct Ring {
  // Where the copier or a reader has got to.
  struct Turn {
    u32 stage = 0, parity = 0;

    KS_INLINE void advance() {
      if (++stage < Stages) return;
      stage = 0;
      parity ^= 1;
    }
    KS_INLINE void skip(u32 count) {
      parity ^= (stage + count) / Stages % 2;
      stage = (stage + count) % Stages;
    }
  };

  PhaseBarrier full[Stages], empty[Stages];

  // `writing_waves` fill a part of each stage by themselves, and then arrive at `full`.
  KS_INLINE void set_up(u32 reading_waves, u32 writing_waves = 0) {
#pragma unroll
    for (int i = 0; i < Stages; ++i) {
      full[i].set_up(1 + writing_waves);
      empty[i].set_up(Blocks * reading_waves);
    }
  }

  KS_INLINE void await_free(const Turn& turn) const { empty[turn.stage].await(turn.parity ^ 1); }

  // Waits until the stage is free, and gives the barrier for its copies. Of the threads that claim
  // a stage, one `announces` the bytes.
  KS_INLINE PhaseBarrier& claim(const Turn& turn, u32 bytes, bool announces = true) {
    await_free(turn);
    if (announces) full[turn.stage].announce(bytes);
    return full[turn.stage];
  }

  // By the copier, after its last claim. A block must outlive the other blocks' releases, and a
  // relaxed barrier of the cluster can overtake them.
  KS_INLINE void await_readers(Turn turn) const {
#pragma unroll 1
    for (int i = 0; i < Stages; ++i, turn.advance()) await_free(turn);
  }

  KS_INLINE void await(const Turn& turn) const { full[turn.stage].await(turn.parity); }

  // By every lane of a wave that has read the stage.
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

// Starts to fill a PanelLayout from row or column `first` and from `k`, with zeros past the edges.
// The map's box is one panel. If `Blocks` blocks need the same stage, it is a share of a panel's
// lines, which each copies to all.
template <class Layout, int Blocks = 1>
KS_INLINE void copy_stage(char* stage, const TensorMap& map, i32 first, i32 k, i32 matrix,
                          PhaseBarrier& done) {
  const u32 own = Blocks == 1 ? 0 : cluster_rank() * (Layout::kLines / Blocks);
  const i32 line = (Layout::kKMajor ? first : k) + own;
#pragma unroll
  for (int panel = 0; panel < Layout::kPanels; ++panel) {
    const u32 to = shared_address(stage) + panel * Layout::kPanelBytes + own * Layout::kPitch;
    const i32 item =
        (Layout::kKMajor ? k : first) + panel * (Layout::kPitch / sizeof(typename Layout::T));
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

// Starts to fill one panel from a map of windows, with a line for each window from that at `corner`
// of `image` on. A line has the channels from `channel`, of the pixel at `tap` from its corner.
// Both arrays hold the width, the height and the depth.
KS_INLINE void copy_windows(char* panel, const TensorMap& map, i32 channel, const u32 (&corner)[3],
                            i32 image, const u32 (&tap)[3], PhaseBarrier& done) {
  asm volatile(
      "cp.async.bulk.tensor.5d.shared::cluster.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5, %6}], [%7], {%8, %9, %10};" ::"r"(shared_address(panel)),
      "l"(&map), "r"(channel), "r"(corner[0]), "r"(corner[1]), "r"(corner[2]), "r"(image),
      "r"(done.address()), "h"(u16(tap[0])), "h"(u16(tap[1])), "h"(u16(tap[2]))
      : "memory");
}

// Starts to write one box, but for what lies past the edges. A row ends on a multiple of 16 bytes.
KS_INLINE void store_box(const TensorMap& map, const char* box, i32 item, i32 line, i32 matrix) {
  asm volatile(
      "cp.async.bulk.tensor.3d.global.shared::cta.bulk_group [%0, {%1, %2, %3}], [%4];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(item), "r"(line), "r"(matrix), "r"(shared_address(box))
      : "memory");
}

// Waits until this thread's boxes have left shared memory, but for the last `Pending`.
template <int Pending>
KS_INLINE void await_boxes() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

}  // namespace ks
#endif
