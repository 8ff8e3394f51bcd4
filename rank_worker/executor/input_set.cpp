#include "rank_worker/executor/input_set.hpp"

#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {

void set_tolerance(device::Allowance& allowance, const Tolerance& tolerance) {
  allowance.absolute = tolerance.absolute;
  allowance.relative = tolerance.relative;
  allowance.of_size = tolerance.of_size;
  allowance.of_scale = tolerance.of_scale;
  allowance.of_reach = tolerance.of_reach;
  allowance.near_zero = tolerance.near_zero;
  allowance.scale_of_size = tolerance.scale_of_size;
  allowance.in_place = tolerance.in_place;
}

std::uint64_t checksum(CheckKernels& support, const InputSet& inputs) {
  device::Report* const report = support.clear_reports(1);
  for (const InputSet::Images& images : inputs.buffers) {
    if (!images.initial) continue;
    for (const Memory* image : {&std::as_const(*images.initial), &images.expected}) {
      const std::int64_t words = static_cast<std::int64_t>(image->bytes()) / kWordBytes;
      if (words > 0) support.run("ks_checksum", words, report, image->data(), words);
    }
  }
  return support.read_reports().front().checksum;
}

std::vector<InputSet*> ProblemData::sets() {
  std::vector<InputSet*> all{&first};
  for (ExtraInputs* extra : {&other, &coarse, &last_term, &wide}) {
    for (InputSet& inputs : extra->sets) all.push_back(&inputs);
  }
  return all;
}

std::size_t ProblemData::bytes() {
  std::size_t sum = 0;
  for (const InputSet* inputs : sets()) {
    for (const InputSet::Images& images : inputs->buffers) {
      if (!images.initial) continue;
      sum += images.expected.bytes() + images.responses.bytes() +
             (images.initial->bytes() / static_cast<std::size_t>(images.initial.use_count()));
    }
  }
  return sum;
}

}  // namespace ksweep::worker
