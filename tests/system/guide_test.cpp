// Follows docs/first-kernel.md as a reader would, so that the guide stays true.

#include <algorithm>
#include <string>
#include <vector>

#include "common/support/files.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "tests/support/workspace.hpp"

namespace ksweep::test::guide_test {
namespace {

/// A fenced code block of the page.
struct CodeBlock {
  std::string language;
  std::string file;  ///< The name in backticks that ends the sentence before the block, if any.
  std::vector<std::string> lines{};
};

std::vector<CodeBlock> code_blocks(const std::string& page) {
  const Regex file_name("`([^`]+)`:$");
  std::vector<CodeBlock> blocks;
  std::string file;
  bool inside = false;
  for (const std::string_view line : split(page, '\n')) {
    if (line.starts_with("```")) {
      inside = !inside;
      if (inside) blocks.push_back({std::string(line.substr(3)), file});
      file.clear();
    } else if (inside) {
      blocks.back().lines.emplace_back(line);
    } else if (!line.empty()) {
      const auto match = file_name.find(line);
      file = match ? match->value : "";
    }
  }
  return blocks;
}

/// Collapses runs of spaces, since a table's alignment depends on its times.
std::string single_spaced(std::string text) {
  const auto repeated =
      std::ranges::unique(text, [](char a, char b) { return a == ' ' && b == a; });
  text.erase(repeated.begin(), repeated.end());
  return text;
}

class Guide : public ::testing::Test, protected Workspace {
 protected:
  /// Runs each command of a console block, and expects the output that the block shows. Lines
  /// with a decimal number are left out, because they hold times.
  void run_commands(const CodeBlock& block, std::vector<int>& exit_statuses) {
    constexpr std::string_view kPrompt = "$ ksweep ";
    const Regex decimal(R"(\d\.\d)");
    std::string output;
    for (const std::string& line : block.lines) {
      if (line.starts_with(kPrompt)) {
        std::string arguments = line.substr(kPrompt.size());
        if (arguments.starts_with("run ")) arguments += " --backend host";
        const Finished finished = ksweep(arguments);
        exit_statuses.push_back(finished.exit_status);
        output = single_spaced(finished.out + finished.err);
      } else if (line != "..." && !decimal.find(line)) {
        EXPECT_TRUE(contains(output, single_spaced(line)));
      }
    }
  }
};

TEST_F(Guide, FirstKernelRunsAsThePageShows) {
  const std::string page = read_file(Path(KSWEEP_SOURCE_DIR) / "docs/first-kernel.md");
  std::vector<int> exit_statuses;
  for (const CodeBlock& block : code_blocks(page)) {
    if (block.language == "console") {
      run_commands(block, exit_statuses);
      continue;
    }
    ASSERT_FALSE(block.file.empty()) << "a " << block.language << " block names no file";
    if (block.language == "diff") {
      ASSERT_EQ(block.lines.size(), 2U);
      edit(block.file, block.lines[0].substr(1), block.lines[1].substr(1));
    } else {
      write(block.file, join(block.lines, "\n") + "\n");
    }
  }
  // Only the sweep that finds the bug and its first replay fail.
  EXPECT_EQ(exit_statuses, (std::vector{0, 1, 1, 0, 0, 0, 0}));
}

}  // namespace
}  // namespace ksweep::test::guide_test
