#include "common/process/descendants.hpp"

#include <unistd.h>

#include <fstream>
#include <map>

#include "common/support/files.hpp"
#include "common/support/parse.hpp"
#include "common/support/text.hpp"

namespace ksweep {

std::vector<pid_t> descendants() {
  std::multimap<std::int64_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = parse_integer(entry.path().filename().string());
    std::string stat;
    if (!pid || !std::getline(std::ifstream(entry.path() / "stat"), stat, '\0')) continue;
    // The state and the parent follow the program's name, which may hold anything.
    const auto fields = words(std::string_view(stat).substr(stat.rfind(')') + 1));
    if (fields.size() > 1 && fields[0] != "Z")
      children.emplace(parse_integer(fields[1]).value_or(0), static_cast<pid_t>(*pid));
  }
  std::vector<pid_t> found{getpid()};
  for (std::size_t i = 0; i < found.size(); ++i) {
    while (auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  found.erase(found.begin());
  return found;
}

}  // namespace ksweep
