#include "tests/system/process_tree.hpp"

#include <map>

#include "common/support/error.hpp"
#include "common/support/files.hpp"
#include "common/support/text.hpp"

namespace ksweep::test {
namespace {

/// Empty if the process has ended.
std::string read_proc(pid_t pid, const std::string& name) {
  try {
    return read_file(fmt::format("/proc/{}/{}", pid, name));
  } catch (const Error&) {
    return {};
  }
}

std::string program_of(pid_t pid) {
  std::error_code ended;
  return std::filesystem::read_symlink(fmt::format("/proc/{}/exe", pid), ended).filename();
}

int rank_of(pid_t pid) {
  constexpr std::string_view kName = "OMPI_COMM_WORLD_RANK=";
  const std::string variables = read_proc(pid, "environ");
  for (const std::string_view variable : split(variables, '\0')) {
    if (variable.starts_with(kName)) return std::stoi(std::string(variable.substr(kName.size())));
  }
  return -1;
}

/// Every process by its parent. The lists in /proc/PID/task hold only one thread's children.
std::multimap<pid_t, pid_t> children_by_parent() {
  std::multimap<pid_t, pid_t> children;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::string name = entry.path().filename();
    const std::string stat = is_digit(name.front()) ? read_proc(std::stoi(name), "stat") : "";
    // After the program's name come the state's letter and the parent.
    if (!stat.empty())
      children.emplace(std::stoi(stat.substr(stat.rfind(')') + 4)), std::stoi(name));
  }
  return children;
}

}  // namespace

bool Member::alive() const { return !program.empty() && program_of(pid) == program; }

std::vector<Member> process_tree(pid_t root) {
  std::vector<Member> members{{root, program_of(root)}};
  const auto children = children_by_parent();
  for (std::size_t next = 0; next < members.size(); ++next) {
    for (auto [child, end] = children.equal_range(members[next].pid); child != end; ++child)
      members.push_back({child->second, program_of(child->second), rank_of(child->second)});
  }
  return members;
}

}  // namespace ksweep::test
