# What ./run and .ci/run share. The caller sets $root to the top of the checkout.

build_packages=(g++ cmake ninja-build libeigen3-dev libsuitesparse-dev libboost-dev libboost-program-options-dev
  libmetis-dev libtbb-dev libhwy-dev nlohmann-json3-dev)
test_packages=(libgtest-dev libgmock-dev)

jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(getconf _NPROCESSORS_ONLN)}

install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed. You need your system's versions of: $*" >&2
    return
  fi
  local package missing=() as_root=()
  for package; do
    dpkg-query -W -f '${db:Status-Status}\n' "$package" 2>/dev/null | grep -qx installed || missing+=("$package")
  done
  [[ ${#missing[@]} -gt 0 ]] || return 0
  echo "Installing ${missing[*]}" >&2
  [[ $EUID -eq 0 ]] || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
}

# configure PRESET [OPTION...]
configure() { cmake -S "$root" --preset "$@" --log-level=WARNING; }

# build PRESET TARGET...
build() { cmake --build "$root/build/$1" --parallel "$jobs" --target "${@:2}"; }

# build_and_test PRESET [CTEST_OPTION...]
build_and_test() {
  install_packages "${build_packages[@]}" "${test_packages[@]}"
  configure "$1" -DBONSAM_BUILD_TESTS=ON
  build "$1" all
  ctest --test-dir "$root/build/$1" --parallel "$jobs" --output-on-failure --no-tests=error "${@:2}"
}
