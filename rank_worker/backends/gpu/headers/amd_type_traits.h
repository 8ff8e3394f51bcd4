// hiprtc has a few traits built into namespace std. The system's library defines them again, and so
// it and the user's code get other names for them.
#pragma once

#define integral_constant ksweep_integral_constant
#define true_type ksweep_true_type
#define false_type ksweep_false_type
#define bool_constant ksweep_bool_constant
#define enable_if ksweep_enable_if
#define conditional ksweep_conditional
#define is_same ksweep_is_same
#define is_integral ksweep_is_integral
#define is_floating_point ksweep_is_floating_point
#define is_arithmetic ksweep_is_arithmetic
#define is_signed ksweep_is_signed
#define is_scalar ksweep_is_scalar
#define is_convertible ksweep_is_convertible
#define is_standard_layout ksweep_is_standard_layout
#define is_trivial ksweep_is_trivial
#define alignment_of ksweep_alignment_of
#include_next <type_traits>
