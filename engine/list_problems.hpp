#pragma once

#include <map>

#include "common/family/scope.hpp"
#include "common/sweep/sweep.hpp"
#include "interop/problems/call_counter.hpp"
#include "results/untuned_share.hpp"

namespace ksweep::engine {

/// The distinct problems of some logs. There may be very many, so they stay in the counter's
/// compact form and are unpacked one at a time.
class ProblemListing {
 public:
  struct Entry {
    std::size_t index;  ///< In the counter.
    std::uint64_t calls;
    double flops;   ///< Of one call.
    bool excluded;  ///< By its family's constraints.

    [[nodiscard]] double total_flops() const { return flops * static_cast<double>(calls); }
  };
  /// A problem with its family's values for all that its line leaves out.
  struct Completed {
    explicit Completed(const Family& family);

    Sweep sweep;  ///< Has only the constraints that the problem alone decides.
    Scope scope;  ///< Has the problem's values.
  };

  explicit ProblemListing(interop::CallCounter counted);

  /// The result is valid until the next call.
  Completed& complete(const interop::ListedProblem& listed);

  interop::CallCounter counter;
  std::vector<interop::SkippedLines> warnings;
  UntunedShare untuned;
  std::vector<Entry> entries;  ///< In the order of their first calls.

 private:
  Entry make_entry(std::size_t index, Completed& problem, const std::string& origin);

  std::map<std::string, Completed> by_family_;
};

}  // namespace ksweep::engine
