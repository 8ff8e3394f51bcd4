#pragma once

#include "common/formats/logs/log_line.hpp"
#include "common/formats/problem_list.hpp"

namespace ksweep {

/// A CSV or TSV table of one family's problems, known by its header.
class ShapeTable {
 public:
  /// Nothing if the line, which is in lower case, is no header.
  static std::optional<ShapeTable> of_header(std::string_view line);

  /// The line without what stands before its first cell.
  [[nodiscard]] LogLine row_in(const LogLine& line) const;
  [[nodiscard]] LineContent read(std::string_view row) const;

 private:
  [[nodiscard]] LineContent read_gemm(const std::vector<std::string>& cells) const;
  [[nodiscard]] LineContent read_by_name(const std::vector<std::string>& cells) const;

  const Family* family_ = nullptr;
  char separator_ = ',';
  std::vector<std::string> fields_;  ///< For each column; empty if it is not used.
  std::vector<std::string> unused_;
};

}  // namespace ksweep
