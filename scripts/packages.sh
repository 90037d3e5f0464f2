# shellcheck shell=bash
# The Debian and Ubuntu packages that each part of assay needs, and installing those that are missing.

say() { echo "dev: $*" >&2; }

packages_of() {
  case $1 in
    base)
      echo g++ cmake ninja-build libcli11-dev nlohmann-json3-dev libfmt-dev libhwloc-dev \
        libcpu-features-dev libpugixml-dev libsimdjson-dev libtomlplusplus-dev libutf8proc-dev \
        libopenblas0-openmp
      ;;
    gpu) ;; # the vendor's toolkit has it all, and CMake fetches what is missing of NVIDIA's
    onednn) echo 'libdnnl-dev' ;;
    opencl) echo ocl-icd-opencl-dev libclblast-dev ;;
    torch) ;; # it uses the PyTorch of the active Python
    mpi) echo libopenmpi-dev openmpi-bin libmpich-dev mpich pkg-config ;;
    fabric) echo libfabric-dev libfabric-bin ;;
    test)
      echo libgtest-dev libgmock-dev librapidcheck-dev librandom123-dev python3-jsonschema pocl-opencl-icd \
        hipcc libamdhip64-dev rocm-device-libs chromium zsh groff-base jq locales python3-torch
      ;;
    fuzz) echo clang libclang-rt-dev libomp-dev ;;
    pip) echo python3-pip ;;
    package) echo dpkg-dev ;;
    lint) echo clang-format clang-tidy libomp-dev shellcheck python3-venv ;;
  esac
}

# install_packages PART...: sets `installed_something` if it did.
install_packages() {
  local part package wanted=() missing=() as_root=()
  for part in "$@"; do
    # A cluster's own MPI is the one to build against.
    if [ "$part" = mpi ] && [[ " $* " != *" test "* ]] && command -v mpicc >/dev/null; then continue; fi
    read -ra missing <<<"$(packages_of "$part")"
    wanted+=("${missing[@]}")
  done
  if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    [ -d "${root:?}/build" ] || say "install this system's equivalents of these Debian packages: ${wanted[*]}"
    return
  fi
  missing=()
  for package in "${wanted[@]}"; do
    dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null | grep -q 'ok installed' || missing+=("$package")
  done
  [ ${#missing[@]} != 0 ] || return 0
  if [ "$(id -u)" != 0 ]; then
    as_root=(sudo)
    if ! command -v sudo >/dev/null || ! sudo true; then
      say "these packages are missing, and installing them takes root: ${missing[*]}"
      say "trying to build with what is there"
      return
    fi
  fi
  say "installing ${missing[*]}"
  # A repository that is down is no reason to give up on the others.
  "${as_root[@]}" apt-get -qq update || true
  wanted=("${missing[@]}")
  missing=()
  for package in "${wanted[@]}"; do
    if LC_ALL=C apt-cache policy "$package" | grep 'Candidate: [0-9]' >/dev/null; then
      missing+=("$package")
    else
      say "this release has no package $package; going on without it"
    fi
  done

  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120 install \
    --no-install-recommends "${missing[@]}" </dev/null >/dev/null
  export installed_something=1
}

# unpack_promtool FOLDER: its package may be the Prometheus server's, which would start if installed.
unpack_promtool() {
  local package
  if command -v promtool >/dev/null || [ -x "$1/promtool" ] || ! command -v apt-get >/dev/null; then return; fi
  mkdir -p "$1"
  for package in promtool prometheus; do
    (cd "$1" && apt-get -qq download "$package" 2>/dev/null) || continue
    dpkg-deb --fsys-tarfile "$1/$package"_*.deb | tar -x -C "$1" --strip-components=3 ./usr/bin/promtool
    rm "$1/$package"_*.deb
    return
  done
  say "promtool is not available, so its tests will fail"
}
