#include "tests/unit/fixtures.hpp"

#include "common/manifest/manifest.hpp"
#include "common/support/error.hpp"
#include "common/sweep/sweep.hpp"

namespace ksweep {

void PrintTo(const Value& value, std::ostream* out) { *out << value.repr(); }
void PrintTo(Status status, std::ostream* out) { *out << name_of(status); }

::testing::AssertionResult contains(const std::string& text, const std::string& part) {
  if (text.find(part) != std::string::npos) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << "expected <" << part << "> in <" << text << ">";
}

::testing::AssertionResult fails_with(const std::string& part,
                                      const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    return contains(error.what(), part);
  }
  return ::testing::AssertionFailure() << "expected an error with <" << part << ">";
}

std::string replaced(std::string text, const std::string& from, const std::string& to) {
  return text.replace(text.find(from), from.size(), to);
}

Path Folder::write(const std::string& name, const std::string& text) const {
  Path path = *this / name;
  std::filesystem::create_directories(path.parent_path());
  write_file(path, text);
  return path;
}

DeviceFacts test_device() { return facts_of_architecture("gfx90a"); }

Family family_of(const std::string& manifest) {
  const std::string source = "void scale(); void plain(); void fill();\n";
  return parse_family({{"kernel.toml", manifest}, {{"scale.hip", source}, {"plain.hip", source}}});
}

Sweep sweep_of(const std::string& parameters, const std::string& constraints) {
  return whole_sweep(family_of("constraints = [" + constraints + R"(]
name = 'scale'
source = 'scale.hip'
buffers.y = { type = 'f32', role = 'out', size = 1 }
launch = [{ entry = 'scale', grid = 1, block = 1, args = [] }]
reference = [{ entry = 'plain', grid = 1, block = 1, args = [] }]
)" + parameters));
}

RunInfo run_of(std::int64_t index, const Texts& devices) {
  RunInfo run;
  run.index = index;
  run.started = fmt::format("2024-01-01T00:00:{:02}Z", index);
  run.mode = "cold";
  run.families.push_back(
      {"scale", {"n"}, {"BLOCK"}, {{"kernel.toml", "manifest"}, {{"scale.hip", "source"}}}});
  for (const std::string& name : devices) {
    run.workers.push_back({"node", test_device(), "compiler 1", 4});
    run.workers.back().device.name = name;
  }
  return run;
}

Record passed(TrialId id, double time_us) {
  return {
      .family = "scale", .trial = {id, {64}, {static_cast<std::int64_t>(id)}}, .time_us = time_us};
}

Record ended(TrialId id, Status status) {
  Record record = passed(id, NAN);
  record.outcome.status = status;
  return record;
}

}  // namespace ksweep
