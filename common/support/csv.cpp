#include "common/support/csv.hpp"

#include <boost/algorithm/string/replace.hpp>
#include <boost/tokenizer.hpp>

#include "common/support/text.hpp"

namespace ksweep {

std::vector<std::string> split_cells(std::string_view row, char separator) {
  std::vector<std::string> cells;
  if (separator == ' ') {
    for (const std::string_view word : words(row)) cells.emplace_back(word);
    return cells;
  }
  using Separator = boost::escaped_list_separator<char>;
  const boost::tokenizer<Separator, std::string_view::const_iterator> tokens(
      row, Separator("", std::string(1, separator), "\""));
  for (const std::string& cell : tokens) cells.emplace_back(trim(cell));
  return cells;
}

std::string text_cell(std::string_view text, char separator) {
  std::string cell(text);
  const std::size_t first = cell.find_first_not_of(" \n");
  if (first != std::string::npos &&
      std::string_view("=+-@\t\r").find(cell[first]) != std::string::npos)
    cell.insert(0, 1, '\'');
  if (cell.find_first_of(std::string("\"\r\n") + separator + (separator == ',' ? ";\t" : "")) ==
      std::string::npos)
    return cell;
  return '"' + boost::replace_all_copy(cell, "\"", "\"\"") + '"';
}

}  // namespace ksweep
