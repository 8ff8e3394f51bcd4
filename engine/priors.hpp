#pragma once

// Reads the files of `--prior`.

#include "common/sweep/sweep.hpp"
#include "results/results.hpp"

namespace ksweep {

class PriorFiles {
 public:
  /// Reads result files, and files that can be imported. Throws if the options name any and their
  /// strategy does not learn.
  PriorFiles(const RunOptions& options, std::vector<std::string>& warnings);

  /// The results of the families that have the same tuning parameters as this one.
  std::vector<Prior> of(const FamilyInfo& family);
  /// Throws if `of` has found nothing in one of the files.
  void require_used() const;

 private:
  struct File {
    std::string name;
    Results results;
    bool used = false;
  };

  std::string objective_;
  std::vector<File> files_;
};

}  // namespace ksweep
