#include "common/plan/plan.hpp"

namespace ksweep {

std::int64_t Buffer::elements() const {
  std::int64_t count = 1;
  for (const Axis& axis : axes) count *= axis.size;
  return count;
}

std::int64_t Buffer::span() const {
  if (elements() == 0) return 0;
  std::int64_t last = 0;
  for (const Axis& axis : axes) last += (axis.size - 1) * axis.stride;
  return last + 1;
}

}  // namespace ksweep
