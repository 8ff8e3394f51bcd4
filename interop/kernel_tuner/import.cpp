#include <algorithm>

#include "common/manifest/manifest.hpp"
#include "common/support/error.hpp"
#include "common/support/format.hpp"
#include "common/support/parse.hpp"
#include "interop/import.hpp"
#include "interop/kernel_tuner/json_members.hpp"
#include "interop/problems/text_scan.hpp"

namespace ksweep::interop {
namespace {

/// Old releases of Kernel Tuner give a failure this time.
constexpr double kFailedTime = 1e20;

struct OutcomeName {
  std::string_view name;
  Status status;
};

/// The names of outcomes in T4, and then in Kernel Tuner.
constexpr auto kOutcomeNames = std::to_array<OutcomeName>({
    {"correct", Status::pass},
    {"compile", Status::build_error},
    {"runtime", Status::crash},
    {"correctness", Status::wrong},
    {"constraints", Status::invalid},
    {"timeout", Status::timeout},
    {"InvalidConfig", Status::invalid},
    {"CompilationFailedConfig", Status::build_error},
    {"RuntimeFailedConfig", Status::crash},
});

/// The names that T4 files give a kernel's time, without spaces and underscores.
constexpr auto kTimeNames =
    std::to_array<std::string_view>({"time", "runtime", "duration", "totalduration",
                                     "kernelduration", "kerneltime", "executiontime"});

Outcome outcome_of(const std::string& word) {
  const OutcomeName* known = find_named(kOutcomeNames, word);
  if (word == "correct") return {};
  return {known == nullptr ? Status::crash : known->status,
          "recorded as " + sanitize_output(word, 200)};
}

/// The value as a number, also if it is given as text; otherwise NaN.
double number_of(const Json& value) {
  if (value.is_string()) return parse_real(from_json(value).text()).value_or(NAN);
  return value.is_number() ? value.get<double>() : NAN;
}

double number_at(const Json& object, const std::string& key) {
  return has(object, key) ? number_of(object[key]) : NAN;
}

/// The microseconds in a unit, if it is one of time. Files of the Benchmark Hub say `miliseconds`.
std::optional<double> microseconds_in(const std::string& unit) {
  std::string word = lower(trim(unit));
  std::erase_if(word, [](char c) { return c == '[' || c == ']' || c == '(' || c == ')'; });
  const auto is = [&](std::string_view letters, std::string_view prefix) {
    const std::string seconds = std::string(letters) + 's';
    return word == seconds || word.starts_with(seconds + "ec") ||
           (word.starts_with(prefix) && contains(word, "sec")) || word == std::string(prefix) + 's';
  };
  if (is("m", "milli") || is("m", "mili")) return 1e3;
  if (is("u", "micro") || is("µ", "micro") || is("μ", "micro")) return 1;
  if (is("n", "nano")) return 1e-3;
  if (is("", "sec")) return 1e6;
  return std::nullopt;
}

/// The same, but throws if the text is neither empty nor a unit of time.
std::optional<double> stated_unit_us(const std::string& unit) {
  const auto microseconds = microseconds_in(unit);
  if (!microseconds && !trim(unit).empty()) fail("unknown unit of time '{}'", excerpt(unit));
  return microseconds;
}

/// The unit that a file's metadata gives its times, under any spelling of `timeunit`.
std::optional<double> file_unit_us(const Json& metadata) {
  if (!metadata.is_object()) return std::nullopt;
  for (const auto& [key, value] : metadata.items()) {
    const std::string name = lower(key);
    if (name == "timeunit" || name == "time_unit") return stated_unit_us(text_at(metadata, key));
  }
  return std::nullopt;
}

/// The measurement that is the kernel's time, or null: an objective that is a time, else the one
/// named `time`, else one whose name says that it is the kernel's.
Json time_measurement(const Json& item) {
  const Json objectives = list_at(item, "objectives");
  Json best;
  int best_rank = 0;
  for (const Json& measurement : list_at(item, "measurements")) {
    const std::string name = lower(text_at(measurement, "name"));
    const std::string unit = text_at(measurement, "unit");
    std::string letters = name;
    std::erase_if(letters, [](char c) { return c == '_' || c == ' '; });
    const bool named = std::ranges::count(kTimeNames, letters) > 0;
    const bool objective = std::ranges::any_of(
        objectives, [&](const Json& word) { return lower(from_json(word).str()) == name; });
    const int rank = objective && (named || microseconds_in(unit)) ? 3
                     : name == "time"                              ? 2
                                                                   : static_cast<int>(named);
    if (rank > best_rank) best = measurement;
    best_rank = std::max(rank, best_rank);
  }
  return best;
}

/// The file's first measurement of the kernel's time, or else of any time; null if it has none.
Json first_time_in(const std::vector<Json>& items) {
  Json other;
  for (const Json& item : items) {
    if (Json time = time_measurement(item); !time.is_null()) return time;
    for (const Json& measurement : list_at(item, "measurements")) {
      if (other.is_null() && microseconds_in(text_at(measurement, "unit"))) other = measurement;
    }
  }
  return other;
}

/// `time` may name a failure instead. If it is missing, the mean of the samples is used.
void set_times(Record& record, const Json& time, const Json& samples, double time_unit_us,
               double sample_unit_us) {
  double sum_us = 0;
  for (const Json& sample : samples) {
    const double sample_us = number_of(sample) * sample_unit_us;
    if (std::isnan(sample_us)) continue;
    sum_us += sample_us;
    record.outcome.samples_us.push_back(static_cast<float>(sample_us));
  }
  if (number_of(time) < kFailedTime) {
    record.time_us = number_of(time) * time_unit_us;
  } else if (time.is_string() || time.is_number()) {
    if (record.outcome.status == Status::pass) record.outcome = outcome_of(from_json(time).str());
  } else if (sum_us > 0) {
    record.time_us = sum_us / static_cast<double>(record.outcome.samples_us.size());
  }
}

ImportedResults::Entry cache_entry(const Json& header, const Json& item) {
  ImportedResults::Entry entry;
  for (const Json& key : required(header, "tune_params_keys")) {
    const std::string name = from_json(key).str();
    if (!item.contains(name)) fail("'{}' is missing", name);
    entry.config[name] = item[name];
  }
  const Json sizes = list_at(header, "problem_size");
  for (std::size_t i = 0; i < sizes.size(); ++i)
    entry.problem[fmt::format("problem_size_{}", i)] = sizes[i];
  entry.device.name = text_at(header, "device_name");
  Record& record = entry.record;
  // Old caches have the error in place of the objective, whatever that is.
  for (const auto& [key, value] : item.items()) {
    if (!value.is_string() || entry.config.contains(key)) continue;
    const std::string word = value;
    if (key == "__error__" ||
        (word.ends_with("Config") && find_named(kOutcomeNames, word) != nullptr))
      record.outcome = outcome_of(word);
  }
  record.build_s = number_at(item, "compile_time") / 1e3;
  set_times(record, item.value("time", Json()), list_at(item, "times"), 1e3, 1e3);
  return entry;
}

/// KTT writes numbers as text.
void read_numbers(Json& config) {
  for (Json& value : config) {
    const std::string text = from_json(value).str();
    if (const auto integer = parse_integer(text)) {
      value = *integer;
    } else if (const auto real = parse_real(text); real && std::isfinite(*real)) {
      value = *real;
    }
  }
}

/// `first_time` is the file's first measured time, whose unit applies to results that give none.
/// ksweep's own T4 files also give each result's family, problem and device.
ImportedResults::Entry t4_entry(const Json& metadata, const Json& item, const Json& first_time) {
  ImportedResults::Entry entry{.family = text_at(item, "family"),
                               .config = required(item, "configuration")};
  if (!entry.config.is_object()) fail("'configuration' is no object");
  if (text_at(metadata, "autotuner") == "KTT") read_numbers(entry.config);
  if (item.contains("problem") && item["problem"].is_object()) entry.problem = item["problem"];
  entry.device.name = text_at(item, "device", text_at(metadata, "device"));
  Record& record = entry.record;
  record.outcome = outcome_of(text_at(item, "invalidity", "correct"));
  const bool incorrect =
      number_at(item, "correctness") == 0 || item.value("correctness", Json()) == false;
  if (record.outcome.status == Status::pass && incorrect)
    record.outcome = outcome_of("correctness");
  // `times` has no unit of its own. It takes the file's, or else that of the measured time.
  const Json measurement = time_measurement(item);
  const Json time = has(measurement, "value") ? measurement["value"] : Json();
  const auto own_unit_us = stated_unit_us(text_at(measurement, "unit"));
  const double usual_us = stated_unit_us(text_at(first_time, "unit")).value_or(1e3);
  const double unit_us = file_unit_us(metadata).value_or(own_unit_us.value_or(usual_us));
  const double time_unit_us = own_unit_us.value_or(unit_us);
  const Json times = item.value("times", Json::object());
  record.build_s =
      std::fmax(number_at(times, "compilation_time"), number_at(times, "compilation")) * unit_us /
      1e6;
  set_times(record, time, list_at(times, "runtimes"), time_unit_us, unit_us);
  return entry;
}

/// A file's top-level values and, separately, the entries of its `cache` or `results`.
struct Document {
  Json header = Json::object();
  std::string table;
  std::vector<Json> items;
  bool whole = true;
};

Document parse_document(const NamedText& file) {
  Document document;
  std::string top;
  const auto take = [&](int depth, Json::parse_event_t event, Json& parsed) {
    using enum Json::parse_event_t;
    if (depth == 1 && event == key) top = parsed;
    const bool in_table = top == "cache" || top == "results";
    if (in_table) document.table = top;
    if (depth == 1 && !in_table && (event == value || event == object_end || event == array_end))
      document.header[top] = parsed;
    if (depth != 2 || !in_table || event != object_end) return true;
    document.items.push_back(std::move(parsed));
    return false;
  };
  const std::string text = standard_json(file.text, file.name);
  try {
    const Json rest = Json::parse(text, take, true, true);
  } catch (const Json::parse_error& error) {
    document.whole = false;
    if (error.byte < text.size()) parse_json(file.text, file.name);
  } catch (const Json::exception&) {
    parse_json(file.text, file.name);
  }
  return document;
}

}  // namespace

bool is_tuner_results(std::string_view text) {
  return trim(text).starts_with('{') || trim(text).starts_with('[');
}

void read_tuner_results(const ImportedFile& file, ImportedResults& recorded) {
  const Document document = parse_document(file);
  const Json& header = document.header;
  if (document.table.empty())
    fail("{}: has neither the 'cache' of Kernel Tuner nor the 'results' of T4", file.name);
  if (document.items.empty()) fail("{}: holds no result", file.name);
  if (!document.whole) {
    recorded.warnings.push_back(fmt::format("{}: is cut off after {}", file.name,
                                            pluralize(document.items.size(), "result")));
  }
  const bool cache = document.table == "cache";
  const Json first_time = first_time_in(document.items);
  const std::string time_name = text_at(first_time, "name", "time");
  for (const Json& objective :
       cache ? list_at(header, "objective") : list_at(document.items.front(), "objectives")) {
    const std::string word = from_json(objective).str();
    if (lower(word) != lower(time_name))
      recorded.warnings.push_back(
          fmt::format("{}: its objective {} is not read; ksweep ranks by time", file.name,
                      sanitize_output(word, 60)));
  }
  const Json metadata = header.value("metadata", header);
  const std::string stem = Path(file.name).filename().string();
  const std::string name = text_at(header, "kernel_name", stem.substr(0, stem.find('.')));
  std::size_t number = 0;
  for (const Json& item : document.items) {
    try {
      ++number;
      ImportedResults::Entry entry =
          cache ? cache_entry(header, item) : t4_entry(metadata, item, first_time);
      entry.family = as_family_name(entry.family.empty() ? name : entry.family);
      entry.device.backend = "recorded";
      if (entry.device.name.empty()) entry.device.name = "the device of " + stem;
      recorded.describe(entry.family, cache ? "Kernel Tuner" : "T4");
      recorded.add(std::move(entry));
    } catch (const std::exception& error) {
      fail("{}: result {}: {}", file.name, number, error.what());
    }
  }
}

}  // namespace ksweep::interop
