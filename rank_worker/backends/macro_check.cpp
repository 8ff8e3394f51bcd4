// A source that defines a tuning macro again would be built with its own value, whatever the
// config. Compilers only warn of that, so the source is extended by assertions that make it an
// error.

#include <fmt/format.h>

#include <set>

#include "common/manifest/source_text.hpp"
#include "common/support/regex.hpp"
#include "common/support/text.hpp"
#include "rank_worker/backends/compiler.hpp"

namespace ksweep::worker {
namespace {

// Every name has our prefix, since the user's macros are in force.
constexpr std::string_view kStart = R"(
#line 1 "macros"
#define ksweep_quoted(...) #__VA_ARGS__
#define ksweep_expanded(...) ksweep_quoted(__VA_ARGS__)
constexpr bool ksweep_same(const char* ksweep_a, const char* ksweep_b) {
  return *ksweep_a == *ksweep_b && (*ksweep_a == 0 || ksweep_same(ksweep_a + 1, ksweep_b + 1));
}
)";
constexpr std::string_view kAssertion =
    R"(#define ksweep_kept_{0} ksweep_same(ksweep_expanded({0}), ksweep_expanded({1}))
#define ksweep_why_{0} "the source's own #define overrides {0}; put #ifndef {0} around it, or tune another name"
static_assert(ksweep_kept_{0}, ksweep_why_{0});
)";

}  // namespace

std::string macro_check(const BuildRequest& request) {
  static const Regex define(R"(^[ \t]*#[ \t]*define[ \t]+(\w+))");
  static const Regex undefine(R"(^[ \t]*#[ \t]*undef[ \t]+(\w+))");
  // After an `#undef`, another value is the author's intent.
  std::set<std::string> defined;
  std::set<std::string> undefined;
  for (const NamedText& file : request.files) {
    const std::string code = without_comments(file.text);
    for (const std::string_view name : define.find_all(code)) defined.emplace(name);
    for (const std::string_view name : undefine.find_all(code)) undefined.emplace(name);
  }
  std::string text;
  for (const std::string_view line : split(request.source, '\n')) {
    const auto found = define.find(line);
    const std::string name(found ? found->value : "");
    if (!defined.contains(name) || undefined.contains(name)) continue;
    text += fmt::format(kAssertion, name, line.substr(found->whole.size()));
  }
  return text.empty() ? text : std::string(kStart) + text;
}

}  // namespace ksweep::worker
