// The reference attention, in double precision. A block of any size takes a few queries of one head
// at a time. It does not subtract the maximum score, so scores must stay within about 700 of 0.

#include <ksweep/types.h>

using namespace ks;

// Neighbouring threads take the same key for different queries, and so share its loads.
constexpr int kMostQueries = 16, kRoom = kMostQueries * 129, kWeights = 1024;

// The offset of an element in a batch of `rows` by `columns` matrices.
KS_INLINE i64 offset_of(i64 matrix, i64 row, i64 column, i64 rows, i64 columns, bool transposed) {
  return matrix * rows * columns + (transposed ? column * rows + row : row * columns + column);
}

KS_INLINE i64 least(i64 a, i64 b) { return a < b ? a : b; }

extern "C" __global__ void attention_reference(
    V_TYPE* o, f32* lse, const QK_TYPE* q, const QK_TYPE* k, const V_TYPE* v, const V_TYPE* scale,
    const V_TYPE* bias, const i32* kv_lengths, i64 batch, i64 heads_q, i64 heads_kv, i64 seq_len_q,
    i64 seq_len_k, i64 head_dim_qk, i64 head_dim_v, i32 trans_q, i32 trans_k, i32 trans_v,
    i32 trans_o, i32 causal, f64 score_scale) {
  // In all three, the query is the fastest axis. After V's columns comes the sum of the weights.
  __shared__ f64 own_q[kRoom], weights[kWeights], sums[kRoom];
  const i64 at_once = least(kMostQueries, least(kRoom / head_dim_qk, kRoom / (head_dim_v + 1)));
  const i64 parts = (seq_len_q + at_once - 1) / at_once;

  for (i64 part = blockIdx.x; part < batch * heads_q * parts; part += gridDim.x) {
    const i64 matrix = part / parts, first_query = part % parts * at_once;
    const i64 entry = matrix / heads_q, kv_matrix = matrix * heads_kv / heads_q;
    const i64 length = kv_lengths ? kv_lengths[entry] : seq_len_k;
    const int queries = least(at_once, seq_len_q - first_query), keys_at_once = kWeights / queries;
    const auto keys_of = [&](int own) {
      const i64 position = first_query + own + (kv_lengths ? length - seq_len_q : 0);
      return causal ? least(position + 1, length) : length;
    };

    for (int n = threadIdx.x; n < head_dim_qk * queries; n += blockDim.x) {
      const i64 query = first_query + n % queries, i = n / queries;
      own_q[n] = cast<f64>(q[offset_of(matrix, query, i, seq_len_q, head_dim_qk, trans_q)]);
    }
    for (int n = threadIdx.x; n < (head_dim_v + 1) * queries; n += blockDim.x) sums[n] = 0;
    __syncthreads();

    const i64 most_keys = keys_of(queries - 1);
    for (i64 first = 0; first < most_keys; first += keys_at_once) {
      for (int n = threadIdx.x; n < keys_at_once * queries; n += blockDim.x) {
        const int own = n % queries;
        const i64 key = first + n / queries, row = matrix * seq_len_q + first_query + own;
        if (key >= most_keys) break;
        if (key >= keys_of(own)) continue;
        f64 score = 0;
        for (int i = 0; i < head_dim_qk; ++i) {
          score += own_q[i * queries + own] *
                   cast<f64>(k[offset_of(kv_matrix, i, key, head_dim_qk, seq_len_k, trans_k)]);
        }
        score *= score_scale;
        if (scale) score *= cast<f64>(scale[row * seq_len_k + key]);
        if (bias) score += cast<f64>(bias[row * seq_len_k + key]);
        weights[n] = exp(score);
      }
      __syncthreads();
      for (int n = threadIdx.x; n < (head_dim_v + 1) * queries; n += blockDim.x) {
        const int own = n % queries, column = n / queries;
        const i64 keys = least(keys_at_once, keys_of(own) - first);
        f64 sum = 0;
        for (int j = 0; j < keys; ++j) {
          const i64 at = offset_of(kv_matrix, first + j, column, seq_len_k, head_dim_v, trans_v);
          sum += weights[j * queries + own] * (column < head_dim_v ? cast<f64>(v[at]) : 1.0);
        }
        sums[n] += sum;
      }
      __syncthreads();
    }

    for (int n = threadIdx.x; n < (head_dim_v + 1) * queries; n += blockDim.x) {
      const int own = n % queries, column = n / queries;
      const i64 query = first_query + own;
      const f64 total = sums[head_dim_v * queries + own];
      if (column < head_dim_v) {
        o[offset_of(matrix, query, column, seq_len_q, head_dim_v, trans_o)] =
            cast<V_TYPE>(keys_of(own) > 0 ? sums[n] / total : 0.0);
      } else if (lse) {
        lse[matrix * seq_len_q + query] = keys_of(own) > 0 ? log(total) : -INFINITY;
      }
    }
    __syncthreads();
  }
}
