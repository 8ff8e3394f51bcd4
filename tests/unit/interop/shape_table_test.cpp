#include "common/support/csv.hpp"
#include "tests/unit/interop/listed.hpp"

namespace ksweep::interop::shape_table_test {
namespace {

TEST(ShapeTables, ReadAlikeHoweverTheyAreSaved) {
  for (const std::string table : {
           "m,n,k,type,alpha,calls\n6,5,4,f16,0.5,7\n",
           "\xef\xbb\xbfM;N;K;DType;Alpha;Count\r\n6;5;4;FP16;0,5;7\r\n;;;;;\r\n",
           "Shapes of the model, with m and n and "
           "k\n\nm\tn\tk\ttype\talpha\tcalls\n\n6\t5\t4\thalf\t3\t7",
           "sep=,\n m , n , k , Data Type , alpha , Call Count ,\n 6 , 5 , 4 , f16 , 3 , 7 ,\n",
           "\"m\",\"n\",\"k\",\"type\",\"alpha\",\"calls\"\n\"6\",\"5\",\"4\",\"f16\",\"3\","
           "\"7\"\n",
           ",calls,alpha,type,k,n,m\n0,7.0,3.0,torch.float16,4.0,5.0,6.0\nTotal,7,,,,,\n",
           "\"layer, or name\";M (rows);N;K;type;alpha;calls\n\"fc #a; b\";6;5;4;f16;3;7\n",
           "name,m,n,k,type,alpha,calls\n\"two\n\nlines\",6,5,4,f16,3,7\nTotal:,6,5,4,,3,7\n",
           "# m n k type alpha calls\n6 5 4 f16 3 7 # a comment\n# 1 1 1 f16 1 1\n",
           "| m | n | k | type | alpha | calls |\n|---|---|---|---|---|---|\n| 6 | 5 | 4 | f16 | 3 "
           "| 7 |",
           "m,n,k,type,alpha,calls\n6,5,4,f16,3,3\nk,n,m,type,alpha,calls\n4,5,6,f16,3,4\n",
           "      1 m,n,k,type,alpha\n      7 6,5,4,f16,3\n",
           "0: m,n,k,type,alpha,calls\n0: 6,5,4,f16,3,7\n",
           "m,n,k,rocblas_us,type,alpha,calls,solution\n6,5,4,1,f16,3,7,Gemm_Rocblas_12\n",
       }) {
    EXPECT_EQ(problems_in(table), Texts{"7 x f16 f16 NN 1 6 5 4 alpha=2"}) << table;
  }
}

TEST(ShapeTables, LettersForTransposesMeanColumnMajor) {
  const Texts swapped{"1 x f32 f32 NT 1 5 6 4 ldb=9"};
  EXPECT_EQ(problems_in("type,transA,transB,m,n,k,lda\ns,T,N,6,5,4,9"), swapped);
  EXPECT_EQ(problems_in("type,trans,m,n,k,lda\ns,TN,6,5,4,9"), swapped);
  EXPECT_EQ(problems_in("type,a_t,order,m,n,k,lda\ns,1,column,6,5,4,9"), swapped);
  const Texts kept{"1 x f32 f32 TN 1 6 5 4 lda=9"};
  EXPECT_EQ(problems_in("type,trans_a,m,n,k,lda\ns,TRUE,6,5,4,9"), kept);
  EXPECT_EQ(problems_in("type,transA,order,m,n,k,lda\ns,T,row,6,5,4,9"), kept);
}

TEST(ShapeTables, HaveOneOrderWhicheverRowShowsIt) {
  for (const std::string rows : {"6,5,4,h,N,N\n6,5,4,h,,\n", "6,5,4,h,,\n6,5,4,h,N,N\n"})
    EXPECT_EQ(problems_in("m,n,k,dtype,transA,transB\n" + rows), Texts{"2 x f16 f16 NN 1 5 6 4"});
}

TEST(ShapeTables, OperandsMayHaveOrdersOfTheirOwn) {
  for (const std::string table :
       {"m,n,k,type,layout\n6,5,4,h,rcr", "m,n,k,type,ALayout,BLayout,CLayout\n6,5,4,h,Row,Col,Row",
        "m,n,k,A,B,C\n6,5,4,f16:row,f16:column,f16:row",
        "m,n,k,A,B,C\n5,6,4,f16:row,f16:column,f16:column"}) {
    EXPECT_EQ(problems_in(table), Texts{"1 x f16 f16 NT 1 6 5 4"}) << table;
    EXPECT_EQ(warnings_of(table), Texts{}) << table;
  }
}

TEST(ShapeTables, OfTwoColumnsForOneFieldThePlainerHeadingCounts) {
  EXPECT_EQ(problems_in("b,type,m,n,k,dtype,batch_count\n9,dense,6,5,4,f16,3"),
            Texts{"1 x f16 f16 NN 3 6 5 4"});
}

TEST(ShapeTables, AnOptionThatIsOnLeavesItsRowUntuned) {
  for (const std::string option : {"scaleAB", "scaleD", "Use TF32", "quant_type", "swizzleB",
                                   "relu", "trans_c", "unheard_of"}) {
    const ProblemList list = read_problem_lists(
        {{"log", "m,n,k,trans_b," + option + "\n6,5,4,1,True\n3,2,1,1,False\n3,2,1,1,\n"}});
    ASSERT_EQ(list.problems.size(), 1U) << option;
    EXPECT_EQ(list.problems[0].count, 2U);
    EXPECT_EQ(list.untuned.at(0).flops, 240);
  }
}

TEST(ShapeTables, AnUnknownColumnIsNotTakenForHarmless) {
  for (const auto& [heading, cells] : std::vector<NamedText>{{"math", "tf32 default"},
                                                             {"op", "syrk qkv_proj"},
                                                             {"bs", "8 1"},
                                                             {"groups", "4.0 1"},
                                                             {"triangle", "L none"}}) {
    const std::string table = "m,n,k," + heading + "\n6,5,4," + replaced(cells, " ", "\n3,2,1,");
    const ProblemList list = read_problem_lists({{"log", table + "\n"}});
    EXPECT_EQ(list.problems.size(), 1U) << heading;
    EXPECT_EQ(list.untuned.at(0).flops, 240) << heading;
  }
}

TEST(ShapeTables, LabelsAndMeasurementsAreHarmless) {
  EXPECT_EQ(problems_in("ID,Model,m,n,k,type,cu_num,kernelName,cta_m,us,GB/s,Mine (ms),ours\n"
                        "1,llama,6,5,4,h,304,a,128,12,900,3,0.25\n"),
            Texts{"1 x f16 f16 NN 1 6 5 4"});
}

TEST(ShapeTables, AChecksOutcomeIsNoOption) {
  EXPECT_EQ(problems_in("m,n,k,type,Verified,B_transposed\n6,5,4,h,True,True"),
            Texts{"1 x f16 f16 NT 1 6 5 4"});
}

TEST(ShapeTables, CutlassRoundsF32OnTensorCores) {
  const ProblemList list = read_problem_lists(
      {{"log", "m,n,k,type,op_class\n6,5,4,f32,tensorop\n6,5,4,f32,simt\n6,5,4,f16,tensorop\n"}});
  EXPECT_EQ(list.problems.size(), 2U);
  EXPECT_TRUE(contains(list.untuned.at(0).reason, "TF32"));
}

TEST(ShapeTables, WhatIsAssumedOrLeftOutIsSaid) {
  const std::string second = "in 1 line, the first at log:2: ";
  EXPECT_EQ(
      warnings_of("m,n,k,calls,Time\n6,5,4,1,0.1\n6,5,4,0,0.1\n6,5\n"),
      (Texts{second + "no type is given, so it is f32 unless --set type=... names one",
             second +
                 "the table gives no layout, so it is assumed to be row-major, with A as "
                 "m x k and B as k x n; columns 'trans_a', 'trans_b' and 'order' can say otherwise",
             second + "these columns are not used: time",
             "skipped 1 line, the first at log:3: a problem without calls",
             "skipped 1 line, the first at log:4: a torn row, with fewer cells than the header"}));
}

TEST(ShapeTables, AnAmbiguousOrWrongCellIsAnError) {
  for (const auto& [row, message] : std::vector<NamedText>{
           {"1.024,5,4,f16,1,9", "m must be a whole number from 0 to"},
           {"\"1,024\",5,4,f16,1,9", "m must be a whole number"},
           {"6,5,4,f16,1.000,9", "the count of calls must be a whole number"},
           {"1,024,5,4,f16,1,9", "the row has 7 cells, and the header 6"},
           {"6,-5,4,f16,1,9", "n must be a whole number"},
           {"6,5,4,\"f16,1,9\n6,5,4,f16,1,9", "a quote is not closed"},
           {"6,5,,f16,1,9", "k is missing"},
           {"#DIV/0!,5,4,f16,1,9", "m must be a whole number"},
           {"6,5,4,f16,1, #N/A", "lda must be a whole number"},
           {"6,5,4,f17,1,9", "unknown type 'f17'"},
           {"6,5,4,f16,1,3", "lda is 3, but the row-major matrix needs 4 or more"}}) {
    const std::string table = "m,n,k,type,calls,lda\n6,5,4,f16,1,9\n" + row + "\n";
    EXPECT_TRUE(fails_with("log:3: " + message, [&] { problems_in(table); }));
  }
}

TEST(ShapeTables, OtherFamiliesGoByTheirParametersNames) {
  EXPECT_EQ(problems_in("Seq Len Q,seq_len_k,dtype,causal,count\n8,9.0,BFloat16,True,3\n"
                        "filter_h;in_layout\n3;nhwgc\n"),
            (Texts{"3 x attention seq_len_q=8 seq_len_k=9 type=bf16 causal=true",
                   "1 x conv filter_h=3 in_layout=NHWGC"}));
}

TEST(NativeLines, ReadBackWhatIsWritten) {
  for (const std::string& line : {kRocblasBench, kLtBench, kMiopen}) {
    const std::string own = native_line(read_problem_lists({{"log", line}}).problems.at(0));
    EXPECT_EQ(problems_in(own), problems_in(line));
  }
}

TEST(NativeLines, AMistakeNamesTheLineAndTheCause) {
  for (const auto& [words, message] :
       std::vector<NamedText>{{"m=-1", "m must be a whole number"},
                              {"lda=1.024", "lda must be a whole number"},
                              {"m=1 m=2", "m is given twice"},
                              {"m=1 n", "expected NAME=VALUE"},
                              {"q=1", "family 'gemm' has no parameter 'q'"}}) {
    const std::string line = "gemm " + words;
    EXPECT_TRUE(fails_with("log:1: " + message, [&] { problems_in(line); }));
  }
}

TEST(Csv, QuotesHideSeparatorsAndFormulasStayText) {
  EXPECT_EQ(split_cells(" a ,\"b,c\",,d\\", ','), (Texts{"a", "b,c", "", "d\\"}));
  EXPECT_EQ(text_cell("f16", ','), "f16");
  EXPECT_EQ(text_cell("=1+1", ','), "'=1+1");
  EXPECT_EQ(text_cell("a \"b\", c", ','), "\"a \"\"b\"\", c\"");
}

}  // namespace
}  // namespace ksweep::interop::shape_table_test
