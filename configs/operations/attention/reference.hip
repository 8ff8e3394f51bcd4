// The reference attention: one block of any size per query, in double precision. It does not
// subtract the maximum score, so scores must stay within about 700 of 0.

#include <ksweep/types.h>

using namespace ks;

constexpr int kMaxHeadDim = 1024;
constexpr int kKeysAtOnce = 256;

// The offset of an element in a batch of `rows` by `columns` matrices.
KS_INLINE i64 offset_of(i64 matrix, i64 row, i64 column, i64 rows, i64 columns, bool transposed) {
  return matrix * rows * columns + (transposed ? column * rows + row : row * columns + column);
}

extern "C" __global__ void attention_reference(
    V_TYPE* o, f32* lse, const QK_TYPE* q, const QK_TYPE* k, const V_TYPE* v, const V_TYPE* scale,
    const V_TYPE* bias, const i32* kv_lengths, i64 batch, i64 heads_q, i64 heads_kv, i64 seq_len_q,
    i64 seq_len_k, i64 head_dim_qk, i64 head_dim_v, i32 trans_q, i32 trans_k, i32 trans_v,
    i32 trans_o, i32 causal, f64 score_scale) {
  __shared__ f64 weights[kKeysAtOnce];
  __shared__ f64 sums[kMaxHeadDim + 1];  // After V's columns comes the sum of the weights.

  for (i64 row = blockIdx.x; row < batch * heads_q * seq_len_q; row += gridDim.x) {
    const i64 matrix = row / seq_len_q, query = row % seq_len_q;
    const i64 entry = matrix / heads_q, kv_matrix = matrix * heads_kv / heads_q;
    const i64 length = kv_lengths ? kv_lengths[entry] : seq_len_k;
    const i64 position = kv_lengths ? length - seq_len_q + query : query;
    const i64 keys = causal && position < length ? position + 1 : length;

    for (i64 column = threadIdx.x; column <= head_dim_v; column += blockDim.x) sums[column] = 0;
    for (i64 first = 0; first < keys; first += kKeysAtOnce) {
      const i64 last = first + kKeysAtOnce < keys ? first + kKeysAtOnce : keys;
      for (i64 key = first + threadIdx.x; key < last; key += blockDim.x) {
        f64 score = 0;
        for (i64 i = 0; i < head_dim_qk; ++i) {
          score += cast<f64>(q[offset_of(matrix, query, i, seq_len_q, head_dim_qk, trans_q)]) *
                   cast<f64>(k[offset_of(kv_matrix, i, key, head_dim_qk, seq_len_k, trans_k)]);
        }
        score *= score_scale;
        if (scale) score *= cast<f64>(scale[row * seq_len_k + key]);
        if (bias) score += cast<f64>(bias[row * seq_len_k + key]);
        weights[key - first] = exp(score);
      }
      __syncthreads();
      for (i64 column = threadIdx.x; column <= head_dim_v; column += blockDim.x) {
        f64 sum = 0;
        for (i64 key = first; key < last; ++key) {
          const i64 at = offset_of(kv_matrix, key, column, seq_len_k, head_dim_v, trans_v);
          sum += weights[key - first] * (column < head_dim_v ? cast<f64>(v[at]) : 1.0);
        }
        sums[column] += sum;
      }
      __syncthreads();
    }

    for (i64 column = threadIdx.x; column < head_dim_v; column += blockDim.x) {
      o[offset_of(matrix, query, column, seq_len_q, head_dim_v, trans_o)] =
          cast<V_TYPE>(keys > 0 ? sums[column] / sums[head_dim_v] : 0.0);
    }
    if (lse && threadIdx.x == 0) lse[row] = keys > 0 ? log(sums[head_dim_v]) : -INFINITY;
    __syncthreads();
  }
}
