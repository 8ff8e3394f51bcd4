// Small operations for the property test, each in several right and wrong variants. Types, sizes
// and variants are arguments, so that one build serves all. One thread does one row of `n`.

#include <ksweep/types.h>

using namespace ks;

enum Operation {
  axpy,
  gelu,
  exponential,
  logarithm,
  masked,
  row_scales,
  descent,
  sum,
  dot,
  length,
  mean,
  maximum,
  log_sum_exp,
  softmax,
  layer_norm,
  prefix_sum,
  product
};
enum Variant {
  reference,
  plain,
  reversed,
  lanes,
  fast,  // These are right.
  scaled,
  zeroes_the_tail,
  drops_terms,
  lazy,
  halves_small,
  skipped,
  negated
};
enum Type { type_f16, type_bf16, type_f32, type_f64 };

struct Buffer {
  void* data;
  int type;

  __device__ f64 operator[](int i) const {
    if (type == type_f16) return to_f32(static_cast<f16*>(data)[i]);
    if (type == type_bf16) return to_f32(static_cast<bf16*>(data)[i]);
    return type == type_f32 ? static_cast<f32*>(data)[i] : static_cast<f64*>(data)[i];
  }
  __device__ void set(int i, f64 value) const {
    if (type == type_f16) static_cast<f16*>(data)[i] = cast<f16>(value);
    if (type == type_bf16) static_cast<bf16*>(data)[i] = cast<bf16>(value);
    if (type == type_f32) static_cast<f32*>(data)[i] = value;
    if (type == type_f64) static_cast<f64*>(data)[i] = value;
  }
  __device__ f64 rounded(f64 value) const {
    return type == type_f16    ? to_f32(cast<f16>(value))
           : type == type_bf16 ? to_f32(cast<bf16>(value))
                               : value;
  }
};

template <class Real>
struct Row {
  Buffer y, x, w;
  int operation, variant, n, row;

  __device__ Real in(int i) const { return x[row * n + i]; }
  __device__ Real weight(int i) const { return w[row * n + i]; }
  __device__ Real exp_of(Real v) const {
    return variant == fast ? exp2(v * Real(1.4426950408889634)) : exp(v);
  }

  template <class Term>
  __device__ Real total(Term term) const {
    const int count = variant == drops_terms ? n - 3 : n;
    const int parts = variant == lanes ? 32 : 1;
    Real result = 0;
    for (int part = 0; part < parts; ++part) {
      Real partial = 0;
      for (int i = part; i < count; i += parts)
        partial += term(variant == reversed ? count - 1 - i : i);
      result += partial;
    }
    return result;
  }

  __device__ Real largest() const {
    Real most = in(0);
    for (int i = 1; i < n; ++i) most = fmax(most, in(i));
    return most;
  }

  // `i` counts the `count` results of this row.
  __device__ void put(int i, int count, Real value) const {
    if (variant == scaled) value *= Real(1.1);
    if (variant == negated) value = -value;
    if (variant == zeroes_the_tail && i >= count * 3 / 4) value = 0;
    y.set(row * count + i, value);
  }

  __device__ Real element(int i) const {
    const Real v = in(i), small = variant == halves_small ? 0.5 : 1;
    const Real inner = Real(0.7978845608028654) * (v + Real(0.044715) * v * v * v);
    switch (operation) {
      case axpy:
        if (variant == lanes) return y.rounded(Real(0.7) * v) + weight(i);
        return variant == fast ? fma(Real(0.7), v, weight(i)) : Real(0.7) * v + weight(i);
      case gelu: return variant == fast ? v / (1 + exp_of(-2 * inner)) : v * (1 + tanh(inner)) / 2;
      case exponential: return exp_of(v) * (v < weight(i) ? small : 1);
      case logarithm: return variant == fast ? log(1 + fabs(v)) : log1p(fabs(v));
      case masked: return i % 8 > 1 ? Real(y.type == type_f16 ? -6e4 : -1e9) : v * small;
      default: return v * (i % 4 == 0 ? Real(1e-3) * small : 300);
    }
  }

  __device__ Real reduced() const {
    const Real most = operation >= maximum ? largest() : 0;
    switch (operation) {
      case sum: return total([&](int i) { return in(i); });
      case dot: return total([&](int i) { return in(i)*weight(i); });
      case length: return sqrt(total([&](int i) { return in(i)*in(i); }));
      case mean: return total([&](int i) { return in(i)*in(i); }) * Real(1e-2) / n;
      case maximum: return most;
      default: return most + log(total([&](int i) { return exp_of(in(i)-most); }));
    }
  }

  __device__ void descend() const {
    const Real rate = y.type <= type_bf16 ? 0.02 : 2e-5;
    const Real share = variant == skipped        ? 0
                       : variant == halves_small ? 0.5
                       : variant == negated      ? -1
                                                 : 1;
    for (int i = 0; i < n; ++i) {
      Real value = y[row * n + i];
      const int steps = variant == lanes ? 8 : 1;
      for (int step = 0; step < steps; ++step) value -= share * rate * in(i) / steps;
      y.set(row * n + i, value);
    }
  }

  __device__ void normalise() const {
    if (operation == softmax) {
      const Real most = largest(), all = total([&](int i) { return exp_of(in(i)-most); });
      for (int i = 0; i < n; ++i) {
        const Real top = exp_of(in(i)-most);
        put(i, n, variant == fast ? top * (1 / all) : top / all);
      }
      return;
    }
    const Real centre = total([&](int i) { return in(i); }) / n;
    const Real variance = total([&](int i) { return (in(i)-centre) * (in(i)-centre); }) / n;
    const Real factor =
        variant == fast ? rsqrt(variance + Real(1e-5)) : 1 / sqrt(variance + Real(1e-5));
    for (int i = 0; i < n; ++i) put(i, n, (in(i)-centre) * factor);
  }

  __device__ void scan() const {
    Real before = 0, partial = 0;
    for (int i = 0; i < n; ++i) {
      if (variant == lanes && i % 32 == 0) before += partial, partial = 0;
      partial += in(i);
      put(i, n, before + partial);
    }
  }

  __device__ void run(int rows) const {
    const int count = operation == product ? rows : operation >= sum && operation < softmax ? 1 : n;
    if (variant == lazy && y[row * count] == y[row * count]) return;
    if (operation < descent) {
      for (int i = 0; i < n; ++i) put(i, n, element(i));
    } else if (operation == descent) {
      descend();
    } else if (operation < softmax) {
      put(0, 1, reduced());
    } else if (operation < prefix_sum) {
      normalise();
    } else if (operation == prefix_sum) {
      scan();
    } else {
      for (int j = 0; j < rows; ++j)
        put(j, rows, total([&](int i) { return in(i)*Real(w[j * n + i]); }));
    }
  }
};

// Some references compute in f64, and others are as plain as the kernels.
extern "C" __global__ void real_operation(void* y, void* x, void* w, int type, int operation,
                                          int variant, int n, int in_f64) {
  const Buffer out{y, type}, first{x, type}, second{w, type};
  const int row = blockIdx.x;
  if (in_f64) {
    Row<f64>{out, first, second, operation, variant, n, row}.run(gridDim.x);
  } else {
    Row<f32>{out, first, second, operation, variant, n, row}.run(gridDim.x);
  }
}

enum IntegerOperation {
  reverse,
  integer_sum,
  integer_scan,
  integer_maximum,
  hash,
  squares,
  average
};
enum IntegerVariant { forwards, backwards, loses_high_bits };

template <class Integer>
__device__ void integer_row(Integer* y, const Integer* x, int operation, int variant, int n) {
  const bool one_result = operation == integer_sum || operation == integer_maximum ||
                          operation == squares || operation == average;
  y += blockIdx.x * (one_result ? 1 : n);
  x += blockIdx.x * n;
  const auto in = [&](int i) { return variant == loses_high_bits ? Integer(x[i] % 1024) : x[i]; };
  Integer most = in(0), narrow = 0;
  i64 wide = 0;
  for (int step = 0; step < n; ++step) {
    const int i = variant == backwards && operation != integer_scan ? n - 1 - step : step;
    const u64 bits = in(i);
    narrow = u64(narrow) + (operation == squares ? bits * bits : bits);
    wide = u64(wide) + bits;
    most = in(i) > most ? in(i) : most;
    if (operation == reverse) y[n - 1 - i] = in(i);
    if (operation == integer_scan) y[i] = narrow;
    if (operation == hash) y[i] = bits * 0x9e3779b97f4a7c15ull >> 29;
  }
  if (operation == integer_maximum) *y = most;
  if (operation == integer_sum || operation == squares) *y = narrow;
  // The reference's own sum overflows on wide values, and that of a right kernel need not.
  if (operation == average) *y = variant == backwards && sizeof narrow == 4 ? wide / n : narrow / n;
}

extern "C" __global__ void integer_operation(void* y, void* x, int type, int operation, int variant,
                                             int n) {
  if (type == 0) integer_row((i32*)y, (i32*)x, operation, variant, n);
  if (type == 1) integer_row((u32*)y, (u32*)x, operation, variant, n);
  if (type == 2) integer_row((i64*)y, (i64*)x, operation, variant, n);
  if (type == 3) integer_row((u64*)y, (u64*)x, operation, variant, n);
}
