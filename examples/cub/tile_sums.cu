// Prefix sums within each tile of an array, with CUB's block-wide primitives.

#include <cub/block/block_load.cuh>
#include <cub/block/block_scan.cuh>
#include <cub/block/block_store.cuh>

constexpr int kTile = 4096;

template <int THREADS, int ITEMS, cub::BlockLoadAlgorithm LOAD, cub::BlockScanAlgorithm SCAN>
__global__ void __launch_bounds__(THREADS) tile_sums(int* sums, const int* x) {
  using Load = cub::BlockLoad<int, THREADS, ITEMS, LOAD>;
  using Scan = cub::BlockScan<int, THREADS, SCAN>;
  using Store = cub::BlockStore<int, THREADS, ITEMS, cub::BLOCK_STORE_WARP_TRANSPOSE>;
  __shared__ union {
    typename Load::TempStorage load;
    typename Scan::TempStorage scan;
    typename Store::TempStorage store;
  } shared;
  int before = 0;
  for (int first = blockIdx.x * kTile; first < (blockIdx.x + 1) * kTile; first += THREADS * ITEMS) {
    int items[ITEMS];
    int total;
    Load(shared.load).Load(x + first, items);
    __syncthreads();
    Scan(shared.scan).InclusiveSum(items, items, total);
    for (int& item : items) item += before;
    before += total;
    __syncthreads();
    Store(shared.store).Store(sums + first, items);
    __syncthreads();
  }
}

__global__ void plain_tile_sums(int* sums, const int* x) {
  int sum = 0;
  for (int i = blockIdx.x * kTile; i < (blockIdx.x + 1) * kTile; ++i) sums[i] = sum += x[i];
}
