// What HIP has and CUDA lacks. It comes before every source.

// HIP's warp functions need no mask. libcu++ uses some of their names for types, so the macros only
// rename: a macro with arguments would break those types' constructors.
#define __shfl ksweep_shfl
#define __shfl_up ksweep_shfl_up
#define __shfl_down ksweep_shfl_down
#define __shfl_xor ksweep_shfl_xor
#define __ballot ksweep_ballot
#define __any ksweep_any
#define __all ksweep_all

#define KSWEEP_SHUFFLE(name, synchronised)                              \
  template <class... Arguments>                                         \
  __device__ __forceinline__ auto name(const Arguments&... arguments) { \
    return synchronised(__activemask(), arguments...);                  \
  }
KSWEEP_SHUFFLE(ksweep_shfl, __shfl_sync)
KSWEEP_SHUFFLE(ksweep_shfl_up, __shfl_up_sync)
KSWEEP_SHUFFLE(ksweep_shfl_down, __shfl_down_sync)
KSWEEP_SHUFFLE(ksweep_shfl_xor, __shfl_xor_sync)
#undef KSWEEP_SHUFFLE
__device__ __forceinline__ unsigned ksweep_ballot(int vote) {
  return __ballot_sync(__activemask(), vote);
}
__device__ __forceinline__ int ksweep_any(int vote) { return __any_sync(__activemask(), vote); }
__device__ __forceinline__ int ksweep_all(int vote) { return __all_sync(__activemask(), vote); }

#if defined(__CUDACC_RTC__) && __CUDACC_VER_MAJOR__ >= 13
#define INFINITY __builtin_bit_cast(float, 0x7f800000)
#define NAN __builtin_bit_cast(float, 0x7fffffff)
#elif defined(__CUDACC_RTC__)
#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fffffff)
#endif
