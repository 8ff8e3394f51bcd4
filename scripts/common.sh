# shellcheck shell=bash
# Set-up shared by the scripts in this folder. Sourcing it enters the repository's root and sets
# $build (KSWEEP_BUILD_DIR, or build) and $jobs (CMAKE_BUILD_PARALLEL_LEVEL, or one per core).

set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd -P)
build=$(realpath -m "${KSWEEP_BUILD_DIR:-$root/build}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}
cd "$root"

# With paths relative to the checkout, another checkout finds the same objects in the cache.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

build_packages=(
  g++ cmake ninja-build pkg-config ccache libopenmpi-dev openmpi-bin libhdf5-dev
  libboost-context-dev libboost-program-options-dev libfmt-dev libtomlplusplus-dev
  nlohmann-json3-dev libre2-dev libxxhash-dev libeigen3-dev zlib1g-dev libjs-chart.js
  libyaml-dev libmsgpack-cxx-dev libmimalloc-dev coinor-cbc gnuplot-nox
)
# hipcc brings the device libraries, whose package is named differently in each release.
hip_packages=(libamdhip64-dev hipcc)
test_packages=(
  llvm-19
  libgtest-dev hdf5-tools python3-h5py python3-pandas python3-venv dpkg-dev file
  python3-scipy
  python3-jsonschema python3-pytest
)
slurm_packages=(slurmctld slurmd slurm-client munge slurm-wlm-basic-plugins libpmix-dev)

say() { printf '==> %s\n' "$*" >&2; }

die() {
  printf '%s: %s\n' "${0##*/}" "$*" >&2
  exit 2
}

have() { command -v "$1" >/dev/null; }

installed() { [[ $(dpkg-query -W -f '${db:Status-Status}\n' "$1" 2>/dev/null) =~ (^|$'\n')installed ]]; }

# Asks for a password only at a terminal, and only of a user whom sudo is likely to accept.
can_install() {
  have apt-get || return 1
  ((EUID != 0)) || return 0
  have sudo || return 1
  sudo -n true 2>/dev/null || { [[ -t 0 && " $(id -Gn) " =~ \ (sudo|admin|wheel)\  ]] && sudo -v; }
}

apt_get() {
  local command=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3
    -o DPkg::Lock::Timeout=300 "$@")
  ((EUID == 0)) || command=(sudo "${command[@]}")
  "${command[@]}" </dev/null
}

# Installs those of the packages that are missing, or names them if it cannot. That is no error:
# on a cluster they come from modules, and CMake has the last word.
install_packages() {
  local package missing=()
  for package; do installed "$package" || missing+=("$package"); done
  ((${#missing[@]} > 0)) || return 0
  if ! can_install; then
    say "Without root and apt, these Debian packages cannot be installed: ${missing[*]}"
    say "Going on, in case modules or other installations provide them"
    return 0
  fi
  say "Installing ${missing[*]}"
  apt_get update || say "Some package lists could not be updated"
  apt_get install -y --no-install-recommends "${missing[@]}" ||
    say "apt could not install them; going on, in case other installations provide them"
}

has_rocm() {
  local prefix
  for prefix in "${ROCM_PATH:-}" "${HIP_PATH:-}" /opt/rocm; do
    [[ -n $prefix && $prefix != /usr && -f $prefix/include/hip/hiprtc.h ]] && return 0
  done
  return 1
}

# install_dependencies [MORE PACKAGES]
install_dependencies() {
  install_packages "${build_packages[@]}" "$@"
  # On their own, so that a system without these packages still gets the others.
  has_rocm || install_packages "${hip_packages[@]}"
}

# configure [CMAKE OPTIONS]
configure() {
  have cmake || die "CMake 3.25 or later is needed"
  local options=(--log-level=WARNING "$@")
  if [[ ! -f $build/CMakeCache.txt ]] && have ninja; then options+=(-G Ninja); fi
  if have ccache; then options+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache); fi
  say "Configuring $build"
  cmake -S "$root" -B "$build" "${options[@]}" ||
    die "CMake failed; install what it names above, or load its module, and try again"
}

# The tests run a Slurm of their own, on loopback. Debian starts the system's Slurm daemons only if
# they have a configuration, so where there is one, as on a real cluster, nothing is installed. The
# system's munged does start, but it has no network socket.
install_slurm() {
  if [[ -e /etc/slurm/slurm.conf || -n ${SLURM_CONF:-} ]]; then return 0; fi
  if have sbatch && ! installed slurm-client; then return 0; fi
  install_packages "${slurm_packages[@]}"
}

configure_tests() {
  install_dependencies "${test_packages[@]}"
  configure -DKSWEEP_TESTS=ON -DKSWEEP_WERROR=ON
}

# Whether the last configuration found the GPU back end of this name.
has_backend() { grep -q "^KSWEEP_GPU_BACKENDS:INTERNAL=.*$1" "$build/CMakeCache.txt"; }

# Whether it found the headers of rocBLAS and hipBLASLt.
has_rocm_blas() { grep -q '^KSWEEP_HAS_ROCM_BLAS:INTERNAL=ON' "$build/CMakeCache.txt"; }

compile() {
  say "Building"
  cmake --build "$build" --parallel "$jobs"
}

# Installs pinned packages into the virtual environment $build/venv, unless they are there.
pip_install() {
  local venv=$build/venv
  if ! "$venv/bin/python" -m pip --version &>/dev/null; then
    python3 -m venv --clear "$venv" || return 1
  fi
  "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --only-binary :all: "$@"
}

# finish [STEPS THAT FAILED]
finish() {
  if (($# > 0)); then
    say "Failed: $*"
    exit 1
  fi
  say "${0##*/} passed in $SECONDS s"
}
