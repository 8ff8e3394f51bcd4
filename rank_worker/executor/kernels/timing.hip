// The kernels that time an execution and test the device.

// Empties the cache by reading zeros. Writing them would leave dirty lines, which the timed kernel
// would then pay to write back.
extern "C" __global__ void ks_flush(Word* zeros, i64 count) {
  u64 any = 0;
  FOR_EACH(i, count) {
    const Word word = zeros[i];
    any |= word.low | word.high;
  }
  if (any != 0) zeros[0].low = 0;
}

extern "C" __global__ void ks_known_answer(u32* answers, i64 count) {
  FOR_EACH(i, count) answers[i] = known_answer(i);
}

extern "C" __global__ void ks_nothing() {}

// Holds the stream until the host has queued a timing and raises the flag. It gives way
// after a second or two, in case the host is itself waiting for room in the queue.
extern "C" __global__ void ks_gate(const volatile int* flag) {
#if (defined(__GFX10__) || defined(__GFX11__) || defined(__GFX12__)) && !defined(KSWEEP_HOST)
  // RDNA's cycle counter has 20 bits. Its wall clock runs at 100 MHz.
  const i64 start = wall_clock64();
  while (*flag == 0 && wall_clock64() - start < 150000000ll) {
  }
#else
  const i64 start = clock64();
  while (*flag == 0 && clock64() - start < 3000000000ll) {
  }
#endif
}

// A GPU does not clear shared memory between blocks, so the next kernel finds these words.
extern "C" __global__ void ks_dirty_shared(SharedPattern pattern, int words) {
  extern __shared__ u32 dirtied[];
  volatile u32* const shared = dirtied;
  for (int i = threadIdx.x; i < words; i += blockDim.x) shared[i] = pattern;
}
