#include <set>

#include "common/support/text.hpp"
#include "engine/load_sweep.hpp"
#include "interop/problems/problem_list.hpp"
#include "tests/unit/fixtures.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::rocmlir_attention_test {
namespace {

std::string with_sizes(const std::string& flags) {
  return "-g 2 -seq_len_q 3 -seq_len_k 5 -head_dim_qk 7 -head_dim_v 11 " + flags;
}

/// Each problem as `name=value` for the parameters that are not false.
Texts listed(const std::string& text) {
  Texts lines;
  for (const ListedProblem& problem : read_problem_lists({{"list", text}}).problems) {
    Texts parts{problem.family};
    for (const auto& [name, value, assumed] : problem.values) {
      if (value.str() != "false") parts.push_back(name + "=" + value.str());
    }
    lines.push_back(join(parts, " "));
  }
  return lines;
}

constexpr const char* kPlain = "-t bf16 -transQ false -transK false -transV false -transO false";
constexpr const char* kPlainProblem =
    "attention type=bf16 batch=2 heads_q=1 heads_kv=1 seq_len_q=3 seq_len_k=5 head_dim_qk=7 "
    "head_dim_v=11 split_kv=1";

TEST(RocmlirAttentionLines, OptionsAreOffAndCountsAreOneUnlessGiven) {
  EXPECT_EQ(listed(with_sizes(kPlain)), Texts{kPlainProblem});
  EXPECT_EQ(listed(with_sizes(kPlain) + " -num_heads_q 6 -num_heads_kv 2 -split_kv 4"),
            Texts{"attention type=bf16 batch=2 heads_q=6 heads_kv=2 seq_len_q=3 seq_len_k=5 "
                  "head_dim_qk=7 head_dim_v=11 split_kv=4"});
}

TEST(RocmlirAttentionLines, EachSwitchSetsItsOwnParameter) {
  const std::string line = with_sizes(kPlain) +
                           " -causal false -return_lse false -with-attn-scale false"
                           " -with-attn-bias false -transBias false -perf_config attn:v1:32";
  for (const auto& [flag, parameter] : std::vector<NamedText>{{"-transQ", "trans_q"},
                                                              {"-transK", "trans_k"},
                                                              {"-transV", "trans_v"},
                                                              {"-transO", "trans_o"},
                                                              {"-causal", "causal"},
                                                              {"-return_lse", "return_lse"},
                                                              {"-with-attn-scale", "with_scale"},
                                                              {"-with-attn-bias", "with_bias"}}) {
    EXPECT_EQ(listed(replaced(line, flag + " false", flag + " true")),
              Texts{replaced(kPlainProblem, "split_kv", parameter + "=true split_kv")});
  }
}

TEST(RocmlirAttentionLines, TypesAndTransposesThatAreLeftOutAreExpanded) {
  const Texts all = listed(with_sizes(""));
  EXPECT_EQ(std::set(all.begin(), all.end()).size(), 64U);
  EXPECT_EQ(listed(with_sizes("-t i8 -transK true -transO false")).size(), 4U);
}

TEST(RocmlirAttentionLines, WhatTheFamilyLacksIsSkipped) {
  const ProblemList list = read_problem_lists(
      {{"list", join(Texts{with_sizes(kPlain), with_sizes("-t f64"), with_sizes("-t fp8"),
                           with_sizes("-with-attn-bias true -transBias true")},
                     "\n")}});
  Texts reasons;
  for (const SkippedLines& lines : list.skipped) reasons.push_back(lines.reason);
  EXPECT_EQ(list.problems.size(), 1U);
  EXPECT_EQ(reasons, (Texts{"attention in f64 or i32", "8-bit or 4-bit floating point",
                            "attention with a transposed bias"}));
}

TEST(RocmlirAttentionLines, AMistakeNamesTheFileTheLineAndTheCause) {
  for (const auto& mistake : std::vector<NamedText>{
           {"-g 1 -head_dim_v 4", "-seq_len_q is missing; an attention line needs"},
           {"-seq_len_q 4 -m 4", "unknown attention flag '-m'"},
           {with_sizes("-causal yes"), "-causal takes true or false"},
           {with_sizes("-split_kv 0"), "-split_kv takes a whole number from 1 up"},
           {with_sizes("-num_heads_q 6 -num_heads_kv 4"), "-num_heads_q 6 is not a multiple"}}) {
    EXPECT_TRUE(fails_with("list:2: " + mistake.text, [&] { listed("\n" + mistake.name); }));
  }
}

TEST(RocmlirAttentionLines, ALinePinsAllOfTheFamilysProblemButTheCache) {
  const Folder folder;
  folder.write("list", with_sizes(kPlain));
  const Sweep sweep =
      load_sweep(folder.write("s.toml", "kernel = 'attention'\nrun.problems = 'list'"), {});
  ASSERT_EQ(sweep.problems.size(), 1U);
  for (std::size_t i = 0; i < sweep.family.problem_size; ++i) {
    const std::string& name = sweep.family.parameters[i].name;
    EXPECT_EQ(sweep.problems[0][i].has_value(), name != "kv_cache") << name;
  }
}

}  // namespace
}  // namespace ksweep::interop::rocmlir_attention_test
