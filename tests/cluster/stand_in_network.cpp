// Preloaded into a private Slurm and its jobs, to make one machine pose as a cluster that nothing
// outside can reach.

#include <dlfcn.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

// The C library gives these functions' parameters reserved names.
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

/// Slurm listens on the address of this name, and ksweep groups its ranks by it.
extern "C" int gethostname(char* name, std::size_t size) noexcept {
  const char* const node = std::getenv("SLURMD_NODENAME");
  const bool in_step = node != nullptr && std::getenv("SLURM_STEP_ID") != nullptr;
  return std::snprintf(name, size, "%s", in_step ? node : "localhost") < 0 ? -1 : 0;
}

/// Open MPI has no setting that keeps it from listening on every address.
extern "C" int bind(int socket, const sockaddr* address, socklen_t size) noexcept {
  const auto next = reinterpret_cast<decltype(&bind)>(dlsym(RTLD_NEXT, "bind"));
  if (address->sa_family == AF_INET) {
    sockaddr_in local{};
    std::memcpy(&local, address, sizeof local);
    local.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    return next(socket, reinterpret_cast<const sockaddr*>(&local), size);
  }
  if (address->sa_family == AF_INET6) {
    sockaddr_in6 local{};
    std::memcpy(&local, address, sizeof local);
    local.sin6_addr = in6addr_loopback;
    return next(socket, reinterpret_cast<const sockaddr*>(&local), size);
  }
  return next(socket, address, size);
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
