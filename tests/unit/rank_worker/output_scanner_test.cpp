#include "rank_worker/implementations/command/output_scanner.hpp"

#include "common/support/random.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::worker::command::output_scanner_test {
namespace {

OutputScanner read_in_pieces(const Step& step, std::string_view text, Random& random) {
  OutputScanner scanner(step, 10);
  while (!text.empty()) {
    const std::size_t size = 1 + random.below(random.below(2) == 0 ? text.size() : 1);
    scanner.add(text.substr(0, size));
    text.remove_prefix(size);
  }
  scanner.finish();
  return scanner;
}

TEST(OutputScanner, ReadsOneSectionWhereverTheOutputIsCut) {
  const Step step{.section = "K<1>",
                  .reading = {.invalid = {{"^skip"}},
                              .wrong = {{"bad$"}},
                              .values = R"(t=(\d+))",
                              .section_end = "^run"}};
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const OutputScanner scanner = read_in_pieces(
        step, "run XK<1> t=1\r\nskip\r\nrun t=22 K<1>\r\n\xff t=33 bad\r\nrun K<2> t=4\nskip",
        random);
    EXPECT_EQ(scanner.values(), (Texts{"22", "33"})) << seed;
    EXPECT_TRUE(scanner.match("bad$")) << seed;
    EXPECT_FALSE(scanner.match("^skip")) << seed;
  }
}

TEST(OutputScanner, ReadsAColumnByItsHeadingWhereverTheOutputIsCut) {
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const OutputScanner scanner = read_in_pieces(
        {.reading = {.column = "us"}}, "m,CPU-us,us\r\n 1,2,3\r\n7,8,9\nus ,m\n\n4.5,6", random);
    EXPECT_EQ(scanner.values(), (Texts{"3", "4.5"})) << seed;
  }
}

}  // namespace
}  // namespace ksweep::worker::command::output_scanner_test
