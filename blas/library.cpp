#include "blas/library.hpp"

#include <array>

#include "blas/open_vendors.hpp"
#include "common/support/text.hpp"

namespace ksweep::blas {

std::span<const Vendor> vendors() {
  static constexpr auto kVendors = std::to_array<Vendor>({{"cublaslt", "cuda", open_cublaslt},
                                                          {"hipblaslt", "hip", open_hipblaslt},
                                                          {"rocblas", "hip", open_rocblas}});
  return kVendors;
}

std::unique_ptr<Library> open_library(std::string_view name, const std::string& path) {
  const Vendor* vendor = find_named(vendors(), name);
  if (vendor == nullptr)
    throw UnsupportedLaunch(
        fmt::format("there is no library '{}'; there are {}", name, names_of(vendors())));
  if (vendor->open == nullptr)
    throw UnsupportedLaunch(fmt::format("this ksweep was built without the headers of {}", name));
  return vendor->open(path);
}

}  // namespace ksweep::blas
