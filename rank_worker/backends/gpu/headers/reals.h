// <math.h> and <float.h> for the run-time compilers, which have the functions built in.
#pragma once

#ifndef M_PI
#define M_E 2.718281828459045
#define M_LOG2E 1.4426950408889634
#define M_LOG10E 0.4342944819032518
#define M_LN2 0.6931471805599453
#define M_LN10 2.302585092994046
#define M_PI 3.141592653589793
#define M_PI_2 1.5707963267948966
#define M_PI_4 0.7853981633974483
#define M_1_PI 0.3183098861837907
#define M_2_PI 0.6366197723675814
#define M_2_SQRTPI 1.1283791670955126
#define M_SQRT2 1.4142135623730951
#define M_SQRT1_2 0.7071067811865476
#endif
#ifndef HUGE_VALF
#define HUGE_VALF INFINITY
#define HUGE_VAL ((double)INFINITY)
#endif
#ifndef FLT_MAX
#define FLT_MAX 0x1.fffffep127f
#define FLT_MIN 0x1p-126f
#define FLT_EPSILON 0x1p-23f
#define DBL_MAX 0x1.fffffffffffffp1023
#define DBL_MIN 0x1p-1022
#define DBL_EPSILON 0x1p-52
#endif
#ifndef FLT_MANT_DIG
#define FLT_RADIX 2
#define FLT_MANT_DIG 24
#define FLT_DIG 6
#define FLT_MIN_EXP (-125)
#define FLT_MAX_EXP 128
#define FLT_MIN_10_EXP (-37)
#define FLT_MAX_10_EXP 38
#define DBL_MANT_DIG 53
#define DBL_DIG 15
#define DBL_MIN_EXP (-1021)
#define DBL_MAX_EXP 1024
#define DBL_MIN_10_EXP (-307)
#define DBL_MAX_10_EXP 308
#endif

// clang-format off
#define KSWEEP_USE(name) using ::name, ::name##f;
namespace std {
KSWEEP_USE(fabs) KSWEEP_USE(fmin) KSWEEP_USE(fmax) KSWEEP_USE(fma) KSWEEP_USE(fmod) KSWEEP_USE(fdim)
KSWEEP_USE(sqrt) KSWEEP_USE(cbrt) KSWEEP_USE(hypot) KSWEEP_USE(pow) KSWEEP_USE(copysign)
KSWEEP_USE(exp) KSWEEP_USE(exp2) KSWEEP_USE(expm1) KSWEEP_USE(ldexp) KSWEEP_USE(frexp)
KSWEEP_USE(log) KSWEEP_USE(log2) KSWEEP_USE(log10) KSWEEP_USE(log1p) KSWEEP_USE(modf)
KSWEEP_USE(sin) KSWEEP_USE(cos) KSWEEP_USE(tan) KSWEEP_USE(sinh) KSWEEP_USE(cosh) KSWEEP_USE(tanh)
KSWEEP_USE(asin) KSWEEP_USE(acos) KSWEEP_USE(atan) KSWEEP_USE(atan2)
KSWEEP_USE(asinh) KSWEEP_USE(acosh) KSWEEP_USE(atanh)
KSWEEP_USE(erf) KSWEEP_USE(erfc) KSWEEP_USE(lgamma) KSWEEP_USE(tgamma)
KSWEEP_USE(floor) KSWEEP_USE(ceil) KSWEEP_USE(trunc) KSWEEP_USE(round) KSWEEP_USE(lround)
KSWEEP_USE(rint) KSWEEP_USE(lrint) KSWEEP_USE(nearbyint) KSWEEP_USE(remainder)
using ::abs, ::isnan, ::isinf, ::isfinite, ::signbit;
}  // namespace std
#undef KSWEEP_USE
// clang-format on
