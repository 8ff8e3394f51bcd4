#pragma once

#include <sstream>
#include <string>
#include <vector>

namespace stand_in {

using Cells = std::vector<std::string>;

/// Splits a line at its commas, as the vendors' parsers and PyTorch's do.
inline Cells cells_of(const std::string& line) {
  Cells cells;
  std::istringstream stream(line);
  for (std::string cell; std::getline(stream, cell, ',');) cells.push_back(cell);
  return cells;
}

}  // namespace stand_in
