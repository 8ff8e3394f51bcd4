// The plain matrix product behind the references of `gemm` and `scaled_gemm`.
#pragma once

#include "types.h"

namespace ks {

template <class Wide>
__device__ __attribute__((noinline)) inline Wide plainly_activated(Wide x, i32 activation) {
  if (activation == 1) return x < 0 ? 0 : x;
  if (activation == 2) return 0.5 * x * (1 + tanh(0.7978845608028654 * (x + 0.044715 * x * x * x)));
  return x;
}

namespace plain {

// A block computes square tiles of C, and takes this many terms at a time from shared memory.
constexpr int kTile = 64, kTerms = 32;
// A tile consists of cells of 4 x 4 elements, whose columns interleave with their neighbours'.
constexpr int kCell = 4, kCellsAcross = kTile / kCell, kCells = kCellsAcross * kCellsAcross;
// A GPU has a thread for each cell. On the host, one thread for all is faster.
#ifdef KSWEEP_HOST
constexpr int kThreads = 1;
#else
constexpr int kThreads = kCells;
#endif

// Converts up to kTerms terms of up to kTile rows of A, or columns of B.
template <bool TermsAreAdjacent, class Wide, class In>
KS_INLINE void stage(Wide (&to)[kTerms][kTile + 1], const In* from, i64 leading, i64 first_line,
                     i64 lines, i64 first_term, i64 terms) {
#pragma unroll 8
  for (int step = 0; step < kTerms * kTile / kThreads; ++step) {
    const int at = step * kThreads + threadIdx.x;
    const int line = TermsAreAdjacent ? at / kTerms : at % kTile;
    const int term = TermsAreAdjacent ? at % kTerms : at / kTile;
    const i64 i = first_line + line, j = first_term + term;
    const i64 offset = TermsAreAdjacent ? i * leading + j : j * leading + i;
    to[term][line] = i < lines && j < terms ? cast<Wide>(from[offset]) : 0;
  }
}

}  // namespace plain

// Sums in the type `Wide`, in the order of the terms. `alpha(row, column)` gives the factor of each
// element's sum. A block must have `plain::kThreads` threads.
template <class Wide, bool TransA, bool TransB, class Out, class InA, class InB, class Alpha,
          class Bias>
KS_INLINE void plain_gemm(Out* c, const InA* a, const InB* b, i64 batch, i64 m, i64 n, i64 k,
                          i64 lda, i64 ldb, i64 ldc, i64 stride_a, i64 stride_b, i64 stride_c,
                          Alpha alpha, Wide beta, const Bias* bias, i32 activation) {
  using namespace plain;
  __shared__ Wide rows[kTerms][kTile + 1], columns[kTerms][kTile + 1];
  const i64 down = (m + kTile - 1) / kTile, across = (n + kTile - 1) / kTile;
  for (i64 tile = blockIdx.x; tile < batch * down * across; tile += gridDim.x) {
    const i64 matrix = tile / (down * across);
    const i64 top = tile / across % down * kTile, left = tile % across * kTile;
    Wide sums[kCells / kThreads][kCell][kCell] = {};
    // Visits each of this thread's cells that lies in C, with its first row and column in the tile.
    const auto for_cells = [&](auto visit) {
      for (int own = 0; own < kCells / kThreads; ++own) {
        const int cell = own * kThreads + threadIdx.x;
        const int y = cell / kCellsAcross * kCell, x = cell % kCellsAcross;
        if (top + y < m && left + x < n) visit(sums[own], y, x);
      }
    };
    for (i64 first = 0; first < k; first += kTerms) {
      __syncthreads();
      stage<!TransA>(rows, a + matrix * stride_a, lda, top, m, first, k);
      stage<TransB>(columns, b + matrix * stride_b, ldb, left, n, first, k);
      __syncthreads();
      for_cells([&](Wide(&sum)[kCell][kCell], int y, int x) {
#pragma unroll 2
        for (int term = 0; term < kTerms; ++term) {
#pragma unroll
          for (int i = 0; i < kCell; ++i) {
#pragma unroll
            for (int j = 0; j < kCell; ++j)
              sum[i][j] += rows[term][y + i] * columns[term][x + j * kCellsAcross];
          }
        }
      });
    }
    for_cells([&](Wide(&sum)[kCell][kCell], int y, int x) {
#pragma unroll
      for (int i = 0; i < kCell * kCell; ++i) {
        const i64 row = top + y + i / kCell, column = left + x + i % kCell * kCellsAcross;
        if (row >= m || column >= n) continue;
        Out& out = c[matrix * stride_c + row * ldc + column];
        const Wide product = alpha(row, column) * sum[i / kCell][i % kCell];
        const Wide total = beta == 0 ? product : product + beta * cast<Wide>(out);
        out = cast<Out>(
            plainly_activated(bias ? total + cast<Wide>(bias[column]) : total, activation));
      }
    });
  }
}

}  // namespace ks
