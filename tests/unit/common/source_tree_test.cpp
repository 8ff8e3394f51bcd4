// Which headers are stored with a source, and how they are laid out for a compiler.

#include "common/manifest/source_tree.hpp"

#include "common/family/scope.hpp"
#include "common/manifest/data_files.hpp"
#include "common/manifest/manifest.hpp"
#include "common/manifest/source_text.hpp"
#include "common/support/text.hpp"
#include "tests/unit/fixtures.hpp"

namespace ksweep::source_tree_test {
namespace {

class SourceTrees : public ::testing::Test {
 public:
  [[nodiscard]] Family family(const std::string& source) const {
    folder.write("home/include/unused.h", "");
    folder.write("home/main.hip", source + "\nvoid k();");
    return load_family(folder.write("home/kernel.toml", R"(name = "k"
source = "main.hip"
include_dirs = ["include"]
tune.T = 1
buffers.y = { type = "f32", role = "out", size = 1 }
launch = { entry = "k", grid = 1, block = 1, args = ["y"] }
)"));
  }

  Folder folder;
};

TEST_F(SourceTrees, EveryHeaderThatMayBeIncludedIsStoredOnce) {
  folder.write("home/near.h", "#include <far.h>\n#include \"near.h\"\n#include <ksweep/types.h>");
  folder.write("home/include/far.h", "#if 0\n  #  include \"../../outside.h\"\n#endif");
  folder.write("outside.h", "#if __has_include(<asked.h>)\n#endif\n/*\n#include <unused.h>\n*/");
  folder.write("home/include/asked.h", "");
  const Family read = family("#include \"near.h\"\n#include <cmath>\n#include \"absent.h\"");
  EXPECT_EQ(names_of(read.files.headers),
            "../outside.h, <ksweep>/ksweep/types.h, include/asked.h, include/far.h, near.h");
  EXPECT_EQ(parse_family(read.files).files.headers, read.files.headers);
  for (const NamedText& file : source_tree(read, 0).files)
    EXPECT_TRUE(file.name.starts_with("ksweep-")) << file.name;
}

TEST_F(SourceTrees, ALargeTreeIsReadInPlace) {
  folder.write("home/include/large.h", "#include <ksweep/types.h>\n" + std::string(1U << 21U, ' '));
  const Family read = family("#include <large.h>");
  ASSERT_EQ(read.files.headers.size(), 2U);
  for (const NamedText& header : read.files.headers) EXPECT_LT(header.text.size(), 10'000U);
  const SourceTree tree = source_tree(read, 0);
  EXPECT_EQ(tree.head, "");
  EXPECT_EQ(tree.files.size(), 2U);
  EXPECT_TRUE(
      contains(join(tree.folders, " "), std::filesystem::canonical(folder / "home/include")));
}

TEST_F(SourceTrees, OnlyTheLeadingSystemHeadersComeBeforeTheMacros) {
  folder.write("home/own.h", "");
  const auto head = [&](const std::string& source) {
    const std::string text = source_tree(family(source), 0).head;
    return text.substr(text.find('\n') + 1);
  };
  EXPECT_EQ(head("#define A 1\n\n#include <a>\n#define B 2\nint b;\n#include <c>"),
            "#define A 1\n\n#include <a>\n");
  for (const std::string first :
       {"#include \"own.h\"", "#define A T", "#if A", "int a;", "#define A \\"})
    EXPECT_EQ(head(first + "\n#include <a>"), "") << first;
  const std::string rest =
      source_tree(family("#include <a> /* One\ntwo */ int b;"), 0).files[0].text;
  EXPECT_TRUE(contains(rest, "\"main.hip\"\n             /* One\ntwo */ int b;"));
}

TEST_F(SourceTrees, MarkedMacrosComeOutAgain) {
  for (const std::string source : {"#include <a>\nT x;", "T x;", "#include <a> /*\n*/"}) {
    const Family read = family(source);
    const std::string marked = with_marked_macros(read, 0, "#define T int\n");
    EXPECT_TRUE(contains(without_comments(marked), "#define T int"));
    EXPECT_EQ(without_marked_macros(marked), read.files.sources[0].text);
  }
}

TEST_F(SourceTrees, ASourceOfRelease01GetsItsOwnTextBack) {
  const auto migrated = [](const std::string& text) {
    FamilyFiles files{{}, {{"k.hip", text}}};
    DataFiles known;
    restore_data(files, known, {});
    return files.sources[0].text;
  };
  EXPECT_EQ(migrated("#line 1 \"k.hip\"\n#if A\n#endif\n#line 3 \"k.hip\"\nint a;\n\n"),
            "#if A\n#endif\nint a;\n");
  const std::string with_header =
      "#line 1 \"k.hip\"\n#line 1 \"a.h\"\nint a;\n#line 1 \"k.hip\"\n\n";
  EXPECT_EQ(migrated(with_header), with_header);
}

TEST_F(SourceTrees, BracesInAnOptionAreTextUnlessTheyEncloseAName) {
  FamilyFiles files = family("").files;
  files.manifest.text.insert(0, "options = ['-DV={1,2}', '-DM={{0},{1}}', '-DW={2 * T}']\n");
  const Family read = parse_family(files);
  Scope scope(read, {});
  scope.set(0, 3);
  std::vector<std::string> options;
  for (const CompilerFlag& flag : read.implementation.flags)
    options.push_back(flag.text.text(scope));
  EXPECT_EQ(join(options, " "), "-DV={1,2} -DM={{0},{1}} -DW=6");
}

TEST(SourceText, AnEntryIsAWholeNameOutsideComments) {
  EXPECT_TRUE(may_define("void scale();", "scale"));
  EXPECT_FALSE(may_define("void scale2(); void rescale(); /* scale */", "scale"));
  EXPECT_TRUE(may_define("#define K(x) void x##ale()", "scale"));
}

TEST(NarrowReals, EveryNumberKeepsItsBitsAndTiesGoToEven) {
  using enum ElementType;
  for (const ElementType type : {f16, bf16, f8e4m3, f8e5m2}) {
    const auto sign =
        static_cast<std::uint16_t>(1U << static_cast<unsigned>((8 * type_info(type).bytes) - 1));
    std::uint16_t bits = 0;
    for (; std::isfinite(narrow_value(type, bits + 1U)); ++bits) {
      const double value = narrow_value(type, bits);
      ASSERT_EQ(narrow_bits(type, -value), sign + bits);
      ASSERT_EQ(narrow_bits(type, (value + narrow_value(type, bits + 1U)) / 2), bits + (bits % 2));
    }
    EXPECT_NEAR(narrow_value(type, bits) / type_info(type).highest, 1, 0.01);
  }
  EXPECT_EQ(narrow_bits(f16, 1), 0x3c00);
  EXPECT_EQ(narrow_bits(bf16, -2), 0xc000);
  EXPECT_EQ(narrow_bits(f8e4m3, 448), 0x7e);
  EXPECT_EQ(narrow_value(f8e5m2, 0x7c), INFINITY);
}

TEST(NarrowReals, TheFnuzFormsHaveOneNanAndNoNegativeZero) {
  using enum ElementType;
  for (const ElementType type : {f8e4m3fnuz, f8e5m2fnuz}) {
    EXPECT_TRUE(std::isnan(narrow_value(type, 0x80)));
    EXPECT_EQ(narrow_bits(type, -1e-9), 0);
    EXPECT_EQ(narrow_bits(type, 1), 0x40);
    EXPECT_EQ(narrow_value(type, 1), type_info(type).smallest);
    EXPECT_EQ(narrow_value(type, 0xff), type_info(type).lowest);
  }
}

}  // namespace
}  // namespace ksweep::source_tree_test
