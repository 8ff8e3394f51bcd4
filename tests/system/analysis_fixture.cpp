#include "tests/system/analysis_fixture.hpp"

#include "common/manifest/manifest.hpp"
#include "common/support/text.hpp"
#include "results/hdf5/result_file.hpp"
#include "tests/support/first_values.hpp"

namespace ksweep::test {

MadeUp::MadeUp(const std::string& family, DeviceFacts device)
    : family_(load_family(Path(KSWEEP_SOURCE_DIR) / "configs/kernels" / family / "kernel.toml")),
      device_(std::move(device)) {
  run.mode = "cold";
  run.families = {info_of(family_)};
  run.workers = {{"node", device_, "compiler"}};
}

Record& MadeUp::add(const Json& values, double time_us, double spread) {
  GivenValues given;
  for (const auto& [name, value] : values.items()) given[name] = from_json(value);
  Scope scope = scope_with(family_, device_, given);
  Record& record = records_.emplace_back(
      Record{.family = family_.name,
             .trial = scope.trial(),
             .time_us = time_us,
             .flops = scope.real(family_.operation.flops.value_or(Expression(0)))});
  for (int step = -4; step <= 4; ++step)
    record.outcome.samples_us.push_back(static_cast<float>(time_us * (1 + (spread * step / 4))));
  return record;
}

Record& MadeUp::fail(const Json& values, Status status, const std::string& message) {
  Record& record = add(values, NAN);
  record.outcome = {status, message};
  return record;
}

void MadeUp::save(const Path& file) const {
  Results results;
  results.add(run);
  for (const Record& record : records_) results.add(record);
  write_result_file(results, file, file);
}

std::string Analysis::output(const std::string& arguments, int exit_status) {
  const Finished finished = ksweep(arguments);
  EXPECT_TRUE(exited(finished, exit_status)) << arguments;
  return finished.out;
}

Json Analysis::json(const std::string& arguments, int exit_status) {
  return Json::parse(output(arguments, exit_status));
}

::testing::AssertionResult Analysis::refuses(const std::string& arguments,
                                             const std::string& phrase) {
  const Finished finished = ksweep(arguments);
  return finished.exit_status == 2 ? contains(finished.err, phrase) : exited(finished, 2);
}

Finished Analysis::python(const std::string& arguments) {
  const std::string chosen = environment("KSWEEP_TEST_PYTHON");
  return program(shell_quote(chosen.empty() ? "/usr/bin/python3" : chosen) + " " + arguments);
}

std::string tabbed(std::string text) {
  std::ranges::replace(text, '|', '\t');
  return text;
}

}  // namespace ksweep::test
