// A template in a namespace. The manifest's entry gives it its arguments.

namespace demo {

template <class Real>
struct Scaling {
  const Real* from;
  Real* to;
  Real factor;
  int count;
};

template <class Real, int THREADS, int ITEMS>
__global__ void __launch_bounds__(THREADS) scale(Scaling<Real> job) {
  const int first = blockIdx.x * THREADS * ITEMS + threadIdx.x;
#pragma unroll
  for (int item = 0; item < ITEMS; ++item) {
    const int i = first + item * THREADS;
    if (i < job.count) job.to[i] = job.factor * job.from[i];
  }
}

}  // namespace demo
