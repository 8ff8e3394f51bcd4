#include "rank_worker/supervisor/header_log.hpp"

#include "common/device/header_files.hpp"
#include "common/support/error.hpp"

namespace ksweep::worker {

std::string HeaderLog::add(const std::string& family, std::span<const Header> headers) {
  std::string lines;
  for (const Header& header : headers) {
    const auto [known, fresh] = hashes_[family].try_emplace(header.name, header.hash);
    if (fresh) lines += header_line(family, header);
    if (known->second != header.hash)
      fail("the header {} changed while the trials ran; put it back, or go on with --allow-changed",
           header.name);
  }
  return lines;
}

std::string HeaderLog::add_present(const std::string& family, std::span<const std::string> names) {
  std::vector<Header> headers;
  for (const std::string& name : names) headers.push_back({name, hash_header(name)});
  return add(family, headers);
}

}  // namespace ksweep::worker
