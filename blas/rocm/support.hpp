#pragma once

// What the two libraries' implementations share.

#include <algorithm>
#include <memory>
#include <vector>

#include "blas/algorithm_name.hpp"
#include "blas/library.hpp"
#include "blas/library_file.hpp"
#include "blas/rocm/names.hpp"
#include "common/support/hash.hpp"

namespace ksweep::blas::rocm {

inline const TypeCodes& codes_of(Type type) {
  const auto* const found = std::ranges::find(kTypeCodes, type, &TypeCodes::type);
  if (found == kTypeCodes.end()) throw UnsupportedLaunch("ROCm has no such type");
  return *found;
}

/// Solutions are numbered anew in each build, and a distribution's builds report no commit. The
/// variable names another folder of solutions.
inline std::string version_of_build(std::string_view reported, const LibraryFile& file,
                                    const char* variable) {
  const std::string folder = environment(variable);
  return fmt::format("{}+{}{}", reported, file.build(),
                     folder.empty() ? "" : "." + to_hex(hash_bytes(folder)));
}

inline std::string solution_name(int index) { return fmt::format("solution_{}", index); }

/// The index in a name that starts as `solution_name` makes it.
inline int solution_in(std::string_view name, std::string_view library) {
  const std::optional<std::int64_t> index = number_in(name, "solution");
  if (!index || *index != static_cast<int>(*index))
    throw UnsupportedLaunch(fmt::format("{} has no algorithm '{}'", library, name));
  return static_cast<int>(*index);
}

/// A handle holds flags in the device's memory, through which the blocks of a kernel wait for each
/// other. So two streams must not share one. All are made at once, since making one allocates,
/// which is not allowed while a graph is captured.
template <class Handle>
class StreamHandles {
 public:
  using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

  explicit StreamHandles(const auto& make) { std::ranges::generate(handles_, make); }

  /// For queries, which launch nothing.
  [[nodiscard]] Handle any() const { return handles_.front().get(); }

  Handle of(const void* stream) {
    const auto index =
        static_cast<std::size_t>(std::ranges::find(streams_, stream) - streams_.begin());
    if (index == kMostStreams)
      fail("a vendor's algorithm can run on no more than {} streams", kMostStreams);
    if (index == streams_.size()) streams_.push_back(stream);
    return handles_.at(index).get();
  }

 private:
  static constexpr std::size_t kMostStreams = 4;

  std::array<Owned, kMostStreams> handles_;
  std::vector<const void*> streams_;
};

}  // namespace ksweep::blas::rocm
