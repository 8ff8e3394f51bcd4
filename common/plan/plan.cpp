#include "common/plan/plan.hpp"

#include <algorithm>

#include "common/support/overloaded.hpp"

namespace ksweep {

bool Launch::uses(std::size_t buffer) const {
  const Overloaded points_into{
      [&](const BufferArgument& pointer) { return pointer.buffer == buffer; },
      [&](const TensorMap& map) { return map.buffer == buffer; },
      [&](const StructArgument& whole) {
        return std::ranges::any_of(whole.pointers,
                                   [&](const auto& member) { return member.to.buffer == buffer; });
      },
      [](const auto& /*other*/) { return false; }};
  return library == kCallable || std::ranges::any_of(arguments, [&](const Argument& each) {
           return std::visit(points_into, each);
         });
}

bool Program::calls(std::string_view library) const {
  return std::ranges::count(launches, library, &Launch::library) != 0;
}

bool Program::has_one_answer() const {
  return launches.empty() || calls(kPython) ||
         std::ranges::any_of(buffers, [](const Buffer& b) { return b.expected_file.has_value(); });
}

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
