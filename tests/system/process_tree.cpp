#include "tests/system/process_tree.hpp"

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

}  // namespace

bool Member::alive() const { return !program.empty() && program_of(pid) == program; }

std::vector<Member> process_tree(pid_t root) {
  std::vector<Member> members{{root, program_of(root)}};
  for (std::size_t next = 0; next < members.size(); ++next) {
    const pid_t parent = members[next].pid;
    const std::string children = read_proc(parent, fmt::format("task/{}/children", parent));
    for (const std::string_view word : words(children)) {
      const pid_t child = std::stoi(std::string(word));
      members.push_back({child, program_of(child), rank_of(child)});
    }
  }
  return members;
}

}  // namespace ksweep::test
