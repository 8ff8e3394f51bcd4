#include "rank_worker/executor/input_set.hpp"

#include "rank_worker/executor/guarded_buffer.hpp"

namespace ksweep::worker {

std::uint64_t checksum(CheckKernels& kernels, const InputSet& inputs) {
  device::Report* const report = kernels.clear_reports(1);
  for (const InputSet::BufferData& stored : inputs.buffers) {
    if (!stored.initial) continue;
    for (const Memory* guarded : {&std::as_const(*stored.initial), &stored.expected}) {
      const std::int64_t words = static_cast<std::int64_t>(guarded->bytes()) / kWordBytes;
      if (words > 0) kernels.run("ks_checksum", words, report, guarded->data(), words);
    }
  }
  return kernels.read_reports().front().checksum;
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
    for (const InputSet::BufferData& stored : inputs->buffers) {
      if (!stored.initial) continue;
      sum += stored.expected.bytes() + stored.responses.bytes() +
             (stored.initial->bytes() / static_cast<std::size_t>(stored.initial.use_count()));
    }
  }
  return sum;
}

}  // namespace ksweep::worker
