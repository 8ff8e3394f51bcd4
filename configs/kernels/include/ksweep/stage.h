// One operand's slice of a k step in shared memory, and the copy that fills it.
#pragma once

#include "types.h"

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
#define KS_ASYNC_COPY 1
#endif
#ifdef __CUDA_ARCH_FEAT_SM90_ALL
#define KS_HOPPER 1
#endif

namespace ks {

#ifdef __CUDA_ARCH__
KS_INLINE u32 shared_address(const void* pointer) {
  return static_cast<u32>(__cvta_generic_to_shared(pointer));
}
#endif

// Copies `Count` elements from global to shared memory, with zeros in place of all but the first
// `valid`. On NVIDIA it only starts the copy; see `commit_copies` and `await_copies`.
template <class T, int Count>
KS_INLINE void copy_to_shared(char* to, const T* from, int valid) {
  constexpr int kBytes = Count * sizeof(T);
#ifdef KS_ASYNC_COPY
  const int valid_bytes = valid * sizeof(T);
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;" ::"r"(shared_address(to)),
                 "l"(from), "r"(valid_bytes));
    return;
  } else if constexpr (kBytes >= 4) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(shared_address(to)),
                 "l"(from), "n"(kBytes), "r"(valid_bytes));
    return;
  }
#endif
  Pack<T, Count> pack{};
  if (valid == Count) {
    pack = *reinterpret_cast<const Pack<T, Count>*>(from);
  } else {
#pragma unroll
    for (int i = 0; i + 1 < Count; ++i) {
      if (i < valid) pack.item[i] = from[i];
    }
  }
  *reinterpret_cast<Pack<T, Count>*>(to) = pack;
}

// The same for elements of another type, which are converted in registers.
template <class T, int Count, class From>
KS_INLINE void convert_to_shared(char* to, const From* from, int valid) {
  Pack<From, Count> given;
  if (valid == Count) {
    given = *reinterpret_cast<const Pack<From, Count>*>(from);
  } else {
#pragma unroll
    for (int i = 0; i < Count; ++i) given.item[i] = i < valid ? from[i] : From{};
  }
  Pack<T, Count> converted;
#pragma unroll
  for (int i = 0; i < Count; ++i) converted.item[i] = cast<T>(given.item[i]);
  *reinterpret_cast<Pack<T, Count>*>(to) = converted;
}

// From global memory. Around a plain load, NVIDIA's compiler puts a branch, and redoes the address.
template <class T>
KS_INLINE T load_or_zero(const T* from, bool wanted) {
#ifdef __CUDA_ARCH__
  if constexpr (sizeof(T) == 2) {
    u16 bits;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %2, 0; mov.b16 %0, 0; @p ld.global.b16 %0, [%1];}"
                 : "=h"(bits)
                 : "l"(from), "r"(u32{wanted}));
    return bit_cast<T>(bits);
  }
#endif
  return wanted ? *from : T{};
}

// Closes a group of copies.
KS_INLINE void commit_copies() {
#ifdef KS_ASYNC_COPY
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits for this thread's copies, but for the last `Pending` groups.
template <int Pending>
KS_INLINE void await_own_copies() {
#ifdef KS_ASYNC_COPY
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
#endif
}

// The same for the whole block's.
template <int Pending>
KS_INLINE void await_copies() {
  await_own_copies<Pending>();
  __syncthreads();
}

// The whole wave must take part.
template <class Item>
KS_INLINE Item from_lane_xor(Item value, int mask) {
#ifdef __CUDA_ARCH__
  return __shfl_xor_sync(~0u, value, mask);
#else
  return __shfl_xor(value, mask);
#endif
}

// `Width` rows or columns of the output by `Depth` values of k, laid out as in global memory: with
// k along each line if `KMajor`. Lines would all start in one bank, so either their 16-byte chunks
// are permuted, differently in each of eight lines, or each line is padded by one chunk.
template <class Element, int Width, int Depth, bool KMajor, bool Swizzled>
struct StageLayout {
  using T = Element;
  static constexpr bool kKMajor = KMajor;
  static constexpr int kLines = KMajor ? Width : Depth;
  static constexpr int kLineLength = KMajor ? Depth : Width;
  static constexpr int kPitch = kLineLength * sizeof(T) + (Swizzled ? 0 : 16);
  static constexpr int kBytes = kLines * kPitch;

  // The permutation repeats every eight lines.
  static KS_INLINE u32 offset(u32 line, u32 byte) {
    if constexpr (!Swizzled) {
      return line * kPitch + byte;
    } else {
      constexpr u32 kChunks = kPitch < 128 ? kPitch / 16 : 8;
      return line * kPitch + (byte ^ line / (8 / kChunks) % kChunks * 16);
    }
  }

  // For padded lines. With signed numbers, the compiler can move constants into the instruction.
  static KS_INLINE const T* element(const char* stage, int line, int item) {
    static_assert(!Swizzled);
    return reinterpret_cast<const T*>(stage + line * kPitch) + item;
  }
};

// A block's threads copying one operand, k step after k step, `Vector` bytes at a time. Whatever
// lies past the operand's edge or past the end of k becomes zero. `From` is the type in global
// memory; `Vector` counts the bytes after the conversion.
template <class Layout, int Threads, int Vector, class From = typename Layout::T>
class StageLoader {
  using T = typename Layout::T;
  static constexpr int kCount = Vector / sizeof(T);
  static constexpr int kPerLine = Layout::kLineLength / kCount;
  static constexpr int kTotal = Layout::kLines * kPerLine;
  static constexpr int kRounds = (kTotal + Threads - 1) / Threads;
  static constexpr int kDepth = Layout::kKMajor ? Layout::kLineLength : Layout::kLines;
  static constexpr int kWidth = Layout::kKMajor ? Layout::kLines : Layout::kLineLength;

 public:
  // `origin` is the block's first element, and `width` and `depth` are what remains from there.
  KS_INLINE StageLoader(const From* origin, i64 pitch, i64 width, i64 depth)
      : pitch_(pitch),
        width_(width < kWidth ? width : kWidth),
        depth_(depth),
        line_(threadIdx.x / kPerLine),
        item_(threadIdx.x % kPerLine * kCount),
        next_(origin + line_ * pitch + item_) {}

  KS_INLINE void load(char* stage) {
    if (width_ == kWidth && depth_ >= kDepth) {
#pragma unroll(kRounds <= 32 ? kRounds : 8)
      for (int round = 0; round < kRounds; ++round) copy<false>(stage, round);
    } else if (depth_ > 0) {
#pragma unroll(kRounds <= 4 ? kRounds : 4)
      for (int round = 0; round < kRounds; ++round) copy<true>(stage, round);
    }
    next_ += Layout::kKMajor ? kDepth : kDepth * pitch_;
    depth_ -= kDepth;
  }

 private:
  // Threads and kPerLine are powers of two, so a round moves every thread by the same step.
  template <bool AtEdge>
  KS_INLINE void copy(char* stage, u32 round) const {
    if (kTotal < Threads && threadIdx.x >= kTotal) return;
    const u32 lines_on = round * Threads / kPerLine, items_on = round * Threads % kPerLine * kCount;
    const int line = line_ + lines_on, item = item_ + items_on;
    int valid = kCount;
    if constexpr (AtEdge) {
      const int depth = depth_ < kDepth ? depth_ : kDepth;
      const int left = (Layout::kKMajor ? depth : width_) - item;
      valid = line >= (Layout::kKMajor ? width_ : depth) || left < 0 ? 0
              : left < kCount                                        ? left
                                                                     : kCount;
    }
    const u32 at =
        lines_on / 8 * 8 * Layout::kPitch + Layout::offset(line_ + lines_on % 8, item * sizeof(T));
    if constexpr (kSame<T, From>) {
      copy_to_shared<T, kCount>(stage + at, next_ + lines_on * pitch_ + items_on, valid);
    } else {
      convert_to_shared<T, kCount>(stage + at, next_ + lines_on * pitch_ + items_on, valid);
    }
  }

  i64 pitch_;
  int width_;
  i64 depth_;
  u32 line_, item_;
  const From* next_;
};

}  // namespace ks
