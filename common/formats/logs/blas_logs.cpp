#include "common/formats/logs/blas_logs.hpp"

#include <algorithm>
#include <array>
#include <cctype>

#include "common/formats/logs/blas_call.hpp"
#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

struct Alias {
  std::string_view name, field;
};

constexpr auto kBenchFlags = std::to_array<Alias>({
    {"f", "function"},
    {"r", "type"},
    {"precision", "type"},
    {"sizem", "m"},
    {"sizen", "n"},
    {"sizek", "k"},
    {"transposea", "transa"},
    {"transposeb", "transb"},
    {"batch", "batch_count"},
    {"i", "iters"},
    {"bsa", "stride_a"},
    {"bsb", "stride_b"},
    {"bsc", "stride_c"},
});

std::string_view unquoted(std::string_view text) {
  text = trim(text);
  text.remove_prefix(std::min(text.find_first_not_of("'\""), text.size()));
  return text.substr(0, text.find_last_not_of("'\"") + 1);
}

bool is_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word != "-nan" && word != "-inf" &&
         (word[1] == '-' || std::isalpha(static_cast<unsigned char>(word[1])) != 0);
}

/// Flags that ksweep does not know are passed over: every release adds some.
BlasCall read_flags(std::string_view record) {
  BlasCall call;
  call.raises_leading_dimensions = true;
  const auto parts = words(record.substr(0, record.find_first_of("|&;<>")));
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (!is_flag(parts[i])) continue;
    const std::string_view word = parts[i].substr(parts[i].starts_with("--") ? 2 : 1);
    const std::string_view name = word.substr(0, word.find('='));
    std::string_view value = word.substr(std::min(name.size() + 1, word.size()));
    if (name.size() == word.size())
      value = i + 1 == parts.size() || is_flag(parts[i + 1]) ? "true" : parts[++i];
    const Alias* alias = find_named(kBenchFlags, name);
    call.set(alias == nullptr ? name : alias->field, unquoted(value));
  }
  return call;
}

LineContent bench_content(const BlasCall& call) {
  // The logger writes these in this order.
  if (call.has("lda") && call.has("alpha") && !call.has("ldc")) fail("it ends before --ldc");
  return call.content();
}

/// From the `name=value` words of a text.
std::string_view value_in(std::string_view text, std::string_view name,
                          std::string_view otherwise = {}) {
  for (std::size_t at = 0; (at = text.find(name, at)) != kNowhere; at += name.size()) {
    const std::string_view rest = text.substr(at + name.size());
    if ((at == 0 || text[at - 1] == ' ') && rest.starts_with('='))
      return rest.substr(1, rest.find(' ') - 1);
  }
  return otherwise;
}

std::string_view descriptor(std::string_view record, std::string_view name) {
  const std::size_t at = record.find(fmt::format(" {}desc=[", name));
  const std::size_t end = record.find(']', at);
  if (end == kNowhere) fail("{}desc is missing", name);
  const std::size_t first = record.find('[', at) + 1;
  return record.substr(first, end - first);
}

void set_epilogue(BlasCall& call, std::string_view epilogue) {
  epilogue.remove_prefix(std::min(epilogue.find('_') + 1, epilogue.size()));
  if (epilogue == "bias" || epilogue == "relu_bias" || epilogue == "gelu_bias") {
    call.set("bias_vector", "true");
    epilogue = epilogue.substr(0, epilogue == "bias" ? 0 : 4);
  }
  if (epilogue != "default") call.set("activation_type", epilogue);
}

}  // namespace

LineContent read_rocblas_bench(std::string_view record) {
  BlasCall call = read_flags(record);
  if (call.has("yaml")) return Unsupported{"rocblas-bench --yaml; give ksweep that file"};
  if (!call.has("function") && !call.has("m")) return Unsupported{"not a problem line"};
  if (auto other = call.set_function(call.text("function", "gemm"))) return *other;
  call.set("type", call.text("type", "f32"));
  call.set("call_count", call.text("iters") == "0" ? "" : call.text("iters"));
  if (call.text("function").find("batched") != kNowhere && call.has("lda") &&
      !call.has("batch_count"))
    fail("it ends before --batch_count");
  return bench_content(call);
}

LineContent read_hipblaslt_bench(std::string_view record) {
  BlasCall call = read_flags(record);
  if (!call.has("m") && !call.has("api_method")) return Unsupported{"not a problem line"};
  if (call.has("api_method") && call.has("ldd") && !call.has("compute_type") && !call.has("type"))
    fail("it ends before --compute_type");
  call.set("type", call.text("type", "f16"));
  return bench_content(call);
}

LineContent read_blas_profile(std::string_view record) {
  const std::size_t end = record.find('}');
  if (end == kNowhere) fail("the closing brace is missing");
  BlasCall call;
  call.raises_leading_dimensions = true;
  for (const std::string_view entry : split(record.substr(1, end - 1), ',')) {
    const std::size_t colon = std::min(entry.find(':'), entry.size());
    const std::string_view key = unquoted(entry.substr(0, colon));
    call.set(key == "batch" ? "batch_count" : key,
             unquoted(entry.substr(std::min(colon + 1, entry.size()))));
  }
  if (auto other = call.set_function(call.text("rocblas_function", call.text("function"))))
    return *other;
  if (!call.has("call_count") && call.text("iters") != "0")
    call.set("call_count", call.text("iters"));
  return call.content();
}

LineContent read_rocblas_trace(std::string_view record) {
  const auto cells = split(record, ',');
  const std::string_view function = cells.front();
  BlasCall call;
  if (auto other = call.set_function(function)) return *other;
  // A complex scalar takes two cells.
  if (call.text("type") == "c" || call.text("type") == "z" || record.find("_c,") != kNowhere)
    return Unsupported{"complex numbers"};
  const bool extended = function.find("_ex") != kNowhere;
  const bool strided = function.find("_strided") != kNowhere;
  std::size_t next = 1;
  const auto take = [&](std::string_view fields, bool present = true) {
    for (const std::string_view field : words(present ? fields : "")) {
      if (next == cells.size() || trim(cells[next]).empty()) fail("it ends before {}", field);
      call.set(field, trim(cells[next++]));
    }
  };
  const auto matrix = [&](std::string_view type, std::string_view pitch, std::string_view stride) {
    take("address");
    take(type, extended);
    take(pitch);
    take(stride, strided);
  };
  take("transa transb m n k alpha");
  matrix("a_type", "lda", "stride_a");
  matrix("b_type", "ldb", "stride_b");
  take("beta");
  matrix("c_type", "ldc", "stride_c");
  if (extended) matrix("d_type", "ldd", "stride_d");
  take("batch_count", function.find("_batched") != kNowhere);
  take("compute_type", extended);
  return call.content();
}

LineContent read_blaslt_trace(std::string_view record) {
  const std::array matrices{descriptor(record, "a"), descriptor(record, "b"),
                            descriptor(record, "c"), descriptor(record, "d")};
  const std::string_view operation = descriptor(record, "compute");
  if (record.starts_with("[trace]") && value_in(record, "beta").empty())
    fail("it ends before beta");
  constexpr std::array<std::array<std::string_view, 3>, 4> kFields{{{"a_type", "lda", "stride_a"},
                                                                    {"b_type", "ldb", "stride_b"},
                                                                    {"c_type", "ldc", "stride_c"},
                                                                    {"d_type", "ldd", "stride_d"}}};
  BlasCall call;
  std::array<bool, 4> by_rows{};
  for (std::size_t i = 0; i < matrices.size(); ++i) {
    const std::string_view matrix = matrices.at(i);
    call.set(kFields.at(i)[0], value_in(matrix, "type"));
    call.set(kFields.at(i)[1], value_in(matrix, "ld"));
    call.set(kFields.at(i)[2],
             value_in(matrix, "stridedbatchoffset", value_in(matrix, "batch_stride", "0")));
    const std::string_view order = value_in(matrix, "order", "order_col");
    if (order != "order_col" && order != "order_row") return Unsupported{"a tiled matrix layout"};
    by_rows.at(i) = order == "order_row";
  }
  call.column_major = !by_rows[3];
  const bool trans_a = value_in(operation, "transa", "op_n") != "op_n";
  const bool trans_b = value_in(operation, "transb", "op_n") != "op_n";
  call.set("transa", trans_a != (by_rows[0] != by_rows[3]) ? "t" : "n");
  call.set("transb", trans_b != (by_rows[1] != by_rows[3]) ? "t" : "n");
  call.set("m", value_in(matrices[3], "rows"));
  call.set("n", value_in(matrices[3], "cols"));
  call.set("k", value_in(matrices[0], trans_a ? "rows" : "cols"));
  call.set("batch_count",
           value_in(matrices[3], "batchcount", value_in(matrices[3], "batch_count")));
  for (const std::string_view scalar : {"alpha", "beta"})
    call.set(scalar, value_in(record, scalar));
  call.set("compute_type", value_in(operation, "computetype"));
  set_epilogue(call, value_in(operation, "epilogue"));
  const std::string_view bias_type =
      value_in(operation, "biasdatatype", value_in(operation, "biastype"));
  if (bias_type.starts_with("r_")) call.set("bias_type", bias_type);
  if (by_rows[3] && call.has("bias_vector"))
    return Unsupported{"a bias on the rows of a row-major output"};
  return call.content();
}

/// `gemmtunableop_half_tn,tn_64_32_16_ld_16_16_64,...`
LineContent read_tunable_op(std::string_view record) {
  const auto cells = split(record, record.find(',') == kNowhere ? ';' : ',');
  const std::string_view name = unquoted(cells.front());
  const std::size_t type = name.find('_') + 1;
  const std::string_view operation = name.substr(0, name.find("tunableop"));
  if (cells.size() < 2 && !operation.starts_with("gemm")) return Unsupported{"not a problem line"};
  if (operation == "scaledgemm") return Unsupported{"8-bit or 4-bit floating point"};
  if (operation != "gemm" && operation != "gemmandbias" && operation != "gemmstridedbatched")
    return Unsupported{"not a problem line"};
  const auto parts = split(cells.size() < 2 ? "" : unquoted(cells[1]), '_');
  if (parts.size() < 4 || parts[0].size() != 2) fail("expected a signature such as tn_64_64_64");
  BlasCall call;
  // PyTorch records the pitch of a matrix with one line as it finds it.
  call.raises_leading_dimensions = true;
  call.set("type", name.substr(type, name.rfind('_') - type));
  call.set("transa", parts[0].substr(0, 1));
  call.set("transb", parts[0].substr(1));
  const auto set_after = [&](std::vector<std::string_view>::const_iterator tag,
                             std::string_view fields) {
    for (const std::string_view field : words(tag == parts.end() ? "" : fields)) {
      if (++tag == parts.end() || tag->empty()) fail("the signature ends before {}", field);
      call.set(field, *tag);
    }
  };
  set_after(parts.begin(), "m n k");
  set_after(std::ranges::find(parts, "b"), "batch_count");
  set_after(std::ranges::find(parts, "ld"), "lda ldb ldc");
  if (operation == "gemmandbias") call.set("bias_vector", "true");
  return call.content();
}

}  // namespace ksweep
