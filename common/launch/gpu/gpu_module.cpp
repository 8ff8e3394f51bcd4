#include "common/launch/gpu/gpu_module.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <ranges>

#include "common/support/error.hpp"
#include "common/support/text.hpp"

namespace ksweep::gpu {
namespace {

#ifdef KSWEEP_ON_CUDA
// CUDA's arrays start with the fastest axis.
CUresult encode_tensor_map(const TensorMap& map, void* data, CUtensorMap* encoded) {
  static_assert(sizeof(CUtensorMap) == TensorMap::kBytes);
  std::vector<cuuint64_t> sizes;
  std::vector<cuuint64_t> strides;
  for (auto axis = map.axes.rbegin(); axis != map.axes.rend(); ++axis) {
    sizes.push_back(static_cast<cuuint64_t>(axis->size));
    // Even an axis of one element needs a valid stride.
    strides.push_back(
        static_cast<cuuint64_t>(axis->size > 1 ? axis->stride * map.element_bytes : 16));
  }
  const std::vector<cuuint32_t> box(map.box.rbegin(), map.box.rend());
  std::vector<cuuint32_t> steps(sizes.size(), 1);
  constexpr std::array kTypes{CU_TENSOR_MAP_DATA_TYPE_UINT8, CU_TENSOR_MAP_DATA_TYPE_UINT16,
                              CU_TENSOR_MAP_DATA_TYPE_UINT32, CU_TENSOR_MAP_DATA_TYPE_UINT64};
  constexpr std::array kSwizzles{CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_32B,
                                 CU_TENSOR_MAP_SWIZZLE_64B, CU_TENSOR_MAP_SWIZZLE_128B};
  const auto bits = [](std::int64_t number) {
    return static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(number)));
  };
  const CUtensorMapDataType type = map.rounds_to_tf32 ? CU_TENSOR_MAP_DATA_TYPE_TFLOAT32
                                                      : kTypes.at(bits(map.element_bytes / 2));
  const auto encode = [&](auto function, auto... boxes) {
    return function(encoded, type, static_cast<cuuint32_t>(sizes.size()), data, sizes.data(),
                    strides.data() + 1, boxes..., steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                    kSwizzles.at(bits(map.swizzle_bytes / 32)), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                    CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
  };
  if (map.windows.empty()) return encode(cuTensorMapEncodeTiled, box.data());
  std::vector<int> lower;
  std::vector<int> upper;
  for (const TensorMap::Corners& corners : std::views::reverse(map.windows)) {
    lower.push_back(static_cast<int>(corners.lower));
    upper.push_back(static_cast<int>(corners.upper));
    steps.at(lower.size()) = static_cast<cuuint32_t>(corners.step);
  }
  return encode(cuTensorMapEncodeIm2col, lower.data(), upper.data(), box.at(0), box.at(1));
}
#endif

unsigned side(std::int64_t value) { return static_cast<unsigned>(value); }

#ifdef KSWEEP_ON_CUDA
/// Describes a cooperative or clustered launch to CUDA.
class LaunchConfig {
 public:
  LaunchConfig(const Launch& launch, Stream stream) {
    if (launch.cooperative) add(CU_LAUNCH_ATTRIBUTE_COOPERATIVE).cooperative = 1;
    if (const Extent& size = launch.cluster; launch.cluster_size() > 1)
      add(CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION).clusterDim = {side(size[0]), side(size[1]),
                                                               side(size[2])};
    config_ = {side(launch.grid[0]),      side(launch.grid[1]),
               side(launch.grid[2]),      side(launch.block[0]),
               side(launch.block[1]),     side(launch.block[2]),
               side(launch.shared_bytes), static_cast<CUstream>(stream),
               attributes_.data(),        count_};
  }
  LaunchConfig(const LaunchConfig&) = delete;
  LaunchConfig& operator=(const LaunchConfig&) = delete;

  [[nodiscard]] const CUlaunchConfig* get() const { return &config_; }

 private:
  CUlaunchAttributeValue& add(CUlaunchAttributeID id) {
    attributes_.at(count_).id = id;
    return attributes_.at(count_++).value;
  }

  std::array<CUlaunchAttribute, 2> attributes_{};
  unsigned count_ = 0;
  CUlaunchConfig config_{};
};

/// How many of the launch's blocks the device can run at once.
std::int64_t resident_blocks(hipFunction_t function, const Launch& launch) {
  int count = 0;
  if (launch.cluster_size() > 1) {
    const CUresult result =
        cuOccupancyMaxActiveClusters(&count, function, LaunchConfig(launch, nullptr).get());
    return result == CUDA_SUCCESS ? count * launch.cluster_size() : 0;
  }
  CUdevice device = 0;
  int units = 0;
  check(cuCtxGetDevice(&device));
  check(cuDeviceGetAttribute(&units, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, device));
  check(cuOccupancyMaxActiveBlocksPerMultiprocessor(&count, function,
                                                    static_cast<int>(launch.threads()),
                                                    static_cast<std::size_t>(launch.shared_bytes)));
  return std::int64_t{count} * units;
}

void launch_together(hipFunction_t function, const Launch& launch, void** arguments,
                     Stream stream) {
  check(cuLaunchKernelEx(LaunchConfig(launch, stream).get(), function, arguments, nullptr));
}
#elif HIP_VERSION >= 50500000
std::int64_t resident_blocks(hipFunction_t function, const Launch& launch) {
  int count = 0;
  int device = 0;
  int units = 0;
  check(hipGetDevice(&device));
  check(hipDeviceGetAttribute(&units, hipDeviceAttributeMultiprocessorCount, device));
  check(hipModuleOccupancyMaxActiveBlocksPerMultiprocessor(
      &count, function, static_cast<int>(launch.threads()),
      static_cast<std::size_t>(launch.shared_bytes)));
  return std::int64_t{count} * units;
}

void launch_together(hipFunction_t function, const Launch& launch, void** arguments,
                     Stream stream) {
  check(hipModuleLaunchCooperativeKernel(
      function, side(launch.grid[0]), side(launch.grid[1]), side(launch.grid[2]),
      side(launch.block[0]), side(launch.block[1]), side(launch.block[2]),
      side(launch.shared_bytes), static_cast<hipStream_t>(stream), arguments));
}
#else
[[noreturn]] void launch_together(hipFunction_t /*function*/, const Launch& launch,
                                  void** /*arguments*/, Stream /*stream*/) {
  throw UnsupportedLaunch(launch.entry + ": a cooperative launch needs ROCm 5.5 or later");
}

std::int64_t resident_blocks(hipFunction_t function, const Launch& launch) {
  launch_together(function, launch, nullptr, nullptr);
}
#endif

class GpuKernel final : public Kernel {
 public:
  explicit GpuKernel(hipFunction_t function) : function_(function) {
    gpu::check(
        hipFuncGetAttribute(&max_block_size_, HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK, function));
  }

  void check(const Launch& launch) override {
    if (launch.threads() > max_block_size_) {
      throw UnsupportedLaunch(
          fmt::format("{}: the block's size is {}; its registers and launch bounds allow {}",
                      launch.entry, launch.threads(), max_block_size_));
    }
    if (!runs_together(launch)) return;
    raise_limits(launch);
    const std::int64_t needed = launch.cooperative ? launch.blocks() : launch.cluster_size();
    if (const std::int64_t most = resident_blocks(function_, launch); needed > most) {
      throw UnsupportedLaunch(fmt::format("{}: {} blocks must run at once; the device allows {}",
                                          launch.entry, needed, most));
    }
  }

#ifdef KSWEEP_ON_CUDA
  void encode(const TensorMap& map, void* data, void* argument) const override {
    gpu::check(encode_tensor_map(map, data, static_cast<CUtensorMap*>(argument)));
  }
#endif

  void launch(const Launch& launch, std::span<void*> arguments, Stream stream) override {
    raise_limits(launch);
    if (runs_together(launch)) {
      launch_together(function_, launch, arguments.data(), stream);
      return;
    }
    gpu::check(hipModuleLaunchKernel(
        function_, side(launch.grid[0]), side(launch.grid[1]), side(launch.grid[2]),
        side(launch.block[0]), side(launch.block[1]), side(launch.block[2]),
        side(launch.shared_bytes), static_cast<hipStream_t>(stream), arguments.data(), nullptr));
  }

 private:
  static bool runs_together(const Launch& launch) {
    return launch.cooperative || launch.cluster_size() > 1;
  }

  void raise_limits(const Launch& launch) {
    if (launch.shared_bytes > allowed_shared_bytes_) {
      gpu::check(allow_dynamic_shared(function_, static_cast<int>(launch.shared_bytes)));
      allowed_shared_bytes_ = launch.shared_bytes;
    }
#ifdef KSWEEP_ON_CUDA
    constexpr std::int64_t kPortableClusterSize = 8;
    if (launch.cluster_size() > kPortableClusterSize)
      gpu::check(
          cuFuncSetAttribute(function_, CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED, 1));
#endif
  }

  hipFunction_t function_;
  int max_block_size_ = 0;
  std::int64_t allowed_shared_bytes_ = 0;
};

class GpuModule final : public Module {
 public:
  explicit GpuModule(std::string code) : code_(std::move(code)) {
    hipModule_t module = nullptr;
    check(hipModuleLoadData(&module, code_.data()));
    module_.reset(module);
  }

  std::unique_ptr<Kernel> kernel(const std::string& symbol) override {
    hipFunction_t function = nullptr;
    check(hipModuleGetFunction(&function, module_.get(), symbol.c_str()));
    return std::make_unique<GpuKernel>(function);
  }

  void set_variable(const std::string& name, const void* from, std::size_t bytes,
                    Stream stream) override {
    hipDeviceptr_t to = nullptr;
    std::size_t size = 0;
    const hipError_t error = hipModuleGetGlobal(&to, &size, module_.get(), name.c_str());
    if (error == hipErrorNotFound) {
      static_cast<void>(hipGetLastError());
      return;
    }
    check(error);
    require_room(name, size, bytes);
    check(hipMemcpyDtoDAsync(to, const_cast<void*>(from), bytes, static_cast<hipStream_t>(stream)));
  }

 private:
  std::string code_;  ///< HIP may read it as late as a kernel's first launch.
  Owned<hipModule_t, hipModuleUnload> module_;
};

/// HIP reports the L2, but many AMD cards have a larger cache behind it.
std::int64_t last_level_cache(const hipDeviceProp_t& properties) {
  constexpr std::int64_t kLargestKnown = std::int64_t{256} << 20U;
  if (kOnCuda) return properties.l2CacheSize;
  return std::max<std::int64_t>(
      properties.l2CacheSize,
      cache_bytes_of_architecture(properties.gcnArchName).value_or(kLargestKnown));
}

}  // namespace

void check(hipError_t error) {
  if (error == hipSuccess) return;
  const std::string_view text = hipGetErrorString(error);
  const std::string_view name = hipGetErrorName(error);
  if (text == name) fail("{}", name);
  fail("{} ({})", text, name);
}

std::unique_ptr<Module> load_module(std::string code) {
  return std::make_unique<GpuModule>(std::move(code));
}

DeviceFacts facts_of(int index) {
  hipDeviceProp_t properties{};
  check(hipGetDeviceProperties(&properties, index));
  int device = 0;
  check(hipDeviceGet(&device, index));
  std::array<char, 64> address{};
  check(hipDeviceGetPCIBusId(address.data(), static_cast<int>(address.size()), device));
  std::string uuid;
  // Some AMD cards have none.
  if (hipUUID id{}; hipDeviceGetUuid(&id, device) == hipSuccess) {
    for (const char byte : id.bytes)
      uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  }
  int driver = 0;
  check(hipDriverGetVersion(&driver));
  return {.backend = kBackendName,
          // HIP gives no name for a card that libdrm's table lacks.
          .name = properties.name[0] != 0 ? properties.name : "AMD GPU",
          .arch = properties.gcnArchName,
          .address = lower(address.data()),
          .uuid = uuid,
          .driver = std::to_string(driver),
          .compute_capability = kOnCuda ? (properties.major * 10) + properties.minor : 0,
          .compute_units = properties.multiProcessorCount,
          .wave_size = properties.warpSize,
          .max_block_size = properties.maxThreadsPerBlock,
          .max_shared_bytes = static_cast<std::int64_t>(properties.sharedMemPerBlock),
          .memory_bytes = static_cast<std::int64_t>(properties.totalGlobalMem),
          .cache_bytes = last_level_cache(properties),
          .clock_khz = properties.clockRate};
}

}  // namespace ksweep::gpu
