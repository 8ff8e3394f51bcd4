#include "blas/library.hpp"

#include <array>

#include "common/support/text.hpp"

namespace ksweep::blas {

#ifdef KSWEEP_WITH_CUBLASLT
std::unique_ptr<Library> open_cublaslt(const std::string& path);
#else
constexpr std::nullptr_t open_cublaslt = nullptr;
#endif
#ifdef KSWEEP_WITH_ROCM_BLAS
std::unique_ptr<Library> open_hipblaslt(const std::string& path);
std::unique_ptr<Library> open_rocblas(const std::string& path);
#else
constexpr std::nullptr_t open_hipblaslt = nullptr, open_rocblas = nullptr;
#endif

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
