#include "common/support/redactor.hpp"

#include "tests/unit/fixtures.hpp"

namespace ksweep::redactor_test {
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

std::string without(const std::string& name, std::string_view value, std::string_view text) {
  Redactor redactor;
  redactor.add_variable(name, value);
  redactor.add_parts(name, value);
  return redactor.redact(text);
}

TEST(Redactor, APartOfAValueIsReplaced) {
  EXPECT_EQ(without("URL", "https://me:FAKEpw12345@a.invalid/x", "as me:FAKEpw12345@a, sorry"),
            "as $URL, sorry");
  EXPECT_EQ(without("URL", "https://me:sesame@a.invalid/x", "not sesame"), "not $URL");
  EXPECT_EQ(without("TOKEN", "abcdefghijklmnop", "bad: abcdefghij..."), "bad: $TOKEN...");
  EXPECT_EQ(without("LOGIN", "me pw12", "bad: pw12"), "bad: $LOGIN");
}

TEST(Redactor, AnEscapedValueIsReplaced) {
  for (const char* text :
       {R"(hf_FAKE\"SEC RET_123)", R"(hf_FAKE\"SEC\ RET_123)", "hf_FAKE%22SEC%20RET_123"})
    EXPECT_EQ(without("T", "hf_FAKE\"SEC RET_123", text), "$T");
}

TEST(Redactor, OrdinaryWordsOfAValueStay) {
  const std::string text = "error in /opt/rocm6/include/a.h: optimizer, see https://b.invalid";
  for (const char* value :
       {"/opt/rocm6/include/error", "-I/opt/rocm6/lib", "--optimize --error", "https://a.invalid"})
    EXPECT_EQ(without("V", value, text), text);
}

TEST(Redactor, AShortValueIsReplacedOnlyAsAWordOfItsOwn) {
  Redactor redactor;
  redactor.add_variable("N", "1");
  EXPECT_EQ(redactor.redact("1 of 12, 1.5, 0.1 or x1; n=1."), "$N of 12, 1.5, 0.1 or x1; n=$N.");
}

}  // namespace
}  // namespace ksweep::redactor_test
