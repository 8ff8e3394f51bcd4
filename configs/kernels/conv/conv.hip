// Grouped convolution and its two gradients, each as an implicit GEMM. See docs/conv.md.

#if BULK
#include "bulk.h"
#else
#include "gathering.h"
#endif

#if SPLIT_K > 1 && !CLUSTER
// Adds the splits in a fixed order. Tensors are dense, so the layout does not matter.
extern "C" __global__ void conv_reduce(In* input, In* filter, Out* output, const Sum* partials,
                                       i64 result_elements, u32 splits) {
  constexpr int kRun = BULK ? 4 : 1, kMost = BULK ? 16 : 32;
  constexpr int kTogether = SPLIT_K < kMost ? SPLIT_K : kMost;
  using Run = Pack<Sum, kRun>;
  const i64 index = (i64{blockIdx.x} * blockDim.x + threadIdx.x) * kRun;
  if (index >= result_elements) return;
  Run total{};
#pragma unroll 1
  for (u32 first = 0; first < splits; first += kTogether) {
    Run parts[kTogether] = {};
#pragma unroll
    for (u32 j = 0; j < kTogether; ++j) {
      if (first + j < splits)
        parts[j] = *reinterpret_cast<const Run*>(partials + (first + j) * result_elements + index);
    }
#pragma unroll
    for (u32 j = 0; j < kTogether * kRun; ++j)
      total.item[j % kRun] += parts[j / kRun].item[j % kRun];
  }
  store_run(result_of(input, filter, output) + index, total);
}
#endif
