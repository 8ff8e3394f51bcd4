// <stdlib.h>, <stdio.h>, <string.h> and <assert.h> for the run-time compilers: the few functions of
// theirs that a kernel can call are built in.
#pragma once

#include <stddef.h>

namespace std {
using ::abs, ::labs, ::llabs, ::memcpy, ::memset, ::printf;
#ifndef __CUDACC_RTC__
int rand();  // The system's <algorithm> mentions it.
#endif
}  // namespace std

#ifndef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) ((__VA_ARGS__) ? (void)0 : __builtin_trap())
#endif
#endif
