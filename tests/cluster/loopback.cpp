#include "tests/cluster/loopback.hpp"

#include <netinet/in.h>
#include <sys/socket.h>

#include <random>
#include <set>

namespace ksweep::test {

void keep_to_loopback(Workspace& workspace) {
  workspace.set_variable("LD_PRELOAD",
                         install_prefix() / "tests/stand-in/libksweep-stand-in-network.so");
  workspace.set_variable("OMPI_MCA_pml", "ob1");
  workspace.set_variable("OMPI_MCA_btl", "self,vader,tcp");
  workspace.set_variable("OMPI_MCA_btl_tcp_if_include", "lo");
  workspace.set_variable("OMPI_MCA_oob_tcp_if_include", "lo");
}

int free_port() {
  static std::set<int> given;
  // Below the ports that the kernel hands out, so that no connection takes it in the meantime.
  std::uniform_int_distribution<std::uint16_t> ports(10000, 32000);
  std::random_device random;
  for (int attempt = 0; attempt < 100; ++attempt) {
    const std::uint16_t port = ports(random);
    const Descriptor probe(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    sockaddr_in address{};
    address.sin_family = AF_INET;
    address.sin_port = htons(port);
    address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
    if (bind(probe.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0 &&
        given.insert(port).second) {
      return port;
    }
  }
  fail_errno("cannot find a free port on loopback");
}

}  // namespace ksweep::test
