#include "analysis/importing.hpp"

#include <fcntl.h>

#include "common/formats/tuners/rocmlir_results.hpp"
#include "common/formats/tuners/tuner_results.hpp"
#include "common/store/output.hpp"
#include "common/support/error.hpp"
#include "common/support/gzip.hpp"
#include "common/support/text.hpp"

namespace ksweep {
namespace {

constexpr std::string_view kHdf5Signature = "\x89HDF";

/// Leaves the reading of a large file after its first piece.
struct Enough : std::exception {};

std::string first_piece(const Path& path) {
  std::string first;
  try {
    read_pieces(path, [&](std::string_view piece) {
      first = piece;
      throw Enough();
    });
  } catch (const Enough&) {
    return first;
  }
  return {};
}

}  // namespace

void import_file(const Path& path, std::int64_t compute_units, Recorded& recorded) {
  std::string bytes;
  const bool whole = read_pieces(path, [&](std::string_view piece) { bytes += piece; });
  if (bytes.starts_with(kHdf5Signature)) fail("{}: is a result file already", path.string());
  const NamedText file{path, as_text(bytes, path)};
  if (!whole) recorded.warnings.push_back(file.name + ": the compressed file is cut short");
  if (trim(file.text).starts_with('{')) {
    read_tuner_results(file, recorded);
  } else {
    read_rocmlir_results(file, compute_units, recorded);
  }
}

Results read_any_results(const Path& path, std::vector<std::string>& warnings) {
  // A killed job may have left only its journals.
  if (!std::filesystem::exists(path) || path.extension() == ".h5") return read_results(path);
  if (first_piece(path).starts_with(kHdf5Signature)) {
    if (path.extension() != ".gz") return read_results(path);
    const TemporaryFolder folder;
    const Path plain = folder.path() / path.stem();
    const Descriptor file = open_file(plain, O_WRONLY | O_CREAT);
    read_pieces(path, [&](std::string_view piece) { write_all(file, piece, plain); });
    return read_results(plain);
  }
  Recorded recorded;
  import_file(path, 0, recorded);
  Results results = recorded.take("", path);
  warnings.insert(warnings.end(), recorded.warnings.begin(), recorded.warnings.end());
  return results;
}

}  // namespace ksweep
