// Preloaded to pose as AMD's kernel driver, so that the real HIP runtime starts and lists GPUs. No
// kernel can run. It follows what ROCT-Thunk-Interface asks of the driver at rocm-5.2.3.
//
// STAND_IN_KFD names a folder that takes the place of the driver's topology in sysfs.

#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/kfd_ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <span>
#include <string>

namespace {

constexpr std::string_view kTopology = "/sys/devices/virtual/kfd/kfd/topology";
/// The test gives its GPUs the ids from this one on.
constexpr unsigned kFirstGpuId = 1000;
/// Each device file is a sparse file of this size, and each allocation a part of it.
constexpr off_t kDeviceBytes = off_t{1} << 44U;
constexpr __u64 kDoorbells = 1ULL << 43U;

template <class Function>
Function* real(const char* name) {
  return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

std::string redirected(std::string_view path) {
  const char* const folder = std::getenv("STAND_IN_KFD");
  if (folder == nullptr || !path.starts_with(kTopology)) return std::string(path);
  return folder + std::string(path.substr(kTopology.size()));
}

bool is_device(std::string_view path) {
  return path == "/dev/kfd" || path.starts_with("/dev/dri/renderD");
}

void describe_apertures(kfd_ioctl_get_process_apertures_new_args& request) {
  const auto address = request.kfd_process_device_apertures_ptr;
  const std::span apertures(std::bit_cast<kfd_process_device_apertures*>(address),
                            --request.num_of_nodes);  // One node is the CPU.
  unsigned id = kFirstGpuId;
  for (kfd_process_device_apertures& each : apertures) {
    each.lds_base = 1ULL << 48U;
    each.lds_limit = each.lds_base + UINT32_MAX;
    each.scratch_base = 2ULL << 48U;
    each.scratch_limit = each.scratch_base + UINT32_MAX;
    each.gpuvm_base = 1ULL << 24U;
    each.gpuvm_limit = (1ULL << 47U) - 1;
    each.gpu_id = id++;
  }
}

int answer(unsigned number, void* argument) {
  static std::atomic<__u64> allocated = 0;
  static std::atomic<unsigned> events = 0;
  switch (number) {
    case _IOC_NR(AMDKFD_IOC_GET_VERSION):
      *static_cast<kfd_ioctl_get_version_args*>(argument) = {1, 6};
      break;
    case _IOC_NR(AMDKFD_IOC_GET_PROCESS_APERTURES_NEW):
      describe_apertures(*static_cast<kfd_ioctl_get_process_apertures_new_args*>(argument));
      break;
    case _IOC_NR(AMDKFD_IOC_ALLOC_MEMORY_OF_GPU): {
      auto& request = *static_cast<kfd_ioctl_alloc_memory_of_gpu_args*>(argument);
      request.mmap_offset = allocated.fetch_add((request.size | 4095U) + 1);
      request.handle = request.mmap_offset + 1;
      break;
    }
    case _IOC_NR(AMDKFD_IOC_CREATE_EVENT): {
      auto& request = *static_cast<kfd_ioctl_create_event_args*>(argument);
      request.event_id = request.event_slot_index = events++;
      break;
    }
    case _IOC_NR(AMDKFD_IOC_WAIT_EVENTS):
      usleep(1000);
      static_cast<kfd_ioctl_wait_events_args*>(argument)->wait_result = KFD_IOC_WAIT_RESULT_TIMEOUT;
      break;
    case _IOC_NR(AMDKFD_IOC_GET_CLOCK_COUNTERS):
      static_cast<kfd_ioctl_get_clock_counters_args*>(argument)->system_clock_freq = 1'000'000'000;
      break;
    case _IOC_NR(AMDKFD_IOC_CREATE_QUEUE):
      static_cast<kfd_ioctl_create_queue_args*>(argument)->doorbell_offset = kDoorbells;
      break;
    case _IOC_NR(AMDKFD_IOC_SET_XNACK_MODE):
      static_cast<kfd_ioctl_set_xnack_mode_args*>(argument)->xnack_enabled = 0;
      break;
    default: break;
  }
  return 0;
}

}  // namespace

// These must have the C library's signatures, whose parameters have reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name, cert-dcl50-cpp,
// modernize-avoid-variadic-functions)
extern "C" {

int open(const char* path, int flags, ...) {
  va_list more;
  va_start(more, flags);
  const mode_t mode = va_arg(more, mode_t);
  va_end(more);
  if (!is_device(path)) return real<decltype(open)>("open")(path, flags, mode);
  const int file = memfd_create("stand-in", MFD_CLOEXEC);
  return ftruncate(file, kDeviceBytes) == 0 ? file : -1;
}

int access(const char* path, int mode) noexcept {
  return is_device(path) ? 0 : real<int(const char*, int)>("access")(path, mode);
}

FILE* fopen(const char* path, const char* mode) {
  return real<FILE*(const char*, const char*)>("fopen")(redirected(path).c_str(), mode);
}

DIR* opendir(const char* path) {
  return real<DIR*(const char*)>("opendir")(redirected(path).c_str());
}

int ioctl(int file, unsigned long request, ...) {
  va_list more;
  va_start(more, request);
  void* const argument = va_arg(more, void*);
  va_end(more);
  if (_IOC_TYPE(request) == AMDKFD_IOCTL_BASE) return answer(_IOC_NR(request), argument);
  return real<decltype(ioctl)>("ioctl")(file, request, argument);
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name, cert-dcl50-cpp,
// modernize-avoid-variadic-functions)
