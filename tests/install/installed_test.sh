#!/usr/bin/env bash
# installed_test.sh BUILD CASE: installs a finished build somewhere else, and uses it from there.
# `trial` does the same from a fresh clone, for each way of installing.
set -euo pipefail
build=$1
source_folder=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# Measures with the program in that prefix, and fails if it loads anything from the build.
require_standalone() {
  "$1/bin/assay" --device cpu --only cores >said
  grep -q '1 of 1 result verified' said
  ldd "$1"/bin/assay "$1"/lib/assay/{assay-worker,cpu.so} >loaded
  if grep -F "$build" loaded; then exit 1; fi
}

examples() {
  cmake --install "$build" --prefix "$work/first" >/dev/null
  mv first moved
  require_standalone "$work/moved"
  # Neither a link nor a false argv[0] hides the installation.
  ln -s moved/bin/assay link
  (exec -a other ./link --version) | grep 'plug-ins: .*cpu'
  for example in program plugin; do
    cmake -S moved/share/doc/assay/examples/$example -B $example -G Ninja \
      -DCMAKE_PREFIX_PATH="$work/moved" -DCMAKE_CXX_FLAGS=-O1 >/dev/null
    cmake --build $example
  done
  program/gemm_rate | grep 'gemm fp32 512 .*verified'
  ctest --test-dir plugin --output-on-failure --no-tests=error
}

# libassay exports each function that the public headers declare, PlanError's type, and nothing else.
exports() {
  {
    sed -En '/^template /{n;d}; /^inline /!s/^[A-Za-z][^(=]* ([a-z_0-9]+)\(.*/assay::\1/p' \
      "$source_folder"/include/assay/*.hpp
    printf '%s for assay::PlanError\n' typeinfo 'typeinfo name'
  } | sort >declared
  nm --dynamic --defined-only --demangle "$build/lib/libassay.so" | cut -d' ' -f3- |
    sed 's/[[(].*//' | sort >exported
  diff declared exported
}

packages() {
  "$source_folder/scripts/package" "$build" out tarball deb
  mkdir 'a shared disk'
  tar --extract --file out/*.tar.gz --strip-components=1 --directory 'a shared disk'
  require_standalone "$work/a shared disk"
  grep -q bundled/libhwloc loaded
  grep -q bundled/libutf8proc loaded
  if tar --list --file out/*.tar.gz | grep -E 'stand|faulty|testing'; then exit 1; fi
  dpkg-deb --field out/*.deb Depends >depends
  grep -q libhwloc depends
  grep -q libutf8proc depends
  if grep -iE 'mpi|opencl|clblast|torch|hip|cuda' depends; then exit 1; fi
  dpkg-deb --extract out/*.deb root
  require_standalone "$work/root/usr"
  ls root/usr/share/{man/man1/assay.1.gz,bash-completion/completions/assay,zsh/vendor-completions/_assay}
}

# The wheel's layout: an installation inside the Python package.
python() {
  cp -r "$source_folder/python/assay" .
  cmake --install "$build" --prefix "$work/assay" --component program >/dev/null
  PYTHONPATH=$work /usr/bin/python3 "$source_folder/tests/install/test_python.py"
}

# Nothing that is built or installed looks for libraries in the current directory.
search_paths() {
  local check=$source_folder/tests/install/search_paths.sh path
  cmake --install "$build" --prefix "$work/prefix" >/dev/null
  cmake --install "$build" --prefix "$work/prefix" --component bundle >/dev/null
  "$check" "$build" prefix

  mkdir bad
  for path in '/usr/lib:' ':/usr/lib' '/lib::/usr/lib' . lib "\$ORIGINAL"; do
    for tags in enable disable; do
      cc -shared -x c /dev/null -o bad/bad.so "-Wl,--$tags-new-dtags,-rpath,$path"
      if "$check" bad 2>said; then exit 1; fi
      grep -F "bad.so searches the current directory: $path" said
    done
  done
}

# The last check of the portable packages.
portable() {
  local check=$source_folder/scripts/check-portable
  mkdir old new far
  echo 'int puts(const char*); int f(void) { return puts(""); }' >old.c
  cc -shared -fPIC old.c -o old/old.so "-Wl,-rpath,\$ORIGIN/.."
  "$check" old

  echo 'int gettid(void); int f(void) { return gettid(); }' | cc -shared -fPIC -x c - -o new/new.so
  if "$check" new 2>said; then exit 1; fi
  grep -F 'new.so needs GLIBC_2.30, and may need 2.28 at most' said

  cc -shared -fPIC old.c -o far/far.so "-Wl,-rpath,\$ORIGIN:/home/builder/lib"
  if "$check" far 2>said; then exit 1; fi
  grep -F 'far.so has an absolute folder' said
}

"$2"
