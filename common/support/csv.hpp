#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

/// Splits a row of CSV or TSV, and removes the quotes and spaces around its cells. A separator of '
/// ' stands for any run of spaces.
std::vector<std::string> split_cells(std::string_view row, char separator);

/// Quotes a user's text as a cell of CSV or TSV that a spreadsheet will not run as a formula.
std::string text_cell(std::string_view text, char separator);

}  // namespace ksweep
