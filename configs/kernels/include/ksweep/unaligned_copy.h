// Fills a PanelLayout from rows that start at any byte, which neither the copy engine nor a wide
// load can take. The nine aligned chunks that cover each 128 bytes are copied in the background,
// and later shifted into place in shared memory.
#pragma once

#include "wgmma.h"

#ifdef KS_HOPPER
namespace ks {

// By one warpgroup. A strip is one line of one panel, and each thread shifts whole strips.
template <class Layout>
class UnalignedCopy {
  using Chunk = Pack<u32, 4>;
  static constexpr u32 kStrips = Layout::kBytes / Layout::kPitch;

 public:
  // The room for each strip's ninth chunk.
  static constexpr int kSpareBytes = 16 * kStrips;

  // `origin` is the stage's first element, and `pitch` is in bytes. What lies past `lines` lines,
  // or past `bytes` of a line, is not read, and becomes zero.
  static KS_INLINE void start(char* stage, char* spare, const char* origin, i64 pitch, i32 lines,
                              i32 bytes) {
    const i32 lane = threadIdx.x % 32;
    // A wave takes 32 strips at a time, which lie in one panel.
#pragma unroll 1
    for (u32 first = threadIdx.x % kGroupThreads - lane; first < kStrips; first += kGroupThreads) {
      const i32 line = first % Layout::kLines, byte = first / Layout::kLines * Layout::kPitch;
      const i32 strips = min(kStrips - first, 32), filled = min(lines - line, strips);
      const i32 length = min(bytes - byte, Layout::kPitch);
      const char* const corner = origin + line * pitch + byte;
      const auto copy = [&](char* to, i32 strip, i32 chunk) {
        const char* const from = corner + strip * pitch + 16 * chunk;
        const i32 end = strip < filled && length > 0 ? skew_of(from) + length : 0;
        copy_to_shared<char, 16>(to, from - skew_of(from), max(0, min(end - 16 * chunk, 16)));
      };
      char* const to = stage + first * Layout::kPitch;
      if (filled == 32 && length == Layout::kPitch) {
        const char* from = corner + lane / 8 * pitch + lane % 8 * 16;
#pragma unroll
        for (i32 i = 0; i < 32; i += 4, from += 4 * pitch) {
          copy_to_shared<char, 16>(
              chunk_of(to, i % 8 + lane / 8, lane % 8) + i / 8 * 8 * Layout::kPitch,
              from - skew_of(from), 16);
        }
      } else {
#pragma unroll 1
        for (i32 strip = lane / 8; strip < strips; strip += 4)
          copy(chunk_of(to, strip, lane % 8), strip, lane % 8);
      }
      if (lane < strips) copy(spare + 16 * (first + lane), lane, 8);
    }
  }

  // After the wave's copies have arrived. Only the low four bits of `origin` and `pitch` count.
  static KS_INLINE void shift(char* stage, const char* spare, u32 origin, u32 pitch) {
#pragma unroll 1
    for (u32 strip = threadIdx.x % kGroupThreads; strip < kStrips; strip += kGroupThreads) {
      u32 words[36];
#pragma unroll
      for (u32 i = 0; i < 9; ++i) {
        const Chunk chunk =
            *reinterpret_cast<const Chunk*>(i < 8 ? chunk_of(stage, strip, i) : spare + 16 * strip);
#pragma unroll
        for (u32 j = 0; j < 4; ++j) words[4 * i + j] = chunk.item[j];
      }
      // A register cannot be indexed at run time, so the shift is made of its powers of two.
      const u32 skew = origin + strip % Layout::kLines * pitch;
#pragma unroll
      for (u32 i = 0; i < 34; ++i) words[i] = (skew & 8) != 0 ? words[i + 2] : words[i];
#pragma unroll
      for (u32 i = 0; i < 33; ++i) words[i] = (skew & 4) != 0 ? words[i + 1] : words[i];
#pragma unroll
      for (u32 i = 0; i < 8; ++i) {
        Chunk chunk;
#pragma unroll
        for (u32 j = 0; j < 4; ++j)
          chunk.item[j] = word_at(words[4 * i + j], words[4 * i + j + 1], skew);
        *reinterpret_cast<Chunk*>(chunk_of(stage, strip, i)) = chunk;
      }
    }
  }

 private:
  static KS_INLINE i32 skew_of(const char* at) { return reinterpret_cast<u64>(at) % 16; }

  static KS_INLINE char* chunk_of(char* stage, u32 strip, u32 chunk) {
    return stage + strip * Layout::kPitch + 16 * (chunk ^ strip % 8);
  }

  // An f32 always starts a word, and is rounded to TF32 as the copy engine would do.
  static KS_INLINE u32 word_at(u32 low, u32 high, u32 skew) {
    if constexpr (kSame<typename Layout::T, f32>) {
      asm("cvt.rn.tf32.f32 %0, %1;" : "=r"(low) : "f"(bit_cast<f32>(low)));
      return low;
    } else {
      return __funnelshift_r(low, high, 8 * skew);
    }
  }
};

}  // namespace ks
#endif
