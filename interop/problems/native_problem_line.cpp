#include "interop/problems/problem_list.hpp"

#include <boost/algorithm/string/case_conv.hpp>

#include "common/family/domain_values.hpp"
#include "common/manifest/manifest.hpp"
#include "common/support/parse.hpp"
#include "interop/blas/blas_call.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

bool is_family(std::string_view name) {
  return name == "gemm" || name == "scaled_gemm" || name == "attention" || name == "conv";
}

}  // namespace

const Family* listed_family(std::string_view name) {
  static std::map<std::string, Family, std::less<>> loaded;
  if (!is_family(name)) return nullptr;
  if (!loaded.contains(name)) loaded.emplace(name, load_family(builtin_family(std::string(name))));
  return &loaded.find(name)->second;
}

LineContent read_named_values(const Family& family, const std::vector<NamedText>& given,
                              std::string why_untuned) {
  ListedProblem problem{family.name, {}};
  for (const auto& [name, raw] : given) {
    if (name == "calls") {
      problem.count = parse_calls(raw);
      continue;
    }
    if (name == "ran") {
      if (raw.find(':') == std::string::npos)
        fail("ran must be LIBRARY:ALGORITHM, not '{}'", excerpt(raw));
      problem.ran = raw;
      continue;
    }
    const std::size_t index = family.parameter_index(name);
    if (index >= family.problem_size) fail("{} belongs to the config, not to the problem", name);
    if (find_named(problem.values, name) != nullptr) fail("{} is given twice", name);
    std::string text = lower(excerpt(raw));
    if (name.ends_with("layout")) boost::to_upper(text, std::locale::classic());
    const std::string_view fp8 = name == "a_type" || name == "b_type" ? fp8_type_named(text) : "";
    if (!fp8.empty()) {
      text = fp8;
    } else if (family.name == "gemm" && name == "type" && is_tf32(text)) {
      text = "tf32";
    } else if (name.ends_with("type")) {
      const auto type = type_named(text);
      if (const auto* unsupported = std::get_if<Unsupported>(&type)) {
        why_untuned = unsupported->reason;
        continue;
      }
      text = std::get<std::string_view>(type);
    }
    const Parameter& parameter = family.parameters[index];
    // A parameter whose default is computed has no kind. All but the types and layouts are sizes.
    const bool is_size =
        parameter.kind == ValueKind::integer ||
        (parameter.kind == ValueKind::any && !name.ends_with("type") && !name.ends_with("layout"));
    const Value value =
        is_size ? Value(parse_count(name, text, kLargestSize)) : parameter.parse(text);
    problem.values.push_back({name, value});
  }
  if (!why_untuned.empty()) return Unsupported{why_untuned, problem.count, flops_of(problem)};
  return std::vector{std::move(problem)};
}

double flops_of(const ListedProblem& problem) {
  const Family& family = *listed_family(problem.family);
  Scope scope(family, DeviceFacts{});
  for (std::size_t i = 0; i < family.problem_size; ++i) {
    const Parameter& parameter = family.parameters[i];
    const NamedValue* given = find_named(problem.values, parameter.name);
    scope.set(i, given != nullptr ? parameter.coerce(given->value)
                                  : DomainValues(parameter, parameter.domain, scope).at(0));
  }
  return scope.real(*family.operation.flops) * static_cast<double>(problem.count);
}

bool is_native_line(std::string_view line) {
  const std::size_t end = line.find_first_of(" \t\f\v");
  if (end == kNotFound || !is_family(lower(line.substr(0, end)))) return false;
  const auto first = split_assignment(trim(line.substr(end)));
  return first && is_identifier(first->name);
}

LineContent read_native_line(std::string_view line) {
  const auto parts = words(line);
  std::vector<NamedText> given;
  for (const std::string_view word : std::span(parts).subspan(1)) {
    const auto assignment = split_assignment(word);
    if (!assignment) fail("expected NAME=VALUE, not '{}'", excerpt(word));
    given.push_back({lower(excerpt(assignment->name)), std::string(assignment->value)});
  }
  return read_named_values(*listed_family(lower(parts.front())), given);
}

bool is_interposer_line(std::string_view line) {
  return line.starts_with("untuned flops=") || line.starts_with("blas_library name=");
}

LineContent read_interposer_line(std::string_view line) {
  // The last value may hold spaces.
  const auto rest_after = [&](std::string_view key) {
    const std::size_t at = line.find(key);
    if (at == kNotFound) fail("{} is missing", trim(key.substr(0, key.size() - 1)));
    return trim(line.substr(at + key.size()));
  };
  const std::string_view first = split_assignment(words(line).at(1)).value().value;
  if (line.starts_with("untuned"))
    return Unsupported{sanitize_output(rest_after(" reason="), 200), 1,
                       parse_real(first).value_or(NAN)};
  LineContent content;
  content.library = fmt::format("{}={}", first, rest_after(" path="));
  return content;
}

std::string problem_words(const ListedProblem& problem) {
  std::string line = problem.family;
  for (const NamedValue& given : problem.values)
    line.append(" ").append(given.name).append("=").append(given.value.str());
  return line;
}

std::string native_line(const ListedProblem& problem) {
  return fmt::format("{}{}{} calls={}\n", problem_words(problem),
                     problem.ran.empty() ? "" : " ran=", problem.ran, problem.count);
}

}  // namespace ksweep::interop
