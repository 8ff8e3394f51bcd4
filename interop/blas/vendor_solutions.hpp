#pragma once

// Chooses the solutions for a file from which a vendor's library, or PyTorch, takes them.

#include <map>

#include "analysis/tuning.hpp"
#include "blas/gemm.hpp"
#include "interop/export.hpp"

namespace ksweep::interop {

struct VendorSolution {
  std::string library, algorithm;

  /// The library's number for it, if it has one.
  [[nodiscard]] std::optional<std::int64_t> index() const;
  auto operator<=>(const VendorSolution&) const = default;
};

struct SolutionFormat {
  /// The library that reads the file, and so sees only its own calls. Empty for a reader that can
  /// send a call to any.
  std::string reader;
  /// Calls with one key get the same solution. Empty for a call that the file has no row for.
  std::function<std::string(const blas::Gemm&)> key_of;
  std::function<bool(const blas::Gemm&, const VendorSolution&)> can_name;
};

struct ChosenSolution {
  blas::Gemm gemm;  ///< The first of the calls with its key.
  VendorSolution solution;
  double time_us;
};

/// The checked trials of the vendors' libraries, on one device model.
class VendorTrials {
 public:
  /// Takes only the trials of `library`, unless that is empty. Throws if there are none, or if the
  /// request leaves a choice of devices.
  VendorTrials(ExportRequest& request, std::string_view library);

  [[nodiscard]] const DeviceFacts& device() const { return device_->facts; }
  /// The libraries that ran, each with its version.
  [[nodiscard]] const std::map<std::string, std::string>& versions() const { return versions_; }

  /// For each key, the solution that saves the most time. It has passed on all the problems with
  /// that key, is faster than the baseline by more than the noise on one, and slower on none. The
  /// request's warnings say what was left out.
  std::vector<ChosenSolution> choose(const SolutionFormat& format);

 private:
  struct Problem {
    const TunedProblem* tuned;
    blas::Gemm gemm;
    std::map<VendorSolution, Record> passed{};
  };

  void collect(const TuneSummary::Device& device, std::string_view library);
  /// What the reader runs without the file; nothing if it does not get this call.
  [[nodiscard]] std::optional<Record> baseline_of(const Problem& problem,
                                                  const std::string& reader) const;
  std::optional<ChosenSolution> choose_for(const std::vector<const Problem*>& alike,
                                           const SolutionFormat& format,
                                           std::string& why_not) const;

  ExportRequest* request_;
  TuneSummary summary_;
  const TuneSummary::Device* device_ = nullptr;
  std::vector<Problem> problems_;
  std::map<std::string, std::string> versions_;
};

/// The part of a library's version that the library itself reports.
std::string_view reported_part(std::string_view version);

}  // namespace ksweep::interop
