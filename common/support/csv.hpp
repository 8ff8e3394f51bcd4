#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ksweep {

/// A row of CSV or TSV, without the quotes and spaces around its cells. A separator of ' ' stands
/// for any run of spaces.
std::vector<std::string> split_cells(std::string_view row, char separator);

/// A user's text as a cell of CSV or TSV, which a spreadsheet will not take for a formula.
std::string text_cell(std::string_view text, char separator);

}  // namespace ksweep
