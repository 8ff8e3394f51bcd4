#include "common/support/redactor.hpp"

#include "tests/unit/fixtures.hpp"

namespace ksweep {
namespace {

TEST(Redactor, NoPieceOfAValueIsLeftWhereverTheTextIsCut) {
  Redactor redactor;
  redactor.add_variable("key", "QRST\nUVWXYZ\n");
  redactor.add_variable("token", "ABABCD");
  const std::string_view text = "one ABABCDABABCD, UVWXYZ and QRST\nUVWXYZ.";
  EXPECT_EQ(redactor.redact(text), "one $token$token, $key and $key.");
  for (std::size_t first = 0; first < text.size(); ++first) {
    for (std::size_t size = 1; first + size <= text.size(); ++size) {
      const std::string kept = redactor.redact(text.substr(first, size), text);
      ASSERT_EQ(kept.find_first_of("ABCDQRSTUVWXYZ"), std::string::npos) << kept;
    }
  }
}

TEST(Redactor, AShortValueIsReplacedOnlyAsAWordOfItsOwn) {
  Redactor redactor;
  redactor.add_variable("N", "1");
  EXPECT_EQ(redactor.redact("1 of 12, 1.5, 0.1 or x1; n=1."), "$N of 12, 1.5, 0.1 or x1; n=$N.");
}

}  // namespace
}  // namespace ksweep
