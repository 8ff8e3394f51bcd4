#include "interop/gzip.hpp"

#include <zlib.h>

#include <memory>
#include <vector>

#include "common/support/error.hpp"
#include "common/support/read_log.hpp"

namespace ksweep::interop {

bool read_pieces(const Path& path, const std::function<void(std::string_view)>& take) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(gzopen(path.c_str(), "rbe"), gzclose);
  if (!file) fail_errno(path.string() + ": cannot read");
  ReadLog::note(path);
  std::vector<char> piece(std::size_t{1} << 18U);
  for (int size = 0;
       (size = gzread(file.get(), piece.data(), static_cast<unsigned>(piece.size()))) > 0;)
    take({piece.data(), static_cast<std::size_t>(size)});
  int error = Z_OK;
  const char* const message = gzerror(file.get(), &error);
  if (error != Z_OK && error != Z_BUF_ERROR) fail("cannot read {}", message);
  return error == Z_OK;
}

}  // namespace ksweep::interop
