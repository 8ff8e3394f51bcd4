// The matrix instruction, behind one interface. A wave uses a Tile to add the product of a 16 x kK
// and a kK x 16 piece, read from two StageLayouts, to a 16 x 16 piece of the output.
//
//   kK            the values of k in one multiplication: `KPack` steps of the instruction
//   kSwizzled     whether its stages are swizzled or padded
//   kUnrolled     whether loops over k should be unrolled in full
//   Sums          one lane's share of the output piece: `kSums` values in `item`
//   A, B          one lane's share of an operand piece
//   load_a/b      read the piece that starts at (first, k) of a stage
//   multiply      sums += a * b
//   row, column   where a lane's i-th sum lies in the output piece
//
// A new instruction is one more such type, and one more case in `Tile` below.
#pragma once

#include "tile_amd.h"
#include "tile_mma.h"
#include "tile_portable.h"

namespace ks {

constexpr int kTileSize = 16;

template <class T, class Sum, int KPack, int WaveSize, bool TensorCores>
struct ChooseTile {
  using Type = PortableTile<T, Sum, KPack, WaveSize>;
};

#ifdef KS_MMA
template <class T, class Sum, int KPack>
struct ChooseTile<T, Sum, KPack, 32, true> {
  using Type = MmaTile<T, Sum, KPack>;
};
#elif defined(KS_MFMA) || defined(KS_WMMA)
template <class T, class Sum, int KPack, int WaveSize>
struct ChooseTile<T, Sum, KPack, WaveSize, true> {
  using Type = AmdTile<T, Sum, KPack>;
  static_assert(Type::kSums * WaveSize == kTileSize * kTileSize);
};
#endif

template <class T, class Sum, int KPack, int WaveSize, bool TensorCores>
using Tile = typename ChooseTile<T, Sum, KPack, WaveSize, TensorCores>::Type;

}  // namespace ks
