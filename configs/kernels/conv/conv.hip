// Grouped convolution and its two gradients. See docs/conv.md.

#if BULK
#include "bulk.h"
#elif DIRECT
#include "direct.h"
#elif PATCH
#include "patch.h"
#else
#include "gathering.h"
#endif

#if SPLIT_K > 1 && !CLUSTER
// Adds the splits in a fixed order. Tensors are dense, so the layout does not matter. Each row of
// the block's 256 threads adds every blockDim.y-th split, so that many splits cost few waits.
extern "C" __global__ void conv_reduce(In* input, In* filter, Out* output, const Sum* partials,
                                       i64 result_elements, u32 splits) {
  constexpr int kLength = BULK ? 4 : 1, kTogether = SPLIT_K < 8 ? SPLIT_K : 8;
  using Run = Pack<Sum, kLength>;
  __shared__ Run of_threads[256];
  const i64 index = (i64{blockIdx.x} * blockDim.x + threadIdx.x) * kLength;
  Run total{};
  const auto add = [&](const Run& part) {
#pragma unroll
    for (int i = 0; i < kLength; ++i) total.item[i] += part.item[i];
  };
#pragma unroll 1
  for (u32 first = threadIdx.y; first < splits; first += kTogether * blockDim.y) {
    Run parts[kTogether] = {};
#pragma unroll
    for (u32 j = 0; j < kTogether; ++j) {
      const u32 split = first + j * blockDim.y;
      if (split < splits && index < result_elements)
        parts[j] = *reinterpret_cast<const Run*>(partials + split * result_elements + index);
    }
#pragma unroll
    for (u32 j = 0; j < kTogether; ++j) add(parts[j]);
  }
  if constexpr (SPLIT_K > kTogether) {
    of_threads[threadIdx.y * blockDim.x + threadIdx.x] = total;
    __syncthreads();
    if (threadIdx.y > 0) return;
#pragma unroll 4
    for (u32 row = 1; row < blockDim.y; ++row) add(of_threads[row * blockDim.x + threadIdx.x]);
  }
  if (index < result_elements) store_run(result_of(input, filter, output) + index, total);
}
#endif
